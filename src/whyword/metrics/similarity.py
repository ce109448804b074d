"""How alike two explanations of one text are."""

import math
from collections.abc import Sequence

import numpy as np

from whyword.arrays import Floats
from whyword.querying.orders import ranking


def identity(first: Floats, second: Floats) -> float:
    """The share of units whose score differs."""
    return float(np.mean(abs(first - second) > 1e-6 * np.maximum(abs(first), abs(second))))


def rank_correlation(first: Floats, second: Floats) -> float:
    """Spearman's correlation. It is undefined where either side is constant."""
    left, right = _centred_ranks(first), _centred_ranks(second)
    scale = math.sqrt((left @ left) * (right @ right))
    return float(left @ right / scale) if scale else math.nan


def top_overlap(first: Floats, second: Floats, ks: Sequence[int]) -> list[float]:
    """For each K, the share of one's top K units that are among the other's."""
    left, right = (ranking(scores)[: max(ks)].tolist() for scores in (first, second))
    return [len({*left[:k]} & {*right[:k]}) / min(k, len(first)) for k in ks]


def _centred_ranks(scores: Floats) -> Floats:
    # scipy's spearmanr has a large cost per call, and a run needs one for each text and pair.
    ordered = np.sort(scores)
    return np.asarray((ordered.searchsorted(scores) + ordered.searchsorted(scores, "right") - len(scores)) / 2)
