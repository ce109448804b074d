"""Patterns of form rather than of words: shapes such as a URL, the user's expressions, and a text's case and length."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import regex

from whyword.errors import WhywordError
from whyword.patterns.pattern import Change, Occurrence, Pattern, nonsense, part_of
from whyword.text.edits import Edit, deletions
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
# Two capitals are mostly an abbreviation.
_WORD_IN_CAPITALS = regex.compile(r"\b\p{Lu}{3,}+\b")
_WORD_NOT_IN_CAPITALS = regex.compile(r"\b\p{L}\p{Ll}{2,}+\b")
_CAPITALS = regex.compile(r"\p{Lu}+")
_LOWER_CASE_LETTER = regex.compile(r"\p{Ll}")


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
