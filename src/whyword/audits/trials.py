"""Testing a model on a pattern: taking it out of texts that hold it, and putting it into others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import regex
from scipy import stats

from whyword.arrays import Floats, Ints, Masks
from whyword.audits.corpus import Corpus
from whyword.audits.overlap import Cue
from whyword.patterns.pattern import Pattern, part_of
from whyword.querying.subject import Subject
from whyword.text.deletion import Deleter
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Text, segments, slice_of, split_words

# A pattern that starts or ends within this share of its text is put at the start or the end of others.
_EDGE = 0.05
_NEUTRAL_WORDS, _NEUTRAL_HOSTS = 4, 5
# What choosing the neutral word costs.
SETTING_UP = _NEUTRAL_WORDS * _NEUTRAL_HOSTS


class Example(NamedTuple):
    """One side's output on a text, before and after the edits."""

    row: int
    text: Text
    edits: Sequence[Edit]
    before: float
    after: float


@dataclass(frozen=True, eq=False)
class Effect:
    """For each text tried, what the pattern's presence adds to its side, and whether that decides the text."""

    rows: Ints
    gains: Floats
    logits: Floats
    flipped: Masks
    strongest: Example | None

    @property
    def gain(self) -> float:
        return float(self.gains.mean()) if len(self.rows) else math.nan

    @property
    def logit(self) -> float:
        return float(self.logits.mean()) if len(self.rows) else 0.0


def chance(values: Floats) -> float:
    """How often a mean this far from 0 comes by chance, by Student's test."""
    if len(values) < 2 or not values.any():
        return 1.0
    error = values.std(ddof=1) / math.sqrt(len(values))
    return float(2 * stats.t.sf(abs(values.mean()) / error, len(values) - 1)) if error else 0.0


class Trials:
    """Each test takes up to `count` texts. They follow from the seed alone, so two models get the same."""

    def __init__(self, subject: Subject, corpus: Corpus, count: int, seed: int) -> None:
        self.subject, self.count, self._corpus = subject, count, corpus
        rng = np.random.default_rng(seed)
        self._order = rng.permutation(np.flatnonzero(corpus.first))
        self._middles = rng.uniform(0.1, 0.9, len(corpus.texts))
        self._seen = cache(lambda row: subject.seen(corpus.texts[row]))

    @property
    def cost(self) -> int:
        """The most queries that one pattern takes: without it, with it, and with the neutral word."""
        return 3 * self.count

    def removing(self, cue: Cue) -> Effect:
        rows = self._holders(cue)
        texts = [self._seen(row) for row in rows]
        edits, without = zip(*(removal(text, cue.pattern) for text in texts), strict=True)
        # A text that loses nothing in view is not asked for again.
        whole = [self._corpus.texts[row] for row in rows]
        without = tuple(new if own else old for own, new, old in zip(edits, without, whole, strict=True))
        return self._effect(cue.side, rows, whole, without, edits, without)

    def inserting(self, cue: Cue) -> Effect:
        corpus, segment = self._corpus, cue.pattern.segment
        others = self._order[~np.isin(self._order, cue.rows) & (corpus.known & ~corpus.truth[:, cue.side])[self._order]]
        hosts = [row for row in others[: 2 * self.count] if len(segments(corpus.texts[row])) > segment][: self.count]
        donors = [_spelling(corpus.texts[row], cue.pattern) for row in self._holders(cue)]
        rows, edits, controls = [], [], []
        for turn, row in enumerate(hosts):
            text, (spelling, usual) = self._seen(row), donors[turn % len(donors)]
            # An expression may match only in some places, as a dateline does.
            for place in (self._middles[row] if usual is None else usual, 0.0, 1.0):
                edit = _insertion(text, segment, spelling, place)
                if cue.pattern.find(apply_edits(text, [edit])):
                    rows.append(row)
                    edits.append([edit])
                    controls.append(apply_edits(text, [_insertion(text, segment, self.neutral, place)]))
                    break
        holding = [apply_edits(self._seen(row), own) for row, own in zip(rows, edits, strict=True)]
        return self._effect(cue.side, np.array(rows, np.int64), holding, controls, edits, holding)

    def _holders(self, cue: Cue) -> Ints:
        return np.asarray(self._order[np.isin(self._order, cue.rows)][: self.count])

    def _effect(
        self,
        side: int,
        rows: Ints,
        holding: Sequence[Text],
        lacking: Sequence[Text],
        edits: Sequence[Sequence[Edit]],
        edited: Sequence[Text],
    ) -> Effect:
        ask = self.subject.ask
        self.subject.learn([*holding, *lacking])
        present, absent = ask(holding), ask(lacking)
        gains, logits = present.values[:, side] - absent.values[:, side], (present.logits - absent.logits)[:, side]
        example = None
        if logits.any():
            at = int((gains * np.sign(logits.mean())).argmax())
            before, after = ask([self._corpus.texts[rows[at]], edited[at]]).values[:, side]
            example = Example(int(rows[at]), self._seen(rows[at]), edits[at], before, after)
        return Effect(rows, gains, logits, present.decided[:, side] != absent.decided[:, side], example)

    @cached_property
    def neutral(self) -> str:
        """Of the common words that go least with any side, the one that moves the model least."""
        corpus, index = self._corpus, self._corpus.index
        words = np.flatnonzero(index.sizes == 1)
        common = words[np.argsort(-index.counts[words], kind="stable")[:100]]
        calmest = (index.pattern(at).label for at in common[np.argsort(corpus.strength[common].max(axis=1))])
        choices = [word for word in calmest if word.isalpha() and (len(word) > 1 or not word.isascii())][
            :_NEUTRAL_WORDS
        ]
        hosts = self._order[:_NEUTRAL_HOSTS]
        plain = self.subject.ask([corpus.texts[row] for row in hosts]).logits

        def movement(word: str) -> float:
            texts = [apply_edits(self._seen(row), [_insertion(self._seen(row), 0, word, 0.5)]) for row in hosts]
            return float(abs(self.subject.ask(texts).logits - plain).mean())

        return min(choices, key=movement, default="")


def removal(text: Text, pattern: Pattern) -> tuple[list[Edit], Text]:
    """The text without the pattern, and the edits that show this."""
    spans = pattern.find(text)
    (without,) = Deleter(text, [(span,) for span in spans])(np.zeros((1, len(spans)), bool))
    return [Edit(span.start, span.end, slice_of(text, span), "", span.segment) for span in spans], without


def _spelling(text: Text, pattern: Pattern) -> tuple[str, float | None]:
    """The pattern as this text writes it, and its place if that is the start (0) or the end (1)."""
    span, length = pattern.find(text)[0], len(part_of(text, pattern.segment))
    place = 0.0 if span.start <= _EDGE * length else 1.0 if span.end >= (1 - _EDGE) * length else None
    return slice_of(text, span), place


def _insertion(text: Text, segment: int, words: str, place: float) -> Edit:
    """Between two words, at about this share of the text's length."""
    part = part_of(text, segment)
    if place == 1:
        return Edit(len(part), len(part), "", f" {words}".rstrip(), segment)
    starts = [match.start() for match in regex.finditer(r"(?<=\s)\S", part)] or [at for at, _ in split_words(part)]
    at = min(starts, key=lambda start: abs(start - place * len(part))) if place and starts else 0
    return Edit(at, at, "", f"{words} ".lstrip(), segment)
