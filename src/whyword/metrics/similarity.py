"""How alike two explanations of one text are."""

import math
from collections.abc import Sequence

import numpy as np

from whyword.arrays import Floats
from whyword.querying.orders import ranking

# Two scores count as the same within this share of the larger, which allows for rounding.
_RELATIVE_TOLERANCE = 1e-6


def share_of_differing_scores(first: Floats, second: Floats) -> float:
    """The share of units whose score differs."""
    tolerances = _RELATIVE_TOLERANCE * np.maximum(abs(first), abs(second))
    return float(np.mean(abs(first - second) > tolerances))


def rank_correlation(first: Floats, second: Floats) -> float:
    """Spearman's correlation. It is undefined where either side is constant."""
    # scipy's spearmanr has a large cost per call, and a run needs one for each text and pair.
    first_ranks = _centred_ranks(first)
    second_ranks = _centred_ranks(second)
    norms = math.sqrt((first_ranks @ first_ranks) * (second_ranks @ second_ranks))
    return float(first_ranks @ second_ranks / norms) if norms else math.nan


def top_overlap(first: Floats, second: Floats, ks: Sequence[int]) -> list[float]:
    """For each K, the share of one's top K units that are among the other's."""
    first_top = ranking(first)[: max(ks)].tolist()
    second_top = ranking(second)[: max(ks)].tolist()
    return [len(set(first_top[:k]) & set(second_top[:k])) / min(k, len(first)) for k in ks]


def _centred_ranks(scores: Floats) -> Floats:
    """Each score's rank minus the mean rank. Ties share the mean of their ranks."""
    ordered = np.sort(scores)
    ties_start = ordered.searchsorted(scores, "left")
    ties_end = ordered.searchsorted(scores, "right")
    return np.asarray((ties_start + ties_end - len(scores)) / 2)
