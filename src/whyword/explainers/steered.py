"""Steered: a linear fit like LIME's, which uses the model's earlier answers to choose the next removals."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from whyword.arrays import Floats, Masks
from whyword.explainers.contract import Budgeted
from whyword.explainers.fitting import finite_logits, fit_ridge, on_scale
from whyword.querying.orders import ranking
from whyword.querying.probe import Probe

# All of these were chosen on 40 sentences. docs/choosing.md measures the method on others.
_STEERED_ROWS = 80
_ROUNDS = 4
_RIDGE_ALPHA = 1
# How far a unit strays from its rank in a draw, as a share of the text. It shrinks toward half of that.
_RANK_NOISE = 0.4


@dataclass(frozen=True, kw_only=True)
class Steered(Budgeted):
    """Fit the logit by the units that stay, on removals that mostly take the likeliest units first.

    Each unit is first read alone, which gives a rough order. Every round then removes the top of that order, a little
    shuffled and to a random depth, and fits again. So the queries go where the order is in doubt. It takes one query
    for each unit and 80 more, or the budget if that is less.
    """

    name: str = "steered"
    fits_regression = True

    def max_queries(self, units: int, budget: int) -> int:
        return min(self.budget or budget, units + _STEERED_ROWS + 1)

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        size = len(probe)
        row_count = self.max_queries(size, self.budget_for(probe))
        # The whole text and then, with a budget of which that takes at most half, each unit alone.
        keep = np.ones((1, size), bool)
        if size <= row_count / 2:
            keep = np.vstack([keep, np.eye(size, dtype=bool)])
        for finished in range(_ROUNDS):
            count = (row_count - len(keep)) // (_ROUNDS - finished)
            noise = _RANK_NOISE * (1 - finished / _ROUNDS / 2)
            keep = np.vstack([keep, _draw_masks(_fit(probe, keep), count, noise, rng)])
        return on_scale(probe, _fit(probe, keep), finite_logits(probe, keep))


def _fit(probe: Probe, keep: Masks) -> Floats:
    logits = finite_logits(probe, keep)
    # As changes, so that a model that ignores the text gets exact zeros.
    return fit_ridge(keep, logits - logits[0], _RIDGE_ALPHA)[0]


def _draw_masks(effects: Floats, count: int, noise: float, rng: Generator) -> Masks:
    size = len(effects)
    # Without any effect yet, the text's order is no reason to remove its first words first.
    ranks = np.argsort(ranking(effects)) / size if effects.any() else np.zeros(size)
    shuffled = ranks + rng.normal(0, noise, (count, size))
    places = shuffled.argsort(axis=1).argsort(axis=1)
    # Of a few units, all may go.
    depths = rng.integers(1, max(size - 2, min(size, 3)), count, endpoint=True)
    return np.asarray(places >= depths[:, None])
