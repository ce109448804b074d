"""Describing a request as a run's manifest holds it."""

import dataclasses
import json
import platform
from importlib.metadata import version
from typing import Any

import numpy as np

from whyword import __version__
from whyword.explainers.catalogue import METHODS
from whyword.explainers.contract import Budgeted, Explainer, Method
from whyword.explainers.imported import Imported
from whyword.models.contract import Model
from whyword.probe.removals import removals_of
from whyword.probe.settings import Settings
from whyword.store.manifest import Fixed, MethodFacts, ModelFacts


def describe_model(model: Model) -> ModelFacts:
    outputs, weights = model.outputs.kind, model.fingerprint()
    return ModelFacts(model.name, list(model.classes), outputs, weights, model.precision, model.path, model.device)


def describe_settings(settings: Settings, model: Model) -> Fixed:
    """The budget is not here: it is a setting of each method that it binds."""
    units = settings.units
    return Fixed(
        units=units if isinstance(units, str) else f"custom: {getattr(units, '__name__', 'splitter')}",
        removal=settings.removal,
        second_removal=next((other for other in removals_of(model) if other != settings.removal), None),
        scale=settings.scale,
        target=None if settings.target is None else model.column(settings.target),
        seed=int(settings.seed),
    )


def describe_method(method: Explainer, budget: int, named: bool) -> MethodFacts:
    if isinstance(method, Imported):
        # Its scores are compared text by text, so that more texts can be added.
        return MethodFacts("imported", {}, named, current=True)
    if isinstance(method, Method) and type(method) in METHODS.values():
        return MethodFacts(type(method).name, method.identity(budget), named, current=True)
    # A user's explainer may read the probe's budget.
    settings = _settings_of(method) | (method.identity(budget) if isinstance(method, Budgeted) else {})
    return MethodFacts("custom", settings | {"budget": settings.get("budget", budget)}, named, current=True)


def _settings_of(method: Explainer) -> dict[str, Any]:
    """A dataclass's fields or an object's public attributes, as JSON holds them."""
    fields = (
        {field.name: getattr(method, field.name) for field in dataclasses.fields(method)}
        if dataclasses.is_dataclass(method)
        else getattr(method, "__dict__", {})
    )
    public = {name: value for name, value in fields.items() if name != "name" and not name.startswith("_")}
    settings: dict[str, Any] = json.loads(json.dumps(public, default=_stand_in, skipkeys=True))
    return settings


def _stand_in(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    return getattr(value, "__name__", type(value).__name__)


def versions() -> dict[str, str]:
    packages = ("torch", "transformers", "numpy", "scikit-learn")
    return {"whyword": __version__, "python": platform.python_version(), **{name: version(name) for name in packages}}
