from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from whyword.arrays import Floats, Ints, Masks
from whyword.display.palette import MethodStyle
from whyword.explainers.contract import Budgeted, Scores
from whyword.querying.orders import best_order, ranking, without_first
from whyword.querying.probe import Probe

_STEPS = 20
# On a long text, this share of the budget looks for a flip past the steps searched.
_TAIL_SHARE = 25
# Up to this many units, the default budget pays for a beam search, which gates do not beat.
_SHORT = 31
_CLOSED_AT_ONCE = (1, 1, 1, 2, 2, 3, 4, 6)
_GUIDED_TAIL = 5
_GUIDED_BUDGET = len(_CLOSED_AT_ONCE) + _GUIDED_TAIL + 2


@dataclass(frozen=True, kw_only=True)
class Search(Budgeted):
    """The removal order with the largest summed drop in the target (Zhou and Shah, 2023).

    The scores are ranks, from 1 down to 1/d. `details["flip"]` lists the fewest units found whose removal
    changes the prediction, or is None. `details["minimal"]` says that none of them can be spared. On a long text, gates
    guide the search if the model has them.
    """

    budget: int | None = None
    name: str = "search"
    help = "the most harmful order of removal found, and the fewest words that flip the class"
    look = MethodStyle("#8a6fd1", "*", dashed=True)
    role = "search"

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        size, budget = len(probe), self.budget or probe.budget
        flips: list[list[int]] = []

        def objective(keep: Masks) -> Floats:
            flipping = keep[probe.switched(keep)] if not probe.regression else keep[:0]
            if len(flipping):
                flips.append(np.flatnonzero(~flipping[flipping.sum(axis=1).argmax()]).tolist())
            return probe.logits(keep)

        if probe.rules > 1 and size > _SHORT and budget >= _GUIDED_BUDGET and probe.has("gates"):
            order = _guided(probe)
            objective(without_first(order, [_STEPS]))
            tail = min(size - _STEPS, _GUIDED_TAIL)
        else:
            tail = min(max(size - _STEPS, 0), budget // _TAIL_SHARE)
            order = best_order(objective, np.asarray if probe.regression else expit, size, budget - tail, _STEPS)
        if tail and not flips:
            objective(without_first(order, np.geomspace(size, _STEPS + 1, tail).round().astype(int)))
        flip = min(flips, key=len, default=None)
        if flip is None or probe.rules == 1:
            return Scores(1 - np.argsort(order) / size, details={"flip": flip})
        flip, minimal = _pruned(probe, sorted(flip, key=np.argsort(order).__getitem__), budget)
        return Scores(1 - np.argsort(order) / size, details={"flip": sorted(flip), "minimal": minimal})


def _guided(probe: Probe) -> Ints:
    """Close the gates that the logit depends on most, and look again."""
    gates, order = np.ones(len(probe)), []
    for count in (*_CLOSED_AT_ONCE, len(probe)):
        if count < len(probe):
            (slopes,) = probe.gates(gates)[1]
        best = [unit for unit in ranking(slopes).tolist() if gates[unit]][:count]
        gates[best] = 0
        order += best
    return np.array(order)


def _pruned(probe: Probe, flip: list[int], budget: int) -> tuple[list[int], bool]:
    """Put back what the flip does not need: the last-ranked units first, and many at once before single ones.

    The second result is whether the budget sufficed to show that no single unit can be spared.
    """
    width, end, needed = max(len(flip) // 2, 1), len(flip), 0
    while needed < len(flip):
        rest = flip[: max(end - width, 0)] + flip[end:]
        keep = ~np.isin(np.arange(len(probe)), rest)
        if probe.queries + probe.cost(keep) > budget:
            return flip, False
        spared = bool(probe.switched(keep)[0])
        # Sparing one unit can make another spare, so the count starts again.
        flip, needed = (rest, 0) if spared else (flip, needed + (width == 1))
        end -= width
        if end <= 0:
            width, end = max(width // 2, 1), len(flip)
    return flip, True
