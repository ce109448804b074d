"""Flips: find the words at which a yes-or-no answer changes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from whyword.arrays import Ints, Masks
from whyword.explainers.contract import Budgeted, Scores
from whyword.models.contract import Capability
from whyword.querying.probe import Probe

# Random removals are drawn this many at a time, until some change the answer.
_DRAWS_PER_ROUND = 16
# Bisections that run side by side. A word behind half of all flips escapes two rounds once in millions of times.
_PATHS_PER_ROUND = 12
# Enough short texts to see a probability from a model that is quite sure of the whole text.
_TEXTS_TO_SEE_A_PROBABILITY = 3
# Answers without noise can be fitted exactly, so only a mild penalty keeps the weights finite.
_INVERSE_PENALTY = 3
# Long texts need more than scikit-learn's 100 steps to converge.
_MAX_ITERATIONS = 1000

# A mask that gets the target class, and the units to toggle, one a step, to reach a mask that does not.
_Path = tuple[Masks, Ints]


@dataclass(frozen=True, kw_only=True)
class Flips(Budgeted):
    """Find the units that tip the model's decision, and weigh them. It needs no probabilities.

    Two random parts of the text that get different answers are joined by a path that adds or removes one unit a step.
    Bisection finds a step at which the answer changes. So every score but 0 rests on two texts that differ in that unit
    alone. The search ends with the budget, or when a round of paths finds no new unit. Its queries lie close to the
    decision boundary, and a logistic fit on them gives the units' weights, whose sizes sum to 1.
    """

    name: str = "flips"
    fits_regression = True
    needs = Capability.CLASSES

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        budget = self.budget_for(probe)
        # Every batch of masks with its answers, for the final fit.
        asked: list[tuple[Masks, Masks]] = []

        def ask(keep: Masks) -> Masks:
            has_target = probe.decided(keep)[:, probe.target]
            asked.append((keep, has_target))
            return has_target

        with_target, without_target = _draw_both_answers(probe, ask, budget, rng)
        tipping_units: set[int] = set()
        while len(with_target) and len(without_target):
            paths = _plan_paths(with_target, without_target, budget - probe.queries, rng)
            new_units = _bisect(ask, paths) - tipping_units
            if not new_units:
                break
            tipping_units |= new_units
        if not tipping_units:
            return Scores(np.zeros(len(probe)))

        from sklearn.linear_model import LogisticRegression

        masks, answers = map(np.concatenate, zip(*asked, strict=True))
        fit = LogisticRegression(C=_INVERSE_PENALTY, max_iter=_MAX_ITERATIONS).fit(masks, answers)
        weights = np.where(np.isin(np.arange(len(probe)), list(tipping_units)), fit.coef_[0], 0)
        note = (
            "The scores are shares among the words that were seen to tip the decision. They do not say how sure the "
            "model is, and a word that never tipped it scores 0."
        )
        return Scores(weights / (abs(weights).sum() or 1), notes=[note])


def gives_only_labels(probe: Probe, budget: int) -> bool:
    """Whether the outputs are 0 and 1 on the text and on a few of its units alone. Most models cost no query."""
    if probe.regression or not np.isin(probe.prediction, (0, 1)).all():
        return False
    # Half of a tiny budget stays for the explanation.
    count = min(_TEXTS_TO_SEE_A_PROBABILITY, (budget - probe.queries) // 2)
    units = np.linspace(0, len(probe) - 1, count, dtype=int)
    return not count or bool(np.isin(probe.outputs(np.arange(len(probe)) == units[:, None]), (0, 1)).all())


def _draw_both_answers(probe: Probe, ask: Callable[[Masks], Masks], budget: int, rng: Generator) -> tuple[Masks, Masks]:
    """Draw random masks until some get the target class and some do not, and return both groups."""
    size = len(probe)
    keep = np.ones((1, size), bool)
    has_target = ask(keep)
    queries_for_a_path = size.bit_length()
    # A repeated mask costs nothing, so on a short text the budget alone would not end this.
    while has_target.all() == has_target.any() and len(keep) < budget and probe.queries < budget:
        rows = min(_DRAWS_PER_ROUND, max((budget - probe.queries - queries_for_a_path) // 2, 1))
        # From nothing to nearly all, since a decision may rest on any of many words or on all of a few.
        kept_counts = (np.arange(rows) + rng.random(rows)) * size // rows
        drawn = rng.permuted(np.arange(size) < kept_counts[:, None], axis=1)
        keep = np.vstack([keep, drawn])
        has_target = np.concatenate([has_target, ask(drawn)])
    return keep[has_target], keep[~has_target]


def _plan_paths(with_target: Masks, without_target: Masks, queries: int, rng: Generator) -> list[_Path]:
    """Pair masks with different answers into paths, but no more paths than `queries` can bisect."""
    # Each mask in turn, so that none is passed over by chance.
    starts = np.resize(rng.permutation(len(with_target)), _PATHS_PER_ROUND)
    ends = np.resize(rng.permutation(len(without_target)), _PATHS_PER_ROUND)
    paths = []
    for start, end in zip(with_target[starts], without_target[ends], strict=True):
        units = rng.permutation(np.flatnonzero(start != end))
        cost = (len(units) - 1).bit_length()
        if cost <= queries:
            queries -= cost
            paths.append((start, units))
    return paths


def _bisect(ask: Callable[[Masks], Masks], paths: list[_Path]) -> set[int]:
    """Halve each path down to one step, and return those steps' units. The paths go together, which fills a batch."""
    while unfinished := {index: path for index, path in enumerate(paths) if len(path[1]) > 1}:
        middles = np.array([start for start, _ in unfinished.values()])
        for middle, (_, units) in zip(middles, unfinished.values(), strict=True):
            middle[units[: len(units) // 2]] ^= True
        for index, middle, has_target in zip(unfinished, middles, ask(middles), strict=True):
            start, units = paths[index]
            paths[index] = (middle, units[len(units) // 2 :]) if has_target else (start, units[: len(units) // 2])
    return {int(units[0]) for _, units in paths}
