"""Putting a model's answers, and edits to a text, into everyday words."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from whyword.display.escaping import printable
from whyword.display.wording import join_names, one_line
from whyword.text.edits import Edit

# A longer unit, such as a sentence, is quoted by its beginning.
_MAX_QUOTED_CHARACTERS = 60
# A sentence counts more edits than this instead of spelling them out.
_MAX_SPELLED_OUT = 4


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
