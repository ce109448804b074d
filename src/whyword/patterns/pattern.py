"""What an audit looks for in a text: words, phrases, shapes, and the user's own expressions."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import regex

from whyword.errors import WhywordError
from whyword.text.units import UNSPACED, Span, Text, segments, split_words, without_breaks

_PATIENCE_SECONDS = 5
# Every repeat is bounded or cannot start again inside its own match, so that no text takes quadratic time.
_SHAPES = {
    "URL": r"(?i)\b(?:https?://|www\.)\S+|(?<![\w@.-])[\w.-]{1,60}\.(?:com|org|net|co\.uk|ly|io)\b(?:/\S*)?",
    "e-mail address": r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}\.[\w.]{1,80}\w",
    "@mention": r"(?<!\S)@\w+",
    "#hashtag": r"(?<!\S)#\p{L}\w*",
    "number": r"\b(?<!\d[.,])\d++(?:[.,]\d++)*+\b",
    "long number": r"(?<!\d)\d{5,}",
    "amount of money": r"\p{Sc} ?\d++(?:[.,]\d++)*+",
    "word in capitals": r"\b\p{Lu}{3,}+\b",
    "repeated punctuation": r"[!?]{2,}|\.{3,}|\*{2,}",
    "dateline": r"\A\s{0,9}\p{Lu}{2}[\p{L} .,/'-]{0,60}?(?: ?\([^()\n]{1,30}\))? [-–—]{1,2}(?=\s)",
    "markup": r"</?[a-zA-Z][^<>]{0,200}>|&(?:[a-zA-Z]{2,8}|#\d{1,6});",
    "emoji": r"\p{Emoji_Presentation}+",
}


@dataclass(frozen=True)
class Pattern:
    """Either `words` that follow each other, in any case, or an `expression`."""

    label: str
    words: tuple[str, ...] = ()
    expression: "regex.Pattern[str] | None" = None
    own: bool = False
    segment: int = 0

    @property
    def name(self) -> str:
        return f"{self.label} (second text)" if self.segment else self.label

    def find(self, text: Text) -> list[Span]:
        part = part_of(text, self.segment)
        if self.expression is None:
            spans, keys = _placed(part)
            size = len(self.words)
            starts = [at for at, key in enumerate(keys) if key == self.words[0] and keys[at : at + size] == self.words]
            found: list[Span] = []
            for at in starts:
                # "no no" stands twice in "no no no", but only one of the two can be removed.
                if not found or found[-1].end <= spans[at][0]:
                    found.append(Span(spans[at][0], spans[at + size - 1][1], self.segment))
            return found
        try:
            matches = list(self.expression.finditer(part, timeout=_PATIENCE_SECONDS))
        except TimeoutError:
            raise WhywordError(
                f"The pattern {self.label!r} needs over {_PATIENCE_SECONDS} seconds for one text. "
                "Write it without a repeat inside a repeat."
            ) from None
        return [Span(*match.span(), self.segment) for match in matches if match[0]]


def part_of(text: Text, segment: int) -> str:
    return (*segments(text), "")[segment]


def keys_of(text: str) -> tuple[list[tuple[int, int]], tuple[str, ...]]:
    """Each word's place, and the form in which it is compared."""
    spans = split_words(without_breaks(text))
    return spans, tuple(text[start:end].lower() for start, end in spans)


_placed = lru_cache(maxsize=256)(keys_of)


def phrase(words: tuple[str, ...], segment: int = 0) -> Pattern:
    return Pattern(("" if all(map(UNSPACED.match, words)) else " ").join(words), words, segment=segment)


def shapes() -> list[Pattern]:
    return [Pattern(f"[{name}]", expression=regex.compile(source)) for name, source in _SHAPES.items()]


def own_patterns(given: "Iterable[str | re.Pattern[str]] | str") -> list[Pattern]:
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [_compiled(each) for each in dict.fromkeys(listed)]


def _compiled(given: object) -> Pattern:
    source = getattr(given, "pattern", given)
    if not isinstance(source, str) or not source:
        raise WhywordError(f"A pattern is a regular expression such as 'https?://', but got {given!r}.")
    # re and regex agree on the values of these flags, and on no others.
    flags = getattr(given, "flags", 0) & (re.IGNORECASE | re.MULTILINE | re.DOTALL | re.VERBOSE)
    try:
        return Pattern(source, expression=regex.compile(source, flags), own=True)
    except regex.error as error:
        raise WhywordError(
            f"The pattern {source!r} is not a regular expression: {error}. Put \\ before a sign that you mean as it is."
        ) from None
