"""Models that say how far a text leans toward a class, and have not learnt from the user's labels."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from whyword.arrays import Floats, Masks
from whyword.display.wording import without_folders
from whyword.errors import WhywordError
from whyword.models.contract import Model
from whyword.models.defaults import ENTAILMENT, SENTENCE_ENCODER
from whyword.models.loading import load, load_default
from whyword.models.sentence_encoder import SentenceEncoder, encoder_for
from whyword.querying.outcomes import Outcomes
from whyword.querying.predictor import Predictor
from whyword.querying.querier import Querier
from whyword.text.units import Text, segments

DEFAULT_SECOND_OPINION = ENTAILMENT.name
# A feature is held against these, which belong to no class in most tasks.
NEUTRAL_WORDS = ("the", "of", "and", "in", "table", "window", "paper", "street", "number", "thing", "second", "usual")
# Two classes are mostly a quality, such as toxic or not, and more are mostly topics. Asked whether a word is "about"
# something toxic, the model also says so of words for people who are abused.
_QUALITY_HYPOTHESIS = "The text contains {} language."
_TOPIC_HYPOTHESIS = "This text is about {}."
# A class is held against its rivals, which costs a pass for each, unless it has more than these.
_MOST_RIVALS = 5
# Names that say nothing of what a class means.
_MEANINGLESS_NAME = re.compile(r"(?i)(label|class)?[ _-]?-?[\d.]*|[a-z]|yes|no|true|false|high|low|other")


class Opinion(ABC):
    # How far a typical text of a class raises its logit above that of a neutral word.
    typical_lift = 3.0

    def __init__(self, model: Model) -> None:
        self.name = without_folders(model.name)
        self.querier = Querier(model)

    @abstractmethod
    def leanings(self, texts: Sequence[Text], outcome: int) -> Floats:
        """For each text, a logit that rises as it speaks for the outcome."""

    def knows(self, outcome: int) -> bool:
        """Whether it has been told what the outcome means."""
        return True

    def kinship(self, features: Sequence[str], is_sensible: Masks, outcome: int) -> Floats:
        """From 0 to 1, how like in meaning each feature is to the sensible ones. An opinion need not know."""
        return np.zeros(len(features))


class ClassifierOpinion(Opinion):
    """A classifier with the audited model's classes."""

    def __init__(self, model: Model, outcomes: Outcomes, sample: Text) -> None:
        super().__init__(model)
        self.querier.discover_classes([sample])
        if model.classes == tuple(map(str, range(len(outcomes.classes)))) != outcomes.classes:
            # A function has no names for its columns, so they are taken to be in the audited model's order.
            outcomes = replace(outcomes, classes=model.classes)
        try:
            self._predictor = Predictor(self.querier, outcomes)
        except WhywordError as error:
            raise WhywordError(f"{model.name} cannot serve as second_opinion. {error}") from None

    def leanings(self, texts: Sequence[Text], outcome: int) -> Floats:
        return self._predictor.predict(texts).logits[:, outcome]


class EntailmentOpinion(Opinion):
    """A model of entailment, which is asked whether a text is what a class's name describes."""

    # Its logit lies near 4 for a text of the class, and near -8 for any other.
    typical_lift = 12.0

    def __init__(self, model: Model, outcomes: Outcomes, descriptions: Mapping[str, str]) -> None:
        super().__init__(model)
        self._outcomes = outcomes
        self._meanings = meanings_of(outcomes, descriptions)
        self._is_binary = outcomes.rivals.sum(axis=1).max() == 1
        self._column = _entailment_column(model)

    def knows(self, outcome: int) -> bool:
        """Between two outcomes, what speaks against one speaks for the other, so either's meaning will do."""
        telling = [outcome, *self._rivals(outcome)] if self._is_binary else [outcome]
        return any(self._meanings[asked] for asked in telling)

    def leanings(self, texts: Sequence[Text], outcome: int) -> Floats:
        rivals = self._rivals(outcome)
        weights = {outcome: 1.0, **{rival: -1 / len(rivals) for rival in rivals}}
        asked = [index for index in weights if self._meanings[index] is not None]
        if not asked or not texts:
            return np.zeros(len(texts))
        return np.asarray(self._entailment(texts, asked) @ [weights[index] for index in asked])

    def _rivals(self, outcome: int) -> list[int]:
        rivals = np.flatnonzero(self._outcomes.rivals[outcome]).tolist()
        return rivals if len(rivals) <= _MOST_RIVALS else []

    def _entailment(self, texts: Sequence[Text], outcomes: Sequence[int]) -> Floats:
        """Logits with shape (texts, outcomes). They are asked for at once, since each pass has a large fixed cost."""
        if self._column is None:
            return np.zeros((len(texts), len(outcomes)))
        template = _QUALITY_HYPOTHESIS if self._is_binary else _TOPIC_HYPOTHESIS
        hypotheses = [template.format(self._meanings[outcome]) for outcome in outcomes]
        pairs = [(" ".join(segments(text)), hypothesis) for text in texts for hypothesis in hypotheses]
        logits = self.querier.model.outputs.logit(self.querier.answer(pairs).raw, self._column)
        return logits.reshape(len(texts), len(outcomes))


class DefaultOpinion(EntailmentOpinion):
    """The default model of entailment, with a sentence encoder beside it.

    Entailment misses a topic's lesser words, such as "troops" for world news. They lie near those that it knows.
    """

    def __init__(self, outcomes: Outcomes, descriptions: Mapping[str, str]) -> None:
        entailment, self._encoder = _load_default()
        super().__init__(entailment, outcomes, descriptions)
        self.name = f"{DEFAULT_SECOND_OPINION} and {SENTENCE_ENCODER.name}"

    def kinship(self, features: Sequence[str], is_sensible: Masks, outcome: int) -> Floats:
        meaning = self._meanings[outcome]
        # All words share a direction, which the neutral ones show.
        centre = self._encoder.encode(NEUTRAL_WORDS).mean(axis=0)
        vectors = normalize(self._encoder.encode([*features, meaning or ""]) - centre)
        feature_vectors = vectors[:-1]
        seeds = vectors[np.append(is_sensible, meaning is not None)].sum(axis=0)
        # No feature vouches for itself.
        directions = normalize(seeds - feature_vectors * is_sensible[:, None])
        return np.asarray(np.maximum((directions * feature_vectors).sum(axis=1), 0))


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
    if source == DEFAULT_SECOND_OPINION:
        return DefaultOpinion(outcomes, descriptions)
    model = load(os.fspath(source) if isinstance(source, os.PathLike) else source)
    has_same_classes = {name.casefold() for name in model.classes} == {name.casefold() for name in outcomes.classes}
    if _entailment_column(model) is not None and not has_same_classes:
        return EntailmentOpinion(model, outcomes, descriptions)
    return ClassifierOpinion(model, outcomes, sample)


@cache
def _load_default() -> tuple[Model, SentenceEncoder]:
    from whyword.models.adapters.hub import announce_download

    announce_download(ENTAILMENT, "helps to judge which features make sense (--second-opinion none goes without)")
    return load_default(ENTAILMENT), encoder_for([], SENTENCE_ENCODER.name)


def _entailment_column(model: Model) -> int | None:
    return next((column for column, name in enumerate(model.classes) if name.lower().startswith("entail")), None)
