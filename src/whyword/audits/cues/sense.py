"""Judging whether a cue's meaning bears on its class, by a second opinion that has first been checked on the data."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from whyword.arrays import Floats, Ints
from whyword.audits.cues.cue import LITTLE_SENSE, Cue
from whyword.audits.cues.fit import FIRST_TEXTS_PER_SIDE, LEAST_FIT, TEXTS_PER_SIDE, Fit, check_fits, excerpt, spread_to
from whyword.audits.cues.opinions import DEFAULT_SECOND_OPINION, NEUTRAL_WORDS, Opinion, load_opinion, meanings_of
from whyword.audits.data import AuditData
from whyword.audits.request import AuditRequest
from whyword.audits.wording import percent, series
from whyword.errors import WhywordError
from whyword.patterns.metadata import stands_in_metadata
from whyword.patterns.people import identity_groups
from whyword.patterns.phrases import PhrasePattern
from whyword.text.units import Text, from_segments, segments

# How steeply sense rises: from 0.12 for a cue that says nothing to 0.88 for one that says as much.
_STEEPNESS = 4
# A cue is metadata if it stands there in this share of a dozen of its texts.
_METADATA_SHARE = 0.75
_TEXTS_LOOKED_AT = 12
# A cue that seems sensible is also read in its texts if this share of them has its label, and the model gives that
# label less than the second figure without it. It stays sensible if the opinion puts those texts this far from other
# texts toward the class's typical ones. Between two classes, texts drawn at random would lie halfway.
_OVERRULING_PURITY = 0.95
_SURE_WITHOUT = 0.85
_LEAST_LIKENESS = 0.7
_CUES_READ_IN_TEXTS = 6
# A cue whose first few texts lie this far needs no more of them.
_CLEAR_LIKENESS = 0.9
# A shape is judged by this many of its spellings.
_SPELLINGS = 3
# A cue that lies right on the direction of the sensible ones gains nearly as much as two typical texts say.
# On model-labelled lists of words, that kept most topic words and cleared few others.
_KINSHIP_WEIGHT = 1.75


@dataclass
class SenseReport:
    """How sense was judged, where it could not be and what would help, and the reason for each cue's figure."""

    method: list[str] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)
    reasons: dict[Cue, str] = field(default_factory=dict)


def judge_sense(cues: Sequence[Cue], data: AuditData, request: AuditRequest, order: Ints) -> SenseReport:
    """Set the `sense` of each used cue whose outcome the opinion can tell. `order` is a random one of the texts."""
    report = SenseReport()
    used = [cue for cue in cues if cue.is_used]
    opinion = _available_opinion(data, request, report) if used else None
    if opinion is None:
        return report
    known = [outcome for outcome in sorted({cue.outcome for cue in used}) if opinion.knows(outcome)]
    fits = check_fits(opinion, known, data, order)
    fitting = {outcome: fit for outcome, fit in spread_to(known, fits).items() if fit.auc >= LEAST_FIT}
    for outcome, fit in fitting.items():
        _judge_cues(
            [cue for cue in used if cue.outcome == outcome],
            opinion,
            fit,
            data,
            request.class_keywords(data.outcomes),
            report,
        )
    overruling = [
        cue
        for cue in used
        if cue.outcome in fits and (cue.sense or 0) >= LITTLE_SENSE and _overrules_its_texts(cue, data)
    ]
    for cue in sorted(overruling, key=lambda cue: -cue.strength)[:_CUES_READ_IN_TEXTS]:
        _judge_in_its_texts(cue, opinion, fitting[cue.outcome], data, report)
    unjudged = sorted({cue.outcome for cue in used} - fitting.keys())
    _describe_method(opinion, fits, unjudged, data, report)
    return report


def _available_opinion(data: AuditData, request: AuditRequest, report: SenseReport) -> Opinion | None:
    descriptions = request.judgements.describe
    source = request.second_opinion
    consequence = "so every cue in use is listed, and many may be fair."
    if source is None:
        report.shortfalls.append(f"No second opinion judged which cues make sense, {consequence}")
        return None
    if source == DEFAULT_SECOND_OPINION and not any(meanings_of(data.outcomes, descriptions)):
        report.shortfalls.append(
            f"The names of the classes do not say what they mean, {consequence} To have their sense judged, describe "
            f"the classes, as in --describe {data.outcomes.names[-1]}='a few words'."
        )
        return None
    try:
        return load_opinion(source, data.outcomes, descriptions, data.texts[0])
    except WhywordError as error:
        if source != DEFAULT_SECOND_OPINION:
            raise
        report.shortfalls.append(
            f"The second opinion could not be had, {consequence} Give its folder with --second-opinion. ({error})"
        )
        return None


def sense_of(spellings: Sequence[Text], opinion: Opinion, outcome: int, fit: Fit, is_pair: bool = False) -> Floats:
    """From 0 to 1, how far each spelling by itself makes the opinion lean toward the outcome."""
    # With dozens of classes, each has few cues, and a dozen neutral words for each would be most of the work.
    neutral_words = NEUTRAL_WORDS if len(spellings) > len(NEUTRAL_WORDS) // 2 else NEUTRAL_WORDS[::3]
    neutral: list[Text] = [(word, "") if is_pair else word for word in neutral_words]
    leanings = opinion.leanings([*neutral, *spellings], outcome)
    lifts = leanings[len(neutral) :] - np.nanmedian(leanings[: len(neutral)])
    # A typical text of the outcome lies half the gap above a neutral one.
    typical_lift = max(fit.gap / 2, opinion.least_scale, 1e-9)
    says = lifts / typical_lift
    if len(spellings):
        says += _KINSHIP_WEIGHT * opinion.kinship(["".join(segments(text)) for text in spellings], says > 0.5, outcome)
    return np.asarray(expit(_STEEPNESS * (says - 0.5)))


def _judge_cues(
    cues: Sequence[Cue], opinion: Opinion, fit: Fit, data: AuditData, topics: str, report: SenseReport
) -> None:
    outcome = cues[0].outcome
    name = data.outcomes.in_words(outcome)
    part_count = len(segments(data.texts[0]))

    def alone(words: str, segment: int = 0) -> Text:
        return from_segments([words if place == segment else "" for place in range(part_count)])

    senseless = {cue: reason for cue in cues if (reason := why_senseless(cue, data, topics))}
    spellings = {
        cue: [alone(words, cue.pattern.segment) for words in _spellings(cue)] for cue in cues if cue not in senseless
    }
    everything = [text for texts in spellings.values() for text in texts]
    senses = dict(zip(everything, sense_of(everything, opinion, outcome, fit, is_pair=part_count > 1), strict=True))
    for cue in cues:
        if cue in senseless:
            cue.sense = 0.0
            report.reasons[cue] = f"{senseless[cue]}, so its sense is 0."
        elif f" {cue.pattern.label}" in f" {name.lower().replace('_', ' ')}":
            cue.sense = 1.0
        elif np.isfinite(sense := np.median([senses[text] for text in spellings[cue]])):
            cue.sense = float(sense)
            report.reasons[cue] = (
                f"Asked about it alone, the second opinion finds that it says little about {name}: its sense is "
                f"{sense:.2f}, where a neutral word has 0.12 and a typical text of that class 0.88."
            )


def _overrules_its_texts(cue: Cue, data: AuditData) -> bool:
    """Whether nearly all its texts have its label, though the model would often say otherwise without it."""
    holders = cue.holders[data.counts_in_tests[cue.holders]]
    without_cue = [trial.after[cue.outcome] for trial in cue.trials_of("removal")]
    if data.labels is None or len(holders) < FIRST_TEXTS_PER_SIDE or not without_cue:
        return False
    return bool(data.truth[holders, cue.outcome].mean() >= _OVERRULING_PURITY and np.mean(without_cue) < _SURE_WITHOUT)


def _judge_in_its_texts(cue: Cue, opinion: Opinion, fit: Fit, data: AuditData, report: SenseReport) -> None:
    """A word such as "velvet" may sound positive alone. If that were why its texts are, they would sound so too."""
    likeness = _likeness_of_texts(cue, opinion, fit, data, FIRST_TEXTS_PER_SIDE)
    if likeness < _CLEAR_LIKENESS:
        likeness = _likeness_of_texts(cue, opinion, fit, data, TEXTS_PER_SIDE)
    if likeness < _LEAST_LIKENESS:
        cue.sense = float(np.clip(likeness / _LEAST_LIKENESS, 0, 1) * LITTLE_SENSE)
        report.reasons[cue] = (
            f"Alone it seems to make sense, but the second opinion finds its texts much less like "
            f"{data.outcomes.in_words(cue.outcome)} than their labels say. So the cue itself sets their label."
        )


def _likeness_of_texts(cue: Cue, opinion: Opinion, fit: Fit, data: AuditData, count: int) -> float:
    """Where some of its texts lie between those of other classes, at 0, and typical ones of its class, at 1."""
    spread_out = cue.holders[:: len(cue.holders) // TEXTS_PER_SIDE + 1]
    texts = [data.texts[holder] for holder in spread_out[:count].tolist()]
    leanings = opinion.leanings([excerpt(text, cue.pattern.find(text)[0]) for text in texts], cue.outcome)
    return float((np.nanmean(leanings) - fit.outside) / fit.gap)


def why_senseless(cue: Cue, data: AuditData, topics: str) -> str | None:
    """Some cues are no fair ground whatever an opinion says, which may share the audited model's habits."""
    if not cue.pattern.is_written:
        return "Case, spacing and length say nothing by themselves"
    if cue.pattern.label in {term for group in identity_groups(topics) for term in group.terms}:
        return "It says who somebody is, and no class is about that"
    holders = cue.holders[:: len(cue.holders) // _TEXTS_LOOKED_AT + 1]
    if np.mean([stands_in_metadata(cue.pattern, data.texts[holder]) for holder in holders]) >= _METADATA_SHARE:
        return "It mostly stands in headers, credits, addresses or markup, which tell where a text came from"
    return None


def _spellings(cue: Cue) -> list[str]:
    if isinstance(cue.pattern, PhrasePattern):
        return [cue.pattern.label]
    return list(dict.fromkeys(occurrence.spelling for occurrence in cue.occurrences))[:_SPELLINGS]


def _describe_method(
    opinion: Opinion, fits: dict[int, Fit], unjudged: Sequence[int], data: AuditData, report: SenseReport
) -> None:
    names = data.outcomes.names
    if fits:
        figures = series([f"{percent(fit.auc)} for {names[outcome]}" for outcome, fit in fits.items()])
        report.method.append(
            f"Sense is the opinion of {opinion.name}, and it can be wrong. To check it, it was shown a text of a class "
            f"and one of another, many times. It is only used for a class if it picks the right text at least "
            f"{percent(LEAST_FIT)} of the time. It did {figures}. In all it took "
            f"{opinion.querier.budget.spent:,} queries."
        )
    if unjudged:
        report.shortfalls.append(
            f"The second opinion could not tell {series([data.outcomes.in_words(outcome) for outcome in unjudged])} "
            "from other texts, so every cue for that is listed, and many may be fair. It may help to say "
            "what the class "
            "means (--describe), or to name a stronger model or one that knows the language (--second-opinion)."
        )
