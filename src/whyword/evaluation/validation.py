"""Checking the arguments of `evaluate`, so that a wrong request is refused before any work."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from whyword.errors import WhywordError, check_choice, check_count
from whyword.explainers.contract import Explainer
from whyword.explainers.imported import Imported
from whyword.metrics.catalogue import METRICS, judge_metric_name
from whyword.models.contract import Model
from whyword.options import RemovalName
from whyword.querying.removals import INFILL
from whyword.querying.settings import ProbeSettings
from whyword.text.units import Text, is_blank

# K must fit the tables' column of 64-bit integers.
_MAX_K = 10**18


def check_not_all_blank(texts: Sequence[Text]) -> None:
    if all(is_blank(text) for text in texts):
        raise WhywordError(f"There is no text to explain: {len(texts):,} given, all blank.")


def parse_ks(k: Iterable[int] | int) -> list[int]:
    """The distinct K values, in rising order."""
    ks = list(k) if isinstance(k, Iterable) else [k]
    if not ks:
        # No K at all gets the same error as a K of None.
        check_count("Each K", None, 1, _MAX_K)
    for value in ks:
        check_count("Each K", value, 1, _MAX_K)
    return sorted({int(value) for value in ks})


def check_workers(workers: int | None, client: Any) -> None:
    if workers is None:
        return
    check_count("workers", workers, 1)
    if client is not None:
        raise WhywordError("Give either workers (--workers) or a client (--scheduler), not both.")


def parse_judges(
    judge: RemovalName | Iterable[RemovalName] | None, settings: ProbeSettings, model: Model
) -> dict[str, str | None]:
    """Each judge's removal, with its masked model if it needs one."""
    if isinstance(judge, Iterable) and not isinstance(judge, str):
        removals = list(judge)
    elif judge:
        removals = [judge]
    else:
        removals = []
    for removal in removals:
        replace(settings, removal=removal).check(model)
        if removal == settings.removal:
            raise WhywordError(f"A judge is another removal than the run's own, but both are {removal}.")
    return {removal: settings.masked_model if removal == INFILL else None for removal in removals}


def check_metrics(names: Sequence[str], judges: Iterable[str], *, is_regression: bool, has_rationales: bool) -> None:
    """Refuse a metric that this run could not measure."""
    judge_metrics = [judge_metric_name(removal) for removal in judges]
    for name in names:
        check_choice("metric", name, METRICS)
        metric = METRICS[name]
        if metric.table == "truth":
            raise WhywordError(f"{name} needs planted words. Use whyword.plant.")
        needs_judge = name.startswith(judge_metric_name(""))
        if needs_judge and name not in judge_metrics:
            raise WhywordError(f"{name} needs that removal as a judge (--judge).")
        if metric.needs_classes and is_regression:
            raise WhywordError(f"{name} needs classes, and this model is a regression.")
        if metric.table == "plausibility" and not has_rationales:
            raise WhywordError(f"{name} needs rationales (--rationale-column).")


def check_imported_scores(methods: Sequence[Explainer], texts: Sequence[Text]) -> None:
    """Refuse imported scores that do not cover every text."""
    for method in methods:
        if not isinstance(method, Imported):
            continue
        for text in texts:
            if not is_blank(text):
                method.check(text)
