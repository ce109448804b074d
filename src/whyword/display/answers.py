"""Putting a model's answers, and edits to a text, into everyday words."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

from whyword.display.escaping import printable
from whyword.display.wording import format_number, join_names, one_line
from whyword.text.edits import Edit
from whyword.text.units import Text, from_segments, segments, split_words

# A longer unit, such as a sentence, is quoted by its beginning.
_MAX_QUOTED_CHARACTERS = 60
# A sentence counts more edits than this instead of spelling them out.
_MAX_SPELLED_OUT = 4
# Beyond this many words, difflib passes over the commonest at first, since its time grows with the square.
_MAX_EXACTLY_MATCHED = 1000


def percent(probability: float) -> str:
    """Write a probability in whole percent, without letting the rounding make it look certain, impossible or tied."""
    rounded = f"{probability:.0%}"
    if rounded == "100%" and probability < 1:
        return "over 99%"
    if rounded == "0%" and probability > 0:
        return "under 1%"
    if rounded == "50%" and probability != 0.5:
        return "just over 50%" if probability > 0.5 else "just under 50%"
    return rounded


def class_name(name: str) -> str:
    """Write a class's name for a sentence. A bare number becomes "class 1"."""
    return f"class {name}" if name.lstrip("-").isdigit() else one_line(printable(name))


def name_classes(names: Iterable[str]) -> str:
    """List the classes of a decision or a label, which may hold several or none."""
    return join_names(map(class_name, names)) or "no label"


def quote(words: str) -> str:
    return f'"{one_line(words, _MAX_QUOTED_CHARACTERS)}"'


def describe_edits(edits: Sequence[Edit]) -> str:
    """Word the edits so that they can follow "with", as in '"dull" in place of "great" and "so" taken out'."""
    if len(edits) > _MAX_SPELLED_OUT:
        return f"{len(edits):,} edits"
    return join_names(map(_describe_edit, edits))


def _describe_edit(edit: Edit) -> str:
    old, new = edit.old.strip(), edit.new.strip()
    if old and new:
        return f"{quote(new)} in place of {quote(old)}"
    if old or new:
        return f"{quote(old)} taken out" if old else f"{quote(new)} added"
    return "other spacing"


def is_regression(explanation: Mapping[str, Any]) -> bool:
    return bool(explanation["outputs"] == "regression")


def is_multilabel(explanation: Mapping[str, Any]) -> bool:
    return bool(explanation["outputs"].startswith("multilabel"))


def probability_of(explanation: Mapping[str, Any], name: str) -> float:
    """Look up a class's probability, or a regression's value, in `Explanation.to_dict()`."""
    return float(explanation["probabilities"][explanation["classes"].index(name)])


def runner_up(explanation: Mapping[str, Any]) -> str:
    """Write the likeliest class that is neither predicted nor explained, or nothing if there is none."""
    if is_regression(explanation) or not explanation["probabilities"]:
        return ""
    others = [name for name in explanation["classes"] if name not in (explanation["target"], *explanation["predicted"])]
    best = max(others, key=lambda name: probability_of(explanation, name), default=None)
    return with_probability(explanation, best) if best is not None and probability_of(explanation, best) else ""


def with_probability(explanation: Mapping[str, Any], name: str) -> str:
    """Write a class as in "POSITIVE (98%)". Exactly 0 or 1 is left out, since the model may give only labels."""
    probability = probability_of(explanation, name)
    if probability in (0, 1):
        return class_name(name)
    return f"{class_name(name)} ({percent(probability)})"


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
