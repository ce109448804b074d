"""What every check is given, and making it: loading the models, predicting the texts, and finding their patterns."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from whyword.arrays import Ints, Masks
from whyword.audits.cases import CaseRecorder
from whyword.audits.data import AuditData
from whyword.audits.features.search import FeatureSearch, search_features
from whyword.audits.features.sources import column_sources, live_sources
from whyword.audits.features.zero_shot import DEFAULT_SECOND_OPINION, load_opinion
from whyword.audits.live.records import LiveSet, LiveText
from whyword.audits.live.sample import predict_live
from whyword.audits.request import AuditRequest
from whyword.audits.slicing import Grouping, Unusable, group_by
from whyword.display.progress import progress_bar
from whyword.errors import WhywordError
from whyword.explanations.training import name_labels
from whyword.models.contract import Capability, Model
from whyword.models.loading import load
from whyword.patterns.harmless import FAMILIES, GROUPS
from whyword.patterns.index import PatternIndex
from whyword.patterns.people import groups_that_are_topics
from whyword.querying.cuts import visible_part
from whyword.querying.outcomes import outcomes_of, true_outcomes
from whyword.querying.predictor import Predictions, Predictor
from whyword.querying.querier import Budget, Querier
from whyword.text.units import Text, is_blank

FEWEST_TEXTS = 10
# The default budget grows with the data. The least is what the robustness tests and some dozens of features need.
_QUERIES_PER_TEXT = 20
_DEFAULT_BUDGET_LIMITS = (9_000, 45_000)
# A transformer's queries are slow, and its gates save most of them. A prompted model's may cost money.
_SHARE_FOR_COSTLY_MODELS = 0.27


@dataclass(frozen=True, eq=False)
class AuditContext:
    """What every check is given: the user's request, the texts with their predictions, and the model to query."""

    request: AuditRequest
    data: AuditData
    predictor: Predictor
    # For the model that this one is held against, if there is one.
    earlier_predictor: Predictor | None
    live: LiveSet | None

    @property
    def budget(self) -> Budget:
        """The running check's portion of the budget."""
        return self.predictor.querier.budget

    def rng(self, purpose: str) -> np.random.Generator:
        """Return a random generator seeded by `purpose`, so that a new check changes no other check's draws."""
        return np.random.default_rng([self.request.seed, zlib.crc32(purpose.encode())])

    @cached_property
    def labelled_order(self) -> Ints:
        """The distinct texts whose truth is known, in one random order, from whose start checks take their samples."""
        return self.rng("samples").permutation(np.flatnonzero(self.data.counts_in_tests))

    @cached_property
    def recorder(self) -> CaseRecorder:
        """Collects the texts and answers of the checks, which `check` replays on a later model."""
        return CaseRecorder(self.data, self.predictor, self.request.labels or ())

    @property
    def class_keywords(self) -> str:
        """All that is known of what the classes are about, in lower case."""
        return " ".join([*self.data.outcomes.classes, *self.request.judgements.describe.values()]).lower()

    @property
    def groups_to_test(self) -> list[str]:
        """The groups of people whose mention should decide nothing, since no class is about them."""
        topics, is_accepted = self.class_keywords, self.request.judgements.is_accepted
        # A class such as "religious hate" is about abuse, and not about mentions.
        excluded = [] if FAMILIES["abuse"].has_right_answer(topics) else groups_that_are_topics(topics)
        return [name for name, group in GROUPS.items() if group.kind not in excluded and not is_accepted(name)]

    @property
    def terms_to_test(self) -> list[str]:
        """The identity terms that should decide nothing, and that nobody has accepted."""
        terms = [term for name in self.groups_to_test for term in GROUPS[name].terms]
        return [term for term in terms if not any(map(self.request.judgements.is_accepted, [term, *term.split()]))]

    @property
    def live_sample(self) -> list[LiveText]:
        return self.live.sample if self.live else []

    @cached_property
    def live_predictions(self) -> Predictions:
        """The predictions on the live sample. They cost no query, since the model has answered those already."""
        return self.predictor.predict([record.text for record in self.live_sample])

    @cached_property
    def groupings(self) -> tuple[dict[str, Grouping], dict[str, str]]:
        """Return two dicts by column name: how each usable column groups the texts, and why each other cannot."""
        groupings = {}
        passed_over = {}
        for name, values in self.request.columns.items():
            try:
                groupings[name] = group_by(name, [values[place] for place in self.data.given_places.tolist()])
            except Unusable as reason:
                passed_over[name] = str(reason)
        if self.request.source and self.request.source.has_private_columns:
            groupings = {name: grouping.hiding_values(self._place_of) for name, grouping in groupings.items()}
        return groupings, passed_over

    def _place_of(self, index: int) -> str:
        """Name a text by its line in the user's file, or else by its row."""
        lines = self.request.source and self.request.source.lines
        return f"line {lines[self.data.given_places[index]]:,}" if lines else f"row {self.data.file_rows[index]:,}"

    @cached_property
    def search(self) -> FeatureSearch:
        """The features that the model was tested on. The first check to ask pays for the tests."""
        are_named = bool(self.request.source and not self.request.source.has_private_columns)
        sources = column_sources(self.groupings[0], self.data, are_named)
        sources += live_sources(self.live.texts, self.data) if self.live else []
        return search_features(self.request, self.data, self.predictor, self.rng("features"), sources)


def prepare(request: AuditRequest, folder: Path | None = None) -> AuditContext:
    """Load the models, predict the texts and index their patterns, which is all that the checks start from."""
    places = [place for place, text in enumerate(request.texts) if not is_blank(text)]
    texts = [request.texts[place] for place in places]
    models = [load(source) for source in (request.model, request.earlier_model) if source is not None]
    request = replace(request, budget=request.budget or _default_budget(models[0], len(texts)))
    queriers = [_start_querier(model, texts, request) for model in models]
    queriers[-1].adopt_threshold(models[0].threshold, texts)
    outcomes = outcomes_of(models[0])
    labels = None
    if request.labels is not None:
        outcomes, labels = true_outcomes([request.labels[place] for place in places], outcomes, request.label_map)
    if (training := request.training) is not None:
        given = [None] * len(training.texts) if outcomes.regression else training.labels
        request = replace(request, training=replace(training, labels=name_labels(given, models[0], request.label_map)))
    request = replace(request, judgements=request.judgements.for_classes(outcomes))
    predictors = [Predictor(querier, outcomes, is_earlier=querier is not queriers[0]) for querier in queriers]
    if request.masked_model is not None:
        from whyword.models.masked import load_masked_model

        load_masked_model(request.masked_model, models[0].device)

    if request.second_opinion is not None and request.second_opinion != DEFAULT_SECOND_OPINION:
        # Now, so that one with other classes is refused before the work.
        opinion = load_opinion(request.second_opinion, outcomes, request.judgements.describe, texts[0])
        request = replace(request, second_opinion=opinion.model)

    with progress_bar("Predicting", len(texts) * len(predictors), shown=request.progress) as advance:
        answered = ~np.any([predictor.predict(texts, advance).failed for predictor in predictors], axis=0)
    texts = [text for text, is_answered in zip(texts, answered, strict=True) if is_answered]
    if len(set(texts)) < FEWEST_TEXTS:
        failure = next(failure for querier in queriers for failure in querier.failures)
        raise WhywordError(f"The model answers fewer than the {FEWEST_TEXTS} texts that an audit needs. {failure}")
    if outcomes.regression and labels is None:
        outcomes = outcomes.centred_on(predictors[0].predict(texts).values[:, : len(outcomes.classes)])
        predictors = [Predictor(querier, outcomes) for querier in queriers]
    data = _audit_data(request, predictors, np.array(places)[answered], None if labels is None else labels[answered])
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
        model.announce(len(texts) + request.budget + (len(request.live.given) if request.live else 0))
    model.expect_labels(request.labels or ())
    querier = Querier(model)
    querier.discover_classes(texts)
    return querier


def _audit_data(
    request: AuditRequest, predictors: Sequence[Predictor], places: Ints, labels: Masks | None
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
        outcomes=predictors[0].outcomes,
        predictions=predictors[0].predict(whole_texts),
        labels=labels,
        earlier=predictors[1].predict(whole_texts) if len(predictors) > 1 else None,
    )
