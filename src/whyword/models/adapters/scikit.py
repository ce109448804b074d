"""scikit-learn pipelines that take strings."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from whyword.arrays import Masks
from whyword.errors import WhywordError, describe_error, warn
from whyword.models import trial
from whyword.models.adapters.function import FunctionModel
from whyword.models.contract import resolve_class_names
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs


def from_sklearn(estimator: Any, options: LoadOptions) -> FunctionModel:
    steps = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    name = " + ".join(type(step).__name__ for step in steps)
    if is_regressor(estimator):
        outputs = Outputs(options.outputs or "regression")
        return FunctionModel(estimator.predict, name, outputs, options.classes, options.batch_size)
    if not hasattr(estimator, "classes_"):
        raise WhywordError(f"The scikit-learn model {name} is not a fitted classifier. Call fit first.")
    by_words = getattr(steps[0], "analyzer", None) == "word"
    words = sorted(word for word in getattr(steps[0], "vocabulary_", ()) if " " not in word) if by_words else []
    texts = [*trial.TEXTS, *words[:: len(words) // 40 + 1]]
    try:
        labels = _dense(estimator.predict(texts))
    except Exception as error:
        raise WhywordError(
            f"{name} cannot predict from a list of texts ({describe_error(error)[:160]}). Put its vectorizer in a "
            f"pipeline with it. Or: {trial.WRAP_IT}"
        ) from error
    multilabel = labels.ndim == 2 and labels.shape[1] > 1
    if multilabel and not np.isin(np.hstack(list(estimator.classes_)), range(labels.shape[1] + 1)).all():
        raise WhywordError(f"{name} has several outputs that are not 0 or 1. Explain one at a time: {trial.WRAP_IT}")
    # Independent labels are columns, and only some estimators list them.
    listed = np.ndim(estimator.classes_[0]) == 0 and len(estimator.classes_) == labels.shape[-1]
    own = estimator.classes_ if listed or not multilabel else range(labels.shape[1])

    if hasattr(estimator, "predict_proba"):
        function, kind = _by_column(estimator.predict_proba), "multilabel" if multilabel else "probabilities"
    elif hasattr(estimator, "decision_function"):
        function, kind = estimator.decision_function, "multilabel_logits" if multilabel else "logits"
        name += " (decision function)"
        if len(own) > 2 and "ovo" in _settings(estimator, "decision_function_shape"):
            raise WhywordError(f'{name} scores pairs of classes, not classes. Set decision_function_shape="ovr".')
        warn("This model has no predict_proba, so its decision function is read as logits: not calibrated.")
    else:
        raise WhywordError(f"The scikit-learn model {name} has neither predict_proba nor decision_function.")
    classes = resolve_class_names([str(label) for label in own], options.classes)
    model = FunctionModel(function, name, Outputs(options.outputs or kind), classes, options.batch_size)
    model.known_words = words

    def decide(rows: Sequence[str]) -> Masks:
        predicted = _dense(estimator.predict(list(rows))).reshape(len(rows), -1)
        return np.asarray(predicted == (1 if multilabel else np.asarray(own)))

    if model.outputs.multilabel == multilabel and not model.outputs.regression:
        model.decide = decide
        _hold_labels(model, estimator, texts, decide(texts))
    return model


def _hold_labels(model: FunctionModel, estimator: Any, texts: list[str], theirs: Masks) -> None:
    """A threshold may move any decision, and Platt's scaling a few. Otherwise the columns are not the classes."""
    parts = [estimator, *_settings(estimator, "")]
    thresholds = any(isinstance(part, FixedThresholdClassifier | TunedThresholdClassifierCV) for part in parts)
    differing = (model.outputs.decided(model.run(texts)) != theirs).any(axis=1)
    if differing.mean() > 0.5 and not thresholds and True not in _settings(estimator, "probability"):
        raise WhywordError(
            f"whyword would explain another model than yours: on {differing.sum()} of {len(texts)} trial texts, "
            f"predict of {model.name} names another class than its scores do, in the order of classes_. "
            + trial.WRAP_IT
        )


def _settings(estimator: Any, name: str) -> list[Any]:
    """The values of a setting in the estimator and all inside it."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    return [value for key, value in estimator.get_params().items() if key.endswith(name)]


def _by_column(predict_proba: Callable[[list[str]], Any]) -> Callable[[list[str]], Any]:
    def probabilities(texts: list[str]) -> Any:
        found = predict_proba(texts)
        # Some estimators give a table for each independent label.
        tables = isinstance(found, list) and np.ndim(found[0]) == 2
        if tables and any(table.shape[1] != 2 for table in found):
            raise WhywordError(f"Not each of this model's outputs has two classes. {trial.WRAP_IT}")
        return np.column_stack([table[:, 1] for table in found]) if tables else _dense(found)

    return probabilities


def _dense(found: Any) -> Any:
    return found.toarray() if hasattr(found, "toarray") else np.asarray(found)
