"""The method that picks another method."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from whyword.explainers.contract import Budgeted, Method, Scores, as_scores
from whyword.explainers.flips import Flips, gives_only_labels
from whyword.explainers.focus import TwoSidedFocus
from whyword.explainers.gates import LONG_TEXT_POINTS, Gates
from whyword.explainers.ignored import find_ignored, usual_cost
from whyword.explainers.lime import Lime
from whyword.explainers.shap import Shap
from whyword.explainers.shapley import Shapley
from whyword.explainers.steered import Steered
from whyword.querying.probe import Probe

# Up to this many units, a linear fit is the most faithful, and takes seconds at most. docs/choosing.md has the figures.
_MAX_LIME_UNITS = 30
# So few units have only 64 ways to be removed. A fit over those can give an idle word a score, and exact values cannot.
_MAX_EXACT_UNITS = 6
# Shap spends two queries on the whole and the empty text, and two on each split.
_MIN_SHAP_BUDGET = 4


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
            ignored = find_ignored(probe, scores.values != 0, budget, rng)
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
            reserve = usual_cost(len(probe))
            return method(budget=queries_left - reserve if 2 * reserve <= queries_left else queries_left)
        if probe.has("gates"):
            return Gates(points=LONG_TEXT_POINTS)
        return TwoSidedFocus(budget=budget)
