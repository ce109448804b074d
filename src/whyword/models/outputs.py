"""What a model's raw outputs mean, and the threshold from which a class is predicted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from whyword.arrays import Floats, Masks
from whyword.display.wording import join_names
from whyword.errors import OutputError, TextError, WhywordError, check_choice
from whyword.text.units import Text, is_blank

# Wide enough for probabilities that were rounded, or computed in half precision.
SUM_TOLERANCE = 0.01
# fastText adds 1e-5 to each probability.
_RANGE_TOLERANCE = 1e-4
# By class, the least probability at which it is predicted.
Threshold = Mapping[str, float]


def describe_text(text: Text) -> str:
    """The text's beginning, for a message."""
    if is_blank(text):
        return "the empty text, which is what remains with every word removed"
    return repr(str(text)[:60])


class Margin(NamedTuple):
    """Two columns, of which the first is explained against the second alone."""

    target: int
    versus: int


# What a logit is of: one column against all others, or against one.
Target = int | Margin


@dataclass(frozen=True)
class Outputs:
    """Reads raw outputs of shape (rows, classes) in float64."""

    kind: str

    @property
    def regression(self) -> bool:
        return self.kind == "regression"

    @property
    def multilabel(self) -> bool:
        return self.kind.startswith("multilabel")

    @property
    def classes_compete(self) -> bool:
        return self.kind in ("logits", "probabilities")

    def checked(self, returned: object, rows: int, texts: Sequence[Text] = ()) -> Floats:
        """What the model returned, as a matrix. One sigmoid column becomes two classes."""
        try:
            # A copy, since a model may write its next outputs into the same buffer.
            raw = np.array(returned, dtype=np.float64)
        except (TypeError, ValueError):
            raise WhywordError(
                f"The model returned {repr(returned)[:60]}; expected numbers of shape (texts, classes), or "
                "a label or {label: probability} for each text."
            ) from None
        if raw.ndim not in (1, 2) or len(raw) != rows or not raw.size:
            raise WhywordError(
                f"The model returned shape {raw.shape} for {rows} text(s); expected one row per text, "
                f"of shape ({rows}, classes)."
            )
        raw = raw.reshape(rows, -1)
        if not np.isfinite(raw).all():
            first_bad_row = int(np.isfinite(raw).all(axis=1).argmin())
            where = f" for {describe_text(texts[first_bad_row])}" if texts else ""
            raise TextError(f"The model returned NaN or infinity{where}; expected finite numbers.")
        if self.kind in ("probabilities", "multilabel"):
            raw = self._as_probabilities(raw)
        if raw.shape[1] == 1 and self.classes_compete:
            return np.hstack([1 - raw if self.kind == "probabilities" else np.zeros_like(raw), raw])
        return raw

    def _as_probabilities(self, raw: Floats) -> Floats:
        if raw.min() < -_RANGE_TOLERANCE or raw.max() > 1 + _RANGE_TOLERANCE:
            raise OutputError(
                f"The model returned values from {raw.min():.3g} to {raw.max():.3g}; expected probabilities. "
                'If they are logits, say outputs="logits" (--outputs logits); if a quantity, "regression".'
            )
        sums = raw.sum(axis=1)
        if not self.multilabel and raw.shape[1] > 1 and abs(sums - 1).max() > SUM_TOLERANCE:
            raise OutputError(
                f"The model returned a row that sums to {sums[abs(sums - 1).argmax()]:.3g}; expected "
                'probabilities that sum to 1. Say outputs="multilabel" (--outputs multilabel) for '
                'independent labels, or "logits".'
            )
        return raw.clip(0, 1)

    def values(self, raw: Floats) -> Floats:
        """Every class's probability, or the regression values."""
        if self.kind == "logits":
            return softmax(raw, axis=1)
        return expit(raw) if self.kind == "multilabel_logits" else raw

    def logit(self, raw: Floats, target: Target) -> Floats:
        """ln(p / (1 - p)) of the target, exact where p rounds to 0 or 1. A regression value stays as it is."""
        if isinstance(target, Margin):
            return self._margin(raw[:, list(target)])
        target_output = raw[:, target]
        other_outputs = np.delete(raw, target, axis=1)
        if self.kind == "logits":
            return np.asarray(target_output - np.logaddexp.reduce(other_outputs, axis=1))
        if self.kind in ("multilabel_logits", "regression"):
            return target_output
        complement = 1 - target_output if self.multilabel else other_outputs.sum(axis=1)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(target_output) - np.log(complement))

    def _margin(self, pair: Floats) -> Floats:
        """The first column's logit if only these two classes existed. Equal outputs tie, even at 0 or 1."""
        with np.errstate(divide="ignore", invalid="ignore"):
            margin = self.logit(pair, 0) - self.logit(pair, 1) if self.multilabel else self.logit(pair, 0)
        return np.where(pair[:, 0] == pair[:, 1], 0, margin)

    def decided(self, raw: Floats) -> Masks:
        """Each row's classes without a threshold: the likeliest or, of independent labels, those above one half."""
        return self.likeliest(self.values(raw))

    def likeliest(self, values: Floats) -> Masks:
        """Return a mask of each row's likeliest class or, for independent labels, of those above one half."""
        if self.multilabel:
            return values > 0.5
        return np.asarray(values.argmax(axis=1)[:, None] == np.arange(values.shape[1]))


def as_threshold(given: object) -> dict[str, float]:
    """Check what the user passed, as far as that needs no model."""
    if not isinstance(given, Mapping):
        raise WhywordError(f'threshold names a class and a probability, as in {{"spam": 0.9}}, but got {given!r}.')
    for name, least in given.items():
        if isinstance(least, bool) or not isinstance(least, Real) or not 0 <= float(least) <= 1:
            raise WhywordError(f"A threshold is a probability from 0 to 1, but that of {str(name)!r} is {least!r}.")
    return {str(name): float(least) for name, least in given.items()}


def fit_threshold(threshold: Threshold, classes: Sequence[str], outputs: Outputs) -> dict[str, float]:
    """Spell the classes as the model does, and refuse a threshold that would leave some text's class open."""
    spellings = {name.casefold(): name for name in classes}
    fitted = {}
    for given, least in threshold.items():
        name = given if given in classes else spellings.get(given.casefold(), given)
        check_choice("class in the threshold:", name, classes)
        if name in fitted:
            raise WhywordError(f"The class {name!r} has two thresholds. Give one.")
        fitted[name] = least
    if not outputs.multilabel:
        if len(fitted) == len(classes):
            raise WhywordError("Every class has a threshold, so a text that reaches none has no class. Leave one out.")
        if len(fitted) > 1 and sum(sorted(fitted.values())[:2]) <= 1:
            raise WhywordError(
                f"The thresholds of {join_names(fitted)} conflict, since a text could reach two of them at once. "
                "Give one, or make any two add up to more than 1."
            )
    return fitted


def describe_threshold(threshold: Threshold | None) -> str:
    """As in 'a threshold of 0.95 for "spam"', or "no threshold"."""
    if not threshold:
        return "no threshold"
    return "a threshold of " + join_names(f'{least:.15g} for "{name}"' for name, least in threshold.items())
