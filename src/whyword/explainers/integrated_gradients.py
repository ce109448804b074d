"""Integrated Gradients, with fixed or adaptive points."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import roots_legendre

from whyword.arrays import Floats
from whyword.display.palette import SERIES, MethodStyle
from whyword.errors import check_count
from whyword.explainers.contract import Method, Scores
from whyword.models.contract import Capability
from whyword.querying.probe import Probe

# The limit on fixed steps that docs/api.md states.
MAX_STEPS = 10_000
# The adaptive rule starts with eight equal intervals, halves the worst few in each round, and gives up at a cap.
_FIRST_POINTS = 9
_POINTS_PER_ROUND = 3
MAX_POINTS = 300
# It stops once the errors total less than this, or less than this share of the whole change if that is smaller.
_TOLERANCE = 0.01
_RELATIVE_TOLERANCE = 0.05
# Below this, errors are the rounding of float32.
_SMALLEST_TOLERANCE = 1e-6


@dataclass(frozen=True, kw_only=True)
class IntegratedGradients(Method):
    """Integrated Gradients (Sundararajan et al., 2017) from the pad embedding to each word's.

    `details["gap"]` is how far the scores' sum lies from `details["change"]`, the output on the text minus that on
    the baseline.

    Parameters
    ----------
    steps : int, optional
        Take this many Gauss-Legendre points, as Captum does. By default, points are added where the path bends most.
    name : str, default "ig"
        What results call this method. Its random numbers, if it draws any, depend on the name.

    Examples
    --------
    The model must have gradients. In this one, only "great" has a weight.

    >>> import whyword
    >>> import torch
    >>> class Network(torch.nn.Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.embedding = torch.nn.Embedding.from_pretrained(torch.tensor([[0.0], [0.0], [2.0]]), padding_idx=0)
    ...     def forward(self, ids):
    ...         return self.embedding(ids).sum(dim=1)
    >>> def tokenize(text):
    ...     return [2 if word == "great" else 1 for word in text.split()]
    >>> method = whyword.IntegratedGradients(steps=20)
    >>> whyword.explain((Network(), tokenize), "a great film", method=method).scores.round(2).tolist()
    [0.0, 0.38, 0.0]
    """

    steps: int | None = None
    name: str = "ig"
    help = "Integrated Gradients, from a baseline to the text"
    style = MethodStyle(SERIES[4], "D")

    def needs(self) -> list[Capability]:
        return [Capability.GRADIENTS]

    def __post_init__(self) -> None:
        if self.steps is not None:
            check_count("steps", self.steps, 1, MAX_STEPS)

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        if self.steps:
            scores, change, points = _integrate_gauss_legendre(probe, self.steps)
        else:
            scores, change, points = _integrate_adaptively(probe)
        gap = float(abs(scores.sum() - change))
        notes = []
        if gap > _TOLERANCE:
            notes.append(f"ig's scores miss the change in output by {gap:.3f} after {points} points. Try more steps.")
        return Scores(scores, details={"gap": gap, "points": points, "change": change}, notes=notes)


class _Integral(NamedTuple):
    scores: Floats
    # The output on the text minus that on the baseline, to which the scores should sum.
    change: float
    points: int


def _integrate_gauss_legendre(probe: Probe, steps: int) -> _Integral:
    nodes, weights = roots_legendre(steps)
    # Legendre's nodes and weights are for -1..1, and the path runs from 0 to 1.
    alphas = (nodes + 1) / 2
    # The two ends serve only to measure the change.
    outputs, slopes = probe.gradients([0, *alphas, 1])
    scores = (weights / 2) @ slopes[1:-1]
    return _Integral(scores, change=float(outputs[-1] - outputs[0]), points=steps)


def _integrate_adaptively(probe: Probe) -> _Integral:
    """The trapezoid rule, halving the intervals whose trapezoids disagree most with their change in output."""
    alphas = np.linspace(0, 1, _FIRST_POINTS)
    outputs, slopes = probe.gradients(alphas)
    change = float(outputs[-1] - outputs[0])
    tolerance = min(_TOLERANCE, _RELATIVE_TOLERANCE * abs(change))
    tolerance = max(tolerance, _SMALLEST_TOLERANCE)
    while True:
        trapezoids = np.diff(alphas)[:, None] * (slopes[1:] + slopes[:-1]) / 2
        errors = abs(trapezoids.sum(axis=1) - np.diff(outputs))
        if errors.sum() < tolerance or len(alphas) >= MAX_POINTS:
            return _Integral(trapezoids.sum(axis=0), change, points=len(alphas))
        new_points = min(_POINTS_PER_ROUND, MAX_POINTS - len(alphas))
        worst = np.argsort(-errors)[:new_points]
        midpoints = (alphas[worst] + alphas[worst + 1]) / 2
        new_outputs, new_slopes = probe.gradients(midpoints)
        alphas = np.insert(alphas, worst + 1, midpoints)
        outputs = np.insert(outputs, worst + 1, new_outputs)
        slopes = np.insert(slopes, worst + 1, new_slopes, axis=0)
