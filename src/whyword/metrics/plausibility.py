"""Agreement with marked spans: those that people gave as the reason for a label, or those that were planted."""

import math
from collections.abc import Sequence

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.metrics.catalogue import metrics_in_table
from whyword.querying.orders import ranking
from whyword.text.units import Unit


def marked_units(units: Sequence[Unit], rationale: Sequence[Sequence[int]]) -> Masks:
    """Return a mask of the units that overlap a marked span of the text, or of a pair's first text."""
    return np.array([_is_marked(unit, rationale) for unit in units])


def _is_marked(unit: Unit, rationale: Sequence[Sequence[int]]) -> bool:
    first_text_spans = [span for span in unit if span.segment == 0]
    return any(start < span.end and span.start < end for span in first_text_spans for start, end in rationale)


def planted_word_metrics(scores: Floats, units: Sequence[Unit], planted: Sequence[Sequence[int]]) -> dict[str, float]:
    """How high the scores rank the planted words. With no unit planted, both figures are undefined."""
    is_planted = marked_units(units, planted)
    planted_ranks = np.flatnonzero(is_planted[ranking(scores)]) + 1
    planted_count = len(planted_ranks)
    if not planted_count:
        return dict.fromkeys(metrics_in_table("truth"), math.nan)
    return {"precision": float(np.mean(planted_ranks <= planted_count)), "rank": float(planted_ranks[-1])}


def plausibility(scores: Floats, units: Sequence[Unit], rationale: Sequence[Sequence[int]]) -> dict[str, float]:
    """How well the top units match those that people marked. With no unit marked, every figure is undefined."""
    # Most runs have no marked spans, and importing scikit-learn takes about a second.
    from sklearn.metrics import average_precision_score

    marked = marked_units(units, rationale)
    count = int(marked.sum())
    if not count:
        return dict.fromkeys(metrics_in_table("plausibility"), math.nan)
    # As many top units as were marked, so precision, recall and F1 are all equal.
    top_units = ranking(scores)[:count]
    hits = int(marked[top_units].sum())
    return {
        "token_f1": hits / count,
        "iou": hits / (2 * count - hits),
        "auprc": float(average_precision_score(marked, scores)),
    }
