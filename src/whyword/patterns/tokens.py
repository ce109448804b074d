"""The words of a text as patterns see them: in lower case, and with an HTML entity or a plain tag as one word."""

import re
from functools import lru_cache

import regex

from whyword.text.units import Text, segments, split_words, without_breaks

# Feeds often lose an entity's "&", which leaves "#39;" or "quot;" in the text.
_ENTITY = regex.compile(r"&?#\d{2,5};|&[a-z]{2,8};|(?<![a-z])(?:quot|amp|lt|gt|nbsp);|</?[a-z][a-z\d]{0,9}/?>")
# Most chunks between spaces are everyday words, so their splits are remembered.
_CHUNKS_REMEMBERED = 200_000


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
