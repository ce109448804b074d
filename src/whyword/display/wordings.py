"""Several wordings of a text: how they differ, and what that did to the model's answer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any, NamedTuple

from whyword.display.answers import class_name, is_regression, name_classes, percent, probability_of, quote
from whyword.display.colours import Colours
from whyword.display.palette import MethodStyle
from whyword.display.wording import format_number, join_names
from whyword.errors import WhywordError
from whyword.text.edits import Edit
from whyword.text.units import Text, from_segments, segments, split_words

# Beyond this many words, difflib passes over the commonest at first, since its time grows with the square.
_MAX_EXACTLY_MATCHED = 1000
# Two wordings of one text share at least this much of their words, in order.
_MIN_SHARED = 0.5
# A text is tried against only so many families before it, so that a file of many texts takes linear time.
_FAMILIES_TRIED = 10
# A sentence counts more edits than this instead of spelling them out.
_MAX_SPELLED_OUT = 3
# Half a point. A smaller move may still cross a line of the rounding, as from 100% to "over 99%".
_LEAST_MOVE = 0.005


class Change(NamedTuple):
    """The edits that turn `original` into another wording, and a sentence on what they did."""

    original: Text
    edits: list[Edit]
    sentence: str


@dataclass(frozen=True)
class Wordings:
    """A block that shows each wording's explanations, and how each later wording differs from the first.

    A group holds `Explanation.to_dict()` of one wording, by one method or several.
    """

    groups: Sequence[Sequence[Mapping[str, Any]]]
    styles: Mapping[str, MethodStyle]
    # One for each group. By default they are numbered.
    captions: Sequence[str] = ()
    # Those of the whole page, where it has other texts too.
    colours: Colours | None = None

    def change_to(self, group: Sequence[Mapping[str, Any]]) -> Change | None:
        """From the first wording to this one. None for the first, and between a single text and a pair."""
        before, after = self.groups[0][0], group[0]
        original, edited = text_of(before), text_of(after)
        if group is self.groups[0] or len(segments(original)) != len(segments(edited)):
            return None
        return Change(original, word_edits(original, edited), describe_change(before, after))


def text_of(explanation: Mapping[str, Any]) -> Text:
    """JSON holds a pair as a list."""
    return from_segments(segments(explanation["text"]))


def word_edits(before: Text, after: Text) -> list[Edit]:
    """Find the edits, of whole words, that turn one text into another.

    Parameters
    ----------
    before, after : str or (str, str)
        Two texts, or two pairs.

    Returns
    -------
    list of Edit
        In reading order, with positions in `before`. `apply_edits` gives exactly `after` from them.

    Examples
    --------
    >>> word_edits("a great film", "a dull film")
    [Edit(start=2, end=7, old='great', new='dull', segment=0)]
    """
    if len(segments(before)) != len(segments(after)):
        raise WhywordError("A single text and a pair are not wordings of each other. Give two texts, or two pairs.")
    parts = zip(segments(before), segments(after), strict=True)
    return [edit for segment, (old, new) in enumerate(parts) for edit in _segment_edits(old, new, segment)]


def _segment_edits(before: str, after: str, segment: int) -> Iterator[Edit]:
    """An edit for each stretch between two shared words that differs, if only in its white space."""
    old_spans, new_spans = split_words(before), split_words(after)
    shared = _shared_words([before[slice(*span)] for span in old_spans], [after[slice(*span)] for span in new_spans])
    anchors = [(old_spans[old], new_spans[new]) for old, new in shared]
    anchors.append(((len(before), len(before)), (len(after), len(after))))
    old_position = new_position = 0
    for (old_start, old_end), (new_start, new_end) in anchors:
        old, new = before[old_position:old_start], after[new_position:new_start]
        if old != new:
            yield _without_shared_space(Edit(old_position, old_start, old, new, segment))
        old_position, new_position = old_end, new_end


def _shared_words(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The place in each list of every word that stays."""
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > _MAX_EXACTLY_MATCHED)
    return [(block.a + step, block.b + step) for block in matcher.get_matching_blocks() for step in range(block.size)]


def _without_shared_space(edit: Edit) -> Edit:
    head = _shared_leading_space(edit.old, edit.new)
    old, new = edit.old[head:], edit.new[head:]
    tail = _shared_leading_space(old[::-1], new[::-1])
    return Edit(edit.start + head, edit.end - tail, old[: len(old) - tail], new[: len(new) - tail], edit.segment)


def _shared_leading_space(first: str, second: str) -> int:
    characters = zip(first, second, strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1] and pair[0].isspace(), characters)))


def group_wordings(texts: Sequence[Text]) -> list[list[int]]:
    """The texts' indices by family: a text, and the later ones that reword it."""
    families: list[list[int]] = []
    for index, text in enumerate(texts):
        recent = reversed(families[-_FAMILIES_TRIED:])
        family = next((family for family in recent if are_wordings(texts[family[0]], text)), None)
        if family is None:
            families.append([index])
        else:
            family.append(index)
    return families


def are_wordings(first: Text, second: Text) -> bool:
    """Whether two texts share enough words to be read as edits of each other."""
    if len(segments(first)) != len(segments(second)):
        return False
    old, new = _plain_words(first), _plain_words(second)
    shared_count = len(_shared_words(old, new))
    return shared_count > 0 and 2 * shared_count >= _MIN_SHARED * (len(old) + len(new))


def _plain_words(text: Text) -> list[str]:
    """Without case and punctuation, which any two texts share."""
    words = (part[start:end] for part in segments(text) for start, end in split_words(part))
    return [word.casefold() for word in words if word[0].isalnum()]


def describe_change(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    """Say in one sentence what an edit changed, in the text and in the model's answer.

    Parameters
    ----------
    before, after : mapping
        `Explanation.to_dict()` of each wording. Their targets may differ: the sentence follows that of `before`.

    Returns
    -------
    str
        Plain text, which holds the user's words unescaped.

    Examples
    --------
    >>> import whyword
    >>> model = whyword.load(lambda texts: [0.9 if "great" in text else 0.2 for text in texts], classes=["no", "yes"])
    >>> before, after = (whyword.explain(model, text).to_dict() for text in ("a great film", "a dull film"))
    >>> print(describe_change(before, after))
    With "dull" in place of "great", the answer changes from yes to no: yes falls from 90% to 20%.
    """
    edits = _describe_edits(text_of(before), text_of(after))
    opening = edits[0].upper() + edits[1:]
    if any(before.get(key) != after.get(key) for key in ("model", "classes", "outputs")):
        return f"{opening}, but from another model, so the difference may not be the edit's doing."
    effects = [_describe_decisions(before, after), _describe_outputs(before, after)]
    return f"{opening}, {': '.join(filter(None, effects))}."


def _describe_edits(before: Text, after: Text) -> str:
    if len(segments(before)) != len(segments(after)):
        return "with another text"
    if before == after:
        return "with the same text"
    edits = [edit for edit in word_edits(before, after) if edit.old.strip() or edit.new.strip()]
    if not edits:
        return "with other spacing"
    if len(edits) > _MAX_SPELLED_OUT:
        return f"with {len(edits):,} edits"
    return "with " + join_names([_describe_edit(edit) for edit in edits])


def _describe_edit(edit: Edit) -> str:
    if not edit.new.strip():
        return f"{quote(edit.old)} taken out"
    if not edit.old.strip():
        return f"{quote(edit.new)} added"
    return f"{quote(edit.new)} in place of {quote(edit.old)}"


def _describe_decisions(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    """Empty where there is no decision, or it is not known."""
    if before.get("predicted") is None or after.get("predicted") is None:
        return ""
    old, new = (name_classes(side["predicted"]) for side in (before, after))
    return f"the answer is still {old}" if old == new else f"the answer changes from {old} to {new}"


def _describe_outputs(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    """The move of one class's probability, since those of two classes cannot be compared."""
    write = format_number if is_regression(before) else percent
    for target in (before["target"], after["target"]):
        old, new = probability_of(before, target), probability_of(after, target)
        if old is None or new is None:
            continue
        subject = "the value" if is_regression(before) and len(before["classes"]) < 2 else class_name(target)
        if write(old) == write(new):
            return f"{subject} stays at {write(old)}"
        if not is_regression(before) and abs(new - old) < _LEAST_MOVE:
            return f"{subject} barely moves"
        return f"{subject} {'rises' if new > old else 'falls'} from {write(old)} to {write(new)}"
    first, second = (f"{class_name(side['target'])} at {write(side['probability'])}" for side in (before, after))
    return f"the model puts {second}, where before it put {first}"
