"""Agreement with spans marked as the reason for a label. It says nothing about faithfulness."""

import math
from collections.abc import Sequence

import numpy as np
from sklearn.metrics import average_precision_score

from whyword.arrays import Floats
from whyword.metrics.catalogue import in_table
from whyword.probe.orders import ranking
from whyword.text.units import Unit


def plausibility(scores: Floats, units: Sequence[Unit], rationale: Sequence[Sequence[int]]) -> dict[str, float]:
    """A unit is marked if it overlaps a span of the (first) text. With none marked, every figure is undefined."""
    firsts = ([span for span in unit if span.segment == 0] for unit in units)
    marked = np.array(
        [any(start < span.end and span.start < end for span in own for start, end in rationale) for own in firsts]
    )
    count = int(marked.sum())
    if not count:
        return dict.fromkeys(in_table("plausibility"), math.nan)
    hits = int(marked[ranking(scores)[:count]].sum())
    return {
        "token_f1": hits / count,
        "iou": hits / (2 * count - hits),
        "auprc": float(average_precision_score(marked, scores)),
    }
