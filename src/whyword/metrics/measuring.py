"""Asking the model for the outputs that the deletion metrics need."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.special import expit

from whyword.arrays import Floats, Masks
from whyword.metrics.deletion import AREA_STEPS, Curves, area_counts, evidence_groups, percent_counts
from whyword.querying.orders import best_order, ranking, without_first
from whyword.querying.probe import Probe

# The search for each of normalised AOPC's bounds may ask for all subsets of 12 units, or for more on a long text.
_MIN_BOUND_BUDGET = 4096
_BOUND_QUERIES_PER_UNIT = 10
# The switching point tries every count up to here. After that, to save queries, each step adds a tenth.
_MAX_EXHAUSTIVE_COUNT = 100
_STEP_DIVISOR = 10


def measure_curves(
    probe: Probe,
    judge_probes: Mapping[str, Probe],
    scores_by_method: Mapping[str, Floats],
    stored_curves: Mapping[str, Curves],
    ks: Sequence[int],
    every_count: bool,
) -> dict[str, Curves]:
    """For each method's scores, measure the points that its stored curves lack.

    `judge_probes` holds the probes with another removal, by the name of their curve. `probe` measures all other
    curves. With `every_count`, the "top" curve is measured to the end of the text, as normalised AOPC needs.
    """
    # By probe: each method and curve that lacks points, with their counts.
    requests: dict[Probe, list[tuple[str, str, list[int]]]] = {each: [] for each in (probe, *judge_probes.values())}
    for method, scores in scores_by_method.items():
        for curve, required_counts in _required_counts(scores, ks, every_count, judge_probes).items():
            stored_points = stored_curves.get(method, {}).get(curve, {})
            if missing_counts := sorted(required_counts - stored_points.keys()):
                requests[judge_probes.get(curve, probe)].append((method, curve, missing_counts))

    measured: dict[str, Curves] = {}
    for current_probe, batch in requests.items():
        if batch:
            # All methods in one call, which fills the batches.
            masks = [_curve_masks(scores_by_method[method], curve, counts) for method, curve, counts in batch]
            logits = iter(current_probe.logits(np.vstack(masks)).tolist())
            for method, curve, counts in batch:
                measured.setdefault(method, {})[curve] = {count: next(logits) for count in counts}
    return measured


def max_measuring_queries(units: int, methods: int, ks: Sequence[int], naopc: bool) -> int:
    """The most rows that measuring one text takes."""
    # In this order: the curves "top", "second", "kept" and "bottom".
    per_method = units + AREA_STEPS + len(percent_counts(units)) + len(ks)
    for_bounds = 2 * _bound_budget(units) if naopc else 0
    return methods * per_method + for_bounds


def _required_counts(
    scores: Floats, ks: Sequence[int], every_count: bool, judge_curves: Iterable[str]
) -> dict[str, set[int]]:
    """For each curve, the counts of units at which some metric reads it."""
    size = len(scores)
    counts = {
        "top": {0, *area_counts(size), *percent_counts(size)},
        "bottom": set(),
        "kept": set(percent_counts(size)),
    }
    if every_count:
        counts["top"].update(range(size + 1))
    for curve in judge_curves:
        counts[curve] = set(area_counts(size))
    for curve, group_size in evidence_groups(scores).values():
        counts[curve].update(min(k, group_size) for k in ks)
    return counts


def _curve_masks(scores: Floats, curve: str, counts: list[int]) -> Masks:
    order = ranking(-scores if curve == "bottom" else scores)
    keep = without_first(order, counts)
    return ~keep if curve == "kept" else keep


def switching_count(probe: Probe, scores: Floats) -> int | None:
    """The fewest top units whose removal changes the prediction. It stops at the first that does.

    Past the first hundred, counts grow by a tenth, and the step that switches is halved until it is one unit.
    """
    order = ranking(scores)

    def switches_at(count: int) -> bool:
        return bool(probe.switched(without_first(order, [count]))[0])

    counts = _counts_to_try(len(scores))
    # A batch at a time, so that an early switch saves the rest. The first batch is what the area needs anyway.
    for start in range(1, len(counts), AREA_STEPS):
        switched = probe.switched(without_first(order, counts[start : start + AREA_STEPS]))
        if switched.any():
            first_switch = start + int(switched.argmax())
            skipped = range(counts[first_switch - 1] + 1, counts[first_switch])
            return skipped.start + bisect_left(skipped, True, key=switches_at)
    return None


def _counts_to_try(size: int) -> list[int]:
    """Rising counts of units, from 0 to `size`."""
    counts = [0]
    while counts[-1] < size:
        last = counts[-1]
        step = 1 if last < _MAX_EXHAUSTIVE_COUNT else last // _STEP_DIVISOR
        counts.append(min(last + step, size))
    return counts


def drop_bounds(probe: Probe) -> tuple[float, float]:
    """The mean drop of the worst and the best order (Edin et al., 2025): exact up to 12 units."""
    size = len(probe)
    link = np.asarray if probe.regression else expit

    def extreme_mean_drop(sign: int) -> float:
        # The search lowers its objective, so a sign of -1 gives the order that keeps the output highest.
        order = best_order(lambda keep: sign * probe.logits(keep), link, size, _bound_budget(size), steps=size)
        outputs = link(probe.logits(without_first(order, range(size + 1))))
        return float(outputs[0] - outputs[1:].mean())

    return extreme_mean_drop(sign=-1), extreme_mean_drop(sign=1)


def _bound_budget(units: int) -> int:
    return max(_MIN_BOUND_BUDGET, _BOUND_QUERIES_PER_UNIT * units)
