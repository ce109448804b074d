"""Patterns that a regular expression describes: shapes such as a URL, and the user's."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import regex

from whyword.errors import WhywordError
from whyword.patterns.pattern import Pattern
from whyword.patterns.tokens import part_of
from whyword.text.deletion import deletions
from whyword.text.edits import Edit
from whyword.text.units import UNSPACED, Span, Text, slice_of

# A sound expression takes microseconds on a text. One that takes this long is backtracking without end.
_TIMEOUT_SECONDS = 5
# re and regex agree on the values of these flags, and on no others.
_SHARED_FLAGS = re.IGNORECASE | re.MULTILINE | re.DOTALL | re.VERBOSE

# A link ends at white space, at a sign that no link holds, and where a script without spaces goes on.
_IN_LINK = rf"""[[^\s<>"()\[\]{{}}|\\“”‘’…\u3000-\u303f\uff00-\uffef\p{{Emoji_Presentation}}]--{UNSPACED.pattern}]"""
_LINK_START = (
    r"(?<![a-zA-Z\d@])(?i:https?://|www\.)|(?<![a-zA-Z\d@.-])[a-zA-Z\d.-]{1,60}\.(?:com|org|net|co\.uk|ly|io)/"
)
_LINK = rf"(?V1)(?:{_LINK_START})(?:{_IN_LINK}|\({_IN_LINK}{{1,99}}\))+(?<![.,;:!?'*])"
_IN_NAME = rf"[[\w-]--{UNSPACED.pattern}]"
_MAILBOX = rf"(?<!{_IN_NAME}[.+']?){_IN_NAME}(?:{_IN_NAME}|[.+']){{0,63}}"
_ADDRESS = rf"(?V1){_MAILBOX}@{_IN_NAME}{{1,63}}(?:\.{_IN_NAME}{{1,63}}){{1,5}}"
# The first attribute must have a value, or "a<b and c>d" would hold a tag.
_VALUE = r"""\s*=\s*(?:"[^"]{0,2000}+"|'[^']{0,2000}+'|[^\s<>]{1,2000}+)"""
_ATTRIBUTES = rf"\s+[\w:-]++{_VALUE}(?:\s*[\w:-]++(?:{_VALUE})?){{0,50}}+"
_TAG = rf"</?[a-zA-Z][\w:-]{{0,20}}+(?:{_ATTRIBUTES})?\s*/?>|<!--[^<]{{0,2000}}?-->"
_ENTITY = r"&(?:[a-zA-Z]{2,8}|#\d{1,6}|#x[\da-fA-F]{1,5});"
# Feeds often lose an entity's "&".
_BROKEN_ENTITY = r"(?<!&)#\d{2,5};|(?<![a-zA-Z&])(?:quot|amp|lt|gt|nbsp);"
# As in "NEW YORK (Reuters) -" and "(AFP) AFP -".
_AGENCY = r"\p{Lu}[\w.&' ]{1,30}"
_AGENCY_MARK = rf"(?:\(({_AGENCY})\) \1|(?:\b\p{{Lu}}{{2,20}}+[ /]){{0,3}}\({_AGENCY}\)) [-–—]{{1,2}}(?=\s)"
# As in <|im_end|> and [INST].
_CHAT_MARKER = r"<\|\w{1,40}\|>|\[/?INST\]"
_INDIVISIBLE = [regex.compile(source) for source in (_LINK, _ADDRESS, _TAG, _ENTITY, _BROKEN_ENTITY, _CHAT_MARKER)]

# Each with its expression, and strings of which every match holds one, since those are far quicker to look for.
# Every repeat is bounded or cannot start again inside its match, so that no text takes quadratic time.
_SHAPES = {
    "URL": (_LINK, ("/", "www.", "WWW.", "Www.")),
    "e-mail address": (_ADDRESS, ("@",)),
    "@mention": (r"(?<!\S)@\w+", ("@",)),
    "#hashtag": (r"(?<!\S)#\p{L}\w*", ("#",)),
    "number": (r"\b(?<!\d[.,])\d++(?:[.,]\d++)*+\b", ()),
    "long number": (r"\d{5,}", ()),
    "amount of money": (r"\p{Sc} ?\d++(?:[.,]\d++)*+(?:(?i:k|m|bn)\b)?", ()),
    "repeated punctuation": (r"[!?]{2,}|\.{3,}|\*{2,}", ("!!", "!?", "?!", "??", "...", "**")),
    "dateline": (_AGENCY_MARK, (") ",)),
    "emoji": (r"(?:(?=\p{Emoji_Presentation})\X)+", ()),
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
            advice = "Write it without a repeat inside a repeat."
            raise WhywordError(f"The pattern {self.label!r} needs over {_TIMEOUT_SECONDS} seconds. {advice}") from None


class Spacing(Shape):
    """A shape of white space."""

    is_written = False


class Markup(Shape):
    """HTML tags and entities. An entity stands for a character, which stays."""

    def removal(self, text: Text, spans: Sequence[Span]) -> list[Edit]:
        edits = deletions(text, [span for span in spans if slice_of(text, span).startswith("<")])
        for span in spans:
            written = slice_of(text, span)
            entity = "&" + written.removeprefix("&")
            if not written.startswith("<") and html.unescape(entity) != entity:
                edits.append(Edit(span.start, span.end, written, html.unescape(entity), span.segment))
        return sorted(edits)


def indivisible_spans(text: Text, segment: int) -> list[Span]:
    """The links, addresses, tags, entities and chat markers, of which a piece is only debris."""
    part = part_of(text, segment)
    return [Span(*match.span(), segment) for expression in _INDIVISIBLE for match in expression.finditer(part)]


def built_in_shapes() -> list[Pattern]:
    shapes = [Shape(f"[{name}]", regex.compile(source), hints) for name, (source, hints) in _SHAPES.items()]
    spacings = [Spacing(f"[{name}]", regex.compile(source), hints) for name, (source, hints) in _SPACINGS.items()]
    return [*shapes, Markup("[markup]", regex.compile(f"{_TAG}|{_ENTITY}|{_BROKEN_ENTITY}"), ("<", ";")), *spacings]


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
        advice = "Put \\ before a sign that you mean as it is."
        raise WhywordError(f"The pattern {source!r} is not a regular expression: {error}. {advice}") from None
