"""Which methods enter a run, and under which names."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from whyword.errors import WhywordError, warn
from whyword.explainers.catalogue import DEFAULT_METHODS, METHODS, resolve_method, unsupported_reason
from whyword.explainers.contract import Explainer
from whyword.explainers.random import Random
from whyword.explainers.search import Search
from whyword.models.contract import Model


def line_up(methods: Iterable[str | Explainer] | str | Explainer | None, model: Model) -> list[Explainer]:
    if methods is None:
        obstacles = {name: unsupported_reason(METHODS[name](), model) for name in DEFAULT_METHODS}
        for name in filter(obstacles.get, obstacles):
            warn(f"{name} is left out: it {obstacles[name]}.")
        methods = [name for name, reason in obstacles.items() if not reason]
    if isinstance(methods, str) or not isinstance(methods, Iterable):
        methods = [methods]
    chosen = [resolve_method(method, model) for method in methods]
    if not chosen:
        raise WhywordError(f"No method was given. Choose from: {', '.join(METHODS)}.")
    uses = Counter(method.name for method in chosen)
    chosen = [_with_settings_in_name(method) if uses[method.name] > 1 else method for method in chosen]
    name, count = Counter(method.name for method in chosen).most_common(1)[0]
    if count > 1:
        raise WhywordError(f"{count} methods are called {name!r}. Give each its own name, as in Lime(name=...).")
    return chosen


def _with_settings_in_name(method: Any) -> Explainer:
    if type(method) in METHODS.values():
        usual = type(method)().identity(0)
        changed = [f"{name}={value}" for name, value in method.identity(0).items() if value and value != usual[name]]
        if changed:
            method = replace(method, name=f"{method.name}({', '.join(changed)})")
    named: Explainer = method
    return named


def control(chosen: Sequence[Explainer]) -> list[Explainer]:
    """Random alone. Without it, a verdict could name a leader among useless methods."""
    if any(type(method) is Random for method in chosen):
        return []
    return [Random(name="random (control)") if any(method.name == Random.name for method in chosen) else Random()]


def reference_lines(chosen: Sequence[Explainer]) -> list[Explainer]:
    """Random and search, unless the user entered them."""
    lines = [line for line in (Random(), Search()) if not any(type(method) is type(line) for method in chosen)]
    if taken := {line.name for line in lines} & {method.name for method in chosen}:
        raise WhywordError(f"The name {taken.pop()!r} belongs to a reference line. Choose another.")
    return list(lines)
