"""The method that picks another method, and then sets to 0 the scores that are only the noise of a fit."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from whyword.arrays import Masks
from whyword.explainers.contract import Budgeted, Method, Scores, as_scores
from whyword.explainers.fitting import logit_effects
from whyword.explainers.flips import Flips, gives_only_labels
from whyword.explainers.focus import TwoSidedFocus
from whyword.explainers.gates import LONG_TEXT_POINTS, Gates
from whyword.explainers.lime import Lime
from whyword.explainers.shap import Shap
from whyword.explainers.shapley import Shapley
from whyword.explainers.steered import Steered
from whyword.querying.orders import all_masks, prune
from whyword.querying.probe import Probe

# Up to this many units, a linear fit is the most faithful, and takes seconds at most. docs/choosing.md has the figures.
_MAX_LIME_UNITS = 30
# So few units have only 64 ways to be removed. A fit over those can give an idle word a score, and exact values cannot.
_MAX_EXACT_UNITS = 6
# Shap spends two queries on the whole and the empty text, and two on each split.
_MIN_SHAP_BUDGET = 4

# A unit counts as ignored only if it also does nothing in this many random parts of the text.
_PARTS = 10


@dataclass(frozen=True, kw_only=True)
class Auto(Budgeted):
    """The method that suits this model and this text's length. `details["method"]` says which it was."""

    name: str = "auto"

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        budget = self.budget_for(probe)
        method = self._choose_method(probe, budget)
        scores = as_scores(method(probe, rng))
        queries_left = budget - probe.queries
        if isinstance(method, TwoSidedFocus) and not scores.values.any() and queries_left >= _MIN_SHAP_BUDGET:
            # Focus passes over a small effect that needs the rest of the text. Shap follows any change.
            method = Shap(budget=queries_left)
            scores = as_scores(method(probe, rng))
        # Flips scores only what it has seen to matter, and a transformer ignores nothing.
        if not isinstance(method, Flips) and not probe.has("gates"):
            ignored = _find_ignored(probe, scores.values != 0, budget, rng)
            scores = replace(scores, values=np.where(ignored, 0, scores.values))
        return replace(scores, details={"method": method.name, **scores.details})

    def _choose_method(self, probe: Probe, budget: int) -> Method:
        queries_before = probe.queries
        if gives_only_labels(probe, budget):
            return Flips(budget=budget)
        queries_left = budget - (probe.queries - queries_before)
        if len(probe) <= _MAX_EXACT_UNITS and 2 ** len(probe) <= queries_left:
            return Shapley(budget=queries_left)
        if len(probe) <= _MAX_LIME_UNITS:
            # Steered needs fewer queries than LIME, which matters for a transformer. It was only measured on one.
            is_transformer = probe.has("tokens") and not probe.has("fixed_length")
            method = Steered if is_transformer and len(probe) > _MAX_EXACT_UNITS else Lime
            # Finding the ignored units takes a query for each unit, and three for each part.
            reserve = len(probe) + 3 * _PARTS
            return method(budget=queries_left - reserve if 2 * reserve <= queries_left else queries_left)
        if probe.has("gates"):
            return Gates(points=LONG_TEXT_POINTS)
        return TwoSidedFocus(budget=budget)


def _find_ignored(probe: Probe, candidates: Masks, budget: int, rng: Generator) -> Masks:
    """Which candidates never move the output, in the whole text or in parts of it. None, if the budget ends first.

    Words can stand in for each other, so the whole text does not tell. Where removing all that seem ignored does move
    a part, pruning finds those that are responsible.
    """
    size = len(probe)
    none = np.zeros(size, bool)
    # All occurrences of a word go together, since a model may count it only once.
    _, words = np.unique(np.array(probe.words, object), return_inverse=True)
    tried = np.unique(words[candidates])
    without_each = tried[:, None] != words
    if not len(tried) or probe.queries + probe.cost(without_each) > budget:
        return none
    ignored = candidates & np.isin(words, tried[logit_effects(probe, ~none, without_each) == 0])

    # The parts keep from one unit to all of them, the shortest first.
    if size <= _MAX_EXACT_UNITS:
        drawn = all_masks(size)
    else:
        drawn = rng.permuted(np.arange(size) < np.linspace(1, size, _PARTS).round()[:, None], axis=1)
    while ignored.any():
        # Each part also with all that seem ignored, in case some of them only work together.
        parts = np.vstack([drawn, drawn | ignored])
        if probe.queries + probe.cost(np.vstack([parts, parts & ~ignored])) > budget:
            return none
        moved_parts = parts[logit_effects(probe, parts, parts & ~ignored) != 0]
        if not len(moved_parts):
            break
        ignored[_responsible_units(probe, moved_parts[0], ignored, budget)] = False
    return ignored


def _responsible_units(probe: Probe, part: Masks, suspects: Masks, budget: int) -> list[int]:
    """The fewest of the suspects whose removal moves the output on this part."""

    def moves(units: list[int]) -> bool | None:
        keep = part & ~np.isin(np.arange(len(probe)), units)
        return bool(logit_effects(probe, part, keep)[0]) if probe.queries + probe.cost(keep) <= budget else None

    responsible, _ = prune(np.flatnonzero(part & suspects).tolist(), moves)
    return responsible
