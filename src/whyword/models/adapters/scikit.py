"""scikit-learn pipelines that take strings."""

from typing import Any

from sklearn.base import is_regressor

from whyword.errors import WhywordError, warn
from whyword.models.adapters.function import FunctionModel
from whyword.models.options import Options
from whyword.models.outputs import Outputs


def from_sklearn(estimator: Any, options: Options) -> FunctionModel:
    classes, outputs, batch_size = options.classes, options.outputs, options.batch_size
    steps = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    name = " + ".join(type(step).__name__ for step in steps)
    if is_regressor(estimator):
        return FunctionModel(estimator.predict, name, Outputs(outputs or "regression"), classes, batch_size)
    if not hasattr(estimator, "classes_"):
        raise WhywordError(f"The scikit-learn model {name} is not a fitted classifier. Call fit first.")
    multilabel = getattr(steps[-1], "multilabel_", False)
    if hasattr(estimator, "predict_proba"):
        function, kind = estimator.predict_proba, "multilabel" if multilabel else "probabilities"
    elif hasattr(estimator, "decision_function"):
        function, kind = estimator.decision_function, "multilabel_logits" if multilabel else "logits"
        name += " (decision function)"
        warn("This model has no predict_proba, so its decision function is read as logits: not calibrated.")
    else:
        raise WhywordError(f"The scikit-learn model {name} has neither predict_proba nor decision_function.")
    classes = classes or [str(label) for label in estimator.classes_]
    model = FunctionModel(function, name, Outputs(outputs or kind), classes, batch_size)
    if getattr(steps[0], "analyzer", None) == "word":
        model.known_words = sorted(word for word in getattr(steps[0], "vocabulary_", ()) if " " not in word)
    return model
