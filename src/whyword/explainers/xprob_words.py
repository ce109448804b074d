"""Splits a text into the words that xprob moves, and keeps the white space before each."""

from typing import NamedTuple

from whyword.text.units import UNSPACED, split_words, without_breaks

_CLAUSE_MARKS = ".,;:!?"


class Word(NamedTuple):
    """A piece that is moved whole, such as "#ad". Its `parts` are the units that get scores, here "#" and "ad"."""

    gap: str
    parts: tuple[str, ...]

    @property
    def spelling(self) -> str:
        return "".join(self.parts)


Words = tuple[Word, ...]


def to_words(text: str) -> Words:
    """Units that touch stay together, but for the marks that end a clause and in scripts without spaces."""
    spans = split_words(without_breaks(text))
    words: list[Word] = []
    previous_end = 0
    for index, (start, end) in enumerate(spans):
        unit = text[start:end]
        gap = text[previous_end:start]
        previous_end = end
        touches_next = index + 1 < len(spans) and spans[index + 1][0] == end
        ends_clause = not unit.strip(_CLAUSE_MARKS) and not touches_next
        if not words:
            # The first word may be moved behind another.
            words.append(Word("" if UNSPACED.match(unit) else " ", (unit,)))
        elif gap or ends_clause or UNSPACED.search(words[-1].parts[-1] + unit):
            words.append(Word(gap, (unit,)))
        else:
            words[-1] = Word(words[-1].gap, (*words[-1].parts, unit))
    return tuple(words)


def to_text(words: Words) -> str:
    pieces = [""]
    for word in words:
        touching = pieces[-1][-1:] + word.spelling[0]
        would_fuse = touching.isalnum() and not UNSPACED.search(touching)
        pieces.append((word.gap or (" " if would_fuse else "")) + word.spelling)
    return "".join(pieces).strip()


def lowercase(words: Words) -> list[str]:
    return [word.spelling.lower() for word in words]


def lowercase_parts(words: Words) -> list[str]:
    return [part.lower() for word in words for part in word.parts]
