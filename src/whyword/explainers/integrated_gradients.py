from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import roots_legendre

from whyword.arrays import Floats
from whyword.display.palette import SERIES, MethodStyle
from whyword.errors import check_count
from whyword.explainers.contract import Method, Scores
from whyword.models.contract import Capability
from whyword.querying.probe import Probe

MAX_POINTS = 300
MAX_STEPS = 10_000
_FIRST_POINTS = 9
_ROUND = 3
_TOLERANCE = 0.01
_RELATIVE_TOLERANCE = 0.05
# Below this, disagreements are the rounding of float32.
_SMALLEST_TOLERANCE = 1e-6


@dataclass(frozen=True, kw_only=True)
class IntegratedGradients(Method):
    """Integrated Gradients (Sundararajan et al., 2017) from the pad embedding to each word's.

    By default, points are added where the path bends most. `steps` takes that many Gauss-Legendre points
    instead, as Captum does. `details["gap"]` is how far the scores' sum lies from
    `details["change"]`, the output on the text minus that on the baseline.
    """

    steps: int | None = None
    name: str = "ig"
    help = "Integrated Gradients, from a baseline to the text"
    look = MethodStyle(SERIES[4], "D")

    def needs(self) -> list[Capability]:
        return [Capability.GRADIENTS]

    def identity(self, budget: int) -> dict[str, Any]:
        return {"steps": self.steps and int(self.steps)}

    def __post_init__(self) -> None:
        if self.steps is not None:
            check_count("steps", self.steps, 1, MAX_STEPS)

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        scores, change, points = _fixed(probe, self.steps) if self.steps else _adaptive(probe)
        gap = float(abs(scores.sum() - change))
        caveat = f"ig's scores miss the change in output by {gap:.3f} after {points} points. Try more steps."
        return Scores(
            scores, details={"gap": gap, "points": points, "change": change}, notes=[caveat] if gap > _TOLERANCE else []
        )


def _fixed(probe: Probe, steps: int) -> tuple[Floats, float, int]:
    nodes, weights = roots_legendre(steps)
    outputs, slopes = probe.gradients([0, *(nodes + 1) / 2, 1])
    return weights / 2 @ slopes[1:-1], float(outputs[-1] - outputs[0]), steps


def _adaptive(probe: Probe) -> tuple[Floats, float, int]:
    alphas = np.linspace(0, 1, _FIRST_POINTS)
    outputs, slopes = probe.gradients(alphas)
    change = float(outputs[-1] - outputs[0])
    tolerance = max(min(_TOLERANCE, _RELATIVE_TOLERANCE * abs(change)), _SMALLEST_TOLERANCE)
    while True:
        trapezoids = np.diff(alphas)[:, None] * (slopes[1:] + slopes[:-1]) / 2
        disagreements = abs(trapezoids.sum(axis=1) - np.diff(outputs))
        if disagreements.sum() < tolerance or len(alphas) >= MAX_POINTS:
            return trapezoids.sum(axis=0), change, len(alphas)
        worst = np.argsort(-disagreements)[: min(_ROUND, MAX_POINTS - len(alphas))]
        middles = (alphas[worst] + alphas[worst + 1]) / 2
        new_outputs, new_slopes = probe.gradients(middles)
        alphas = np.insert(alphas, worst + 1, middles)
        outputs = np.insert(outputs, worst + 1, new_outputs)
        slopes = np.insert(slopes, worst + 1, new_slopes, axis=0)
