"""Omission, also known as leave-one-out or occlusion."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from whyword.arrays import Floats
from whyword.explainers.contract import Method
from whyword.querying.probe import Probe

# All masks at once would take memory in the square of the text's length.
_MASKS_PER_BLOCK = 1024


@dataclass(frozen=True, kw_only=True)
class Omission(Method):
    """Score each unit by how much the target loses without it."""

    name: str = "omission"

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        size = len(probe)
        outputs = []
        for start in range(0, size, _MASKS_PER_BLOCK):
            rows = min(_MASKS_PER_BLOCK, size - start)
            removed = np.eye(rows, size, k=start, dtype=bool)
            outputs.append(probe(~removed))
        return probe.whole - np.concatenate(outputs)
