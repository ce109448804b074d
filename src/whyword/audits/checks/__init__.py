"""The checks of an audit. To add one, write a function like `shortcuts.find_leaks` and list it here."""

from collections.abc import Callable
from dataclasses import dataclass

from whyword.audits.checks import (
    accuracy,
    changes,
    drift,
    harmless,
    live_accuracy,
    mistakes,
    shortcuts,
    slices,
    stress,
    training_set,
    watched_features,
)
from whyword.audits.context import AuditContext
from whyword.audits.records import CheckResult
from whyword.audits.request import AuditRequest


@dataclass(frozen=True)
class Check:
    """One kind of fault to look for.

    `tables` names the files that it writes, and `budget_weight` is its claim on the budget against the other checks'.
    One that `runs_first` must not read `search`. It comes before that search, which can use all that it leaves.
    """

    run: Callable[[AuditContext], CheckResult]
    tables: tuple[str, ...] = ()
    budget_weight: float = 0
    runs_first: bool = False
    applies: Callable[[AuditRequest], object] = lambda request: True


def _has_labels(request: AuditRequest) -> bool:
    return request.labels is not None


def _has_labelled_pairs(request: AuditRequest) -> bool:
    return _has_labels(request) and any(not isinstance(text, str) for text in request.texts)


_DRIFT_TABLES = ("drift_predictions", "drift_words", "drift_features", "novel", "novel_groups")
_CHANGE_TABLES = ("changes", "test_changes", "class_changes", "disagreements")
# The page has this order. The check on shortcuts pays for the search for features, which later ones read.
CHECKS = [
    Check(accuracy.measure_accuracy, ("classes", "confusion", "mistakes"), applies=_has_labels),
    Check(live_accuracy.measure_live_accuracy, ("live", "live_classes"), applies=lambda request: request.live),
    Check(shortcuts.find_shortcuts, ("reliance",), budget_weight=24),
    Check(shortcuts.find_leaks, applies=_has_labels),
    Check(watched_features.record_watched_features, budget_weight=3),
    # Its weight pays for all the sentences from the least default budget.
    Check(watched_features.record_identity_terms, budget_weight=7, runs_first=True, applies=_has_labels),
    Check(drift.find_drift, _DRIFT_TABLES, budget_weight=1, applies=lambda request: request.live),
    Check(slices.try_each_text_alone, ("halves",), budget_weight=3, runs_first=True, applies=_has_labelled_pairs),
    Check(stress.run_stress_tests, ("stress", "unequal_terms"), budget_weight=7, runs_first=True),
    Check(
        harmless.run_harmless_tests,
        ("harmless", "fairness"),
        budget_weight=8,
        applies=lambda request: request.judgements.harmless is not None,
    ),
    Check(slices.find_slices, ("slices",), applies=_has_labels),
    Check(slices.look_at_columns, ("groups",), applies=lambda request: request.columns),
    Check(accuracy.try_thresholds, ("thresholds",)),
    Check(accuracy.check_calibration, ("calibration",), applies=_has_labels),
    Check(mistakes.explain_mistakes, ("mistake_words",), budget_weight=0.7, applies=_has_labels),
    Check(mistakes.doubt_labels, ("labels",), applies=_has_labels),
    Check(training_set.find_overlap, ("overlap", "conflicts"), applies=lambda request: request.training),
    Check(training_set.trace_origins, ("origins", "similar"), applies=lambda request: request.training),
    Check(changes.compare_models, _CHANGE_TABLES, applies=lambda request: request.earlier_model is not None),
]
