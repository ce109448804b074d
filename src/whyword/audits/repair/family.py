"""The family of a cue: whatever in the training texts would tell the model the same once the cue is gone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from scipy import stats

from whyword.audits.repair.sample import Sample, TrainingRow
from whyword.audits.statistics import FALSE_ALARM_RATE
from whyword.patterns.editing import word_start_near
from whyword.patterns.metadata import Footer, footer, machine_written, stands_in
from whyword.patterns.pattern import Pattern
from whyword.patterns.phrases import PhrasePattern, find_all, phrase_of
from whyword.patterns.tokens import part_of, words_in
from whyword.text.units import Span, Text, slice_of

Words = tuple[str, ...]

# A pattern belongs to a place if it stands there in this share of its texts.
_MOSTLY = 0.6
# So many of a cue's texts show where it stands.
_TEXTS_LOOKED_AT = 50
# Fewer texts can agree by chance.
_FEWEST_TEXTS = 3
# In words and signs: how far a frame reaches to each side, and the longest twin.
_FRAME_REACH = 4
_LONGEST_TWIN = 3
# One word, such as "the", frames too much.
_SMALLEST_FRAME = 2
# A frame is taken out with its cue, so it ends with the clause. What stands beyond may be what the text says.
_CLAUSE_ENDS = frozenset(".!?;,…。！？；，")
_BRACKETS = (("(", ")"), ("[", "]"))


@dataclass(frozen=True)
class ClosingCredit(Pattern):
    """The end of a long text, from the first of the `openers` that stands in its footer."""

    openers: tuple[Pattern, ...] = field(compare=False)

    def find(self, text: Text) -> list[Span]:
        for end in footer(self.segment).find(text):
            part = part_of(text, self.segment)
            # The footer may begin inside a word.
            start = word_start_near(part, end.start / len(part))
            ending = part[start:]
            spans = find_all(self.openers, (ending, ending))
            if spans and start >= end.start - 1:
                return [end._replace(start=start + min(spans).start)]
        return []


class FamilyFinder:
    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._stretches: dict[Pattern, Pattern | None] = {}

    def stretch_of(self, cue: Pattern) -> Pattern | None:
        """The kind of machine-written stretch in which the cue mostly stands, or the footer, or None."""
        if cue not in self._stretches:
            holders = self._sample.holders(cue)[:_TEXTS_LOOKED_AT]
            stretches = [*machine_written(cue.segment), footer(cue.segment)]
            fitting = (stretch for stretch in stretches if _mostly_stands_in(cue, stretch, holders))
            self._stretches[cue] = next(fitting, None)
        return self._stretches[cue]

    def stretches_around(self, cues: Sequence[Pattern]) -> list[Pattern]:
        """The mail headers, datelines, closing credits and so on in which any of the cues mostly stands."""
        stretches: list[Pattern] = []
        for stretch in dict.fromkeys(map(self.stretch_of, cues)):
            if isinstance(stretch, Footer):
                inside = [cue for cue in cues if self.stretch_of(cue) == stretch]
                openers = (*inside, *self._footer_phrases(stretch.segment))
                stretches.append(ClosingCredit("[closing credit]", openers, segment=stretch.segment))
            elif stretch is not None:
                stretches.append(stretch)
        return stretches

    def _footer_phrases(self, segment: int) -> list[Pattern]:
        """The words and pairs of words that mostly stand in footers, such as "getty" and "read more"."""
        counts: Counter[Words] = Counter()
        footer_characters = 0
        for row in self._sample.rows:
            for span in footer(segment).find(row.text):
                # The first may be half a word.
                words = words_in(slice_of(row.text, span))[1:]
                counts.update(phrase for phrase in {*zip(words), *pairwise(words)} if "".join(phrase).isalpha())
                footer_characters += span.end - span.start
        chance = footer_characters / sum(len(part_of(row.text, segment)) for row in self._sample.rows)
        common = sorted(phrase for phrase, count in counts.items() if count >= _FEWEST_TEXTS)
        whole_counts = self._sample.count_all(common, segment)
        return [
            phrase_of(phrase, segment)
            for phrase in common
            if counts[phrase] >= _MOSTLY * whole_counts[phrase]
            and stats.binom.sf(counts[phrase] - 1, whole_counts[phrase], chance) * len(counts) < FALSE_ALARM_RATE
        ]

    def twins_of(self, cue: Pattern) -> dict[Pattern, Pattern]:
        """All that fills the frame in which the cue mostly stands, alone and framed: "AFP" and "(AFP)" for "AP"."""
        if not isinstance(cue, PhrasePattern) or self.stretch_of(cue):
            return {}
        count = self._sample.count
        word = min(cue.words, key=lambda word: (not word.isalnum(), count([word], cue.segment)))
        before, after = _frame_of(word, self._sample.word_lists(cue.words, cue.segment)[:_TEXTS_LOOKED_AT])
        if not self._is_a_mark(before, after, cue.segment):
            return {}
        framed = self._sample.word_lists(before or after, cue.segment)
        fillers = Counter(filler for words in framed for filler in set(_fillers(words, before, after)))
        twins = [
            filler
            for filler, framed_count in sorted(fillers.items())
            if framed_count >= _FEWEST_TEXTS and framed_count >= _MOSTLY * count(filler, cue.segment)
        ]
        # A frame that mostly holds other things, as "one of the" does, makes no family.
        has_twin = sum(not set(twins).isdisjoint(_fillers(words, before, after)) for words in framed)
        has_filler = sum(any(_fillers(words, before, after)) for words in framed)
        if has_twin < has_filler / 2:
            return {}
        return {phrase_of(twin, cue.segment): phrase_of((*before, *twin, *after), cue.segment) for twin in twins}

    def _is_a_mark(self, before: Words, after: Words, segment: int) -> bool:
        """Brackets are, and words that go with a label. What all classes share, as "Status:", frames the content."""
        if len(before) + len(after) < _SMALLEST_FRAME:
            return False
        if (*before[-1:], *after[:1]) in _BRACKETS:
            return True
        return self._sample.goes_with_a_label(self._sample.holders(phrase_of(max(before, after, key=len), segment)))


def _mostly_stands_in(cue: Pattern, stretch: Pattern, holders: Sequence[TrainingRow]) -> bool:
    inside = sum(stands_in(cue, stretch, row.text) for row in holders)
    return len(holders) >= _FEWEST_TEXTS and inside >= _MOSTLY * len(holders)


def _frame_of(word: str, word_lists: Sequence[list[str]]) -> tuple[Words, Words]:
    """The words before and after the word's first place, as far as most of its texts agree on them."""
    places = [(words, words.index(word)) for words in word_lists]
    before = _usual_start([words[:place][::-1] for words, place in places], word)
    after = _usual_start([words[place + 1 :] for words, place in places], word)
    return before[::-1], after


def _usual_start(word_lists: Sequence[list[str]], stop_word: str) -> Words:
    usual: Words = ()
    for size in range(1, _FRAME_REACH + 1):
        starts = Counter(tuple(words[:size]) for words in word_lists if len(words) >= size)
        start, count = max(starts.items(), key=lambda entry: entry[1], default=((), 0))
        if count < max(_MOSTLY * len(word_lists), _FEWEST_TEXTS):
            break
        if stop_word in start or start[-1][0] in _CLAUSE_ENDS:
            break
        usual = start
    return usual


def _fillers(words: list[str], before: Words, after: Words) -> Iterator[Words]:
    """What stands in the frame. Where that has only one side, nothing says where a longer filler would end."""
    sizes = range(1, _LONGEST_TWIN + 1) if before and after else [1]
    for start in range(len(before), len(words)):
        if tuple(words[start - len(before) : start]) != before:
            continue
        for end in (start + size for size in sizes):
            if words[start].isalnum() and end <= len(words) and tuple(words[end : end + len(after)]) == after:
                yield tuple(words[start:end])
                break
