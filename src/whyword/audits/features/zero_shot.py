"""Asking a zero-shot model how far each feature's meaning bears on its class. The answer only orders the suspects."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.preprocessing import normalize

from whyword.arrays import Floats, Masks
from whyword.audits.data import AuditData
from whyword.audits.features.feature import Feature
from whyword.audits.request import AuditRequest
from whyword.display.wording import without_folders
from whyword.errors import WhywordError
from whyword.models.contract import Model
from whyword.models.defaults import ENTAILMENT, SENTENCE_ENCODER
from whyword.models.loading import load, load_default
from whyword.models.sentence_encoder import SentenceEncoder, encoder_for
from whyword.patterns.index import PhrasePattern
from whyword.querying.outcomes import Outcomes
from whyword.querying.predictor import Predictor
from whyword.querying.querier import Querier
from whyword.text.units import Text, from_segments, segments

DEFAULT_SECOND_OPINION = ENTAILMENT.name
# A feature is held against these, which belong to no class in most tasks.
_NEUTRAL_WORDS = ("the", "of", "and", "in", "table", "window", "paper", "street", "number", "thing", "second", "usual")
# Two classes are mostly a quality, such as toxic or not, and more are mostly topics. Asked whether a word is "about"
# something toxic, the model also says so of words for people who are abused.
_QUALITY_HYPOTHESIS = "The text contains {} language."
_TOPIC_HYPOTHESIS = "This text is about {}."
# A class is held against its rivals, which costs a pass for each, unless it has more than these.
_MOST_RIVALS = 5
# Names that say nothing of what a class means.
_MEANINGLESS_NAME = re.compile(r"(?i)(label|class)?[ _-]?-?[\d.]*|[a-z]|yes|no|true|false|high|low|other")
# How steeply sense rises: from 0.12 for a feature that says nothing to 0.88 for one that says as much as a whole text.
_STEEPNESS = 4
# A feature that lies right on the direction of the sensible ones gains nearly as much as two typical texts say.
_KINSHIP_WEIGHT = 1.75
# Each costs passes of a large model, and the rest do too little harm to be listed.
_MOST_ASKED = 120


class ClassifierOpinion:
    """A classifier with the audited model's classes."""

    # How far a typical text of a class raises its logit above that of a neutral word.
    typical_lift = 3.0

    def __init__(self, model: Model, outcomes: Outcomes, sample: Text) -> None:
        self.model = model
        querier = Querier(model)
        querier.discover_classes([sample])
        if model.classes == tuple(map(str, range(len(outcomes.classes)))) != outcomes.classes:
            # A function has no names for its columns, so they are taken to be in the audited model's order.
            outcomes = replace(outcomes, classes=model.classes)
        try:
            self._predictor = Predictor(querier, outcomes)
        except WhywordError as error:
            raise WhywordError(f"{model.name} cannot serve as second_opinion. {error}") from None

    def leanings(self, texts: Sequence[Text], outcome: int) -> Floats:
        """For each text, a logit that rises as it speaks for the outcome."""
        return self._predictor.predict(texts).logits[:, outcome]


class EntailmentOpinion:
    """A model of entailment, which is asked whether a text is what a class's name describes. `column` is its "yes"."""

    # Its logit lies near 4 for a text of the class, and near -8 for any other.
    typical_lift = 12.0

    def __init__(
        self, model: Model, column: int, outcomes: Outcomes, meanings: list[str | None], encoder: SentenceEncoder | None
    ) -> None:
        self.model, self.meanings, self.encoder = model, meanings, encoder
        self._column, self._rivals, self._querier = column, outcomes.rivals, Querier(model)

    def leanings(self, texts: Sequence[Text], outcome: int) -> Floats | None:
        """None if nobody has said what the outcome means. Between two outcomes, either's meaning will do."""
        rivals = np.flatnonzero(self._rivals[outcome]).tolist()
        weights = {outcome: 1.0} | {rival: -1 / len(rivals) for rival in rivals if len(rivals) <= _MOST_RIVALS}
        asked = [index for index in weights if self.meanings[index]]
        if not asked or (len(rivals) > 1 and outcome not in asked):
            return None
        hypothesis = _QUALITY_HYPOTHESIS if len(rivals) == 1 else _TOPIC_HYPOTHESIS
        pairs = [(" ".join(segments(text)), hypothesis.format(self.meanings[one])) for text in texts for one in asked]
        logits = self.model.outputs.logit(self._querier.answer(pairs).raw, self._column)
        return np.asarray(logits.reshape(len(texts), len(asked)) @ [weights[index] for index in asked])


Opinion = ClassifierOpinion | EntailmentOpinion


def meanings_of(outcomes: Outcomes, descriptions: Mapping[str, str]) -> list[str | None]:
    """Each outcome in a few words, or None where neither its name nor the user says what it means."""
    described = {name.casefold(): words for name, words in descriptions.items()}
    meanings: list[str | None] = []
    for name, is_opposite in zip(outcomes.names, outcomes.opposite, strict=True):
        is_telling = not is_opposite and not outcomes.regression and not _MEANINGLESS_NAME.fullmatch(name)
        meanings.append(described.get(name.casefold(), re.sub(r"[_.]", " ", name).lower() if is_telling else None))
    return meanings


def load_opinion(source: Any, outcomes: Outcomes, descriptions: Mapping[str, str], sample: Text) -> Opinion:
    """Load the zero-shot model: an entailment model that is asked about class names, or a plain classifier."""
    is_default = source == DEFAULT_SECOND_OPINION
    model, encoder = _load_default() if is_default else (load(source), None)
    names = [name.casefold() for name in model.classes]
    column = next((column for column, name in enumerate(names) if name.startswith("entail")), None)
    has_same_classes = set(names) == {name.casefold() for name in outcomes.classes}
    if column is None or (has_same_classes and not is_default):
        return ClassifierOpinion(model, outcomes, sample)
    return EntailmentOpinion(model, column, outcomes, meanings_of(outcomes, descriptions), encoder)


@cache
def _load_default() -> tuple[Model, SentenceEncoder]:
    from whyword.models.adapters.hub import announce_download

    announce_download(ENTAILMENT, "helps to judge which features make sense (--second-opinion none goes without)")
    return load_default(ENTAILMENT), encoder_for([], SENTENCE_ENCODER.name)


def judge_sense(features: Sequence[Feature], data: AuditData, request: AuditRequest) -> tuple[list[Feature], str]:
    """The used features, of which the first are given their `sense`, and a sentence on who judged it."""
    # Case, spacing and length say nothing by themselves.
    senses = {feature: 0.0 for feature in features if not feature.pattern.is_written}
    asked = [feature for feature in features if feature.pattern.is_written][:_MOST_ASKED]
    opinion, note = _available_opinion(data, request) if asked else (None, "")
    if opinion:
        for outcome in sorted({feature.outcome for feature in asked}):
            group = [feature for feature in asked if feature.outcome == outcome]
            values = sense_of([_alone(feature, data) for feature in group], opinion, outcome).tolist()
            senses |= {feature: value for feature, value in zip(group, values, strict=True) if np.isfinite(value)}
        senses |= {feature: 1.0 for feature in asked if _names_its_class(feature, data)}
    return [replace(feature, sense=senses.get(feature)) for feature in features], note


def sense_of(spellings: Sequence[Text], opinion: Opinion, outcome: int) -> Floats:
    """From 0 to 1, how far each spelling by itself makes the zero-shot model lean toward the outcome, or NaN."""
    # With dozens of classes, each has few features, and a dozen neutral words for each would be most of the work.
    neutral_words = _NEUTRAL_WORDS if len(spellings) > len(_NEUTRAL_WORDS) // 2 else _NEUTRAL_WORDS[::3]
    neutral: list[Text] = [word if isinstance(spellings[0], str) else (word, "") for word in neutral_words]
    leanings = opinion.leanings([*neutral, *spellings], outcome)
    if leanings is None:
        return np.full(len(spellings), np.nan)
    says = (leanings[len(neutral) :] - np.nanmedian(leanings[: len(neutral)])) / opinion.typical_lift
    if isinstance(opinion, EntailmentOpinion) and opinion.encoder:
        says += _KINSHIP_WEIGHT * _kinship(spellings, says > 0.5, opinion.meanings[outcome], opinion.encoder)
    return np.asarray(expit(_STEEPNESS * (says - 0.5)))


def _kinship(spellings: Sequence[Text], is_sensible: Masks, meaning: str | None, encoder: SentenceEncoder) -> Floats:
    """From 0 to 1, how like in meaning each spelling is to the sensible ones.

    Entailment misses a topic's lesser words, such as "troops" for world news. They lie near those that it knows.
    """
    # All words share a direction, which the neutral ones show.
    centre = encoder.encode(_NEUTRAL_WORDS).mean(axis=0)
    vectors = normalize(encoder.encode([*("".join(segments(text)) for text in spellings), meaning or ""]) - centre)
    seeds = vectors[np.append(is_sensible, meaning is not None)].sum(axis=0)
    # No feature vouches for itself.
    directions = normalize(seeds - vectors[:-1] * is_sensible[:, None])
    return np.asarray(np.maximum((directions * vectors[:-1]).sum(axis=1), 0))


def _names_its_class(feature: Feature, data: AuditData) -> bool:
    """Whether it begins a word of its class's name, as "link" does in card_linking. A short word would by chance."""
    name = data.outcomes.names[feature.outcome].lower().replace("_", " ")
    return len(feature.name) > 3 and f" {feature.name}" in f" {name}"


def _alone(feature: Feature, data: AuditData) -> Text:
    """A text or a pair that holds nothing but the feature."""
    pattern = feature.pattern
    spelling = pattern.label if isinstance(pattern, PhrasePattern) else feature.occurrences[0].spelling
    return from_segments([spelling if place == pattern.segment else "" for place in range(1 + data.has_pairs)])


def _available_opinion(data: AuditData, request: AuditRequest) -> tuple[Opinion | None, str]:
    source, descriptions = request.second_opinion, request.judgements.describe
    by_harm = "so the suspects are just the most harmful frequent features, and many may be legitimate."
    if source is None:
        return None, f"No zero-shot model was asked, {by_harm}"
    if source == DEFAULT_SECOND_OPINION and not any(meanings_of(data.outcomes, descriptions)):
        example = f"--describe {data.outcomes.names[-1]}='a few words'"
        return None, f"The names of the classes do not say what they mean, {by_harm} Describe them, as in {example}."
    try:
        opinion = load_opinion(source, data.outcomes, descriptions, data.texts[0])
    except WhywordError as error:
        # Only the default can fail here, since any other was loaded before the work.
        advice = "Give its folder with --second-opinion."
        return None, f"The zero-shot model could not be loaded, {by_harm} {advice} ({error})"
    name = without_folders(opinion.model.name)
    return opinion, f"The suspects are ordered by their harm, and by the opinion of {name}, which can be wrong."
