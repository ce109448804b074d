"""What every pattern can do: be found in a text, be undone there, and be put into another.

Patterns see a text's words in lower case, and an HTML entity or a plain tag as one word.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import ClassVar, NamedTuple

import regex

from whyword.text.edits import Edit, apply_edits, deletions, would_fuse
from whyword.text.units import UNSPACED, Span, Text, segments, slice_of, split_words, without_breaks

SECOND_TEXT = " (second text)"
# A pattern within this share of its text's start or end belongs there, as a dateline or a signature does.
_EDGE_SHARE = 0.05
START = 0.0
END = 1.0
# No language spells words with these alone, so a model can have learnt nothing about them.
_NONSENSE_LETTERS = "qxzjkv"
_NONSENSE_DIGITS = "7394"
_NONSENSE_HAN = "鼗鼹"
_WORD_START = regex.compile(r"(?<=\s)\S")
# Feeds often lose an entity's "&", which leaves "#39;" or "quot;" in the text.
_ENTITY = regex.compile(r"&?#\d{2,5};|&[a-z]{2,8};|(?<![a-z])(?:quot|amp|lt|gt|nbsp);|</?[a-z][a-z\d]{0,9}/?>")
# Most chunks between spaces are everyday words, so their splits are remembered.
_CHUNKS_REMEMBERED = 200_000


class Change(NamedTuple):
    """Edits that change a pattern, and a `control`: edits that differ from them in the pattern alone.

    Taking a word out also shortens the text, and putting one in also parts its neighbours. The control has
    nonsense in the pattern's place, so it shows what those side effects do. A change without any has no control.
    """

    edits: list[Edit]
    control: list[Edit] | None = None


class Occurrence(NamedTuple):
    """A pattern as one text spells it, and its place if that is the START or the END."""

    spelling: str
    place: float | None


@dataclass(frozen=True)
class Pattern(ABC):
    """Something that a text may hold. In a pair, `segment` says in which of the two texts."""

    label: str
    segment: int = field(default=0, kw_only=True)
    from_user: bool = field(default=False, kw_only=True)

    # Whether it is made of words or signs, which can mean something, rather than of case, spacing or length.
    is_written: ClassVar[bool] = True
    # Whether the control is a second way to put the pattern in, rather than a text without it.
    control_holds_pattern: ClassVar[bool] = False
    _control_keeps_digits: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return self.label + SECOND_TEXT if self.segment else self.label

    @abstractmethod
    def find(self, text: Text) -> list[Span]:
        """Every place where it stands, in order and without overlap."""

    def is_in(self, text: Text) -> bool:
        return bool(self.find(text))

    def removal(self, text: Text, spans: Sequence[Span]) -> list[Edit]:
        """The edits that undo it in these of its places, and leave the text otherwise as it is."""
        return deletions(text, spans)

    def undo(self, text: Text) -> Change | None:
        """Return the edits that take the pattern out of a text, and any control edits. None if it is not there."""
        spans = self.find(text)
        edits = self.removal(text, spans)
        if not edits:
            return None
        if not self.is_written or all(slice_of(text, span).isspace() for span in spans):
            return Change(edits)
        return Change(edits, [self._respelling(text, span) for span in spans])

    def insert(self, text: Text, occurrence: Occurrence, place: float) -> Change | None:
        """The change that gives this text the pattern, at `place` if it can stand there."""
        # An expression may match only in some places, as a dateline does.
        for tried_place in (place, START, END):
            edit = self._insertion(part_of(text, self.segment), occurrence.spelling, tried_place)
            if self._matches_after(text, edit):
                control = edit._replace(new=nonsense(edit.new, self._control_keeps_digits))
                return Change([edit], None if occurrence.spelling.isspace() else [control])
        return None

    def occurrence_in(self, text: Text) -> Occurrence:
        """The first one in a text that holds the pattern."""
        span = self.find(text)[0]
        length = len(part_of(text, self.segment))
        at_the_end = END if span.end >= (1 - _EDGE_SHARE) * length else None
        return Occurrence(slice_of(text, span), START if span.start <= _EDGE_SHARE * length else at_the_end)

    def _matches_after(self, text: Text, edit: Edit) -> bool:
        return self.is_in(apply_edits(text, [edit]))

    def _insertion(self, part: str, words: str, place: float) -> Edit:
        """The edit that inserts words at about this share of the text's length. White space replaces a space."""
        gap = "" if words.isspace() else " "
        if place == END:
            return Edit(len(part), len(part), "", gap + words, self.segment)
        position = _word_start_near(part, int(place * len(part))) if place != START else 0
        if words.isspace() and part[position - 1 : position] == " ":
            return Edit(position - 1, position, " ", words, self.segment)
        return Edit(position, position, "", words + gap, self.segment)

    def _respelling(self, text: Text, span: Span) -> Edit:
        """The edit that replaces a span by nonsense, with a space where that would run into a neighbour."""
        part, old = part_of(text, span.segment), slice_of(text, span)
        new = nonsense(old, self._control_keeps_digits)
        if not old[0].isalnum() and would_fuse(part[span.start - 1 : span.start], new):
            new = f" {new}"
        if not old[-1].isalnum() and would_fuse(new, part[span.end : span.end + 1]):
            new = f"{new} "
        return Edit(span.start, span.end, old, new, span.segment)


def nonsense(words: str, keep_digits: bool) -> str:
    """Spell the words as nonsense of the same length, case and spacing. With `keep_digits`, digits stay digits."""
    characters = list(words)
    for position, character in enumerate(words):
        if not character.isspace():
            alphabet = _NONSENSE_DIGITS if keep_digits and character.isdigit() else _NONSENSE_LETTERS
            alphabet = (_NONSENSE_HAN if UNSPACED.match(character) else alphabet).replace(character.lower(), "")
            replacement = alphabet[position % len(alphabet)]
            characters[position] = replacement.upper() if character.isupper() else replacement
    return "".join(characters)


def _word_start_near(part: str, target: int) -> int:
    """The start of the first word from this position on, or else of the last word."""
    if following := _WORD_START.search(part, pos=target):
        return following.start()
    # A script without spaces has a word at each character.
    starts = [match.start() for match in _WORD_START.finditer(part)] or [start for start, _ in split_words(part)]
    return min(starts, key=lambda start: abs(start - target), default=0)


def part_of(text: Text, segment: int) -> str:
    """One text of a pair. A single text's second part is empty."""
    parts = segments(text)
    return parts[segment] if segment < len(parts) else ""


def fold(text: str) -> str:
    """The form in which words are compared. Positions stay the same."""
    text = without_breaks(text)
    folded = text.lower()
    # A few letters, such as İ, become two in lower case.
    return folded if len(folded) == len(text) else "".join(character.lower()[0] for character in text)


def words_in(text: str) -> list[str]:
    """The folded words and signs, in their order."""
    return [word for chunk in fold(text).split() for word in _chunk_words(chunk)]


@lru_cache(maxsize=_CHUNKS_REMEMBERED)
def _chunk_words(chunk: str) -> tuple[str, ...]:
    return tuple(chunk[start:end] for start, end in chunk_spans(chunk))


@lru_cache(maxsize=_CHUNKS_REMEMBERED)
def chunk_spans(chunk: str) -> list[tuple[int, int]]:
    """The places of the words in a folded stretch without white space."""
    spans: list[tuple[int, int]] = []
    reached = 0
    for entity in _ENTITY.finditer(chunk):
        spans += [(reached + start, reached + end) for start, end in split_words(chunk[reached : entity.start()])]
        spans.append(entity.span())
        reached = entity.end()
    return spans + [(reached + start, reached + end) for start, end in split_words(chunk[reached:])]


def word_spans(text: str) -> list[tuple[int, int, str]]:
    """The start, the end and the folded form of each of `words_in`."""
    return [
        (chunk.start() + start, chunk.start() + end, chunk[0][start:end])
        for chunk in re.finditer(r"\S+", fold(text))
        for start, end in chunk_spans(chunk[0])
    ]
