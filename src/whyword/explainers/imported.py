from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.querying.probe import Probe
from whyword.text.units import Text, Unit, segments


@dataclass(frozen=True)
class Imported:
    """Scores computed elsewhere: for each text, a list of (start, end, value) over its characters.

    In a pair, add the segment: (start, end, value, 1). A value goes to the units that its span covers, in
    proportion to the characters covered. Values must support the class that the run explains.
    """

    scores: Mapping[Text, Sequence[Sequence[float]]] = field(repr=False)
    name: str = field(default="imported", kw_only=True)

    def check(self, text: Text) -> None:
        if text not in self.scores:
            raise WhywordError(f"{self.name} has no scores for the text {str(text)[:60]!r}.")

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        return self.spread(probe.text, probe.spans)

    def spread(self, text: Text, units: Sequence[Unit]) -> Floats:
        self.check(text)
        owners = [np.full(len(part), -1) for part in segments(text)]
        for unit, spans in enumerate(units):
            for span in spans:
                owners[span.segment][span.start : span.end] = unit
        scores = np.zeros(len(units))
        for entry in self.scores[text]:
            start, end, value, segment = (*entry, 0)[:4]
            if segment not in range(len(owners)) or not 0 <= start <= end <= len(owners[int(segment)]):
                raise WhywordError(f"{self.name} has the span {tuple(entry)}, which lies outside its text.")
            covered = owners[int(segment)][int(start) : int(end)]
            covered = covered[covered >= 0]
            np.add.at(scores, covered, value / max(len(covered), 1))
        return scores
