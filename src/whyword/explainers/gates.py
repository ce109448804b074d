from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import roots_legendre

from whyword.arrays import Floats
from whyword.display.palette import MethodStyle
from whyword.errors import check_count
from whyword.explainers.contract import Method, Scores
from whyword.models.contract import Capability
from whyword.querying.probe import Probe

GATE_POINTS = 6
MAX_POINTS = 1000


@dataclass(frozen=True, kw_only=True)
class Gates(Method):
    """Open a gate on the attention toward every unit, from all closed to the text, and integrate each gate's slope.

    The gates follow t² through `points` Gauss-Legendre points, since the logit is steepest near the empty text. So few
    points rank well, but do not add up: `details["gap"]` is how far the scores' sum lies from `details["change"]`, the
    output on the text minus that with all gates closed. More points close the gap.
    """

    points: int = GATE_POINTS
    name: str = "gates"
    help = "what closing the attention toward each word does; a few passes, however long the text"
    look = MethodStyle("#b2182b", "h")

    def __post_init__(self) -> None:
        check_count("points", self.points, 1, MAX_POINTS)

    def needs(self) -> list[Capability]:
        return [Capability.GATES]

    def identity(self, budget: int) -> dict[str, Any]:
        return {"points": int(self.points)}

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        scores = integrate_gates(probe, self.points)
        (closed,), _ = probe.gates(np.zeros(len(probe)), slopes=False)
        (whole,) = probe.logits(np.ones(len(probe), bool))
        # The mean slope of the probability between the two logits, in a form that is exact for a sure model.
        half = abs(whole - closed) / 2
        factor = np.sinh(half) / half if half else 1
        factor = 1 if probe.scale == "logit" else factor / (4 * np.cosh(whole / 2) * np.cosh(closed / 2))
        change = float(factor * (whole - closed))
        return Scores(factor * scores, details={"gap": abs(float(factor * scores.sum()) - change), "change": change})


def integrate_gates(probe: Probe, points: int = GATE_POINTS) -> Floats:
    """Each unit's part in the change of the logit."""
    nodes, weights = roots_legendre(points)
    along = (nodes + 1) / 2
    _, slopes = probe.gates(np.outer(along**2, np.ones(len(probe))))
    return np.asarray(weights * along @ slopes)
