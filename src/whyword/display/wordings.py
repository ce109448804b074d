"""Comparing two wordings of a text: how they differ, and what that did to the model's answer."""

from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any

from whyword.display.answers import class_name, describe_edits, is_regression, name_classes, percent, probability_of
from whyword.display.wording import format_number
from whyword.text.edits import Edit
from whyword.text.units import Text, from_segments, segments, split_words

# Beyond this many words, difflib passes over the commonest at first, since its time grows with the square.
_MAX_EXACTLY_MATCHED = 1000


def text_of(explanation: Mapping[str, Any]) -> Text:
    """Return the text of `Explanation.to_dict()`, with a pair as a tuple again."""
    return from_segments(segments(explanation["text"]))


def word_edits(before: Text, after: Text) -> list[Edit]:
    """Find the edits of whole words that turn one text into another, or one pair into another pair."""
    parts = zip(segments(before), segments(after), strict=True)
    return [edit for segment, (old, new) in enumerate(parts) for edit in _segment_edits(old, new, segment)]


def _segment_edits(before: str, after: str, segment: int) -> Iterator[Edit]:
    """Yield an edit wherever the texts differ between two words that they share, if only in white space."""
    old_spans, new_spans = split_words(before), split_words(after)
    old_words = [before[start:end] for start, end in old_spans]
    new_words = [after[start:end] for start, end in new_spans]
    matcher = SequenceMatcher(None, old_words, new_words, autojunk=len(new_words) > _MAX_EXACTLY_MATCHED)
    blocks = matcher.get_matching_blocks()
    anchors = [(old_spans[old + step], new_spans[new + step]) for old, new, size in blocks for step in range(size)]
    anchors.append(((len(before), len(before)), (len(after), len(after))))
    old_position = new_position = 0
    for (old_start, old_end), (new_start, new_end) in anchors:
        old, new = before[old_position:old_start], after[new_position:new_start]
        if old != new:
            yield _without_shared_space(Edit(old_position, old_start, old, new, segment))
        old_position, new_position = old_end, new_end


def _without_shared_space(edit: Edit) -> Edit:
    start, end, old, new, segment = edit
    if old[:1] == new[:1] == " ":
        start, old, new = start + 1, old[1:], new[1:]
    if old[-1:] == new[-1:] == " ":
        end, old, new = end - 1, old[:-1], new[:-1]
    return Edit(start, end, old, new, segment)


def describe_change(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    """Say in one sentence what an edit changed in the text and in the answer, given two `Explanation.to_dict()`s.

    The sentence follows the target of `before`. It is plain text, which holds the user's words unescaped.
    """
    original, edited = text_of(before), text_of(after)
    edits = "another text"
    if len(segments(original)) == len(segments(edited)):
        edits = describe_edits(word_edits(original, edited)) or "the same text"
    if any(before[key] != after[key] for key in ("model", "classes", "outputs")):
        return f"With {edits}, but from another model, so the difference may not be the edit's doing."

    values = [probability_of(side, before["target"]) for side in (before, after)]
    old, new = map(format_number if is_regression(before) else percent, values)
    move = f"stays at {old}" if old == new else f"goes from {old} to {new}"
    if is_regression(before):
        return f"With {edits}, the value {move}."
    old, new = name_classes(before["predicted"]), name_classes(after["predicted"])
    decision = f"is still {old}" if old == new else f"changes from {old} to {new}"
    return f"With {edits}, the answer {decision}: {class_name(before['target'])} {move}."
