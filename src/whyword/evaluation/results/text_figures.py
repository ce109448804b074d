"""The figures of one text, computed from its records."""

import math
from collections.abc import Sequence

from whyword.arrays import Floats
from whyword.evaluation.store.items import Item
from whyword.evaluation.store.manifest import MethodFacts, RunManifest
from whyword.evaluation.store.records import Entry
from whyword.explainers.catalogue import METHODS
from whyword.metrics.catalogue import Figure, judge_metric_name
from whyword.metrics.deletion import DeletionCurves
from whyword.metrics.plausibility import planted_word_metrics, plausibility
from whyword.metrics.similarity import rank_correlation, top_overlap

# The area under the run's second removal. Only the verdict uses it, so the catalogue of metrics lacks it.
SECOND_AREA = "second_area"

# The values of metrics that have neither an evidence group nor a K. None is undefined.
_Values = dict[str, float | None]


def method_role(facts: MethodFacts) -> str:
    """Either "method" for one that competes, or "random" or "search" for a reference line."""
    return METHODS[facts.kind].role if facts.kind in METHODS else "method"


def has_signed_scores(facts: MethodFacts) -> bool:
    """Whether the method's scores say which way a unit moves the target, and not only how much."""
    return METHODS[facts.kind].signed if facts.kind in METHODS else True


def explanation_figures(
    manifest: RunManifest, method: str, item: Item, entry: Entry, has_rationales: bool
) -> dict[Figure, float]:
    """Every figure of one method's explanation of one text. An undefined one is NaN."""
    facts, scores = manifest.methods[method], entry.scores[method]
    deletion = DeletionCurves(scores, entry.curves[method], regression=manifest.model.regression)
    values = _cost_values(facts, method, entry)
    values |= _further_deletion_values(manifest, method, entry, deletion)
    if method in entry.repeats:
        values["identity"] = entry.repeats[method].identity
        values["stability"] = entry.repeats[method].stability
    if has_rationales:
        compare_with_rationale = planted_word_metrics if manifest.planted else plausibility
        values |= compare_with_rationale(scores, entry.units(), item.rationale or ())

    # The scores of a reference line are only an order.
    figures = deletion.figures(manifest.k, has_magnitudes=method_role(facts) == "method")
    if not has_signed_scores(facts):
        for metric, evidence, k in figures:
            if evidence in ("positive", "negative"):
                figures[metric, evidence, k] = math.nan
    for metric, value in values.items():
        figures[metric, None, None] = math.nan if value is None else value
    return figures


def agreement_figures(first_scores: Floats, second_scores: Floats, ks: Sequence[int]) -> dict[Figure, float]:
    """How far two methods' explanations of one text agree."""
    figures: dict[Figure, float] = {("rank_correlation", None, None): rank_correlation(first_scores, second_scores)}
    for k, overlap in zip(ks, top_overlap(first_scores, second_scores, ks), strict=True):
        figures["top_overlap", None, k] = overlap
    return figures


def _cost_values(facts: MethodFacts, method: str, entry: Entry) -> _Values:
    if facts.kind == "imported":
        # The scores were made elsewhere, at an unknown cost.
        return {"seconds": None, "queries": None}
    record = entry.explanations[method]
    return {"seconds": record.seconds, "queries": record.queries}


def _further_deletion_values(manifest: RunManifest, method: str, entry: Entry, deletion: DeletionCurves) -> _Values:
    """The areas under other removals, the switching point and naopc, where they were measured."""
    curves = entry.curves[method]
    unit_count = len(entry.scores[method])
    values: _Values = {}
    if "second" in curves:
        values[SECOND_AREA] = deletion.area("second")
    for removal in manifest.judges:
        metric = judge_metric_name(removal)
        if metric in curves:
            values[metric] = deletion.area(metric)
    if method in entry.switches:
        removed_count = entry.switches[method]
        values["switching_point"] = (removed_count or unit_count) / unit_count
        values["switched"] = removed_count is not None
    has_every_count = len(curves["top"]) > unit_count
    if entry.bounds and has_every_count:
        worst_drop, best_drop = entry.bounds
        values["naopc"] = deletion.naopc(worst_drop, best_drop)
    return values
