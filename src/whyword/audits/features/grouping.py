"""Making each thing stand once: a phrase with its words, a shape with its usual words, and a word with its plural."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whyword.audits.data import AuditData
from whyword.audits.features.feature import TEXTS_LOOKED_AT, Feature
from whyword.patterns.index import PhrasePattern, phrase_of
from whyword.patterns.pattern import Pattern, part_of, words_in
from whyword.text.units import Text

# A word carries a phrase if it has this share of its effect, and belongs to one if it stands there this often.
_MOST = 0.75
# Enough for a signature such as "sent from my phone".
_LONGEST_EXPRESSION = 6


def relatives_of(feature: Feature, data: AuditData) -> list[Pattern]:
    """What else must be tested to name a used phrase: the set expression around it, and the words in it."""
    phrase = feature.pattern
    if not isinstance(phrase, PhrasePattern):
        return []
    words = [phrase_of((word,), phrase.segment) for word in phrase.words if word[0].isalnum()]
    return [_set_expression_around(phrase, _some_texts(feature, data)), *words]


def group_features(features: Sequence[Feature], data: AuditData) -> list[Feature]:
    """Drop each phrase that only works through a part of it, and give each variant its `leader`."""
    used = [feature for feature in features if feature.is_used]
    by_pattern = {feature.pattern: feature for feature in features}
    carried = {feature for feature in used if not feature.is_named_by_user and _is_carried(feature, by_pattern)}

    leaders: list[Feature] = []
    leader_of = {}
    for feature in sorted((feature for feature in used if feature not in carried), key=_widest_first):
        if leader := next((other for other in leaders if _is_variant(feature, other, data)), None):
            leader_of[feature] = leader.pattern
        else:
            leaders.append(feature)
    return [replace(feature, leader=leader_of.get(feature)) for feature in features if feature not in carried]


def mostly_stands_in(inner: Feature, outer: Feature, data: AuditData) -> bool:
    """Whether the inner feature lies within the outer in most of the texts that hold it."""
    shared = np.intersect1d(inner.rows, outer.rows, assume_unique=True)
    if not outer.pattern.is_written or len(shared) < _MOST * len(inner.rows):
        return False
    texts = _some_texts(inner, data)
    return sum(_lies_within(inner.pattern, outer.pattern, text) for text in texts) >= _MOST * len(texts)


def _mostly_works_in(inner: Feature, outer: Feature) -> bool:
    """Whether most of its effect comes from texts in which taking it out breaks the outer feature."""
    rows = set(outer.rows.tolist())
    inside = [
        abs(trial.effect).max()
        for trial in inner.trials
        if trial.attempt.text_index in rows and _lies_within(inner.pattern, outer.pattern, trial.attempt.text)
    ]
    return bool(sum(inside) >= _MOST * inner.strength * len(inner.trials))


def _is_carried(feature: Feature, tested: dict[Pattern, Feature]) -> bool:
    """Whether a part of the phrase has most of its effect, so that the phrase adds nothing."""
    phrase = feature.pattern
    if not isinstance(phrase, PhrasePattern):
        return False
    size = len(phrase.words)
    runs = [phrase.words[start:end] for start in range(size) for end in range(start + 1, size + 1)]
    parts = [tested.get(phrase_of(run, phrase.segment)) for run in runs if run != phrase.words]
    return any(part and _strength_alone(part) >= _MOST * _strength_alone(feature) for part in parts)


def _strength_alone(feature: Feature) -> float:
    """Return a feature's effect when inserted, if that was tried. Removing one word would break a whole phrase."""
    sizes = [abs(trial.effect).max() for trial in feature.trials_of("insertion")]
    return float(np.mean(sizes)) if sizes else feature.strength


def _is_variant(feature: Feature, leader: Feature, data: AuditData) -> bool:
    """Whether a feature belongs in the leader's group, as its singular or plural, or as a part of it."""
    if feature.pattern.from_user or feature.judgement != leader.judgement:
        return False
    is_plural = _singular(feature.name) == _singular(leader.name) and feature.outcome == leader.outcome
    can_hold_it = _width(leader) > 0 and feature.pattern.is_written
    return is_plural or (can_hold_it and (mostly_stands_in(feature, leader, data) or _mostly_works_in(feature, leader)))


def _singular(name: str) -> str:
    """The name without a plural or possessive "s". Short words such as "as" and "his" are no plurals."""
    return re.sub(r"'s$|(?<=\w{3})s$", "", name)


def _width(feature: Feature) -> float:
    """Its usual number of characters, or 0 if no other feature can lie within it."""
    pattern = feature.pattern
    if not pattern.is_written or (isinstance(pattern, PhrasePattern) and len(pattern.words) == 1):
        return 0
    return float(np.median([len(occurrence.spelling) for occurrence in feature.occurrences]))


def _widest_first(feature: Feature) -> tuple[bool, float, int]:
    return not feature.pattern.from_user, -_width(feature), -len(feature.rows)


def _some_texts(feature: Feature, data: AuditData) -> list[Text]:
    rows = feature.rows[data.is_first[feature.rows]]
    return [data.texts[row] for row in rows[:: len(rows) // TEXTS_LOOKED_AT + 1]]


def _lies_within(inner: Pattern, outer: Pattern, text: Text) -> bool:
    spans = inner.find(text) if inner.segment == outer.segment else []
    around = outer.find(text) if spans else []
    return any(other.start <= span.start and span.end <= other.end for span in spans for other in around)


def _set_expression_around(phrase: PhrasePattern, texts: Sequence[Text]) -> PhrasePattern:
    """The longest phrase in which this one stands in most of the texts, such as "sent from phone" for "phone"."""
    word_lists = [tuple(words_in(part_of(text, phrase.segment))) for text in texts]
    words = phrase.words
    # A few texts would agree by chance.
    while len(words) < _LONGEST_EXPRESSION and 2 * len(texts) >= TEXTS_LOOKED_AT:
        counts = Counter(longer for text in word_lists for longer in _one_word_longer(words, text))
        if max(counts.values(), default=0) < _MOST * len(texts):
            break
        words = max(sorted(counts), key=counts.__getitem__)
    return phrase_of(words, phrase.segment)


def _one_word_longer(words: tuple[str, ...], text: tuple[str, ...]) -> set[tuple[str, ...]]:
    """The runs of the text that add one word, and no sign, before or after these words."""
    size = len(words)
    starts = [start for start, word in enumerate(text) if word == words[0] and text[start : start + size] == words]
    runs = {text[max(start + shift, 0) : start + shift + size + 1] for start in starts for shift in (-1, 0)}
    return {run for run in runs if len(run) > size and all(word[0].isalnum() for word in run)}
