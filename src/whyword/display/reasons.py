"""Summing up an explanation in one plain sentence, which claims no more than its tests or its scores show."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import regex

from whyword.display.answers import (
    class_name,
    is_multilabel,
    is_regression,
    name_classes,
    quote,
    runner_up,
    with_probability,
)
from whyword.display.wording import format_number, is_signed, join_names, method_of, one_line
from whyword.text.units import Text, segments

_MAINLY = ", mainly because of {supporting} (without {them}, the answer is {otherwise})"
# What follows the model's answer, for each thing that an explanation can find.
_FINDINGS = {
    "deciding": _MAINLY,
    "deciding, opposed": _MAINLY + ", and despite {opposing}",
    "both sides": "; the strongest evidence for {target} is {supporting}, and against it {opposing}",
    "only support": "; the strongest evidence for {target} is {supporting}",
    "only opposition": "; the strongest evidence against {target} is {opposing}",
    "nothing": "; no single word was found that clearly moves it",
    "unsigned": "; this method points most to {supporting}, but cannot tell for or against",
    "flip": "; it decides otherwise without {supporting}",
    "swap": "; the two change places without {supporting}",
    "order": "; these scores only put the words in an order",
    "random": "; these scores are random, and say nothing about why",
}
# The sentence names at most this many words on each side, and only those with this share of the largest score.
_MAX_NAMED = 3
_MIN_SHARE = 0.3
# A word that moves a probability by less than a point is no reason.
_NEGLIGIBLE = 0.01
# A regression has no fixed scale, so there the limit is this share of the value.
_NEGLIGIBLE_SHARE = 1e-6
_EXCERPT_CHARACTERS = 160


class Reason(NamedTuple):
    """The units that a sentence names for the target and against it. Each stands for all occurrences of its word."""

    supporting: list[int]
    opposing: list[int]
    # The model's classes without the supporting words, if that was seen to change the decision.
    otherwise: list[str] | None = None
    # What the test cost.
    queries: int = 0


def reason_of(explanation: Mapping[str, Any]) -> Reason:
    """The words to name: those that passed the test on the model or, where there was none, the strongest."""
    if explanation["tested"]:
        return Reason(**explanation["tested"])
    if explanation["role"] == "method":
        return Reason(*strongest_units(explanation))
    # The scores of a search are only ranks, but it knows which units flip the decision.
    return Reason(explanation["details"].get("flip") or [], [])


def plain_reason(explanation: Mapping[str, Any]) -> str:
    """Say in one sentence what the model answered and why, given `Explanation.to_dict()`.

    The result is plain text, which holds the user's words unescaped.
    """
    opening = "From the part of the text that it can read, the model" if explanation["unseen"] else "The model"
    return f"{opening} {_answer(explanation)}{_finding(explanation)}."


def describe_method(explanation: Mapping[str, Any]) -> str:
    """Say in a line what the method explained, at what cost, and which class came next."""
    output = "value" if is_regression(explanation) else "probability"
    line = f"{method_of(explanation)} explains {explanation['target']} ({output} {explanation['probability']:.4f})"
    if explanation["versus"]:
        line += f" against {explanation['versus']}"
    line += f" with {explanation['queries']:,} queries"
    if not is_signed(explanation):
        line += ". It says what matters, not which way"
    if next_class := runner_up(explanation):
        line += f". Runner-up: {next_class}"
    return line


def list_training_texts(explanation: Mapping[str, Any]) -> tuple[str, list[dict[str, str]]]:
    """A title and the rows of a table, for the training texts that `explain --train` adds to an explanation."""
    rows = [
        {
            "Training text": _excerpt(found["text"], found["shared"][0]),
            "Label": found["label"] or "no label",
            "In common": ", ".join(found["shared"]),
        }
        for found in explanation["training"]
    ]
    if not rows:
        return "No training text was found that shares a deciding word.", rows
    return "Training texts that share the deciding words. They need not be the cause.", rows


def _excerpt(text: Text, word: str) -> str:
    """The text on one line or, of a long one, the part around the word."""
    line = one_line(" | ".join(segments(text)))
    found = regex.search(rf"(?fi)\b{regex.escape(word)}\b", line)
    start = found.start() if found else max(line.find(word), 0)
    start = max(min(start - _EXCERPT_CHARACTERS // 2, len(line) - _EXCERPT_CHARACTERS), 0)
    return one_line("…" * bool(start) + line[start:], _EXCERPT_CHARACTERS + 1)


def strongest_units(explanation: Mapping[str, Any]) -> tuple[list[int], list[int]]:
    """Pick the units worth naming for the target and those against it, with the strongest first.

    A score within two standard errors of 0 is ignored. A repeated word counts once, at its first place, with the
    sum of its scores.
    """
    scores = explanation["scores"]
    errors = explanation["errors"] or [0] * len(scores)
    totals: dict[int, float] = {}
    for first, score, error in zip(first_occurrences(explanation), scores, errors, strict=True):
        if abs(score) > 2 * error:
            totals[first] = totals.get(first, 0) + score
    negligible = _NEGLIGIBLE_SHARE * abs(explanation["probability"]) if is_regression(explanation) else _NEGLIGIBLE
    if not is_signed(explanation):
        # Such scores have no unit, so a word can only stand out from the others.
        negligible = min(scores, default=0)
    least = max(negligible, _MIN_SHARE * max(map(abs, totals.values()), default=0))
    ranked = sorted(totals, key=lambda unit: -abs(totals[unit]))
    supporting = [unit for unit in ranked if totals[unit] > least]
    opposing = [unit for unit in ranked if totals[unit] < -least]
    return supporting[:_MAX_NAMED], opposing[:_MAX_NAMED]


def first_occurrences(explanation: Mapping[str, Any]) -> list[int]:
    """For each unit, the first that has the same name in a sentence."""
    first_units: dict[str, int] = {}
    units = range(len(explanation["words"]))
    return [first_units.setdefault(_name_unit(explanation, unit).casefold(), unit) for unit in units]


def _answer(explanation: Mapping[str, Any]) -> str:
    target, predicted = explanation["target"], explanation["predicted"]
    if is_regression(explanation):
        value = format_number(explanation["probability"])
        return f"gives {value} for {class_name(target)}" if len(explanation["classes"]) > 1 else f"gives {value}"
    if versus := explanation["versus"]:
        own, rival = with_probability(explanation, target), with_probability(explanation, versus)
        if (target in predicted) == (versus in predicted):
            return f"gives {own} and {rival}, and says {name_classes(predicted)}"
        return f"says {own} rather than {rival}" if target in predicted else f"says {rival} rather than {own}"
    if target in predicted:
        return f"says {with_probability(explanation, target)}"
    if is_multilabel(explanation) or not predicted:
        return f"does not say {with_probability(explanation, target)}"
    return f"says {with_probability(explanation, predicted[0])}, not {with_probability(explanation, target)}"


def _finding(explanation: Mapping[str, Any]) -> str:
    if explanation["role"] == "random":
        return _FINDINGS["random"]
    reason = reason_of(explanation)
    supporting, opposing = _name_units(explanation, reason.supporting), _name_units(explanation, reason.opposing)
    if explanation["role"] == "search":
        # Unless each of the words is known to be needed, one may be idle.
        if len(reason.supporting) > _MAX_NAMED or not explanation["details"].get("minimal", True):
            supporting = f"{len(reason.supporting):,} of the words"
        finding = "order" if not reason.supporting else "swap" if explanation["versus"] else "flip"
    elif reason.otherwise is not None:
        finding = "deciding, opposed" if opposing else "deciding"
    elif not supporting:
        finding = "only opposition" if opposing else "nothing"
    elif is_signed(explanation):
        finding = "both sides" if opposing else "only support"
    else:
        finding = "unsigned"
    return _FINDINGS[finding].format(
        target="a higher value" if is_regression(explanation) else class_name(explanation["target"]),
        supporting=supporting,
        opposing=opposing,
        them="them" if len(reason.supporting) > 1 else "it",
        otherwise=name_classes(reason.otherwise or ()),
    )


def _name_units(explanation: Mapping[str, Any], units: Iterable[int]) -> str:
    return join_names(dict.fromkeys(_name_unit(explanation, unit) for unit in units))


def _name_unit(explanation: Mapping[str, Any], unit: int) -> str:
    name = quote(explanation["words"][unit])
    if isinstance(explanation["text"], str):
        return name
    _, _, segment = explanation["spans"][unit][0]
    return f"{name} in the {'second' if segment else 'first'} text"
