"""Edits that insert words into a text, or replace them by nonsense as a control."""

from collections.abc import Sequence

import regex

from whyword.patterns.tokens import part_of
from whyword.text.edits import Edit, would_fuse
from whyword.text.units import UNSPACED, Span, Text, slice_of, split_words

START = 0.0
END = 1.0

# No language spells words with these alone, so a model can have learnt nothing about them.
_NONSENSE_LETTERS = "qxzjkv"
_NONSENSE_DIGITS = "7394"
_NONSENSE_HAN = "鼗鼹"
_WORD_START = regex.compile(r"(?<=\s)\S")


def insertion(text: Text, segment: int, words: str, place: float) -> Edit:
    """Make the edit that inserts words at about this share of the text's length. White space replaces a space."""
    part = part_of(text, segment)
    gap = "" if words.isspace() else " "
    if place == END:
        return Edit(len(part), len(part), "", gap + words, segment)
    position = word_start_near(part, place) if place != START else 0
    if words.isspace() and part[position - 1 : position] == " ":
        return Edit(position - 1, position, " ", words, segment)
    return Edit(position, position, "", words + gap, segment)


def word_start_near(part: str, place: float) -> int:
    """The start of the first word after this share of the text's length, or else of the last word."""
    target = int(place * len(part))
    if following := _WORD_START.search(part, pos=target):
        return following.start()
    # A script without spaces has a word at each character.
    starts = [match.start() for match in _WORD_START.finditer(part)] or [start for start, _ in split_words(part)]
    return min(starts, key=lambda start: abs(start - target), default=0)


def nonsense(words: str, keep_digits: bool) -> str:
    """Spell the words as nonsense of the same length, case and spacing. With `keep_digits`, digits stay digits."""
    characters = []
    for position, character in enumerate(words):
        if character.isspace():
            characters.append(character)
            continue
        alphabet = _NONSENSE_LETTERS
        if UNSPACED.match(character):
            alphabet = _NONSENSE_HAN
        elif keep_digits and character.isdigit():
            alphabet = _NONSENSE_DIGITS
        alphabet = alphabet.replace(character.lower(), "")
        replacement = alphabet[position % len(alphabet)]
        characters.append(replacement.upper() if character.isupper() else replacement)
    return "".join(characters)


def respellings(text: Text, spans: Sequence[Span], keep_digits: bool) -> list[Edit]:
    """Make edits that replace each span by nonsense, with a space where that would run into a neighbour."""
    edits = []
    for span in spans:
        part = part_of(text, span.segment)
        old = slice_of(text, span)
        new = nonsense(old, keep_digits)
        if not old[0].isalnum() and would_fuse(part[span.start - 1 : span.start], new[0]):
            new = f" {new}"
        if not old[-1].isalnum() and would_fuse(new[-1], part[span.end : span.end + 1]):
            new = f"{new} "
        edits.append(Edit(span.start, span.end, old, new, span.segment))
    return edits
