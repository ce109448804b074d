"""Words and phrases as patterns."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import regex

from whyword.patterns.pattern import SECOND_TEXT, Pattern, chunk_spans, fold, part_of, words_in
from whyword.patterns.shapes import Shape
from whyword.text.edits import Edit
from whyword.text.units import UNSPACED, Span, Text

# As `str.split` has it.
_SPACE = r"[\s\x1c-\x1f]"
_NEXT_SPACE = regex.compile(_SPACE)
_PREVIOUS_SPACE = regex.compile(f"(?r){_SPACE}")
# So many characters on each side show where a word ends. A text without spaces would otherwise be split for each match.
_CONTEXT = 16
_OPENING_SIGNS = {"(", "[", "<"}
_CLOSING_SIGNS = set(")]>,:;!?")
_JOINING_SIGNS = {"-", ".", "/", "@", "=", "://"}
# Many patterns are looked for in the same few texts.
_fold = lru_cache(maxsize=512)(fold)


@dataclass(frozen=True)
class PhrasePattern(Pattern):
    """One or more `words` that follow each other, in any case."""

    words: tuple[str, ...]

    # "2004" is held against another number, since the shape [number] is a pattern too.
    _control_keeps_digits = True

    def find(self, text: Text) -> list[Span]:
        folded = _fold(part_of(text, self.segment))
        spans: list[Span] = []
        start = folded.find(self.words[0])
        while start >= 0:
            end = self._end_of_match(folded, start)
            if end is not None:
                spans.append(Span(start, end, self.segment))
            # "no no" stands twice in "no no no", but only one of the two can be removed.
            start = folded.find(self.words[0], end or start + 1)
        return spans

    def _end_of_match(self, folded: str, position: int) -> int | None:
        for word in self.words:
            while folded[position : position + 1].isspace():
                position += 1
            start, position = position, position + len(word)
            # The second test only saves time: it rules out most matches inside other words.
            goes_on = "a" <= word[-1] <= "z" and "a" <= folded[position : position + 1] <= "z"
            if not folded.startswith(word, start) or goes_on or not _is_whole_word(folded, start, position):
                return None
        return position

    def _matches_after(self, text: Text, edit: Edit) -> bool:
        return True


def phrase_of(words: tuple[str, ...], segment: int = 0) -> PhrasePattern:
    label = "".join(word if not place or _is_attached(words, place) else f" {word}" for place, word in enumerate(words))
    return PhrasePattern(label, words, segment=segment)


def pattern_named(name: str, shapes: Iterable[Pattern]) -> Pattern:
    """Return the pattern that a name in an audit's table or a flag stands for: a shape, or else a phrase."""
    for shape in shapes:
        # A shape may be named with a word that it holds, as in: [dateline] with "reuters"
        if name.partition(' with "')[0].casefold() == shape.name.casefold():
            return shape
    label = name.removesuffix(SECOND_TEXT)
    segment = int(label != name)
    if words := words_in(label):
        return phrase_of(tuple(words), segment)
    # Such as <br />, which is no word.
    return Shape(label, regex.compile(regex.escape(label), regex.IGNORECASE), segment=segment)


def _is_attached(words: tuple[str, ...], place: int) -> bool:
    """Whether a word is usually written without a space before it, as in "(ap)" and "posting-host:"."""
    before, word = words[place - 1], words[place]
    if UNSPACED.match(before) and UNSPACED.match(word):
        return True
    is_joined = (word in _JOINING_SIGNS and place < len(words) - 1) or (before in _JOINING_SIGNS and place > 1)
    return is_joined or before in _OPENING_SIGNS or word[0] in _CLOSING_SIGNS


def _is_whole_word(folded: str, start: int, end: int) -> bool:
    first, last = max(start - _CONTEXT, 0), end + _CONTEXT
    space_before = _PREVIOUS_SPACE.search(folded, pos=first, endpos=start)
    space_after = _NEXT_SPACE.search(folded, pos=end, endpos=last)
    chunk_start = space_before.end() if space_before else first
    chunk_end = space_after.start() if space_after else last
    return (start - chunk_start, end - chunk_start) in chunk_spans(folded[chunk_start:chunk_end])
