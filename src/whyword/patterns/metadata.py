"""The stretches of a text that a program wrote: mail headers, credits, addresses, datelines and markup."""

from dataclasses import dataclass, replace
from functools import cache

import regex

from whyword.patterns.pattern import Pattern
from whyword.patterns.shapes import built_in_shapes
from whyword.patterns.tokens import part_of
from whyword.text.units import Span, Text, overlap

# Two or more lines of "Name: value" at the very start.
_HEADER = regex.compile(r"\A(?:[A-Z][\w-]{1,40}:[^\n]*+\n(?:[ \t][^\n]++\n)*+){2,}+")
# What always stands this near the end of a long text is a credit or a signature.
_LONG_TEXT_CHARACTERS = 500
_FOOTER_CHARACTERS = 80
_MACHINE_SHAPE_NAMES = ("[URL]", "[e-mail address]", "[dateline]", "[markup]")


@dataclass(frozen=True)
class MailHeader(Pattern):
    def find(self, text: Text) -> list[Span]:
        part = part_of(text, self.segment)
        header = _HEADER.match(part)
        # A dialogue has lines of that form too, but then nothing comes after them.
        if header and "\n" in part[header.end() :].rstrip() and part[header.end()] in "\r\n":
            return [Span(*header.span(), self.segment)]
        return []


@dataclass(frozen=True)
class Footer(Pattern):
    """The end of a long text. Unlike the other stretches, it is mostly ordinary text."""

    def find(self, text: Text) -> list[Span]:
        length = len(part_of(text, self.segment))
        return [Span(length - _FOOTER_CHARACTERS, length, self.segment)] if length > _LONG_TEXT_CHARACTERS else []


@cache
def machine_written(segment: int) -> list[Pattern]:
    """The stretches that a program wrote as a whole, the widest first."""
    shapes = [replace(shape, segment=segment) for shape in built_in_shapes() if shape.label in _MACHINE_SHAPE_NAMES]
    return [MailHeader("[mail header]", segment=segment), *shapes]


def footer(segment: int) -> Pattern:
    return Footer("[footer]", segment=segment)


def stands_in_metadata(pattern: Pattern, text: Text) -> bool:
    """Whether the pattern's first place in the text lies in such a stretch."""
    stretches = (*machine_written(pattern.segment), footer(pattern.segment))
    return any(stands_in(pattern, stretch, text) for stretch in stretches)


def stands_in(pattern: Pattern, stretch: Pattern, text: Text) -> bool:
    """Whether the pattern's first place in the text overlaps the stretch."""
    return any(overlap(place, span) for place in pattern.find(text)[:1] for span in stretch.find(text))
