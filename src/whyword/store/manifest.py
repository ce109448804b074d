"""What a run was made with, and which changes would alter its results."""

import dataclasses
import json
import platform
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np

from whyword import __version__
from whyword.errors import WhywordError
from whyword.explainers.catalogue import METHODS
from whyword.explainers.contract import Budgeted, Explainer
from whyword.explainers.imported import Imported
from whyword.models.contract import Model

FORMAT = 1


@dataclass(frozen=True)
class Manifest:
    """The contents of manifest.json. docs/formats.md describes each field."""

    model: dict[str, Any]
    # These, like the model's weights and each method's settings, may never change.
    fixed: dict[str, Any]
    methods: dict[str, dict[str, Any]]
    k: list[int]
    naopc: bool
    repeats: int
    data: str | None
    versions: dict[str, str]
    format: int = FORMAT

    def named(self) -> list[str]:
        """The methods that the user asked for, without those added as reference lines."""
        return [name for name, method in self.methods.items() if method["named"]]

    def current(self) -> list[str]:
        """The methods of the latest call. A text is finished when it has these."""
        return [name for name, method in self.methods.items() if method["current"]]

    def with_only(self, names: Collection[str]) -> "Manifest":
        return replace(self, methods={name: method for name, method in self.methods.items() if name in names})

    def of_kind(self, kind: str) -> list[str]:
        return [name for name, method in self.methods.items() if method["kind"] == kind]

    def contestants(self) -> list[str]:
        return [name for name, method in self.methods.items() if method["kind"] not in ("random", "search")]

    def extended(self, new: "Manifest") -> "Manifest":
        """This run with what `new` adds, or an error that names what `new` would change."""
        for field, before, now in self._compared(new):
            if before != now:
                shown = (
                    " (or length limit, adapter or template)"
                    if field == "model weights"
                    else f" ({before!r} there, {now!r} now)"
                )
                raise WhywordError(
                    f"This folder holds a run that differs in {field}{shown}. Results are never mixed: "
                    "restore the setting, or choose another folder."
                )
        methods = {name: method | {"current": False} for name, method in self.methods.items()} | {
            name: method | {"named": method["named"] or name in self.named()} for name, method in new.methods.items()
        }
        return replace(
            self,
            methods=methods,
            k=sorted({*self.k, *new.k}),
            naopc=self.naopc or new.naopc,
            repeats=max(self.repeats, new.repeats),
        )

    def _compared(self, new: "Manifest") -> Iterator[tuple[str, Any, Any]]:
        for field in ("precision", "outputs", "classes", "weights"):
            yield f"model {field}", self.model[field], new.model[field]
        for field, value in self.fixed.items():
            yield field, value, new.fixed[field]
        for name in (name for name in self.methods if name in new.methods):
            before, now = self.methods[name], new.methods[name]
            yield f"the kind of method called {name}", before["kind"], now["kind"]
            for field in before["settings"] | now["settings"]:
                yield f"{name}'s {field}", before["settings"].get(field), now["settings"].get(field)


def describe_model(model: Model) -> dict[str, Any]:
    return {
        "name": model.name,
        "classes": list(model.classes),
        "outputs": model.outputs.kind,
        "weights": model.fingerprint(),
        "precision": model.precision,
        "path": model.path,
        "device": model.device,
    }


def describe_method(method: Explainer, budget: int, named: bool) -> dict[str, Any]:
    role = {"named": named, "current": True}
    own = next((name for name, kind in METHODS.items() if type(method) is kind), None)
    if isinstance(method, Imported):
        # Its scores are compared text by text, so that more texts can be added.
        return {"kind": "imported", "settings": {}, **role}
    settings = settings_of(method)
    if isinstance(method, Budgeted):
        settings["budget"] = int(method.budget or budget)
    elif own is None:
        # A user's explainer may read the probe's budget.
        settings.setdefault("budget", budget)
    return {"kind": own or "custom", "settings": settings, **role}


def settings_of(method: Explainer) -> dict[str, Any]:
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
