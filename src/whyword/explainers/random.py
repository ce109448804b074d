from dataclasses import dataclass

from numpy.random import Generator

from whyword.arrays import Floats
from whyword.probe.front import Probe


@dataclass(frozen=True, kw_only=True)
class Random:
    """Scores uniform on -1..1: the control that every method must beat."""

    name: str = "random"

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        return rng.uniform(-1, 1, len(probe))
