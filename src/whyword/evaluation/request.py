"""What a call of `evaluate` asks for: its arguments, checked before any work, and their record in the manifest."""

import dataclasses
import json
import platform
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any, get_args

import numpy as np

from whyword import __version__
from whyword.errors import WhywordError, check_choice, check_count, warn
from whyword.evaluation.store.folder import RULES, FixedSettings, MethodFacts, ModelFacts
from whyword.explainers.baselines import Random
from whyword.explainers.catalogue import DEFAULT_METHODS, METHODS, resolve_method, unsupported_reason
from whyword.explainers.contract import Budgeted, Explainer, Method, MethodLike
from whyword.explainers.imported import Imported
from whyword.explainers.integrated_gradients import IntegratedGradients
from whyword.explainers.search import Search
from whyword.explainers.xprob import Xprob
from whyword.metrics.catalogue import (
    JUDGED_AREAS,
    METRICS,
    NEED_CLASSES,
    PLANTED_WORDS,
    PLAUSIBILITY,
    judge_metric_name,
)
from whyword.models.contract import Model, digest
from whyword.options import VerdictMetric
from whyword.querying.settings import INFILL, ProbeSettings, removals_of

# K must fit the tables' column of 64-bit integers.
_MAX_K = 10**18
# How many levels of objects within a custom method's settings are compared. A limit also ends any cycle of them.
_NESTING_DEPTH = 3
# Stored runs hold digests of this length.
_DIGEST_DIGITS = 16
_VERSIONED_PACKAGES = ("torch", "transformers", "numpy", "scikit-learn")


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


def parse_judges(judge: Any, settings: ProbeSettings, model: Model) -> dict[str, str | None]:
    """Each judge's removal, with its masked model if it needs one."""
    removals = as_list(judge or [])
    for removal in removals:
        replace(settings, removal=removal).check(model)
        if removal == settings.removal:
            raise WhywordError(f"A judge is another removal than the run's own, but both are {removal}.")
    return {removal: settings.masked_model if removal == INFILL else None for removal in removals}


def parse_metrics(
    metrics: Any, verdict_metric: str | None, judges: Iterable[str], marks: str | None, regression: bool = False
) -> list[str]:
    """The metrics that were asked for, the verdict's among them. One that this run could not measure is refused.

    `marks` says what is marked in the texts: "rationales", "planted" words, or nothing.
    """
    check_choice("verdict metric", verdict_metric or "area", get_args(VerdictMetric))
    names = [*as_list(metrics), verdict_metric or "area"]
    for name in names:
        check_choice("metric", name, METRICS)
        if name in PLANTED_WORDS and marks != "planted":
            raise WhywordError(f"{name} needs planted words. Use whyword.plant.")
        if name in JUDGED_AREAS and name not in map(judge_metric_name, judges):
            raise WhywordError(f"{name} needs that removal as a judge (--judge).")
        if name in NEED_CLASSES and regression:
            raise WhywordError(f"{name} needs classes, and this model is a regression.")
        if name in PLAUSIBILITY and marks != "rationales":
            raise WhywordError(f"{name} needs rationales (--rationale-column).")
    return names


def resolve_methods(methods: Iterable[MethodLike] | MethodLike | None, model: Model) -> list[Explainer]:
    """The explainers that the user asked for, or else the default ones, each under a different name."""
    requested = _supported_defaults(model) if methods is None else as_list(methods)
    explainers = [resolve_method(method, model) for method in requested]
    if not explainers:
        raise WhywordError(f"No method was given. Choose from: {', '.join(METHODS)}.")
    names = [method.name for method in explainers]
    explainers = [_add_settings_to_name(method) if names.count(method.name) > 1 else method for method in explainers]
    name, count = Counter(method.name for method in explainers).most_common(1)[0]
    if count > 1:
        raise WhywordError(f"{count} methods are called {name!r}. Give each its own name, as in Lime(name=...).")
    return explainers


def _supported_defaults(model: Model) -> list[str]:
    """The default methods that can explain this model, with a warning for each of the rest."""
    reasons = {name: unsupported_reason(METHODS[name](), model) for name in DEFAULT_METHODS}
    for name, reason in reasons.items():
        if reason:
            warn(f"{name} is left out: it {reason}.")
    return [name for name in reasons if not reasons[name]]


def _add_settings_to_name(method: Any) -> Any:
    """Rename a built-in method after the settings that differ from its defaults, as in "shap(budget=10)"."""
    if type(method) not in METHODS.values():
        return method
    defaults = vars(type(method)())
    changes = [f"{name}={value}" for name, value in vars(method).items() if name != "name" and value != defaults[name]]
    return replace(method, name=f"{method.name}({', '.join(changes)})") if changes else method


def missing_reference_lines(methods: Sequence[Explainer], with_search: bool) -> list[Explainer]:
    """The reference lines that the user did not enter. The verdict always needs random as its control."""
    entered_types = {type(method) for method in methods}
    taken_names = {method.name for method in methods}
    lines = (Random, Search) if with_search else (Random,)
    return [
        line(name=f"{line.name} (control)" if line.name in taken_names else line.name)
        for line in lines
        if line not in entered_types
    ]


def describe_model(model: Model) -> ModelFacts:
    return ModelFacts(
        outputs=model.outputs.kind,
        weights=model.fingerprint(),
        name=model.name,
        classes=list(model.classes),
        precision=model.precision,
        path=model.path,
        device=model.device,
        threshold=dict(model.threshold) or None,
    )


def describe_settings(settings: ProbeSettings, model: Model) -> FixedSettings:
    """All settings but the budget, which is stored with each method that it binds."""
    units = settings.units
    other_removals = (removal for removal in removals_of(model) if removal != settings.removal)
    return FixedSettings(
        units=units if isinstance(units, str) else f"custom: {getattr(units, '__name__', 'splitter')}",
        removal=settings.removal,
        second_removal=next(other_removals, None),
        scale=settings.scale,
        target=None if settings.target is None else model.column(settings.target),
        seed=int(settings.seed),
        rules=RULES,
        masked_model=settings.masked_model if settings.removal == INFILL else None,
    )


def package_versions() -> dict[str, str]:
    versions = {"whyword": __version__, "python": platform.python_version()}
    return versions | {package: version(package) for package in _VERSIONED_PACKAGES}


def describe_method(method: Explainer, model: Model, budget: int) -> MethodFacts:
    if isinstance(method, Imported):
        # Its scores are compared text by text, so that more texts can be added.
        return MethodFacts("imported", {}, named=True, current=True)
    if not isinstance(method, Method) or type(method) not in (*METHODS.values(), Xprob):
        return _describe_custom_method(method, budget)
    settings = method.identity(budget)
    if isinstance(method, IntegratedGradients) and model.internals and model.internals.baseline:
        settings = settings | {"baseline": model.internals.baseline}
    return MethodFacts(type(method).name, settings, named=True, current=True)


def _describe_custom_method(method: Explainer, budget: int) -> MethodFacts:
    """Describe a user's method by its public fields. For a field that holds objects, a digest is stored too."""
    fields = _public_fields(method)
    settings = _to_json_data(fields, depth=0)
    if isinstance(method, Budgeted):
        settings |= method.identity(budget)
    # A user's explainer may read the probe's budget.
    settings.setdefault("budget", budget)

    nested = _to_json_data(fields, _NESTING_DEPTH)
    digests = {
        name: digest(nested[name])[:_DIGEST_DIGITS]
        for name, value in fields.items()
        if nested[name] != _to_json_data(value, depth=0)
    }
    return MethodFacts("custom", settings, named=True, current=True, inner=digests)


def _public_fields(instance: Any) -> dict[str, Any]:
    """A dataclass's fields, a partial's arguments or an object's public attributes."""
    if isinstance(instance, partial):
        return {"function": instance.func, "arguments": instance.args, **instance.keywords}
    if dataclasses.is_dataclass(instance):
        fields = {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}
    else:
        fields = getattr(instance, "__dict__", {})
    return {name: value for name, value in fields.items() if name != "name" and not name.startswith("_")}


def _to_json_data(value: Any, depth: int) -> Any:
    """The value as plain data. Objects are opened `depth` levels down, and below that only a name counts."""

    def encode(instance: Any) -> Any:
        if depth and isinstance(instance, Model):
            # A loaded model's attributes are private, and change between releases.
            return [instance.name, instance.classes, instance.fingerprint()]
        if hasattr(instance, "__name__"):
            return instance.__name__
        if depth and (fields := _public_fields(instance)):
            return [type(instance).__name__, _to_json_data(fields, depth - 1)]
        if isinstance(instance, np.generic | np.ndarray):
            return instance.tolist()
        return sorted(map(str, instance)) if isinstance(instance, set | frozenset) else type(instance).__name__

    return json.loads(json.dumps(value, default=encode, skipkeys=True))
