"""Patterns that lie inside each other, as "reuters" lies in [dateline]."""

from collections import Counter

import numpy as np

from whyword.audits.cues.cue import Cue, TrialKind
from whyword.audits.cues.evidence import EvidenceRule
from whyword.audits.data import AuditData
from whyword.patterns.pattern import Pattern
from whyword.patterns.phrases import PhrasePattern, phrase_of
from whyword.patterns.tokens import part_of, words_in
from whyword.text.units import Text

# A part with less than this share of a wider cue's effect has next to none.
SLIGHT_SHARE = 0.15
# What a part does in a wider cue's place, and where two patterns stand, is looked at in this many texts.
_TEXTS_LOOKED_AT = 8
# A word's neighbours are counted in this many texts. Fewer than a third as many would agree by chance.
_TEXTS_FOR_NEIGHBOURS = 24
# Enough for a signature such as "sent from my phone". A longer passage has too many parts to test.
_LONGEST_EXPRESSION = 6


def usual_words(cue: Cue, share: float = 0.5) -> list[PhrasePattern]:
    """The words inside a wider pattern that this share of its occurrences hold, the most frequent first."""
    if not cue.pattern.is_written:
        return []
    counts: Counter[str] = Counter()
    for occurrence in cue.occurrences:
        counts.update(dict.fromkeys(words_in(occurrence.spelling), 1))
    frequent = [
        word for word, count in counts.most_common(_LONGEST_EXPRESSION) if count >= share * len(cue.occurrences)
    ]
    words = [phrase_of((word,), cue.pattern.segment) for word in frequent]
    return [word for word in words if word != cue.pattern]


def set_expression_around(phrase: PhrasePattern, cue: Cue, data: AuditData) -> PhrasePattern | None:
    """The longest phrase in which this one stands in most of its texts, such as "sent from phone" for "phone"."""
    holders = cue.holders[data.is_first[cue.holders]]
    sample = holders[:: len(holders) // _TEXTS_FOR_NEIGHBOURS + 1]
    if len(sample) < _TEXTS_FOR_NEIGHBOURS // 3 or not phrase.words[0][0].isalnum():
        return None
    texts = [tuple(words_in(part_of(data.texts[holder], phrase.segment))) for holder in sample]
    words = phrase.words
    while len(words) < _LONGEST_EXPRESSION:
        counts = Counter(longer for text in texts for longer in _one_word_longer(words, text))
        if not counts or 2 * max(counts.values()) <= len(texts):
            break
        words = max(sorted(counts), key=counts.__getitem__)
    words = _without_outer_signs(words)
    return phrase_of(words, phrase.segment) if len(words) > len(phrase.words) else None


def _without_outer_signs(words: tuple[str, ...]) -> tuple[str, ...]:
    """An opening bracket stays if the one that closes it does."""
    places = [place for place, word in enumerate(words) if word[0].isalnum()]
    start, end = places[0], places[-1] + 1
    if start and words[start - 1] == "(" and ")" in words[start:end]:
        start -= 1
    return words[start:end]


def _one_word_longer(words: tuple[str, ...], text: tuple[str, ...]) -> set[tuple[str, ...]]:
    size = len(words)
    starts = [start for start, word in enumerate(text) if word == words[0] and text[start : start + size] == words]
    runs = {text[max(start + shift, 0) : start + shift + size + 1] for start in starts for shift in (-1, 0)}
    # A bracket sets words apart, so an expression does not grow into one from outside.
    return {run for run in runs if len(run) > size and "(" not in run[1:]}


def share_of_effect(part: Cue, whole: Cue, rule: EvidenceRule) -> float | None:
    """How much of the whole's effect the part has, in the texts that the whole moved. None if the budget is spent.

    Insertion tells more, since removing any one word of a phrase breaks the phrase.
    """
    tester = rule.tester
    kind: TrialKind = "insertion" if rule.moved(whole.trials_of("insertion")).any() else "removal"
    moving = rule.moving_trials(whole.trials_of(kind))[:_TEXTS_LOOKED_AT]
    whole_effects = {trial.attempt.text_index: trial.effect for trial in moving}
    if tester.affordable_trials < len(whole_effects):
        return None
    attempts = [attempt for index in whole_effects if (attempt := tester.plan_attempt(part, kind, index))]
    along_whole = 0.0
    whole_size = 0.0
    for trial in tester.run(part.pattern, attempts):
        whole_effect = whole_effects[trial.attempt.text_index]
        along_whole += float(trial.effect @ whole_effect)
        whole_size += float(whole_effect @ whole_effect)
    return along_whole / whole_size if whole_size else 0.0


def mostly_stands_in(inner: Cue, outer: Cue, data: AuditData) -> bool:
    """Whether, in most texts that hold the inner cue, it overlaps the outer."""
    shared = np.intersect1d(inner.holders, outer.holders, assume_unique=True)
    if 2 * len(shared) < len(inner.holders) or not len(shared):
        return False
    sample = shared[:: len(shared) // _TEXTS_LOOKED_AT + 1]
    overlapping = np.mean([_overlap(data.texts[index], inner.pattern, outer.pattern) for index in sample])
    return bool(2 * overlapping * len(shared) >= len(inner.holders))


def only_breaks(inner: Cue, outer: Cue, rule: EvidenceRule) -> bool:
    """Whether the inner cue moves the model only where changing it makes or destroys the outer one."""
    moving = rule.moving_trials(inner.trials)
    allowed = SLIGHT_SHARE * sum(abs(trial.effect).max() for trial in moving)
    elsewhere = 0.0
    for trial in moving:
        attempt = trial.attempt
        with_inner = attempt.text if attempt.kind == "removal" else attempt.edited_text
        if not _overlap(with_inner, inner.pattern, outer.pattern):
            elsewhere += abs(trial.effect).max()
        if elsewhere > allowed:
            return False
    return bool(moving)


def _overlap(text: Text, inner: Pattern, outer: Pattern) -> bool:
    outer_spans = outer.find(text) if inner.segment == outer.segment else []
    if not outer_spans:
        return False
    return any(
        span.start < around.end and around.start < span.end for span in inner.find(text) for around in outer_spans
    )
