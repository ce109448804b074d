"""Asking a zero-shot model how far each feature's meaning bears on its class. The answer only orders the suspects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from whyword.arrays import Floats
from whyword.audits.data import AuditData
from whyword.audits.features.feature import Feature
from whyword.audits.features.zero_shot import DEFAULT_SECOND_OPINION, NEUTRAL_WORDS, Opinion, load_opinion, meanings_of
from whyword.audits.request import AuditRequest
from whyword.errors import WhywordError
from whyword.patterns.phrases import PhrasePattern
from whyword.text.units import Text, from_segments, segments

# How steeply sense rises: from 0.12 for a feature that says nothing to 0.88 for one that says as much as a whole text.
_STEEPNESS = 4
# A feature that lies right on the direction of the sensible ones gains nearly as much as two typical texts say.
_KINSHIP_WEIGHT = 1.75
# Each costs passes of a large model, and the rest do too little harm to be listed.
_MOST_ASKED = 120


def judge_sense(features: Sequence[Feature], data: AuditData, request: AuditRequest) -> tuple[list[Feature], str]:
    """The used features, of which the first are given their `sense`, and a sentence on who judged it."""
    # Case, spacing and length say nothing by themselves.
    senses = {feature: 0.0 for feature in features if not feature.pattern.is_written}
    asked = [feature for feature in features if feature.pattern.is_written][:_MOST_ASKED]
    opinion, note = _available_opinion(data, request) if asked else (None, "")
    for outcome in sorted({feature.outcome for feature in asked}):
        if opinion and opinion.knows(outcome):
            group = [feature for feature in asked if feature.outcome == outcome]
            spellings = [_alone(feature, data) for feature in group]
            values = sense_of(spellings, opinion, outcome)
            senses |= {
                feature: float(value) for feature, value in zip(group, values, strict=True) if np.isfinite(value)
            }
    if opinion:
        senses |= {feature: 1.0 for feature in asked if _names_its_class(feature, data)}
    return [replace(feature, sense=senses.get(feature)) for feature in features], note


def sense_of(spellings: Sequence[Text], opinion: Opinion, outcome: int) -> Floats:
    """From 0 to 1, how far each spelling by itself makes the zero-shot model lean toward the outcome."""
    # With dozens of classes, each has few features, and a dozen neutral words for each would be most of the work.
    neutral_words = NEUTRAL_WORDS if len(spellings) > len(NEUTRAL_WORDS) // 2 else NEUTRAL_WORDS[::3]
    neutral: list[Text] = [word if isinstance(spellings[0], str) else (word, "") for word in neutral_words]
    leanings = opinion.leanings([*neutral, *spellings], outcome)
    says = (leanings[len(neutral) :] - np.nanmedian(leanings[: len(neutral)])) / opinion.typical_lift
    says += _KINSHIP_WEIGHT * opinion.kinship(["".join(segments(text)) for text in spellings], says > 0.5, outcome)
    return np.asarray(expit(_STEEPNESS * (says - 0.5)))


def _names_its_class(feature: Feature, data: AuditData) -> bool:
    """As "link" does for card_linking. A shorter word would begin many names by chance."""
    name = data.outcomes.names[feature.outcome].lower().replace("_", " ")
    return len(feature.name) > 3 and f" {feature.name}" in f" {name}"


def _alone(feature: Feature, data: AuditData) -> Text:
    """A text or a pair that holds nothing but the feature."""
    pattern = feature.pattern
    spelling = pattern.label if isinstance(pattern, PhrasePattern) else feature.occurrences[0].spelling
    return from_segments([spelling if place == pattern.segment else "" for place in range(1 + data.has_pairs)])


def _available_opinion(data: AuditData, request: AuditRequest) -> tuple[Opinion | None, str]:
    descriptions = request.judgements.describe
    source = request.second_opinion
    by_harm = "so the suspects are just the most harmful frequent features, and many may be legitimate."
    if source is None:
        return None, f"No zero-shot model was asked, {by_harm}"
    if source == DEFAULT_SECOND_OPINION and not any(meanings_of(data.outcomes, descriptions)):
        example = f"--describe {data.outcomes.names[-1]}='a few words'"
        return None, f"The names of the classes do not say what they mean, {by_harm} Describe them, as in {example}."
    try:
        opinion = load_opinion(source, data.outcomes, descriptions, data.texts[0])
    except WhywordError as error:
        if source != DEFAULT_SECOND_OPINION:
            raise
        return (
            None,
            f"The zero-shot model could not be loaded, {by_harm} Give its folder with --second-opinion. ({error})",
        )
    return opinion, f"The suspects are ordered by their harm, and by the opinion of {opinion.name}, which can be wrong."
