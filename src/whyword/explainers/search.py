from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from whyword.arrays import Floats, Masks
from whyword.display.palette import Look
from whyword.explainers.contract import Budgeted, Scores
from whyword.probe.front import Probe
from whyword.probe.orders import best_order, without_first

_STEPS = 20
# On a long text, this share of the budget looks for a flip past the steps searched.
_TAIL_SHARE = 25


@dataclass(frozen=True, kw_only=True)
class Search(Budgeted):
    """The removal order with the largest summed drop in the target (Zhou and Shah, 2023).

    The scores are ranks, from 1 down to 1/d. `details["flip"]` lists the fewest units found whose removal
    changes the prediction, or is None.
    """

    budget: int | None = None
    name: str = "search"
    help = "the most harmful order of removal found, and the fewest words that flip the class"
    look = Look("#8a6fd1", "*", dashed=True)
    role = "search"

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        size, budget = len(probe), self.budget or probe.budget
        flips: list[list[int]] = []

        def objective(keep: Masks) -> Floats:
            flipping = keep[probe.switched(keep)] if not probe.regression else keep[:0]
            if len(flipping):
                flips.append(np.flatnonzero(~flipping[flipping.sum(axis=1).argmax()]).tolist())
            return probe.logits(keep)

        tail = min(max(size - _STEPS, 0), budget // _TAIL_SHARE)
        order = best_order(objective, np.asarray if probe.regression else expit, size, budget - tail, _STEPS)
        if tail and not flips:
            objective(without_first(order, np.geomspace(size, _STEPS + 1, tail).round().astype(int)))
        return Scores(1 - np.argsort(order) / size, details={"flip": min(flips, key=len, default=None)})
