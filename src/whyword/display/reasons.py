"""Summing up an explanation in one plain sentence, which claims no more than its scores show."""

from collections.abc import Iterable, Mapping
from typing import Any

from whyword.display.answers import class_name, is_multilabel, is_regression, quote, with_probability
from whyword.display.wording import format_number, is_signed, join_names

# What follows the model's answer, for each thing that an explanation can find.
_FINDINGS = {
    "both sides": "the strongest evidence for {target} is {supporting}, and against it {opposing}",
    "only support": "the strongest evidence for {target} is {supporting}",
    "only opposition": "the strongest evidence against {target} is {opposing}",
    "nothing": "no single word was found that clearly moves it",
    "unsigned": "this method points most to {supporting}, but cannot tell for or against",
    "flip": "it decides otherwise without {words}",
    "order": "these scores only put the words in an order",
    "random": "these scores are random, and say nothing about why",
}
# The sentence names at most this many words on each side, and only those with this share of the largest score.
_MAX_NAMED = 3
_MIN_SHARE = 0.3
# A word that moves a probability by less than a point is no reason.
_NEGLIGIBLE = 0.01
# A regression has no fixed scale, so there the limit is this share of the value.
_NEGLIGIBLE_SHARE_OF_VALUE = 1e-6


def plain_reason(explanation: Mapping[str, Any]) -> str:
    """Say in one sentence what the model answered and why, given `Explanation.to_dict()`.

    The result is plain text, which holds the user's words unescaped.
    """
    opening = "From the part of the text that it can read, the model" if explanation["unseen"] else "The model"
    return f"{opening} {_answer(explanation)}; {_finding(explanation)}."


def strongest_units(explanation: Mapping[str, Any]) -> tuple[list[int], list[int]]:
    """Pick the units worth naming for the target and those against it, with the strongest first.

    A score within two standard errors of 0 is ignored. A repeated word counts once, at its first place, with the
    sum of its scores.
    """
    scores = explanation["scores"]
    errors = explanation["errors"] or [0] * len(scores)
    first_units: dict[str, int] = {}
    totals: dict[int, float] = {}
    for unit, (score, error) in enumerate(zip(scores, errors, strict=True)):
        if abs(score) > 2 * error:
            first = first_units.setdefault(_name_unit(explanation, unit).casefold(), unit)
            totals[first] = totals.get(first, 0) + score
    least = max(_negligible_score(explanation), _MIN_SHARE * max(map(abs, totals.values()), default=0))
    ranked = sorted(totals, key=lambda unit: -abs(totals[unit]))
    supporting = [unit for unit in ranked if totals[unit] > least]
    opposing = [unit for unit in ranked if totals[unit] < -least]
    return supporting[:_MAX_NAMED], opposing[:_MAX_NAMED]


def _negligible_score(explanation: Mapping[str, Any]) -> float:
    if not is_signed(explanation):
        # Such scores have no unit, so a word can only stand out from the others.
        return float(min(explanation["scores"], default=0))
    if is_regression(explanation):
        return _NEGLIGIBLE_SHARE_OF_VALUE * abs(float(explanation["probability"]))
    return _NEGLIGIBLE


def _answer(explanation: Mapping[str, Any]) -> str:
    target, predicted = explanation["target"], explanation["predicted"]
    if is_regression(explanation):
        value = format_number(explanation["probability"])
        return f"gives {value} for {class_name(target)}" if len(explanation["classes"]) > 1 else f"gives {value}"
    if target in predicted:
        return f"says {with_probability(explanation, target)}"
    if is_multilabel(explanation) or not predicted:
        return f"does not say {with_probability(explanation, target)}"
    return f"says {with_probability(explanation, predicted[0])}, not {with_probability(explanation, target)}"


def _finding(explanation: Mapping[str, Any]) -> str:
    if explanation["role"] == "random":
        return _FINDINGS["random"]
    if "flip" in explanation["details"]:
        # The scores of a search are only ranks, but it knows which units flip the decision.
        flip = explanation["details"]["flip"]
        if not flip or is_regression(explanation):
            return _FINDINGS["order"]
        words = _name_units(explanation, flip) if len(flip) <= _MAX_NAMED else f"{len(flip):,} of the words"
        return _FINDINGS["flip"].format(words=words)

    supporting, opposing = (_name_units(explanation, units) for units in strongest_units(explanation))
    if not supporting:
        finding = "only opposition" if opposing else "nothing"
    elif is_signed(explanation):
        finding = "both sides" if opposing else "only support"
    else:
        finding = "unsigned"
    target = "a higher value" if is_regression(explanation) else class_name(explanation["target"])
    return _FINDINGS[finding].format(target=target, supporting=supporting, opposing=opposing)


def _name_units(explanation: Mapping[str, Any], units: Iterable[int]) -> str:
    return join_names(dict.fromkeys(_name_unit(explanation, unit) for unit in units))


def _name_unit(explanation: Mapping[str, Any], unit: int) -> str:
    name = quote(explanation["words"][unit])
    if isinstance(explanation["text"], str):
        return name
    _, _, segment = explanation["spans"][unit][0]
    return f"{name} in the {'second' if segment else 'first'} text"
