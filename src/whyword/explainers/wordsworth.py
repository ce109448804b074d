from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from whyword.display.palette import SERIES, MethodStyle
from whyword.explainers.contract import Method, Scores
from whyword.models.contract import Capability
from whyword.querying.probe import Probe


@dataclass(frozen=True, kw_only=True)
class WordsWorth(Method):
    """Score each word by the output on that word alone, minus the output on nothing.

    A run keeps these outputs in one table, whose cost `details` gives apart from the text's. With
    `positional`, which needs a model of fixed length, the word stands alone at its own position instead.
    """

    positional: bool = False
    name: str = "wordsworth"
    help = "the output on each word alone"
    look = MethodStyle(SERIES[6], "<")

    def needs(self) -> list[Capability]:
        return [Capability.FIXED_LENGTH] if self.positional else []

    def identity(self, budget: int) -> dict[str, Any]:
        return {"positional": bool(self.positional)}

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        if not self.positional:
            scores, cost = probe.alone()
            return Scores(scores, details=cost)
        outputs = probe.under("pad")(np.eye(len(probe) + 1, len(probe), dtype=bool))
        return Scores(outputs[:-1] - outputs[-1])
