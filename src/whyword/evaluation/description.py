"""Describes the model, settings and methods of a call to `evaluate`, for the run's manifest."""

import dataclasses
import json
import platform
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

from whyword import __version__
from whyword.evaluation.store.manifest import RULES, FixedSettings, MethodFacts, ModelFacts
from whyword.explainers.catalogue import METHODS
from whyword.explainers.contract import Budgeted, Explainer, Method
from whyword.explainers.imported import Imported
from whyword.explainers.integrated_gradients import IntegratedGradients
from whyword.explainers.xprob import Xprob
from whyword.models.contract import Model, digest
from whyword.querying.settings import INFILL, ProbeSettings, removals_of

# How many levels of objects within a custom method's settings are compared. A limit also ends any cycle of them.
_NESTING_DEPTH = 3
# Stored runs hold digests of this length.
_DIGEST_DIGITS = 16
_VERSIONED_PACKAGES = ("torch", "transformers", "numpy", "scikit-learn")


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
