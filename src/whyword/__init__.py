"""Which words drove a text classifier's decision, and which explanation can be trusted.

The names in `__all__` are the public interface. They load on first use, so importing whyword is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from whyword.audits.positions import position_scores as position_scores
    from whyword.audits.words import word_scores as word_scores
    from whyword.data.reader import read_data as read_data
    from whyword.errors import WhywordError as WhywordError
    from whyword.errors import WhywordWarning as WhywordWarning
    from whyword.evaluation.request import evaluate as evaluate
    from whyword.explainers.contract import Scores as Scores
    from whyword.explainers.hedge import Hedge as Hedge
    from whyword.explainers.imported import Imported as Imported
    from whyword.explainers.integrated_gradients import IntegratedGradients as IntegratedGradients
    from whyword.explainers.lime import Lime as Lime
    from whyword.explainers.search import Search as Search
    from whyword.explainers.shap import Shap as Shap
    from whyword.explainers.shapley import Shapley as Shapley
    from whyword.explainers.wordsworth import WordsWorth as WordsWorth
    from whyword.explanation import Explanation as Explanation
    from whyword.explanation import compare as compare
    from whyword.explanation import explain as explain
    from whyword.models.loading import load as load
    from whyword.probe.front import Probe as Probe
    from whyword.run import Run as Run
    from whyword.run import load_run as load_run
    from whyword.training.train import train as train

__version__ = "0.1.0"

_HOMES = {
    "Explanation": "explanation",
    "Hedge": "explainers.hedge",
    "Imported": "explainers.imported",
    "IntegratedGradients": "explainers.integrated_gradients",
    "Lime": "explainers.lime",
    "Probe": "probe.front",
    "Run": "run",
    "Scores": "explainers.contract",
    "Search": "explainers.search",
    "Shap": "explainers.shap",
    "Shapley": "explainers.shapley",
    "WhywordError": "errors",
    "WhywordWarning": "errors",
    "WordsWorth": "explainers.wordsworth",
    "compare": "explanation",
    "evaluate": "evaluation.request",
    "explain": "explanation",
    "load": "models.loading",
    "load_run": "run",
    "position_scores": "audits.positions",
    "read_data": "data.reader",
    "train": "training.train",
    "word_scores": "audits.words",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'whyword' has no attribute {name!r}")
    return getattr(import_module(f"whyword.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
