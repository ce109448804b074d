"""The stretches of a text that a program wrote: mail headers, credits, addresses, datelines and markup."""

import regex

from whyword.patterns.pattern import Pattern
from whyword.patterns.shapes import built_in_shapes
from whyword.patterns.tokens import part_of
from whyword.text.units import Span, Text

# Two or more lines of "Name: value" at the very start.
_HEADER = regex.compile(r"\A(?:[A-Z][\w-]{1,40}:[^\n]*+\n(?:[ \t][^\n]++\n)*+){2,}+")
# What always stands this near the end of a long text is a credit or a signature.
_LONG_TEXT_CHARACTERS = 500
_FOOTER_CHARACTERS = 80
_MACHINE_SHAPES = [
    shape for shape in built_in_shapes() if shape.label in ("[URL]", "[e-mail address]", "[dateline]", "[markup]")
]


def metadata_spans(part: str) -> list[Span]:
    """For one text, or one of a pair."""
    spans = [span for shape in _MACHINE_SHAPES for span in shape.find(part)]
    header = _HEADER.match(part)
    # A dialogue has lines of that form too, but then nothing comes after them.
    if header and "\n" in part[header.end() :].rstrip() and part[header.end()] in "\r\n":
        spans.append(Span(*header.span()))
    if len(part) > _LONG_TEXT_CHARACTERS:
        spans.append(Span(len(part) - _FOOTER_CHARACTERS, len(part)))
    return spans


def stands_in_metadata(pattern: Pattern, text: Text) -> bool:
    """Whether the pattern's first place in the text lies in such a stretch."""
    places = pattern.find(text)[:1]
    stretches = metadata_spans(part_of(text, pattern.segment))
    return any(stretch.start < place.end and place.start < stretch.end for place in places for stretch in stretches)
