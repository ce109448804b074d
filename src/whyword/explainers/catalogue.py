"""From names and settings to explainers that the model can serve."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from whyword.arrays import Floats
from whyword.errors import WhywordError, check_choice
from whyword.explainers.contract import Explainer, Scores
from whyword.explainers.hedge import Hedge
from whyword.explainers.integrated_gradients import IntegratedGradients
from whyword.explainers.lime import Lime
from whyword.explainers.omission import Omission
from whyword.explainers.random import Random
from whyword.explainers.search import Search
from whyword.explainers.shap import Shap
from whyword.explainers.shapley import Shapley
from whyword.explainers.wordsworth import WordsWorth
from whyword.models.contract import Model
from whyword.probe.front import Probe

METHODS: dict[str, Callable[..., Explainer]] = {
    method.name: method
    for method in (Omission, Lime, Shap, IntegratedGradients, Random, Shapley, Search, Hedge, WordsWorth)
}
DEFAULT_METHODS = ("omission", "lime", "shap", "ig", "random")


@dataclass(frozen=True)
class _Function:
    """A plain function as an explainer, under its own name."""

    name: str
    function: Callable[[Probe, Generator], Floats | Scores]

    def __call__(self, probe: Probe, rng: Generator) -> Floats | Scores:
        return self.function(probe, rng)


def choose(method: str | Explainer, model: Model) -> Explainer:
    if isinstance(method, str):
        check_choice("method", method, METHODS)
        method = METHODS[method]()
    if isinstance(method, type) or not callable(method):
        raise WhywordError(f"A method is a name or an explainer such as whyword.Lime(), but got {method!r}.")
    if not hasattr(method, "name") and hasattr(method, "__name__"):
        method = _Function(method.__name__, method)
    if not isinstance(getattr(method, "name", None), str) or not method.name or not method.name.isprintable():
        raise WhywordError(f"The explainer {type(method).__name__} needs a name: set its `name` to a printable string.")
    if reason := obstacle(method, model):
        served = [name for name, make in METHODS.items() if not obstacle(make(), model)]
        raise WhywordError(f"{method.name} {reason}. Choose from: {', '.join(served)}.")
    return method


def obstacle(method: Explainer, model: Model) -> str | None:
    """Why the model cannot serve the method, if it cannot."""
    if isinstance(method, IntegratedGradients) and not model.has_tokens:
        return "needs gradients, which this model does not give"
    if isinstance(method, Hedge) and model.outputs.regression:
        return "needs classes, and this model is a regression"
    if isinstance(method, WordsWorth) and method.positional and not model.fixed_length:
        return "with positional=True needs a model of fixed length, such as the BiLSTM or the CNN"
    return None
