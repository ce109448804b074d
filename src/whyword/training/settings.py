"""The papers' training settings."""

import math
from dataclasses import dataclass, replace
from typing import Any

from whyword.errors import WhywordError, check_choice, check_count

MAX_LENGTH = 10_000
# The CNN's paper gives no epochs. Two suit IMDB, and a smaller set needs more to reach this many updates.
_CNN_UPDATES = 800
_CNN_EPOCHS = (2, 30)


@dataclass(frozen=True)
class TrainingSettings:
    length: int
    batch_size: int
    learning_rate: float
    test_share: float
    # Whether the learning rate falls in a straight line to zero.
    decays: bool = True
    epochs: int = 0
    vocabulary: int | None = None
    base: str | None = None

    def for_size(self, texts: int) -> "TrainingSettings":
        fewest, most = _CNN_EPOCHS
        needed = round(_CNN_UPDATES / math.ceil(texts / self.batch_size))
        return replace(self, epochs=self.epochs or min(max(needed, fewest), most))


_DEFAULTS = {
    "bilstm": TrainingSettings(
        length=250, batch_size=64, learning_rate=1e-3, test_share=0.2, decays=False, epochs=10, vocabulary=20_000
    ),
    "cnn": TrainingSettings(length=200, batch_size=64, learning_rate=1e-3, test_share=0.2, vocabulary=5_000),
    "distilbert": TrainingSettings(
        length=250,
        batch_size=16,
        learning_rate=5e-5,
        test_share=0.25,
        epochs=1,
        base="distilbert/distilbert-base-uncased",
    ),
}


def settings_for(kind: str, given: dict[str, Any]) -> TrainingSettings:
    check_choice("kind of model", kind, _DEFAULTS)
    changes = {name: value for name, value in given.items() if value is not None}
    for name, value in changes.items():
        if getattr(_DEFAULTS[kind], name) is None:
            raise WhywordError(f"{name} does not apply to {kind}.")
        if name in ("epochs", "batch_size", "vocabulary"):
            check_count(name, value, 1)
        if name in ("learning_rate", "test_share") and not 0 < value < 1:
            raise WhywordError(f"{name} must lie between 0 and 1, but is {value!r}.")
    settings = replace(_DEFAULTS[kind], **changes)
    check_count("length", settings.length, 4, MAX_LENGTH)
    return settings
