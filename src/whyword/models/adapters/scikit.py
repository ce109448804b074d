"""scikit-learn pipelines that take strings or a DataFrame."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_regressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from whyword.arrays import Masks
from whyword.errors import WhywordError, blame, describe_error, warn
from whyword.models import trial
from whyword.models.adapters.frames import FrameBuilder, columns_read_as_text, frame_builder
from whyword.models.adapters.function import FunctionModel
from whyword.models.contract import resolve_class_names
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs
from whyword.options import OutputKind
from whyword.text.units import Text

# So many of the vectorizer's words join the trial texts, since it may know none of the words in those.
_MOST_TRIAL_WORDS = 40
# `predict` may differ from the scores on some trial texts. On more than this share, the columns are mixed up.
_MOST_DISAGREEMENT = 0.5


# From texts to what the estimator takes.
InputBuilder = Callable[[Any], Any]


class _Scorer(NamedTuple):
    """The estimator's method that gives a score per class, what those scores are, and the model's name with it."""

    function: Callable[[Any], Any]
    output_kind: OutputKind
    model_name: str


def from_sklearn(estimator: Any, options: LoadOptions, to_input: InputBuilder | None = None) -> FunctionModel:
    """Wrap a fitted regressor or classifier. Without `to_input`, it takes a list of texts or a DataFrame."""
    steps = [step for _, step in estimator.steps] if hasattr(estimator, "steps") else [estimator]
    name = " + ".join(type(step).__name__ for step in steps)
    if not is_regressor(estimator) and not hasattr(estimator, "classes_"):
        raise WhywordError(f"The scikit-learn model {name} is not a fitted classifier. Fit one, and pass that.")
    to_input = to_input or _choose_input(estimator, name, options.fixed)
    if is_regressor(estimator):
        outputs = Outputs(options.outputs or "regression")
        function = partial(_apply, estimator.predict, to_input)
        return FunctionModel(function, name, outputs, options.classes, options.batch_size)
    vectorizer = steps[0]
    if isinstance(to_input, FrameBuilder):
        vectorizer = columns_read_as_text(estimator).get(to_input.text_column)
    return _from_classifier(estimator, name, to_input, _vectorizer_words(vectorizer), options)


def _choose_input(estimator: Any, name: str, fixed: Mapping[str, Any] | None) -> InputBuilder:
    """Choose how texts reach the estimator: as a list if it takes one, and else in the DataFrame it was fitted on."""
    was_fitted_on_frame = hasattr(estimator, "feature_names_in_")
    if fixed is not None and not was_fitted_on_frame:
        raise WhywordError(f"fixed gives the other columns of a DataFrame, but {name} was not fitted on one.")
    if fixed is None:
        try:
            estimator.predict(trial.TEXTS)
        except Exception as error:
            # A bare classifier's columns are features that were computed from the text.
            if not was_fitted_on_frame or not _parameter_values(estimator, "steps"):
                raise WhywordError(
                    f"{name} cannot predict from a list of texts ({describe_error(error)[:160]}). Put its vectorizer "
                    f"in a pipeline with it, or pass the pair (sentence_encoder, head). Or: {trial.WRAP_ADVICE}"
                ) from error
        else:
            return list
    build_frame = frame_builder(estimator, fixed or {})
    try:
        estimator.predict(build_frame(trial.TEXTS))
    except Exception as error:
        raise build_frame.explain_failure(error) from error
    return build_frame


def _apply(method: Callable[[Any], Any], to_input: InputBuilder, texts: Sequence[Text]) -> Any:
    return method(to_input(texts))


def _from_classifier(
    estimator: Any, name: str, to_input: InputBuilder, words: list[str], options: LoadOptions
) -> FunctionModel:
    stride = len(words) // _MOST_TRIAL_WORDS + 1
    trial_texts = trial.TEXTS + words[::stride]
    with blame(f"On whyword's trial texts, {name}"):
        predictions = _to_dense(estimator.predict(to_input(trial.TEXTS)))
    multilabel = predictions.ndim == 2 and predictions.shape[1] > 1
    labels = _multilabel_columns(estimator, name, predictions.shape[1]) if multilabel else estimator.classes_

    def predicted_classes(model_input: Any) -> Masks:
        predicted = _to_dense(estimator.predict(model_input))
        predicted = predicted.reshape(len(predicted), -1)
        if multilabel:
            return np.asarray(predicted == 1)
        return np.asarray(predicted == np.asarray(labels))

    if hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function"):
        scorer = _choose_scorer(estimator, name, multilabel, len(labels))
    else:
        scorer = _Scorer(predicted_classes, "multilabel" if multilabel else "probabilities", name)
    classes = resolve_class_names([str(label) for label in labels], options.classes)
    outputs = Outputs(options.outputs or scorer.output_kind)
    function = partial(_apply, scorer.function, to_input)
    model = FunctionModel(function, scorer.model_name, outputs, classes, options.batch_size)
    model.known_words = words

    def decide(texts: Sequence[Text]) -> Masks:
        return predicted_classes(to_input(model.as_asked(texts)))

    # `predict` decides the classes, unless the user's `outputs` asks another kind of question.
    if outputs.multilabel == multilabel and not outputs.regression:
        model.decide = decide
        _check_column_order(model, estimator, trial_texts, decide(trial_texts))
    return model


def _vectorizer_words(vectorizer: Any) -> list[str]:
    """The single words in its vocabulary, if this step is a vectorizer of words."""
    if getattr(vectorizer, "analyzer", None) != "word":
        return []
    return sorted(term for term in getattr(vectorizer, "vocabulary_", ()) if " " not in term)


def _multilabel_columns(estimator: Any, name: str, column_count: int) -> Any:
    """A label for each column. Some estimators list these in `classes_`, and others each column's values."""
    classes = estimator.classes_
    if not np.isin(np.hstack(list(classes)), range(column_count + 1)).all():
        raise WhywordError(
            f"{name} has several outputs that are not 0 or 1. Explain one at a time: {trial.WRAP_ADVICE}"
        )
    lists_columns = np.ndim(classes[0]) == 0 and len(classes) == column_count
    return classes if lists_columns else range(column_count)


def _choose_scorer(estimator: Any, name: str, multilabel: bool, class_count: int) -> _Scorer:
    """`predict_proba` if there is one, and else the decision function."""
    if hasattr(estimator, "predict_proba"):
        function = partial(_probability_matrix, estimator.predict_proba)
        return _Scorer(function, "multilabel" if multilabel else "probabilities", name)
    name += " (decision function)"
    if class_count > 2 and "ovo" in _parameter_values(estimator, "decision_function_shape"):
        raise WhywordError(f'{name} scores pairs of classes, not classes. Set decision_function_shape="ovr".')
    warn("This model has no predict_proba, so its decision function is read as logits: not calibrated.")
    return _Scorer(estimator.decision_function, "multilabel_logits" if multilabel else "logits", name)


def _probability_matrix(predict_proba: Callable[[Any], Any], model_input: Any) -> Any:
    """The probabilities with shape (texts, classes), also where each independent label gets a table."""
    returned = predict_proba(model_input)
    has_table_per_label = isinstance(returned, list) and np.ndim(returned[0]) == 2
    if not has_table_per_label:
        return _to_dense(returned)
    if any(table.shape[1] != 2 for table in returned):
        raise WhywordError(f"Not each of this model's outputs has two classes. {trial.WRAP_ADVICE}")
    return np.column_stack([table[:, 1] for table in returned])


def _check_column_order(model: FunctionModel, estimator: Any, texts: list[str], predicted: Masks) -> None:
    """Refuse an estimator whose scores mostly point to other classes than its `predict` does."""
    from_scores = model.outputs.decided(model.run(texts))
    disagrees = (from_scores != predicted).any(axis=1)
    if disagrees.mean() > _MOST_DISAGREEMENT and not _may_overrule_scores(estimator):
        raise WhywordError(
            f"whyword would explain another model than yours: on {disagrees.sum()} of {len(texts)} trial texts, "
            f"predict of {model.name} names another class than its scores do, in the order of classes_. "
            + trial.WRAP_ADVICE
        )


def _may_overrule_scores(estimator: Any) -> bool:
    """Whether `predict` has a reason to differ: a threshold may move any decision, and Platt's scaling a few."""
    parts = [estimator, *_parameter_values(estimator, suffix="")]
    has_threshold = any(isinstance(part, FixedThresholdClassifier | TunedThresholdClassifierCV) for part in parts)
    return has_threshold or True in _parameter_values(estimator, "probability")


def _parameter_values(estimator: Any, suffix: str) -> list[Any]:
    """The values of the parameters whose names end so, in the estimator and all inside it."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    return [value for name, value in estimator.get_params().items() if name.endswith(suffix)]


def _to_dense(values: Any) -> Any:
    return values.toarray() if hasattr(values, "toarray") else np.asarray(values)
