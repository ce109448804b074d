from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from whyword.arrays import Floats
from whyword.display.palette import SERIES, MethodStyle
from whyword.explainers.contract import Method
from whyword.querying.probe import Probe

# All masks at once would take memory in the square of the text's length.
_BLOCK = 1024


@dataclass(frozen=True, kw_only=True)
class Omission(Method):
    """Score each unit by how much the target loses without it."""

    name: str = "omission"
    help = "what the target loses without each word"
    look = MethodStyle(SERIES[1], "^")

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        size = len(probe)
        blocks = (~np.eye(min(_BLOCK, size - start), size, start, bool) for start in range(0, size, _BLOCK))
        return probe.whole - np.concatenate([probe(without_each) for without_each in blocks])
