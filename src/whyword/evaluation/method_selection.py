"""Which methods enter a run, and under which names."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from whyword.errors import WhywordError, warn
from whyword.explainers.catalogue import DEFAULT_METHODS, METHODS, resolve_method, unsupported_reason
from whyword.explainers.contract import Explainer, MethodLike
from whyword.explainers.random import Random
from whyword.explainers.search import Search
from whyword.models.contract import Model


def resolve_methods(methods: Iterable[MethodLike] | MethodLike | None, model: Model) -> list[Explainer]:
    """The explainers that the user asked for, or else the default ones, each under a different name."""
    explainers = [resolve_method(method, model) for method in _list_requested(methods, model)]
    if not explainers:
        raise WhywordError(f"No method was given. Choose from: {', '.join(METHODS)}.")
    return _make_names_unique(explainers)


def _list_requested(methods: Iterable[MethodLike] | MethodLike | None, model: Model) -> list[Any]:
    if methods is None:
        return _supported_defaults(model)
    if isinstance(methods, str) or not isinstance(methods, Iterable):
        return [methods]
    return list(methods)


def _supported_defaults(model: Model) -> list[str]:
    """The default methods that can explain this model, with a warning for each of the rest."""
    supported: list[str] = []
    for name in DEFAULT_METHODS:
        reason = unsupported_reason(METHODS[name](), model)
        if reason:
            warn(f"{name} is left out: it {reason}.")
        else:
            supported.append(name)
    return supported


def _make_names_unique(methods: Sequence[Explainer]) -> list[Explainer]:
    """Tell methods of one name apart by their settings, or refuse them."""
    name_counts = Counter(method.name for method in methods)
    renamed = [_add_settings_to_name(method) if name_counts[method.name] > 1 else method for method in methods]
    name, count = Counter(method.name for method in renamed).most_common(1)[0]
    if count > 1:
        raise WhywordError(f"{count} methods are called {name!r}. Give each its own name, as in Lime(name=...).")
    return renamed


def _add_settings_to_name(method: Any) -> Explainer:
    """A built-in method under a name such as "shap(budget=10)", where its settings are not the defaults."""
    renamed: Explainer = method
    if type(method) in METHODS.values():
        # With a run's budget of 0, only a budget that was set on the method itself shows.
        defaults = type(method)().identity(0)
        settings = method.identity(0)
        changes = [f"{name}={value}" for name, value in settings.items() if value and value != defaults[name]]
        if changes:
            renamed = replace(method, name=f"{method.name}({', '.join(changes)})")
    return renamed


def missing_control(methods: Sequence[Explainer]) -> list[Explainer]:
    """Random, unless the user entered it. Without it, a verdict could name a leader among useless methods."""
    if any(type(method) is Random for method in methods):
        return []
    if any(method.name == Random.name for method in methods):
        return [Random(name="random (control)")]
    return [Random()]


def missing_reference_lines(methods: Sequence[Explainer]) -> list[Explainer]:
    """Random and search, unless the user entered them."""
    entered_types = {type(method) for method in methods}
    lines: list[Explainer] = [Random(), Search()]
    missing = [line for line in lines if type(line) not in entered_types]
    taken_names = {line.name for line in missing} & {method.name for method in methods}
    if taken_names:
        raise WhywordError(f"The name {taken_names.pop()!r} belongs to a reference line. Choose another.")
    return missing
