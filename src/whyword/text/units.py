"""Cutting a text into the units that explanations score, or into the cleaned words that the papers' models read."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice, pairwise
from typing import NamedTuple, get_args

import regex

from whyword.errors import TextError, WhywordError
from whyword.options import Units

# A longer text is refused before it is split or reaches a model.
MAX_CHARACTERS = 1_000_000
UNITS: tuple[str, ...] = get_args(Units)

# One string or a pair. The strings of a text are its "segments".
Text = str | tuple[str, str]
# A user's function from a string to the (start, end) of each of its units.
Splitter = Callable[[str], Iterable[tuple[int, int]]]
# An HTML tag or entity. The lengths are bounded, so that a stray "<" or "&" cannot swallow a long passage.
_MARKUP = regex.compile(r"</?[a-zA-Z][^<>]{0,500}>|&(?:[a-zA-Z]{2,8}|#\d{1,6});")
_SURROGATE = regex.compile(r"\p{Cs}")


class Span(NamedTuple):
    """A stretch of characters in a text.

    Attributes
    ----------
    start, end : int
        Character positions, as in `text[start:end]`.
    segment : int
        Which text of a pair it lies in, 0 or 1. It is 0 for a single text.
    """

    start: int
    end: int
    segment: int = 0


# What gets one score. It has several spans where it stands for every occurrence of a word.
Unit = tuple[Span, ...]

# Scripts that put no spaces between words.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
_EMOJI = r"[\p{Extended_Pictographic}\p{Regional_Indicator}]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}--{_EMOJI}]"
# Accents, soft hyphens and zero-width joiners stay inside a word.
_LETTERS = rf"{_LETTER}[{_LETTER}\p{{M}}\u00ad\u200c\u200d]*"
# What holds don't, snake_case and 3.50 together.
_JOINER = r"(?:['’_]|(?<=\d)[.,](?=\d))"
# Punctuation and symbols. Python counts \x1c-\x1f as white space, but \s here does not.
_SIGN = rf"[^\s\x1c-\x1f\p{{L}}\p{{N}}{_UNSPACED}{_EMOJI}]"
# A word, a run of signs, or any other single grapheme.
_WORD = regex.compile(rf"(?V1){_LETTERS}(?:{_JOINER}{_LETTERS})*|{_SIGN}+|(?![\s\x1c-\x1f])\X")
# A full stop after a title, an abbreviation or an initial ends no sentence.
_NOT_AFTER_ABBREVIATION = r"(?<!\b(?:Mrs?|Ms|Dr|Prof|St|vs|e\.g|i\.e|\p{Lu}))"
# Final marks and any closing quotes, before white space. (*SKIP) keeps a long run of marks from being scanned again.
_SPACED_END = r"[.!?…؟।]++(*SKIP)[\"'”’)\]]*+(?=\s)"
_UNSPACED_END = r"[。！？]++[」』”]*+"
_SENTENCE_END = regex.compile(rf"{_NOT_AFTER_ABBREVIATION}{_SPACED_END}|{_UNSPACED_END}|\n")
UNSPACED = regex.compile(_UNSPACED)
_HTML_LINE_BREAK = regex.compile(r"(?i)<br\s{0,9}/?>")


def check_text(text: object) -> Text:
    """The text as plain strings, or an error that says what it is instead."""
    parts = tuple(text) if isinstance(text, tuple) and len(text) == 2 else (text,)
    for part in parts:
        if not isinstance(part, str):
            raise WhywordError(f"A text is a string or a tuple of two, but got {type(part).__name__} {part!r:.60}.")
    return from_segments([str(part) for part in parts])


def check_length(text: Text) -> None:
    for part in segments(text):
        if len(part) > MAX_CHARACTERS:
            raise TextError(f"{part[:30]!r}… has {len(part):,} characters; the limit is {MAX_CHARACTERS:,}. Split it.")


def without_breaks(text: str) -> str:
    """The text with white space for each `<br />`, which is no word and ends a sentence. Positions stay."""
    return _HTML_LINE_BREAK.sub(lambda match: "\n".ljust(len(match[0])), text)


def segments(text: Text) -> tuple[str, ...]:
    """The one string of a text, or the two of a pair."""
    return (text,) if isinstance(text, str) else text


def from_segments(parts: Sequence[str]) -> Text:
    return parts[0] if len(parts) == 1 else (parts[0], parts[1])


def is_blank(text: Text) -> bool:
    return not any(part.strip() for part in segments(text))


def slice_of(text: Text, span: Span) -> str:
    return segments(text)[span.segment][span.start : span.end]


def overlap(first: Span, second: Span) -> bool:
    return first.segment == second.segment and first.start < second.end and second.start < first.end


def split_words(text: str) -> list[tuple[int, int]]:
    """Words, runs of punctuation, emoji, and the graphemes of scripts without spaces."""
    return [match.span() for match in _WORD.finditer(text)]


def opening_of(text: Text, word_count: int) -> Text:
    """The text up to so many words, not counting signs. Of a pair, each text is shortened."""
    parts = []
    for part in segments(text):
        word_ends = (match.end() for match in _WORD.finditer(part) if match[0][0].isalnum())
        last_and_next = list(islice(word_ends, word_count - 1, word_count + 1))
        parts.append(part[: last_and_next[0]] if len(last_and_next) == 2 else part)
    return from_segments(parts)


def split_sentences(text: str) -> list[tuple[int, int]]:
    edges = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    return [span for start, end in pairwise(edges) if (span := trim_span(text, start, end))]


def trim_span(text: str, start: int, end: int) -> tuple[int, int] | None:
    """The span without its outer white space, or None if nothing is left."""
    piece = text[start:end]
    length = len(piece.strip())
    start += len(piece) - len(piece.lstrip())
    return (start, start + length) if length else None


def split_spans(text: Text, units: str | Splitter) -> list[Span]:
    """One span per occurrence, in reading order. `group_spans` turns them into units.

    `<br />` counts as a line break. A user's splitter always gets the text as it is.
    """
    spans = []
    for segment, part in enumerate(segments(text)):
        if callable(units):
            places = _run_user_splitter(units, part)
        else:
            places = (split_sentences if units == "sentences" else split_words)(without_breaks(part))
        spans += [Span(start, end, segment) for start, end in places]
    return spans


def group_spans(text: Text, spans: Sequence[Span], units: str | Splitter) -> list[Unit]:
    """A unit for each span. For "types", one for all occurrences of a word in a segment, in any case."""
    if units != "types":
        return [(span,) for span in spans]
    spans_by_word: dict[tuple[int, str], list[Span]] = {}
    for span in spans:
        spans_by_word.setdefault((span.segment, slice_of(text, span).casefold()), []).append(span)
    return [tuple(occurrences) for occurrences in spans_by_word.values()]


def _run_user_splitter(splitter: Splitter, text: str) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for span in splitter(text):
        previous_end = spans[-1][1] if spans else 0
        is_pair = not isinstance(span, str) and len(span) == 2
        if not is_pair or not previous_end <= span[0] < span[1] <= len(text):
            raise WhywordError(
                f"The splitter gave {span!r} for a text of {len(text)} characters. It must give "
                "(start, end) positions inside the text, in order and without overlap."
            )
        spans.append((int(span[0]), int(span[1])))
    return spans


def lone_word(word: str, segment: int, like: Text) -> Text:
    """Make a text of only this word. If `like` is a pair, the word is that segment of it, and the other is empty."""
    return from_segments([word if index == segment else "" for index in range(len(segments(like)))])


def as_one_unit(text: str) -> list[tuple[int, int]]:
    """A splitter that leaves a text whole."""
    return [(0, len(text))] if text else []


def check_single_texts(reader: str, texts: Sequence[Text]) -> None:
    """Refuse a pair of texts on behalf of a reader, such as "A spaCy pipeline", that takes none."""
    if not all(isinstance(text, str) for text in texts):
        raise WhywordError(f"{reader} reads single texts, but got a pair.")


def replace_surrogates(text: str) -> str:
    """The text with a stand-in for each half of a broken emoji, which tokenizers refuse. Positions stay."""
    return _SURROGATE.sub("\ufffd", text)


def clean_words(text: str) -> list[tuple[str, int, int]]:
    """Each word that survives cleaning, as (word, start, end) with its position in the raw text."""
    blanked = _MARKUP.sub(lambda match: " " * len(match[0]), text)
    return [
        (blanked[start:end].lower().replace("’", "'"), start, end)
        for start, end in split_words(blanked)
        if blanked[start].isalnum()
    ]


def clean(text: str) -> str:
    """The words in lower case, one space apart, without markup or punctuation."""
    return " ".join(word for word, _, _ in clean_words(text))
