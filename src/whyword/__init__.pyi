from .auditing import audit as audit
from .audits.positions import position_scores as position_scores
from .audits.words import word_scores as word_scores
from .data.reader import read_data as read_data
from .errors import WhywordError as WhywordError
from .errors import WhywordWarning as WhywordWarning
from .evaluation.request import evaluate as evaluate
from .explainers.contract import Scores as Scores
from .explainers.gates import Gates as Gates
from .explainers.hedge import Hedge as Hedge
from .explainers.imported import Imported as Imported
from .explainers.integrated_gradients import IntegratedGradients as IntegratedGradients
from .explainers.lime import Lime as Lime
from .explainers.search import Search as Search
from .explainers.shap import Shap as Shap
from .explainers.shapley import Shapley as Shapley
from .explainers.wordsworth import WordsWorth as WordsWorth
from .explanation import Explanation as Explanation
from .explanation import compare as compare
from .explanation import explain as explain
from .models.loading import load as load
from .models.prompts.request import Prompted as Prompted
from .probe.front import Probe as Probe
from .run import Run as Run
from .run import load_run as load_run
from .training.train import train as train

__version__: str
