"""Lists the built-in methods, and turns a name or a function into an explainer that supports the model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import cast

from numpy.random import Generator
from numpy.typing import ArrayLike

from whyword.display.palette import SERIES, MethodStyle, fill_missing_styles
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

# Each method with its line in the help, and its colour and marker in charts. `MethodName` in options.py has the names.
_CATALOGUE = (
    (Omission, "what the target loses without each word", MethodStyle(SERIES[1], "^")),
    (Lime, "a linear fit over random removals", MethodStyle(SERIES[2], "s")),
    (Shap, "Owen values over a tree of neighbouring words; nothing is random", MethodStyle(SERIES[0], "o")),
    (IntegratedGradients, "Integrated Gradients, from a baseline to the text", MethodStyle(SERIES[4], "D")),
    (Random, "random scores: the control that every method must beat", MethodStyle("#8a8f98", "X", dashed=True)),
    (Shapley, "Shapley values with standard errors", MethodStyle(SERIES[5], "v")),
    (Search, "the most harmful removal order, and words that flip the class", MethodStyle("#8a6fd1", "*", dashed=True)),
    (Hedge, "a hierarchy of phrases", MethodStyle(SERIES[3], "P")),
    (WordsWorth, "the output on each word alone", MethodStyle(SERIES[6], "<")),
    (Auto, "picks one of the others, by the model and the text's length, and says which", MethodStyle("#c2439b", "H")),
    (Gates, "what closing the attention toward each word does; a few passes for any text", MethodStyle("#b2182b", "h")),
    (Focus, "from stretches down to words, in 150 queries; for long texts and any model", MethodStyle("#3d3dcc", ">")),
    (Flips, "the words that tip the decision; for a model that gives only labels", MethodStyle("#7a5c00", "8")),
    (Steered, "a linear fit over removals that the answers steer; for short texts", MethodStyle("#00796b", "s")),
    (Gradient, "the size of the gradient at each word; a baseline without sign", MethodStyle("#7f5539", "p")),
    (GradientXInput, "the gradient times each word's embedding; a baseline", MethodStyle("#5c8001", "d")),
    (Attention, "the last layer's attention toward each word; a baseline without sign", MethodStyle("#008b9a", "8")),
)
METHODS: dict[str, type[Method]] = {method.name: method for method, _, _ in _CATALOGUE}
METHOD_HELP = {method.name: line for method, line, _ in _CATALOGUE}
_STYLES = {method.name: style for method, _, style in _CATALOGUE}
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
        supported = ", ".join(name for name, kind in METHODS.items() if not unsupported_reason(kind(), model))
        raise WhywordError(f"{explainer.name} {reason} ({model.name}). Use auto, or choose from: {supported}.")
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
    needs = method.needs if isinstance(method, Method) else None
    return f"needs {needs.value}" if needs and not model.has(needs) else None


def method_styles(names: Iterable[str]) -> dict[str, MethodStyle]:
    """One colour and one marker per method, the same in every picture."""
    return fill_missing_styles({name: _STYLES.get(name) for name in names})
