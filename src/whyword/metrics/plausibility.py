"""Agreement with marked spans: those that people gave as the reason for a label, or those that were planted."""

import math
from collections.abc import Sequence

import numpy as np
from sklearn.metrics import average_precision_score

from whyword.arrays import Floats, Masks
from whyword.metrics.catalogue import in_table
from whyword.querying.orders import ranking
from whyword.text.units import Unit


def marked_units(units: Sequence[Unit], rationale: Sequence[Sequence[int]]) -> Masks:
    """A unit is marked if it overlaps a span of the (first) text."""
    firsts = ([span for span in unit if span.segment == 0] for unit in units)
    return np.array(
        [any(start < span.end and span.start < end for span in own for start, end in rationale) for own in firsts]
    )


def truth(scores: Floats, units: Sequence[Unit], planted: Sequence[Sequence[int]]) -> dict[str, float]:
    places = np.flatnonzero(marked_units(units, planted)[ranking(scores)]) + 1
    if not len(places):
        return dict.fromkeys(in_table("truth"), math.nan)
    return {"precision": float(np.mean(places <= len(places))), "rank": float(places[-1])}


def plausibility(scores: Floats, units: Sequence[Unit], rationale: Sequence[Sequence[int]]) -> dict[str, float]:
    """With no unit marked, every figure is undefined."""
    marked = marked_units(units, rationale)
    count = int(marked.sum())
    if not count:
        return dict.fromkeys(in_table("plausibility"), math.nan)
    hits = int(marked[ranking(scores)[:count]].sum())
    return {
        "token_f1": hits / count,
        "iou": hits / (2 * count - hits),
        "auprc": float(average_precision_score(marked, scores)),
    }
