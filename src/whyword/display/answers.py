"""What the model said, in everyday words, from `Explanation.to_dict()`."""

from collections.abc import Iterable, Mapping
from typing import Any

from whyword.display.wording import join_names, one_line

# A longer unit, such as a sentence, is quoted by its beginning.
_MAX_QUOTED_CHARACTERS = 60


def percent(probability: float) -> str:
    """Whole percent. Rounding never makes a probability look certain, impossible or tied."""
    rounded = f"{probability:.0%}"
    if rounded == "100%" and probability < 1:
        return "over 99%"
    if rounded == "0%" and probability > 0:
        return "under 1%"
    if rounded == "50%" and probability != 0.5:
        return "just over 50%" if probability > 0.5 else "just under 50%"
    return rounded


def class_name(name: str) -> str:
    """A bare number would not be read as a class."""
    return f"class {name}" if name.lstrip("-").isdigit() else one_line(name)


def name_classes(names: Iterable[str]) -> str:
    """A decision or a label, which may hold several classes or none."""
    return join_names(map(class_name, names)) or "no label"


def quote(words: str) -> str:
    return f'"{one_line(words, _MAX_QUOTED_CHARACTERS)}"'


def is_regression(explanation: Mapping[str, Any]) -> bool:
    return bool(explanation["outputs"] == "regression")


def is_multilabel(explanation: Mapping[str, Any]) -> bool:
    return bool(explanation["outputs"].startswith("multilabel"))


def probability_of(explanation: Mapping[str, Any], name: str) -> float | None:
    """A class's probability, or a regression's value, if the explanation tells."""
    if name == explanation["target"]:
        return float(explanation["probability"])
    classes = explanation["classes"]
    if name not in classes:
        return None
    if explanation.get("probabilities"):
        return float(explanation["probabilities"][classes.index(name)])
    if len(classes) == 2 and not is_multilabel(explanation) and not is_regression(explanation):
        return 1 - float(explanation["probability"])
    return None


def with_probability(explanation: Mapping[str, Any], name: str) -> str:
    """As in "POSITIVE (98%)". Exactly 0 or 1 is left out: it may be a bare label, which says nothing of how sure."""
    probability = probability_of(explanation, name)
    if probability in (None, 0, 1):
        return class_name(name)
    return f"{class_name(name)} ({percent(probability)})"
