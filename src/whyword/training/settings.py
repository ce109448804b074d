"""The papers' training settings."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from whyword.errors import WhywordError, check_choice, check_count
from whyword.models.defaults import DISTILBERT

ModelKind = Literal["bilstm", "cnn", "distilbert"]
MODEL_KINDS = get_args(ModelKind)

# The least and the most of each setting that is a count.
_COUNT_RANGES = {"epochs": (1, None), "batch_size": (1, None), "vocabulary": (1, None), "length": (4, 10_000)}
# The CNN's paper gives no epochs. Two suit IMDB, and a smaller set needs more to reach this many updates.
_CNN_UPDATES = 800
_CNN_MIN_EPOCHS = 2
_CNN_MAX_EPOCHS = 30


@dataclass(frozen=True)
class TrainingSettings:
    """The hyperparameters of one training. A model folder records them under these names."""

    length: int
    batch_size: int
    learning_rate: float
    test_share: float
    # Whether the learning rate falls in a straight line to zero.
    decays: bool = True
    # 0 until `with_epochs_for` chooses them.
    epochs: int = 0
    # None where the setting does not apply to the kind of model.
    vocabulary: int | None = None
    base: str | None = None

    def with_epochs_for(self, train_size: int) -> "TrainingSettings":
        """Choose the epochs from the size of the training set, unless they are set."""
        if self.epochs:
            return self
        updates_per_epoch = math.ceil(train_size / self.batch_size)
        epochs = round(_CNN_UPDATES / updates_per_epoch)
        return replace(self, epochs=min(max(epochs, _CNN_MIN_EPOCHS), _CNN_MAX_EPOCHS))


# docs/methods.md says which of these the papers state.
_DEFAULTS: dict[ModelKind, TrainingSettings] = {
    "bilstm": TrainingSettings(
        length=250, batch_size=64, learning_rate=1e-3, test_share=0.2, decays=False, epochs=10, vocabulary=20_000
    ),
    "cnn": TrainingSettings(length=200, batch_size=64, learning_rate=1e-3, test_share=0.2, vocabulary=5_000),
    "distilbert": TrainingSettings(
        length=250, batch_size=16, learning_rate=5e-5, test_share=0.25, epochs=1, base=DISTILBERT.name
    ),
}


def resolve_settings(kind: ModelKind, options: dict[str, Any]) -> TrainingSettings:
    """Check the options that are not None, and lay them over the defaults for this kind of model."""
    check_choice("kind of model", kind, MODEL_KINDS)
    defaults = _DEFAULTS[kind]
    overrides = {name: value for name, value in options.items() if value is not None}
    for name, value in overrides.items():
        if getattr(defaults, name) is None:
            raise WhywordError(f"{name} does not apply to {kind}.")
        if name in _COUNT_RANGES:
            check_count(name, value, *_COUNT_RANGES[name])
        if name in ("learning_rate", "test_share") and not 0 < value < 1:
            raise WhywordError(f"{name} must lie between 0 and 1, but is {value!r}.")
    return replace(defaults, **overrides)
