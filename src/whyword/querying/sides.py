"""The alternatives between which a model decides, so that one piece of code serves every kind of output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from whyword.arrays import Floats, Ints, Masks
from whyword.errors import WhywordError, quoted_list
from whyword.models.contract import Model
from whyword.text.labels import match_labels


@dataclass(frozen=True, eq=False)
class Sides:
    """A classifier's sides are its classes. An independent label has two, and so has a regression: high and low."""

    names: tuple[str, ...]
    classes: tuple[str, ...]
    # Each side's class, and -1 for a side that stands against it.
    columns: Ints
    signs: Ints
    regression: bool
    # A regression's values are high above `middle`.
    middle: Floats | float = 0.0
    spread: Floats | float = 1.0

    @property
    def paired(self) -> bool:
        return len(self.names) > len(self.classes)

    @property
    def rivals(self) -> Masks:
        """For each two sides, whether a text can be on the one instead of the other."""
        others = ~np.eye(len(self.names), dtype=bool)
        return others & (self.columns == self.columns[:, None]) if self.paired else others

    def spoken(self, side: int) -> str:
        return f"class {self.names[side]}" if self.names[side].isdecimal() else self.names[side]

    def measure(self, side: int) -> str:
        if self.regression:
            return f"the output toward {self.names[side]}"
        return f"the probability of {self.spoken(side)}"

    def centred(self, values: Floats) -> "Sides":
        middle = np.median(values, axis=0)
        # Where over half the values are the largest, nothing would lie above their median.
        middle = np.where((values > middle).any(axis=0), middle, values.mean(axis=0))
        return replace(self, middle=middle, spread=np.where(values.std(axis=0) > 0, values.std(axis=0), 1))

    def of(self, by_class: Masks) -> Masks:
        """From the classes that each row has to the sides that it is on."""
        return np.asarray(by_class[:, self.columns] == (self.signs > 0))


def sides_of(model: Model) -> Sides:
    classes, count = model.classes, len(model.classes)
    if model.outputs.regression:
        ending = [f" {name}" if count > 1 else "" for name in classes]
        names = [f"{level}{end}" for level in ("high", "low") for end in ending]
    elif model.outputs.multilabel:
        names = [*classes, *(f"not {name}" for name in classes)]
    elif count > 1:
        names = list(classes)
    else:
        raise WhywordError(
            f"The model has one class only ({quoted_list(classes)}), so there is no decision to look into."
        )
    places = np.arange(len(names))
    return Sides(tuple(names), classes, places % count, np.where(places < count, 1, -1), model.outputs.regression)


def labelled_sides(
    labels: Sequence[str | None], sides: Sides, label_map: Mapping[str, str] | None
) -> tuple[Sides, Masks]:
    """The sides that the labels put each text on. A text without a label is on none."""
    known = np.array([label is not None for label in labels])
    if sides.regression:
        values = _numbers(labels, len(sides.classes))
        sides = sides.centred(values[known])
        has = values > sides.middle
    else:
        has = np.zeros((len(labels), len(sides.classes)), bool)
        for row, columns in enumerate(match_labels(labels, sides.classes, label_map, several=sides.paired)):
            has[row, list(columns or ())] = True
            known[row] = columns is not None
    if len(np.unique(has[known], axis=0)) < 2:
        raise WhywordError(ONE_CLASS.format(quoted_list(sorted(set(filter(None, labels))))))
    return sides, sides.of(has) & known[:, None]


ONE_CLASS = "The labels name one class only ({}), so no pattern can go with a class. Add texts of another class."


def _numbers(labels: Sequence[str | None], outputs: int) -> Floats:
    if outputs > 1:
        raise WhywordError("Labels cannot be held against a regression with several outputs. Leave them out.")
    try:
        return np.asarray_chkfinite([[float(label or 0)] for label in labels])
    except ValueError as error:
        raise WhywordError(f"This model is a regression, so its labels must be numbers: {error}.") from None
