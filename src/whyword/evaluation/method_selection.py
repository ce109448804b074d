"""Which methods enter a run, and under which names."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from whyword.errors import WhywordError, warn
from whyword.evaluation.validation import as_list
from whyword.explainers.baselines import Random
from whyword.explainers.catalogue import DEFAULT_METHODS, METHODS, resolve_method, unsupported_reason
from whyword.explainers.contract import Explainer, MethodLike
from whyword.explainers.search import Search
from whyword.models.contract import Model


def resolve_methods(methods: Iterable[MethodLike] | MethodLike | None, model: Model) -> list[Explainer]:
    """The explainers that the user asked for, or else the default ones, each under a different name."""
    requested = _supported_defaults(model) if methods is None else as_list(methods)
    explainers = [resolve_method(method, model) for method in requested]
    if not explainers:
        raise WhywordError(f"No method was given. Choose from: {', '.join(METHODS)}.")
    return _make_names_unique(explainers)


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


def _add_settings_to_name(method: Any) -> Any:
    """Rename a built-in method after the settings that differ from its defaults, as in "shap(budget=10)"."""
    if type(method) in METHODS.values():
        defaults = vars(type(method)())
        changes = [
            f"{name}={value}" for name, value in vars(method).items() if name != "name" and value != defaults[name]
        ]
        if changes:
            method = replace(method, name=f"{method.name}({', '.join(changes)})")
    return method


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
