"""Describing a request as a run's manifest holds it."""

import dataclasses
import json
import platform
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

from whyword import __version__
from whyword.evaluation.store.manifest import Fixed, MethodFacts, ModelFacts
from whyword.explainers.catalogue import METHODS
from whyword.explainers.contract import Budgeted, Explainer, Method
from whyword.explainers.imported import Imported
from whyword.explainers.integrated_gradients import IntegratedGradients
from whyword.explainers.xprob import Xprob
from whyword.models.contract import Model, digest
from whyword.querying.removals import INFILL, removals_of
from whyword.querying.settings import ProbeSettings

_DEPTH = 3


def describe_model(model: Model) -> ModelFacts:
    outputs, weights = model.outputs.kind, model.fingerprint()
    return ModelFacts(model.name, list(model.classes), outputs, weights, model.precision, model.path, model.device)


def describe_settings(settings: ProbeSettings, model: Model) -> Fixed:
    """The budget is not here: it is a setting of each method that it binds."""
    units = settings.units
    return Fixed(
        units=units if isinstance(units, str) else f"custom: {getattr(units, '__name__', 'splitter')}",
        removal=settings.removal,
        second_removal=next((other for other in removals_of(model) if other != settings.removal), None),
        scale=settings.scale,
        target=None if settings.target is None else model.column(settings.target),
        seed=int(settings.seed),
        rules=settings.rules,
        masked_model=settings.masked_model if settings.removal == INFILL else None,
    )


def describe_method(method: Explainer, model: Model, budget: int, named: bool) -> MethodFacts:
    if isinstance(method, Imported):
        # Its scores are compared text by text, so that more texts can be added.
        return MethodFacts("imported", {}, named, current=True)
    if isinstance(method, Method) and type(method) in (*METHODS.values(), Xprob):
        baseline = model.internals.baseline if model.internals and isinstance(method, IntegratedGradients) else None
        own = method.identity(budget) | ({"baseline": baseline} if baseline else {})
        return MethodFacts(type(method).name, own, named, current=True)
    # A user's explainer may read the probe's budget.
    fields = _fields_of(method)
    settings = _as_json(fields, 0) | (method.identity(budget) if isinstance(method, Budgeted) else {})
    opened = _as_json(fields, _DEPTH)
    inner = {name: digest(opened[name])[:16] for name in fields if opened[name] != _as_json(fields[name], 0)}
    return MethodFacts("custom", settings | {"budget": settings.get("budget", budget)}, named, True, inner)


def _fields_of(thing: Any) -> dict[str, Any]:
    """A dataclass's fields, a partial's arguments or an object's public attributes."""
    if isinstance(thing, partial):
        return {"function": thing.func, "arguments": thing.args, **thing.keywords}
    names = [field.name for field in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else None
    fields = getattr(thing, "__dict__", {}) if names is None else {name: getattr(thing, name) for name in names}
    return {name: value for name, value in fields.items() if name != "name" and not name.startswith("_")}


def _as_json(value: Any, depth: int) -> Any:
    """Objects are opened `depth` levels down. Below that, only their type's name counts."""

    def opened(thing: Any) -> Any:
        fields = _fields_of(thing) if depth and not hasattr(thing, "__name__") else None
        return [type(thing).__name__, _as_json(fields, depth - 1)] if fields else _stand_in(thing)

    return json.loads(json.dumps(value, default=opened, skipkeys=True))


def _stand_in(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    return getattr(value, "__name__", type(value).__name__)


def versions() -> dict[str, str]:
    packages = ("torch", "transformers", "numpy", "scikit-learn")
    return {"whyword": __version__, "python": platform.python_version(), **{name: version(name) for name in packages}}
