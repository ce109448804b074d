"""Integrated Gradients, with fixed or adaptive points."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import roots_legendre

from whyword.arrays import Floats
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
    needs = Capability.GRADIENTS

    def __post_init__(self) -> None:
        if self.steps is not None:
            check_count("steps", self.steps, 1, MAX_STEPS)

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        scores, outputs = _integrate_gauss_legendre(probe, self.steps) if self.steps else _integrate_adaptively(probe)
        points = self.steps or len(outputs)
        change = float(outputs[-1] - outputs[0])
        gap = float(abs(scores.sum() - change))
        notes = []
        if gap > _TOLERANCE:
            notes.append(f"ig's scores miss the change in output by {gap:.3f} after {points} points. Try more steps.")
        return Scores(scores, details={"gap": gap, "points": points, "change": change}, notes=notes)


def _integrate_gauss_legendre(probe: Probe, steps: int) -> tuple[Floats, Floats]:
    """Return the scores, and the outputs along the path, both ends included."""
    nodes, weights = roots_legendre(steps)
    # Legendre's nodes and weights are for -1..1, and the path runs from 0 to 1.
    alphas = (nodes + 1) / 2
    # The two ends serve only to measure the change.
    outputs, slopes = probe.gradients([0, *alphas, 1])
    return (weights / 2) @ slopes[1:-1], outputs


def _integrate_adaptively(probe: Probe) -> tuple[Floats, Floats]:
    """The trapezoid rule, halving the intervals whose trapezoids disagree most with their change in output."""
    alphas = np.linspace(0, 1, _FIRST_POINTS)
    outputs, slopes = probe.gradients(alphas)
    tolerance = np.clip(_RELATIVE_TOLERANCE * abs(outputs[-1] - outputs[0]), _SMALLEST_TOLERANCE, _TOLERANCE)
    while True:
        trapezoids = np.diff(alphas)[:, None] * (slopes[1:] + slopes[:-1]) / 2
        errors = abs(trapezoids.sum(axis=1) - np.diff(outputs))
        if errors.sum() < tolerance or len(alphas) >= MAX_POINTS:
            return trapezoids.sum(axis=0), outputs
        new_points = min(_POINTS_PER_ROUND, MAX_POINTS - len(alphas))
        worst = np.argsort(-errors)[:new_points]
        midpoints = (alphas[worst] + alphas[worst + 1]) / 2
        new_outputs, new_slopes = probe.gradients(midpoints)
        alphas = np.insert(alphas, worst + 1, midpoints)
        outputs = np.insert(outputs, worst + 1, new_outputs)
        slopes = np.insert(slopes, worst + 1, new_slopes, axis=0)
