"""Patterns that a regular expression describes: shapes such as a URL, and the user's."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import regex

from whyword.errors import WhywordError
from whyword.patterns.pattern import Pattern
from whyword.patterns.tokens import part_of
from whyword.text.units import Span, Text

# A sound expression takes microseconds on a text. One that takes this long is backtracking without end.
_TIMEOUT_SECONDS = 5
# re and regex agree on the values of these flags, and on no others.
_SHARED_FLAGS = re.IGNORECASE | re.MULTILINE | re.DOTALL | re.VERBOSE

# Each with its expression, and strings of which every match holds one, since those are far quicker to look for.
# Every repeat is bounded or cannot start again inside its match, so that no text takes quadratic time.
_SHAPES = {
    "URL": (
        r"\b(?i:https?://|www\.)\S+|(?<![\w@.-])[\w.-]{1,60}\.(?:com|org|net|co\.uk|ly|io)\b(?:/\S*)?",
        ("://", "www.", "WWW.", "Www.", ".com", ".org", ".net", ".co.uk", ".ly", ".io"),
    ),
    "e-mail address": (r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}\.[\w.]{1,80}\w", ("@",)),
    "@mention": (r"(?<!\S)@\w+", ("@",)),
    "#hashtag": (r"(?<!\S)#\p{L}\w*", ("#",)),
    "number": (r"\b(?<!\d[.,])\d++(?:[.,]\d++)*+\b", ()),
    "long number": (r"\d{5,}", ()),
    "amount of money": (r"\p{Sc} ?\d++(?:[.,]\d++)*+", ()),
    "repeated punctuation": (r"[!?]{2,}|\.{3,}|\*{2,}", ("!!", "!?", "?!", "??", "...", "**")),
    "dateline": (r"\A\s{0,9}\p{Lu}{2}[\p{L} .,/'-]{0,60}?(?: ?\([^()\n]{1,30}\))? [-–—]{1,2}(?=\s)", ()),
    "markup": (r"</?[a-zA-Z][a-zA-Z\d]{0,9}(?:[\s/][^<>]{0,200})?>|&(?:[a-zA-Z]{2,8}|#\d{1,6});", ("<", "&")),
    "emoji": (r"\p{Emoji_Presentation}+", ()),
}
_SPACINGS = {
    "double space": (r"(?<=\S) {2,}+(?=\S)", ("  ",)),
    "line break": (r"(?<=\S)[ \t]*+\r?\n\s*+(?=\S)", ("\n",)),
    "space at the start": (r"\A\s++(?=\S)", ()),
    "space at the end": (r"(?r)(?<=\S)\s++\Z", ()),
}


@dataclass(frozen=True)
class Shape(Pattern):
    """Whatever an `expression` matches. A text without any of the `hints` is not searched."""

    expression: "regex.Pattern[str]"
    hints: tuple[str, ...] = ()

    def find(self, text: Text) -> list[Span]:
        return list(self._matches(text))

    def is_in(self, text: Text) -> bool:
        return next(self._matches(text), None) is not None

    def _matches(self, text: Text) -> Iterator[Span]:
        part = part_of(text, self.segment)
        if self.hints and not any(hint in part for hint in self.hints):
            return
        try:
            # Only a user's expression can run away, and watching the clock slows a search.
            for match in self.expression.finditer(part, timeout=_TIMEOUT_SECONDS if self.from_user else None):
                if match[0]:
                    yield Span(*match.span(), self.segment)
        except TimeoutError:
            raise WhywordError(
                f"The pattern {self.label!r} needs over {_TIMEOUT_SECONDS} seconds for one text. "
                "Write it without a repeat inside a repeat."
            ) from None


@dataclass(frozen=True)
class Spacing(Shape):
    """A shape of white space."""

    is_written = False


def built_in_shapes() -> list[Pattern]:
    shapes = [Shape(f"[{name}]", regex.compile(source), hints) for name, (source, hints) in _SHAPES.items()]
    spacings = [Spacing(f"[{name}]", regex.compile(source), hints) for name, (source, hints) in _SPACINGS.items()]
    return [*shapes, *spacings]


def compile_user_patterns(expressions: "Iterable[str | re.Pattern[str]] | str") -> list[Pattern]:
    if isinstance(expressions, str) or not isinstance(expressions, Iterable):
        expressions = [expressions]
    return [_compile(expression) for expression in dict.fromkeys(expressions)]


def flags_by_expression(patterns: Iterable[Pattern]) -> dict[str, int]:
    """The user's patterns as plain data, which `restore_user_patterns` reads."""
    return {shape.label: shape.expression.flags & _SHARED_FLAGS for shape in patterns if isinstance(shape, Shape)}


def restore_user_patterns(flags: Mapping[str, int]) -> list[Pattern]:
    return [_compile(regex.compile(source, flags[source])) for source in flags]


def _compile(expression: object) -> Pattern:
    source = getattr(expression, "pattern", expression)
    if not isinstance(source, str) or not source:
        raise WhywordError(f"A pattern is a regular expression such as 'https?://', but got {expression!r}.")
    flags = getattr(expression, "flags", 0) & _SHARED_FLAGS
    try:
        return Shape(source, regex.compile(source, flags), from_user=True)
    except regex.error as error:
        raise WhywordError(
            f"The pattern {source!r} is not a regular expression: {error}. Put \\ before a sign that you mean as it is."
        ) from None
