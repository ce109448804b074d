"""A feature as one of the user's own texts writes it."""

import re
from collections.abc import Sequence

from whyword.audits.records import AuditedText, TextSet
from whyword.text.units import segments

# Characters on each side of the feature.
_CONTEXT = 70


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
    start = "…" if len(before) > _CONTEXT else ""
    end = "…" if len(after) > _CONTEXT else ""
    return start + before[-_CONTEXT:], mark, after[:_CONTEXT] + end
