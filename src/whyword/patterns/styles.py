"""Patterns in how a text is written rather than in what it says: its case and its length."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from whyword.patterns.pattern import Change, Occurrence, Pattern, nonsense
from whyword.patterns.tokens import part_of
from whyword.text.edits import Edit
from whyword.text.units import Span, Text, slice_of

# Two capitals are mostly an abbreviation.
_WORD_IN_CAPITALS = regex.compile(r"\b\p{Lu}{3,}+\b")
_WORD_NOT_IN_CAPITALS = regex.compile(r"\b\p{L}\p{Ll}{2,}+\b")
_CAPITALS = regex.compile(r"\p{Lu}+")
_LOWER_CASE_LETTER = regex.compile(r"\p{Ll}")


class _Style(Pattern):
    """A pattern that is not made of words. Most are a property of the whole text."""

    is_written = False

    def lower_casing(self, text: Text, spans: Sequence[Span]) -> list[Edit]:
        return [_rewrite(text, span, slice_of(text, span).lower()) for span in spans]

    def _whole_if(self, holds: bool, text: Text) -> list[Span]:
        return [Span(0, len(part_of(text, self.segment)), self.segment)] if holds else []

    def _change_to(self, text: Text, new: str) -> Change | None:
        old = part_of(text, self.segment)
        return None if new == old else Change([Edit(0, len(old), old, new, self.segment)])


class WordInCapitals(_Style):
    def find(self, text: Text) -> list[Span]:
        return [Span(*match.span(), self.segment) for match in _WORD_IN_CAPITALS.finditer(part_of(text, self.segment))]

    def is_in(self, text: Text) -> bool:
        return bool(_WORD_IN_CAPITALS.search(part_of(text, self.segment)))

    def removal(self, text: Text, spans: Sequence[Span]) -> list[Edit]:
        return self.lower_casing(text, spans)

    def insert(self, text: Text, occurrence: Occurrence, place: float) -> Change | None:
        part = part_of(text, self.segment)
        word = _WORD_NOT_IN_CAPITALS.search(part, pos=int(place * len(part))) or _WORD_NOT_IN_CAPITALS.search(part)
        return Change([Edit(*word.span(), word[0], word[0].upper(), self.segment)]) if word else None


class AllCapitals(_Style):
    def find(self, text: Text) -> list[Span]:
        return self._whole_if(part_of(text, self.segment).isupper(), text)

    def removal(self, text: Text, spans: Sequence[Span]) -> list[Edit]:
        edits = [_rewrite(text, span, slice_of(text, span).capitalize()) for span in spans]
        return [edit for edit in edits if edit.new != edit.old]

    def insert(self, text: Text, occurrence: Occurrence, place: float) -> Change | None:
        return self._change_to(text, part_of(text, self.segment).upper())


class AllLowerCase(_Style):
    def find(self, text: Text) -> list[Span]:
        return self._whole_if(part_of(text, self.segment).islower(), text)

    def removal(self, text: Text, spans: Sequence[Span]) -> list[Edit]:
        letter = _LOWER_CASE_LETTER.search(part_of(text, self.segment)) if spans else None
        return [Edit(*letter.span(), letter[0], letter[0].upper(), self.segment)] if letter else []

    def capitals_in(self, text: Text) -> list[Span]:
        return [Span(*match.span(), self.segment) for match in _CAPITALS.finditer(part_of(text, self.segment))]

    def insert(self, text: Text, occurrence: Occurrence, place: float) -> Change | None:
        return self._change_to(text, part_of(text, self.segment).lower())


@dataclass(frozen=True)
class LongText(_Style):
    """More than `usual` characters. A shorter text is made `long` by repeating it.

    Repeating also doubles what the text says, so the control pads it with nonsense instead. Only what both do is
    due to the length. A text cannot be shortened without losing what it says, so this pattern is never undone.
    """

    usual: int
    long: int

    control_holds_pattern = True

    def find(self, text: Text) -> list[Span]:
        return self._whole_if(len(part_of(text, self.segment)) > self.usual, text)

    def removal(self, text: Text, spans: Sequence[Span]) -> list[Edit]:
        return []

    def insert(self, text: Text, occurrence: Occurrence, place: float) -> Change | None:
        part = part_of(text, self.segment)
        if not part.strip():
            return None
        repeats = f" {part.strip()}" * max(self.long // len(part.strip()), 1)
        edit = Edit(len(part), len(part), "", repeats, self.segment)
        return Change([edit], [edit._replace(new=nonsense(repeats, keep_digits=False))])


def case_patterns() -> list[Pattern]:
    return [AllCapitals("[all capitals]"), AllLowerCase("[all lower case]"), WordInCapitals("[word in capitals]")]


def _rewrite(text: Text, span: Span, new: str) -> Edit:
    return Edit(span.start, span.end, slice_of(text, span), new, span.segment)
