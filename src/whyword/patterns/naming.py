"""Finding the pattern that a name in an audit's table, or in --accept or --reject, stands for."""

from collections.abc import Iterable

import regex

from whyword.patterns.pattern import SECOND_TEXT, Pattern
from whyword.patterns.phrases import phrase_of
from whyword.patterns.shapes import Shape
from whyword.patterns.tokens import words_in


def pattern_named(name: str, shapes: Iterable[Pattern]) -> Pattern:
    """Return the shape that has this name, or else a phrase of the name's words, or else its very characters."""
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
