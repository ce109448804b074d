"""Checking the arguments of `evaluate`, so that a wrong request is refused before any work."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from whyword.errors import WhywordError, check_choice, check_count
from whyword.metrics.catalogue import METRICS, judge_metric_name
from whyword.models.contract import Model
from whyword.options import RemovalName
from whyword.querying.removals import INFILL
from whyword.querying.settings import ProbeSettings

# K must fit the tables' column of 64-bit integers.
_MAX_K = 10**18


def as_list(value: Any) -> list[Any]:
    """Turn an argument that takes one value or several into a list."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def parse_ks(k: Iterable[int] | int) -> list[int]:
    """The distinct K values, in rising order."""
    # An empty list gets the same error as a K of None.
    ks: list[Any] = as_list(k) or [None]
    for value in ks:
        check_count("Each K", value, 1, _MAX_K)
    return sorted(set(map(int, ks)))


def parse_judges(
    judge: RemovalName | Iterable[RemovalName] | None, settings: ProbeSettings, model: Model
) -> dict[str, str | None]:
    """Each judge's removal, with its masked model if it needs one."""
    removals = as_list(judge or [])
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
