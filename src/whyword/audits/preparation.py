"""Before any check runs: load the models, predict the texts, and find their patterns."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from whyword.arrays import Ints, Masks
from whyword.audits.context import AuditContext
from whyword.audits.data import AuditData
from whyword.audits.features.zero_shot import DEFAULT_SECOND_OPINION, load_opinion
from whyword.audits.live.sample import predict_live
from whyword.audits.request import AuditRequest, TrainingSet
from whyword.display.progress import progress_bar
from whyword.errors import WhywordError
from whyword.models.contract import Capability, Model
from whyword.models.loading import load
from whyword.patterns.index import PatternIndex
from whyword.querying.cuts import visible_part
from whyword.querying.outcomes import Outcomes, outcomes_of, true_outcomes
from whyword.querying.predictor import Predictor
from whyword.querying.querier import Querier
from whyword.text.labels import match_labels
from whyword.text.units import Text, is_blank

FEWEST_TEXTS = 10
# The default budget grows with the data. The least is what the robustness tests and some dozens of features need.
_QUERIES_PER_TEXT = 20
_DEFAULT_BUDGET_LIMITS = (9_000, 45_000)
# A transformer's queries are slow, and its gates save most of them. A prompted model's may cost money.
_SHARE_FOR_COSTLY_MODELS = 0.27


def prepare(request: AuditRequest, folder: Path | None = None) -> AuditContext:
    """Load the models, predict the texts and index their patterns, which is all that the checks start from."""
    places = np.flatnonzero([not is_blank(text) for text in request.texts])
    texts = [request.texts[place] for place in places.tolist()]
    models = [load(source) for source in (request.model, request.earlier_model) if source is not None]
    request = replace(request, budget=request.budget or _default_budget(models[0], len(texts)))
    queriers = [_start_querier(model, texts, request) for model in models]
    queriers[-1].adopt_threshold(models[0].threshold, texts)
    outcomes = outcomes_of(models[0])
    labels = None
    if request.labels is not None:
        outcomes, labels = true_outcomes(
            [request.labels[place] for place in places.tolist()], outcomes, request.label_map
        )
    if request.training is not None:
        request = replace(request, training=_with_class_names(request.training, outcomes, request))
    request.judgements.check_classes(outcomes.names)
    request = replace(request, judgements=request.judgements.with_harmless_class(outcomes))
    predictors = [Predictor(querier, outcomes, is_earlier=querier is not queriers[0]) for querier in queriers]
    if request.masked_model is not None:
        from whyword.models.masked import load_masked_model

        load_masked_model(request.masked_model, models[0].device)

    if request.second_opinion is not None and request.second_opinion != DEFAULT_SECOND_OPINION:
        # Now, so that one with other classes is refused before the work.
        opinion = load_opinion(request.second_opinion, outcomes, request.judgements.describe, texts[0])
        request = replace(request, second_opinion=opinion.querier.model)

    answered = _predict_all(predictors, texts, request.progress)
    texts = [text for text, is_answered in zip(texts, answered, strict=True) if is_answered]
    if len(set(texts)) < FEWEST_TEXTS:
        failure = next(failure for querier in queriers for failure in querier.failures)
        raise WhywordError(f"The model answers fewer than the {FEWEST_TEXTS} texts that an audit needs. {failure}")
    if outcomes.regression and labels is None:
        outcomes = outcomes.centred_on(predictors[0].predict(texts).values[:, : len(outcomes.classes)])
        predictors = [Predictor(querier, outcomes) for querier in queriers]
    data = _gather(request, predictors, outcomes, places[answered], None if labels is None else labels[answered])
    if (data.truth == data.truth[0]).all():
        raise WhywordError(
            "The model puts every text in one class, so no pattern can go with a class. Give labels, or other texts."
        )
    earlier = predictors[1] if request.earlier_model is not None else None
    return AuditContext(request, data, predictors[0], earlier, predict_live(request, predictors[0], folder))


def _default_budget(model: Model, text_count: int) -> int:
    share = _SHARE_FOR_COSTLY_MODELS if model.prompted or model.has(Capability.GATES) else 1
    return int(share * np.clip(_QUERIES_PER_TEXT * text_count, *_DEFAULT_BUDGET_LIMITS))


def _start_querier(model: Model, texts: Sequence[Text], request: AuditRequest) -> Querier:
    model.check_unchanged()
    if request.progress:
        model.announce(len(texts) + request.budget + (len(request.live.texts) if request.live else 0))
    model.expect_labels(request.labels or ())
    querier = Querier(model)
    querier.discover_classes(texts)
    return querier


def _with_class_names(training: TrainingSet, outcomes: Outcomes, request: AuditRequest) -> TrainingSet:
    """Its labels, as the audit names those of the test texts. Labels of other classes are refused."""
    if training.labels is None or outcomes.regression:
        return replace(training, labels=None)
    try:
        matched = match_labels(training.labels, outcomes.classes, request.label_map, several=outcomes.has_opposites)
    except WhywordError as error:
        raise WhywordError(f"In the training set: {error}") from None
    names = {
        columns: ", ".join(outcomes.classes[column] for column in columns) or "no label"
        for columns in set(matched)
        if columns is not None
    }
    return replace(training, labels=[None if columns is None else names[columns] for columns in matched])


def _predict_all(predictors: Sequence[Predictor], texts: Sequence[Text], progress: bool) -> Masks:
    """Which texts every model answers."""
    with progress_bar("Predicting", len(texts) * len(predictors), shown=progress) as advance:
        failed = [predictor.predict(texts, advance).failed for predictor in predictors]
    return np.asarray(~np.any(failed, axis=0))


def _gather(
    request: AuditRequest, predictors: Sequence[Predictor], outcomes: Outcomes, places: Ints, labels: Masks | None
) -> AuditData:
    whole_texts = [request.texts[place] for place in places]
    texts = [visible_part(predictors[0].model, text) for text in whole_texts]
    with progress_bar("Finding patterns", len(texts), shown=request.progress) as advance:
        index = PatternIndex(texts, request.patterns, advance)
    return AuditData(
        whole_texts=whole_texts,
        texts=texts,
        given_places=places,
        file_rows=places if request.source is None else np.array(request.source.rows)[places],
        index=index,
        outcomes=outcomes,
        predictions=predictors[0].predict(whole_texts),
        labels=labels,
        earlier=predictors[1].predict(whole_texts) if len(predictors) > 1 else None,
    )
