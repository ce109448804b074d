"""What every kind of model offers."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.errors import WhywordError, check_choice
from whyword.models.outputs import Outputs
from whyword.models.reading import Reading
from whyword.text.inputs import as_texts
from whyword.text.units import Splitter, Text, check_units

REMOVALS = ("delete", "mask", "unk", "pad")

# One input of the model: a text, or an array of token ids.
Row = Any


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class Model(ABC):
    """A text classifier, as `whyword.load` returns it.

    `name`, `classes`, `precision` and `predict` are public. The rest serves whyword itself.
    """

    precision = "as given"
    path = "function"
    device = "cpu"
    removals: tuple[str, ...] = ("delete",)
    has_tokens = False
    fixed_length: int | None = None
    # Loads the same model in another process, given a device. `load` sets it.
    recipe: Callable[..., "Model"]
    wants_gpu = False

    def __init__(self, name: str, outputs: Outputs, classes: Sequence[str] | None) -> None:
        self.name = name
        self.outputs = outputs
        # Empty until the first call, for a function whose classes have no names.
        self.classes = tuple(classes or ())

    def __repr__(self) -> str:
        return f"Model({self.name!r}, classes={self.classes}, precision={self.precision!r})"

    def predict(self, texts: Sequence[Text]) -> Floats:
        """Each class's probability (or the regression value), with shape (texts, classes)."""
        return self.outputs.values(self.run(self.encode(as_texts(texts))))

    def run(self, rows: Sequence[Row]) -> Floats:
        """Raw outputs, with shape (rows, classes)."""
        raw = self._run(rows) if len(rows) else np.empty((0, len(self.classes)))
        self.classes = self.classes or tuple(str(column) for column in range(raw.shape[1]))
        if raw.shape[1] != len(self.classes):
            raise WhywordError(
                f"The model returned {raw.shape[1]} columns, but has {len(self.classes)} classes: "
                f"{', '.join(self.classes)}."
            )
        return raw

    def column(self, target: str | int) -> int:
        """The output column of a class name or index."""
        if isinstance(target, Integral) and 0 <= int(target) < len(self.classes):
            return int(target)
        check_choice("class", target, self.classes)
        return self.classes.index(target)

    def check(self, units: str | Splitter, removal: str) -> None:
        check_units(units)
        check_choice("removal", removal, REMOVALS)
        if removal not in self.removals:
            raise WhywordError(f"This model has no {removal} token. Choose a removal from: {', '.join(self.removals)}.")
        if units == "tokens" and not self.has_tokens:
            raise WhywordError("This model shows no tokens. Choose units from: words, types, sentences.")

    def alone(self, texts: Sequence[Text]) -> list[Row]:
        """The inputs on which WordsWorth scores single words."""
        return self.encode(texts)

    def vocabulary(self) -> list[str]:
        """The whole words that the model knows, if it tells."""
        return []

    def fingerprint(self) -> str | None:
        """A digest of the weights and of what else decides the outputs, if they can be read."""
        return None

    def gradients(self, reading: Reading, alphas: Floats, target: int) -> tuple[Floats, Floats]:
        """The target's logit at points from the baseline (0) to the text (1), and each unit's part of its slope."""
        raise WhywordError("This model has no gradients.")

    @abstractmethod
    def read(self, text: Text, units: str | Splitter) -> Reading: ...

    @abstractmethod
    def encode(self, texts: Sequence[Text]) -> list[Row]:
        """The model's ordinary input for each text."""

    @abstractmethod
    def rows(self, reading: Reading, keep: Masks, removal: str) -> list[Row]:
        """The model's input for each mask."""

    @abstractmethod
    def _run(self, rows: Sequence[Row]) -> Floats: ...
