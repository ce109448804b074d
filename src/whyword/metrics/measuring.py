"""Asking the model for the outputs that the deletion metrics need."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.special import expit

from whyword.arrays import Floats, Masks
from whyword.metrics.deletion import AREA_STEPS, Curves, area_counts, percent_counts, qualifying
from whyword.querying.orders import best_order, ranking, without_first
from whyword.querying.probe import Probe

# All subsets of 12 units.
_BOUND_BUDGET = 4096
_EVERY_COUNT = 100


def measure_curves(
    probe: Probe,
    others: Mapping[str, Probe],
    explained: Mapping[str, Floats],
    known: Mapping[str, Curves],
    ks: Sequence[int],
    every_count: bool,
) -> dict[str, Curves]:
    """For each method's scores, the points that are not `known` yet. `others` have other removals, by curve."""
    wanted = [
        (name, curve, new)
        for name, scores in explained.items()
        for curve, counts in _counts(scores, ks, every_count, others).items()
        if (new := sorted(counts - known.get(name, {}).get(curve, {}).keys()))
    ]
    measured: dict[str, Curves] = {}
    for asked in (probe, *others.values()):
        if chosen := [request for request in wanted if others.get(request[1], probe) is asked]:
            # All methods in one call, which fills the batches.
            keep = np.vstack([_masks(explained[name], curve, counts) for name, curve, counts in chosen])
            logits = iter(asked.logits(keep).tolist())
            for name, curve, counts in chosen:
                measured.setdefault(name, {})[curve] = dict(zip(counts, logits, strict=False))
    return measured


def max_measuring_queries(units: int, methods: int, ks: Sequence[int], naopc: bool) -> int:
    """The most rows that measuring one text takes: removing from the top, twice over, keeping, and the bounds."""
    each = units + AREA_STEPS + len(percent_counts(units)) + len(ks)
    return methods * each + (2 * max(_BOUND_BUDGET, 10 * units) if naopc else 0)


def _counts(scores: Floats, ks: Sequence[int], every_count: bool, others: Iterable[str]) -> dict[str, set[int]]:
    size = len(scores)
    counts = {
        "top": {0, *area_counts(size), *percent_counts(size), *range(size + 1 if every_count else 0)},
        "bottom": set(),
        "kept": set(percent_counts(size)),
        **{curve: set(area_counts(size)) for curve in others},
    }
    for curve, available in qualifying(scores).values():
        counts[curve] |= {min(k, available) for k in ks}
    return counts


def _masks(scores: Floats, curve: str, counts: list[int]) -> Masks:
    keep = without_first(ranking(-scores if curve == "bottom" else scores), counts)
    return ~keep if curve == "kept" else keep


def switching_count(probe: Probe, scores: Floats) -> int | None:
    """The fewest top units whose removal changes the prediction. It stops at the first that does.

    Past the first hundred, counts grow by a tenth, and the step that switches is halved until it is one unit.
    """
    order, size = ranking(scores), len(scores)
    tried = [0]
    while tried[-1] < size:
        step = tried[-1] // 10 if tried[-1] >= _EVERY_COUNT and probe.rules > 1 else 1
        tried.append(min(tried[-1] + step, size))
    for start in range(1, len(tried), AREA_STEPS):
        switched = probe.switched(without_first(order, tried[start : start + AREA_STEPS]))
        if switched.any():
            at = start + int(switched.argmax())
            between = range(tried[at - 1] + 1, tried[at])
            return between.start + bisect_left(
                between, True, key=lambda n: probe.switched(without_first(order, [n]))[0]
            )
    return None


def drop_bounds(probe: Probe) -> tuple[float, float]:
    """The mean drop of the worst and the best order (Edin et al., 2025): exact up to 12 units."""
    size = len(probe)
    link = np.asarray if probe.regression else expit
    budget = max(_BOUND_BUDGET, 10 * size)

    def mean_drop(sign: int) -> float:
        order = best_order(lambda keep: sign * probe.logits(keep), link, size, budget, steps=size)
        outputs = link(probe.logits(without_first(order, range(size + 1))))
        return float(outputs[0] - outputs[1:].mean())

    return mean_drop(-1), mean_drop(1)
