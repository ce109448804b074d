"""Cutting a text into the units that explanations score."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from whyword.errors import TextError, WhywordError

MAX_CHARACTERS = 1_000_000
UNITS = ("words", "types", "tokens", "sentences")

Text = str | tuple[str, str]
Splitter = Callable[[str], Iterable[tuple[int, int]]]


class Span(NamedTuple):
    """The characters `start:end` of a text. In a pair, `segment` says of which one."""

    start: int
    end: int
    segment: int = 0


Unit = tuple[Span, ...]

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
_EMOJI = r"[\p{Extended_Pictographic}\p{Regional_Indicator}]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}--{_EMOJI}]"
_LETTERS = rf"{_LETTER}[{_LETTER}\p{{M}}\u00ad\u200c\u200d]*"
_JOINER = r"(?:['’_]|(?<=\d)[.,](?=\d))"
_SIGN = rf"[^\s\x1c-\x1f\p{{L}}\p{{N}}{_UNSPACED}{_EMOJI}]"
_WORD = regex.compile(rf"(?V1){_LETTERS}(?:{_JOINER}{_LETTERS})*|{_SIGN}+|(?![\s\x1c-\x1f])\X")
_SENTENCE_END = regex.compile(
    r"(?<!\b(?:Mrs?|Ms|Dr|Prof|St|vs|e\.g|i\.e|\p{Lu}))[.!?…؟।]++(*SKIP)[\"'”’)\]]*+(?=\s)|[。！？]++[」』”]*+|\n"
)
UNSPACED = regex.compile(_UNSPACED)
LINE_BREAK = regex.compile(r"(?i)<br\s{0,9}/?>")


def check_text(text: object) -> Text:
    """The text as plain strings, or an error that says what it is instead."""
    parts = tuple(text) if isinstance(text, tuple) and len(text) == 2 else (text,)
    for part in parts:
        if not isinstance(part, str):
            raise WhywordError(
                f"A text is a string or a tuple of two strings, but got {type(part).__name__} {repr(part)[:60]}."
            )
    return from_segments([str(part) for part in parts])


def check_length(text: Text) -> None:
    for part in segments(text):
        if len(part) > MAX_CHARACTERS:
            raise TextError(
                f"The text {part[:30]!r}… has {len(part):,} characters; the limit is {MAX_CHARACTERS:,}. Split it."
            )


def without_breaks(text: str) -> str:
    """With white space for each `<br />`, which is no word and ends a sentence. Positions stay."""
    return LINE_BREAK.sub(lambda match: "\n".ljust(len(match[0])), text)


def segments(text: Text) -> tuple[str, ...]:
    return (text,) if isinstance(text, str) else text


def from_segments(parts: Sequence[str]) -> Text:
    return parts[0] if len(parts) == 1 else (parts[0], parts[1])


def is_blank(text: Text) -> bool:
    return not any(part.strip() for part in segments(text))


def slice_of(text: Text, span: Span) -> str:
    return segments(text)[span.segment][span.start : span.end]


def split_words(text: str) -> list[tuple[int, int]]:
    """Words, runs of punctuation, emoji, and the graphemes of scripts without spaces."""
    return [match.span() for match in _WORD.finditer(text)]


def split_sentences(text: str) -> list[tuple[int, int]]:
    edges = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    return [span for start, end in pairwise(edges) if (span := trim_span(text, start, end))]


def trim_span(text: str, start: int, end: int) -> tuple[int, int] | None:
    """The span without its outer white space, or None if nothing is left."""
    piece = text[start:end]
    length = len(piece.strip())
    start += len(piece) - len(piece.lstrip())
    return (start, start + length) if length else None


def split_spans(text: Text, units: str | Splitter, breaks: bool = True) -> list[Span]:
    """One span per occurrence, in reading order. `group` turns them into units."""
    splitter = units if callable(units) else split_sentences if units == "sentences" else split_words
    return [
        Span(start, end, segment)
        for segment, part in enumerate(segments(text))
        for start, end in (
            _checked(splitter, part) if callable(units) else splitter(without_breaks(part) if breaks else part)
        )
    ]


def group_spans(text: Text, spans: Sequence[Span], units: str | Splitter) -> list[Unit]:
    if units != "types":
        return [(span,) for span in spans]
    occurrences: dict[tuple[int, str], list[Span]] = {}
    for span in spans:
        occurrences.setdefault((span.segment, slice_of(text, span).casefold()), []).append(span)
    return [tuple(found) for found in occurrences.values()]


def _checked(splitter: Splitter, text: str) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for span in splitter(text):
        reached = spans[-1][1] if spans else 0
        if isinstance(span, str) or len(span) != 2 or not reached <= span[0] < span[1] <= len(text):
            raise WhywordError(
                f"The splitter gave {span!r} for a text of {len(text)} characters. It must give "
                "(start, end) positions inside the text, in order and without overlap."
            )
        spans.append((int(span[0]), int(span[1])))
    return spans
