"""Lists the built-in methods, and turns a name or a function into an explainer that supports the model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import cast

from numpy.random import Generator
from numpy.typing import ArrayLike

from whyword.display.palette import MethodStyle, fill_missing_styles
from whyword.errors import WhywordError, check_choice
from whyword.explainers.auto import Auto
from whyword.explainers.baselines import Attention, Gradient, GradientXInput, Random
from whyword.explainers.contract import Explainer, Method, MethodLike, Scores
from whyword.explainers.flips import Flips
from whyword.explainers.focus import Focus
from whyword.explainers.gates import Gates
from whyword.explainers.hedge import Hedge
from whyword.explainers.integrated_gradients import IntegratedGradients
from whyword.explainers.lime import Lime
from whyword.explainers.omission import Omission
from whyword.explainers.search import Search
from whyword.explainers.shap import Shap
from whyword.explainers.shapley import Shapley
from whyword.explainers.steered import Steered
from whyword.explainers.wordsworth import WordsWorth
from whyword.models.contract import Model
from whyword.querying.probe import Probe

_METHOD_CLASSES = (
    Omission,
    Lime,
    Shap,
    IntegratedGradients,
    Random,
    Shapley,
    Search,
    Hedge,
    WordsWorth,
    Auto,
    Gates,
    Focus,
    Flips,
    Steered,
    Gradient,
    GradientXInput,
    Attention,
)
# `MethodName` in options.py lists the same names, for type checkers.
METHODS: dict[str, type[Method]] = {method.name: method for method in _METHOD_CLASSES}
DEFAULT_METHODS = ("omission", "lime", "shap", "ig", "random")


@dataclass(frozen=True)
class _Function:
    """A plain function as an explainer, named after the function."""

    name: str
    function: Callable[[Probe, Generator], ArrayLike | Scores]

    def __call__(self, probe: Probe, rng: Generator) -> ArrayLike | Scores:
        return self.function(probe, rng)


def resolve_method(method: str | MethodLike, model: Model) -> Explainer:
    """Turn what the user passed into an explainer, and refuse one that the model cannot serve."""
    explainer = _as_explainer(method)
    if reason := unsupported_reason(explainer, model):
        supported = [name for name, method_class in METHODS.items() if not unsupported_reason(method_class(), model)]
        raise WhywordError(
            f"{explainer.name} {reason} ({model.name}). Use auto, or choose from: {', '.join(supported)}."
        )
    return explainer


def _as_explainer(method: str | MethodLike) -> Explainer:
    if isinstance(method, str):
        if method == "xprob":
            raise WhywordError("xprob needs texts like yours to edit. Pass whyword.Xprob(corpus).")
        check_choice("method", method, METHODS)
        return METHODS[method]()
    if isinstance(method, type) or not callable(method):
        raise WhywordError(f"A method is a name or an explainer such as whyword.Lime(), but got {method!r}.")
    if not hasattr(method, "name") and hasattr(method, "__name__"):
        method = _Function(method.__name__, method)
    name = getattr(method, "name", None)
    if not isinstance(name, str) or not name or not name.isprintable():
        raise WhywordError(f"The explainer {type(method).__name__} needs a name: set its `name` to a printable string.")
    return cast(Explainer, method)


def unsupported_reason(method: Explainer, model: Model) -> str | None:
    """Why the model cannot serve the method, if it cannot."""
    if isinstance(method, Method):
        for capability in method.needs():
            if not model.has(capability):
                return f"needs {capability.value}"
    return None


def method_styles(names: Iterable[str]) -> dict[str, MethodStyle]:
    """One colour and one marker per method, the same in every picture."""
    return fill_missing_styles({name: METHODS[name].style if name in METHODS else None for name in names})
