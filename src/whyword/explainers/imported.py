"""Scores that another tool computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.querying.probe import Probe
from whyword.text.units import Text, Unit, segments

# Marks a character that belongs to no unit, such as a space.
_NO_UNIT = -1
# How much of a text an error quotes.
_QUOTED_CHARACTERS = 60


@dataclass(frozen=True)
class Imported:
    """Scores computed elsewhere, as a method that can be compared with the others.

    A value goes to the units that its span covers, in proportion to the characters covered. Values must support the
    class that the run explains.

    Parameters
    ----------
    scores : mapping
        For each text, a list of (start, end, value) over its characters. In a pair, add the segment:
        (start, end, value, 1).
    name : str, default "imported"
        What results call this method.

    Examples
    --------
    >>> import whyword
    >>> def model(texts):
    ...     return [0.9 if "great" in text else 0.2 for text in texts]
    >>> method = whyword.Imported({"a great film": [(2, 7, 0.8), (8, 12, 0.1)]})
    >>> whyword.explain(model, "a great film", method=method).scores.round(2).tolist()
    [0.0, 0.8, 0.1]
    """

    scores: Mapping[Text, Sequence[Sequence[float]]] = field(repr=False)
    name: str = field(default="imported", kw_only=True)

    def check(self, *texts: Text) -> None:
        """Refuse a text for which there are no scores."""
        for text in texts:
            if text not in self.scores:
                raise WhywordError(f"{self.name} has no scores for the text {str(text)[:_QUOTED_CHARACTERS]!r}.")

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        return self.spread(probe.text, probe.spans)

    def spread(self, text: Text, units: Sequence[Unit]) -> Floats:
        """Share the text's values among its units, and return a score per unit."""
        self.check(text)
        # For each segment of the text, the unit that each character belongs to.
        unit_maps = [np.full(len(segment), _NO_UNIT) for segment in segments(text)]
        for index, unit in enumerate(units):
            for span in unit:
                unit_maps[span.segment][span.start : span.end] = index
        scores = np.zeros(len(units))
        for entry in self.scores[text]:
            start, end, value, *rest = entry
            segment = rest[0] if rest else 0
            if segment not in range(len(unit_maps)) or not 0 <= start <= end <= len(unit_maps[int(segment)]):
                raise WhywordError(f"{self.name} has the span {tuple(entry)}, which lies outside its text.")
            covered = unit_maps[int(segment)][int(start) : int(end)]
            covered = covered[covered != _NO_UNIT]
            np.add.at(scores, covered, value / max(len(covered), 1))
        return scores
