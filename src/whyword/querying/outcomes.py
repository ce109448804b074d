"""The outcomes between which a model decides, so that one piece of code serves every kind of output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import logit

from whyword.arrays import Floats, Ints, Masks
from whyword.errors import WhywordError, quoted_list
from whyword.models.contract import Model
from whyword.models.outputs import Threshold
from whyword.text.labels import match_labels


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A classifier's outcomes are its classes. An independent label has two, "x" and "not x", as has a regression."""

    names: tuple[str, ...]
    classes: tuple[str, ...]
    # The class that each outcome is about, and whether it is that class's opposite: "not x", or "low".
    columns: Ints
    opposite: Masks
    regression: bool
    # A regression's values count as high above `middle`. `spread` is their standard deviation.
    middle: Floats | float = 0.0
    spread: Floats | float = 1.0
    threshold: Threshold = field(default_factory=dict)

    @property
    def has_opposites(self) -> bool:
        return len(self.names) > len(self.classes)

    @property
    def rivals(self) -> Masks:
        """For each two outcomes, whether a text can have the one instead of the other."""
        different = ~np.eye(len(self.names), dtype=bool)
        if self.has_opposites:
            return np.asarray(different & (self.columns == self.columns[:, None]))
        return different

    @property
    def cuts(self) -> Floats:
        """For each outcome, the logit from which the threshold decides for it, or NaN if its rivals settle that."""
        by_class = logit([self.threshold.get(name, np.nan) for name in self.classes])
        if len(self.classes) == len(self.names) == 2:
            return np.where(np.isnan(by_class), -by_class[::-1], by_class)
        return np.where(self.opposite, -1, 1) * by_class[self.columns]

    def margins(self, logits: Floats, outcome: int) -> Floats:
        """How far each text lies inside an outcome's decision boundary, in logits. Outside, it is negative."""
        past_cuts = logits - self.cuts
        has_cut = ~np.isnan(self.cuts)
        if has_cut[outcome]:
            return past_cuts[:, outcome]
        # Two rival logits lie on either side of their boundary, so their gap is twice the distance to it.
        leads = np.where(has_cut, -past_cuts, (logits[:, [outcome]] - logits) / 2)
        return np.asarray(leads[:, self.rivals[outcome]].min(axis=1))

    def in_words(self, outcome: int) -> str:
        """The outcome's name as it reads in a sentence."""
        name = self.names[outcome]
        return f"class {name}" if name.isdecimal() else name

    def describe_output(self, outcome: int) -> str:
        if self.regression:
            return f"the output toward {self.names[outcome]}"
        return f"the probability of {self.in_words(outcome)}"

    def describe(self, has_outcome: Masks) -> str:
        """Name a text's outcomes, as in "toxic, insult". Independent labels that it lacks are left out."""
        named = has_outcome if self.regression else has_outcome & ~self.opposite
        return ", ".join(self.names[outcome] for outcome in np.flatnonzero(named)) or "no label"

    def centred_on(self, values: Floats) -> "Outcomes":
        """Return a regression's outcomes with the border between high and low at the median of the values."""
        middle = np.median(values, axis=0)
        # Where over half the values are the largest, nothing would lie above their median.
        middle = np.where((values > middle).any(axis=0), middle, values.mean(axis=0))
        spread = values.std(axis=0)
        return replace(self, middle=middle, spread=np.where(spread > 0, spread, 1))

    def from_classes(self, has_class: Masks) -> Masks:
        """Convert a mask of shape (rows, classes) to one of shape (rows, outcomes)."""
        return np.asarray(has_class[:, self.columns] != self.opposite)


def outcomes_of(model: Model) -> Outcomes:
    """List the outcomes between which the model decides, or raise an error if it has only one."""
    classes = model.classes
    if model.outputs.regression:
        suffixes = [f" {name}" for name in classes] if len(classes) > 1 else [""]
        names = [f"{level}{suffix}" for level in ("high", "low") for suffix in suffixes]
    elif model.outputs.multilabel:
        names = [*classes, *(f"not {name}" for name in classes)]
    elif len(classes) > 1:
        names = list(classes)
    else:
        raise WhywordError(
            f"The model has one class only ({quoted_list(classes)}), so there is no decision to look into."
        )
    indices = np.arange(len(names))
    columns, opposite = indices % len(classes), indices >= len(classes)
    return Outcomes(tuple(names), classes, columns, opposite, model.outputs.regression, threshold=model.threshold)


def true_outcomes(
    labels: Sequence[str | None], outcomes: Outcomes, label_map: Mapping[str, str] | None
) -> tuple[Outcomes, Masks]:
    """Match labels to outcomes. Return the outcomes, centred for a regression, and a mask of each text's."""
    is_labelled = np.array([label is not None for label in labels])
    if outcomes.regression:
        values = _as_numbers(labels, len(outcomes.classes))
        outcomes = outcomes.centred_on(values[is_labelled])
        has_class = values > outcomes.middle
    else:
        has_class = np.zeros((len(labels), len(outcomes.classes)), bool)
        matched = match_labels(labels, outcomes.classes, label_map, several=outcomes.has_opposites)
        for row, columns in enumerate(matched):
            has_class[row, list(columns or ())] = True
            is_labelled[row] = columns is not None
    if len(np.unique(has_class[is_labelled], axis=0)) < 2:
        raise one_class_error(labels)
    return outcomes, outcomes.from_classes(has_class) & is_labelled[:, None]


def one_class_error(labels: Sequence[str | None]) -> WhywordError:
    names = quoted_list(sorted({label for label in labels if label}))
    return WhywordError(
        f"The labels name one class only ({names}), so no feature can predict a class. Add texts of another class."
    )


def _as_numbers(labels: Sequence[str | None], output_count: int) -> Floats:
    if output_count > 1:
        raise WhywordError("Labels cannot be held against a regression with several outputs. Leave them out.")
    try:
        return np.asarray_chkfinite([[float(label or 0)] for label in labels])
    except ValueError as error:
        raise WhywordError(f"This model is a regression, so its labels must be numbers: {error}.") from None
