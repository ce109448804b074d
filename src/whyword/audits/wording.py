"""How an audit writes names, figures, labels and excerpts of texts."""

import re
from collections.abc import Sequence

from whyword.audits.records import AuditedText, TextSet
from whyword.display.wording import replace_undrawable
from whyword.patterns.pattern import Pattern
from whyword.stats import Estimate
from whyword.text.units import Text, replace_surrogates, segments

_LONGEST_NAME = 80
# Characters on each side of the feature.
_CONTEXT = 70


def quoted(name: str) -> str:
    """A pattern's name as it was typed, white space included. A shape's brackets serve as its quotes."""
    shown = replace_undrawable(name.replace("\n", r"\n").replace("\r", r"\r").replace("\t", r"\t"))
    if len(shown) > _LONGEST_NAME:
        shown = shown[: _LONGEST_NAME - 1] + "…"
    is_shape = shown.startswith("[") and "]" in shown[2:]
    mark = "'" if '"' in shown else '"'
    return shown if is_shape else f"{mark}{shown}{mark}"


def percent(share: float) -> str:
    """Write a share as a percentage, with a decimal only below 10% or just below 100%."""
    share = round(share, 6)
    near_an_end = 0 < abs(share) < 0.0995 or 0.99 < share < 0.9995
    return f"{share:.1%}".replace(".0%", "%") if near_an_end else f"{share:.0%}"


def with_interval(estimate: Estimate) -> str:
    if estimate.low == estimate.high:
        return percent(estimate.value)
    return f"{percent(estimate.value)} ({percent(estimate.low)} to {percent(estimate.high)})"


def amount(value: float) -> str:
    """Two decimals, or two significant digits for a small value."""
    return f"{value:.2f}" if abs(value) >= 0.095 or value == 0 else f"{value:.2g}"


def as_one_line(text: Text) -> str:
    """A text or a pair, for a table's cell."""
    return replace_surrogates(" ‖ ".join(segments(text)))


def excerpt_of(text_set: TextSet, texts: Sequence[AuditedText]) -> tuple[str, str, str] | None:
    """The words before a marked string, that string and the words after it. Without a mark, a text's start."""
    parts = sorted((part for index in text_set.indices for part in segments(texts[index].text)), key=len)
    if not parts:
        return None
    marks = "|".join(map(re.escape, text_set.marks))
    matches = filter(None, map(re.compile(rf"(?<![a-zA-Z])(?:{marks})(?![a-zA-Z])").search, parts))
    found = next(matches, None) if marks else None
    before, mark, after = "", "", parts[0]
    if found:
        before, mark, after = found.string[: found.start()], found[0], found.string[found.end() :]
    return _first_words(before[::-1])[::-1], mark, _first_words(after)


def _first_words(text: str) -> str:
    whole_words = text[:_CONTEXT].rpartition(" ")[0] or text[:_CONTEXT]
    return text if len(text) <= _CONTEXT else f"{whole_words}…"


def in_context(pattern: Pattern, text: Text, characters: int) -> str:
    """The pattern where it first stands in a text, with so many characters on each side."""
    start, end, segment = pattern.find(text)[0]
    return segments(text)[segment][max(start - characters, 0) : end + characters]
