"""Finding a phrase in a text, whatever its case and whatever white space stands between its words."""

import regex

from whyword.text.units import Span, Text, segments, split_words


def phrase_pattern(phrase: str) -> "regex.Pattern[str]":
    """Compile the regular expression that matches the phrase, also inside longer words."""
    return regex.compile(r"\s+".join(map(regex.escape, phrase.split())), regex.IGNORECASE | regex.FULLCASE)


def find_whole_words(text: Text, phrase: str) -> list[Span]:
    """Find every place where the phrase begins and ends with a whole word or sign."""
    pattern = phrase_pattern(phrase)
    spans = []
    for segment, part in enumerate(segments(text)):
        if matches := [match.span() for match in pattern.finditer(part, overlapped=True)]:
            boundaries = {position for word in split_words(part) for position in word}
            spans += [Span(start, end, segment) for start, end in matches if {start, end} <= boundaries]
    return spans
