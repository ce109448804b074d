"""How well an explanation agrees with another one, with people's rationales, or with planted words."""

import math
from collections.abc import Sequence

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.metrics.catalogue import PLANTED_WORDS, PLAUSIBILITY, Figure
from whyword.querying.orders import ranking
from whyword.text.units import Unit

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


def agreement_figures(first: Floats, second: Floats, ks: Sequence[int]) -> dict[Figure, float]:
    """The rank correlation and, for each K, the share of one's top K units that are among the other's."""
    first_top = ranking(first)[: max(ks)].tolist()
    second_top = ranking(second)[: max(ks)].tolist()
    figures: dict[Figure, float] = {("rank_correlation", None, None): rank_correlation(first, second)}
    for k in ks:
        figures["top_overlap", None, k] = len(set(first_top[:k]) & set(second_top[:k])) / min(k, len(first))
    return figures


def _centred_ranks(scores: Floats) -> Floats:
    """Each score's rank minus the mean rank. Ties share the mean of their ranks."""
    ordered = np.sort(scores)
    ties_start = ordered.searchsorted(scores, "left")
    ties_end = ordered.searchsorted(scores, "right")
    return np.asarray((ties_start + ties_end - len(scores)) / 2)


def marked_units(units: Sequence[Unit], rationale: Sequence[Sequence[int]]) -> Masks:
    """Return a mask of the units that overlap a marked span of the text, or of a pair's first text."""
    marked = np.zeros(len(units), bool)
    for index, unit in enumerate(units):
        spans = [span for span in unit if span.segment == 0]
        marked[index] = any(start < span.end and span.start < end for span in spans for start, end in rationale)
    return marked


def planted_word_metrics(scores: Floats, is_planted: Masks) -> dict[str, float]:
    """How high the scores rank the planted words. With no unit planted, both figures are undefined."""
    ranks = np.flatnonzero(is_planted[ranking(scores)]) + 1
    if not len(ranks):
        return dict.fromkeys(PLANTED_WORDS, math.nan)
    return {"precision": float(np.mean(ranks <= len(ranks))), "rank": float(ranks[-1])}


def plausibility(scores: Floats, marked: Masks) -> dict[str, float]:
    """How well the top units match those that people marked. With no unit marked, every figure is undefined."""
    # Most runs have no marked spans, and importing scikit-learn takes about a second.
    from sklearn.metrics import average_precision_score

    count = int(marked.sum())
    if not count:
        return dict.fromkeys(PLAUSIBILITY, math.nan)
    # As many top units as were marked, so precision, recall and F1 are all equal.
    hits = int(marked[ranking(scores)[:count]].sum())
    auprc = float(average_precision_score(marked, scores))
    return {"token_f1": hits / count, "iou": hits / (2 * count - hits), "auprc": auprc}
