"""The parts of a text that the user wants left alone."""

from collections.abc import Iterable
from numbers import Integral
from typing import NamedTuple

from whyword.errors import WhywordError, quoted_list
from whyword.text.search import find_whole_words
from whyword.text.units import Span, Text, segments

# A word or phrase, the index of one text of a pair, or several of those.
Keep = str | int | Iterable[str | int]


class Kept(NamedTuple):
    spans: list[Span]
    notes: list[str]


def find_kept(text: Text, keep: Keep) -> Kept:
    """Find the spans that `keep` protects, with a note if it names words that the text lacks."""
    entries = [keep] if isinstance(keep, str) or not isinstance(keep, Iterable) else list(keep)
    spans: list[Span] = []
    absent = []
    for entry in entries:
        if isinstance(entry, str) and entry.strip():
            occurrences = find_whole_words(text, entry)
            spans += occurrences
            if not occurrences:
                absent.append(entry)
        else:
            spans.append(_whole_segment(text, entry))
    notes = [f"The text has no whole word {quoted_list(absent)} to keep."] if absent else []
    return Kept(spans, notes)


def _whole_segment(text: Text, entry: object) -> Span:
    if isinstance(entry, bool) or not isinstance(entry, Integral) or int(entry) not in (0, 1):
        raise WhywordError(f"keep takes words, or 0 or 1 for one text of a pair, but got {repr(entry)[:60]}.")
    if isinstance(text, str):
        raise WhywordError(f"keep={entry} names one text of a pair, but this is a single text. Give words to keep.")
    return Span(0, len(segments(text)[int(entry)]), int(entry))
