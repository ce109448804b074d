"""Random scores: the control in a comparison of methods."""

from dataclasses import dataclass

from numpy.random import Generator

from whyword.arrays import Floats
from whyword.display.palette import MethodStyle
from whyword.explainers.contract import Method
from whyword.querying.probe import Probe


@dataclass(frozen=True, kw_only=True)
class Random(Method):
    """Scores uniform on -1..1: the control that every method must beat."""

    name: str = "random"
    help = "random scores: the control that every method must beat"
    style = MethodStyle("#8a8f98", "X", dashed=True)
    role = "random"

    def max_queries(self, units: int, budget: int) -> int:
        return 1

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        return rng.uniform(-1, 1, len(probe))
