"""scikit-learn pipelines that take strings or a DataFrame."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from whyword.arrays import Masks
from whyword.errors import WhywordError, describe_error, quoted_list, warn
from whyword.models import trial
from whyword.models.adapters.function import FunctionModel
from whyword.models.contract import LoadOptions
from whyword.text.units import Text, check_single_texts

# So many of the vectorizer's words join the trial texts, since it may know none of the words in those.
_MOST_TRIAL_WORDS = 40
# `predict` may differ from the scores on some trial texts. On more than this share, the columns are mixed up.
_MOST_DISAGREEMENT = 0.5
_FIXED_ADVICE = "Give a value for each other column that it reads, with fixed={COLUMN: VALUE} (--fixed COLUMN=VALUE)."


def from_sklearn(estimator: Any, options: LoadOptions, to_input: Callable[[Any], Any] | None = None) -> FunctionModel:
    """Wrap a fitted regressor or classifier. Unless `to_input` converts the texts, it takes a list or a DataFrame."""
    steps = [step for _, step in estimator.steps] if hasattr(estimator, "steps") else [estimator]
    name = " + ".join(type(step).__name__ for step in steps)
    if not is_regressor(estimator) and not hasattr(estimator, "classes_"):
        raise WhywordError(f"The scikit-learn model {name} is not a fitted classifier. Fit one, and pass that.")
    vectorizer = steps[0]
    advice = f"Put its vectorizer in a pipeline with it, or pass (sentence_encoder, head). Or: {trial.WRAP_ADVICE}"
    if to_input is None and (options.fixed is not None or _needs_frame(estimator)):
        to_input, vectorizer = _frame_builder(estimator, options.fixed or {})
        advice = f"It takes a DataFrame of {quoted_list(estimator.feature_names_in_)}. {_FIXED_ADVICE}"

    def call(method: str, texts: Sequence[Text]) -> Any:
        returned = getattr(estimator, method)((to_input or list)(texts))
        if isinstance(returned, list):
            return returned  # It may hold a table for each label.
        return returned.toarray() if hasattr(returned, "toarray") else np.asarray(returned)

    try:
        column_count = np.size(call("predict", trial.TEXTS)) // len(trial.TEXTS)
    except Exception as error:
        raise WhywordError(f"{name} cannot predict from texts ({describe_error(error)[:160]}). {advice}") from error
    if is_regressor(estimator):
        return FunctionModel(partial(call, "predict"), name, options, "regression")
    terms = getattr(vectorizer, "vocabulary_", ()) if getattr(vectorizer, "analyzer", None) == "word" else ()
    model = _from_classifier(estimator, name, call, column_count, options)
    model.known_words = sorted(term for term in terms if " " not in term)
    if model.decide:
        _check_column_order(model, model.decide, estimator)
    if type(estimator) is Pipeline and type(steps[-1]) is LogisticRegression:
        model.decide = None  # It predicts the likeliest class, and asking would vectorize each text twice.
    return model


def _needs_frame(estimator: Any) -> bool:
    """Whether it is a pipeline over a DataFrame. A bare classifier's columns are features computed from the text."""
    if not hasattr(estimator, "feature_names_in_") or not _parameter_values(estimator, "steps"):
        return False
    with suppress(Exception):
        estimator.predict(trial.TEXTS)
        return False
    return True


def _frame_builder(estimator: Any, fixed: Mapping[str, Any]) -> tuple[Callable[[Any], Any], Any]:
    """Return a function that puts texts into the pipeline's DataFrame, and the vectorizer that reads them, if any.

    The text goes to the column that a vectorizer reads, or else to the only one that is not fixed.
    """
    if not hasattr(estimator, "feature_names_in_"):
        raise WhywordError("fixed gives the other columns of a DataFrame, but this model was not fitted on one.")
    columns = [str(column) for column in estimator.feature_names_in_]
    # Only a vectorizer's column is selected by a bare name. A calibrating wrapper's own parts are not fitted.
    vectorizers = {
        selection: step
        for part in (estimator, *_parameter_values(estimator, suffix=""))
        if isinstance(part, ColumnTransformer)
        for _, step, selection in getattr(part, "transformers_", part.transformers)
        if isinstance(selection, str) and selection in columns
    }
    free = [column for column in columns if column not in fixed]
    # A whole row of the data may be given as `fixed`, with its text.
    candidates = [column for column in free if column in vectorizers] or list(vectorizers) or free
    if len(candidates) != 1:
        raise WhywordError(
            f"This pipeline takes a DataFrame, and the text could go to any of {quoted_list(candidates or columns)}. "
            f"Leave only its column out of fixed. {_FIXED_ADVICE}"
        )
    (text_column,) = candidates

    def build_frame(texts: Sequence[Text]) -> pd.DataFrame:
        check_single_texts("A pipeline over a DataFrame", texts)
        cells = {column: [value] * len(texts) for column, value in fixed.items()} | {text_column: list(texts)}
        return pd.DataFrame({column: cells[column] for column in columns if column in cells})

    return build_frame, vectorizers.get(text_column)


def _from_classifier(estimator: Any, name: str, call: Any, column_count: int, options: LoadOptions) -> FunctionModel:
    """Score with `predict_proba`, or else the decision function, or else `predict`, which also decides the classes."""
    multilabel = column_count > 1
    labels = _multilabel_columns(estimator, name, column_count) if multilabel else estimator.classes_

    def predicted_classes(texts: Sequence[Text]) -> Masks:
        predicted = np.asarray(call("predict", texts)).reshape(len(texts), -1)
        return np.asarray(predicted == (1 if multilabel else np.asarray(labels)))

    score: Callable[[Sequence[Text]], Any] = predicted_classes
    kind = "multilabel" if multilabel else "probabilities"
    if hasattr(estimator, "predict_proba"):
        score = partial(call, "predict_proba")
    elif hasattr(estimator, "decision_function"):
        name += " (decision function)"
        if len(labels) > 2 and "ovo" in _parameter_values(estimator, "decision_function_shape"):
            raise WhywordError(f'{name} scores pairs of classes, not classes. Set decision_function_shape="ovr".')
        warn("This model has no predict_proba, so its decision function is read as logits: not calibrated.")
        score = partial(call, "decision_function")
        kind = "multilabel_logits" if multilabel else "logits"
    model = FunctionModel(score, name, options, kind, [str(label) for label in labels])
    # `predict` decides the classes, unless the user's `outputs` asks another kind of question.
    if model.outputs.multilabel == multilabel and not model.outputs.regression:
        model.decide = lambda texts: predicted_classes(model.as_asked(texts))
    return model


def _check_column_order(model: FunctionModel, decide: Callable[[list[str]], Masks], estimator: Any) -> None:
    """Refuse an estimator whose scores mostly point to other classes than its `predict` does."""
    texts = trial.TEXTS + model.known_words[:: len(model.known_words) // _MOST_TRIAL_WORDS + 1]
    disagrees = (model.outputs.decided(model.run(texts)) != decide(texts)).any(axis=1)
    # `predict` may have a reason to differ: a threshold may move any decision, and Platt's scaling a few.
    parts = [estimator, *_parameter_values(estimator, suffix="")]
    has_threshold = any(isinstance(part, FixedThresholdClassifier | TunedThresholdClassifierCV) for part in parts)
    may_differ = has_threshold or True in _parameter_values(estimator, "probability")
    if disagrees.mean() > _MOST_DISAGREEMENT and not may_differ:
        raise WhywordError(
            f"whyword would explain another model than yours: on {disagrees.sum()} of {len(texts)} trial texts, its "
            f"predict names another class than its scores do, in the order of classes_. {trial.WRAP_ADVICE}"
        )


def _multilabel_columns(estimator: Any, name: str, column_count: int) -> Any:
    """A label for each column. Some estimators list these in `classes_`, and others each column's values."""
    classes = estimator.classes_
    if not np.isin(np.hstack(list(classes)), range(column_count + 1)).all():
        raise WhywordError(f"{name} has several outputs that are not 0 or 1. Wrap one of them in a function.")
    lists_columns = np.ndim(classes[0]) == 0 and len(classes) == column_count
    return classes if lists_columns else range(column_count)


def _parameter_values(estimator: Any, suffix: str) -> list[Any]:
    """The values of the parameters whose names end so, in the estimator and all inside it."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    return [value for name, value in estimator.get_params().items() if name.endswith(suffix)]
