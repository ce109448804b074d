"""An explanation as one plain sentence, which claims no more than its scores show."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from whyword.display.answers import (
    class_name,
    is_multilabel,
    is_regression,
    percent,
    quote,
    with_probability,
)
from whyword.display.wording import format_number, is_signed, join_names

# A sentence with more names than this is no longer taken in at a glance.
_MAX_NAMED = 3
_MAX_DESPITE = 2
# A word is named beside the strongest of its side if it has this share of its score.
_PEER_SHARE = 0.4
# The weaker side is named only if its strongest word has this share of the strongest of all.
_MINOR_SHARE = 0.15
# Scores that together move a probability by less than a point give no reason.
_NEGLIGIBLE = 0.01
# A regression has no fixed scale, so there it is this share of the value.
_NEGLIGIBLE_SHARE_OF_VALUE = 1e-6
# A score within so many standard errors of 0 may have either sign.
_STANDARD_ERRORS = 2
# The logit of exactly 0 or 1 is infinite.
_LEAST_PROBABILITY = 1e-12


class _Word(NamedTuple):
    """A word as the sentence names it, and the size of its score."""

    name: str
    weight: float


class _Evidence(NamedTuple):
    """The words for the target and against it, the strongest first."""

    supporting: list[_Word]
    opposing: list[_Word]


def plain_reason(explanation: Mapping[str, Any]) -> str:
    """Say in one sentence what the model answered, and why.

    Parameters
    ----------
    explanation : mapping
        As `Explanation.to_dict()` gives it.

    Returns
    -------
    str
        Plain text, which holds the user's words unescaped.

    Examples
    --------
    >>> import whyword
    >>> model = lambda texts: [0.5 + 0.4 * ("great" in text) - 0.1 * ("slow" in text) for text in texts]
    >>> print(plain_reason(whyword.explain(model, "great but slow").to_dict()))
    The model says class 1 (80%), mainly because of "great", and despite "slow".
    """
    opening = "From the part of the text that it can read, the model" if explanation["unseen"] else "The model"
    return f"{opening} {_answer(explanation)}{_reason(explanation)}."


def _answer(explanation: Mapping[str, Any]) -> str:
    target, predicted = explanation["target"], explanation.get("predicted")
    if is_regression(explanation):
        value = format_number(explanation["probability"])
        return f"gives {value} for {class_name(target)}" if len(explanation["classes"]) > 1 else f"gives {value}"
    if predicted is None:
        # A model may have a threshold, so its decision does not follow from a probability.
        return f"puts {class_name(target)} at {percent(explanation['probability'])}"
    if target in predicted:
        return f"says {with_probability(explanation, target)}"
    if is_multilabel(explanation) or not predicted:
        return f"does not say {with_probability(explanation, target)}"
    return f"says {with_probability(explanation, predicted[0])}, not {with_probability(explanation, target)}"


def _reason(explanation: Mapping[str, Any]) -> str:
    """What follows the answer, from its first comma or semicolon on."""
    if not explanation["scores"]:
        return ", and there is no word to score"
    if "random" in (explanation.get("role"), explanation["method"]):
        return "; these scores are random, and say nothing about why"
    if "flip" in explanation["details"]:
        return _reason_from_search(explanation)
    if not is_signed(explanation):
        return _reason_without_sign(explanation)
    evidence = _weigh(explanation)
    if not evidence.supporting and not evidence.opposing:
        return _reason_without_evidence(explanation)
    if explanation["target"] in (explanation.get("predicted") or ()):
        return _reason_for_decision(explanation, evidence)
    supporting, opposing = map(_list, _worth_naming(evidence))
    if is_regression(explanation):
        sides = {"raised by": supporting, "lowered by": opposing}
    else:
        target = class_name(explanation["target"])
        sides = {f"pushed toward {target} by": supporting, "away from it by": opposing}
        if not supporting:
            sides = {f"pushed away from {target} by": opposing}
    return ", " + ", and ".join(f"{verb} {words}" for verb, words in sides.items() if words)


def _reason_without_evidence(explanation: Mapping[str, Any]) -> str:
    reason = f", but no {_unit_noun(explanation)} was found that clearly moves it"
    largest = max(map(abs, explanation["scores"]))
    if 0 < largest <= _NEGLIGIBLE and not is_regression(explanation):
        # Words are shaded against the largest score, however small that is.
        return f"{reason}; even the strongest scores only {largest:.1g}"
    return reason


def _reason_for_decision(explanation: Mapping[str, Any], evidence: _Evidence) -> str:
    supporting, opposing = _worth_naming(evidence)
    noun = _unit_noun(explanation)
    if not supporting:
        return f", despite {_list(opposing)}; no {noun} was found that speaks much for it"
    if not _accounts_for_decision(explanation, evidence):
        reason = f", only partly because of {_list(supporting)}"
    elif _total(supporting) > _total(evidence.supporting) / 2:
        reason = f", mainly because of {_list(supporting)}"
    else:
        reason = f", because of several {noun}s together, such as {_list(supporting)}"
    return f"{reason}, and despite {_list(opposing[:_MAX_DESPITE])}" if opposing else reason


def _accounts_for_decision(explanation: Mapping[str, Any], evidence: _Evidence) -> bool:
    """Whether the supporting words give at least half of the push that carries the target from chance to where it is.

    The rest is what the model says to any text, or what the method missed.
    """
    chance = 1 / (2 if is_multilabel(explanation) else max(len(explanation["classes"]), 2))
    lead = explanation["probability"] - chance
    if explanation.get("scale") == "logit":
        lead = _logit(explanation["probability"]) - _logit(chance)
    return bool(_total(evidence.supporting) >= (lead + _total(evidence.opposing)) / 2)


def _reason_from_search(explanation: Mapping[str, Any]) -> str:
    """Search's scores are only ranks. What it knows is a set of units whose removal changes the decision."""
    noun = _unit_noun(explanation)
    units = explanation["details"]["flip"]
    if is_regression(explanation):
        return f"; these scores only put the {noun}s in an order"
    if not units:
        return f", and no {noun}s were found without which it decides otherwise"
    names = list(dict.fromkeys(_name_unit(explanation, unit) for unit in units))
    if len(names) > _MAX_NAMED:
        return f", and decides otherwise without {len(units):,} of the {noun}s, among them {join_names(names[:2])}"
    return f", and decides otherwise without {join_names(names)}"


def _reason_without_sign(explanation: Mapping[str, Any]) -> str:
    scores = explanation["scores"]
    units = sorted(range(len(scores)), key=lambda unit: -scores[unit])
    least = max(min(scores), _PEER_SHARE * max(scores))
    names = list(dict.fromkeys(_name_unit(explanation, unit) for unit in units if scores[unit] > least))
    if not names:
        return f", and no {_unit_noun(explanation)} stands out"
    return f"; this method points most to {join_names(names[:_MAX_NAMED])}, but cannot tell for or against"


def _weigh(explanation: Mapping[str, Any]) -> _Evidence:
    """A word's occurrences count together, so that none stands on both sides. A negligible side is empty."""
    scores = explanation["scores"]
    errors = explanation["errors"] or [0] * len(scores)
    names: dict[str, str] = {}
    sums: dict[str, float] = {}
    for unit, (score, error) in enumerate(zip(scores, errors, strict=True)):
        if abs(score) > _STANDARD_ERRORS * error:
            name = _name_unit(explanation, unit)
            name = names.setdefault(name.casefold(), name)
            sums[name] = sums.get(name, 0) + score

    negligible = _NEGLIGIBLE
    if is_regression(explanation):
        negligible = _NEGLIGIBLE_SHARE_OF_VALUE * abs(explanation["probability"])
    sides = []
    for sign in (1, -1):
        words = [_Word(name, sign * score) for name, score in sums.items() if sign * score > 0]
        words.sort(key=lambda word: -word.weight)
        sides.append(words if _total(words) > negligible else [])
    return _Evidence(*sides)


def _worth_naming(evidence: _Evidence) -> _Evidence:
    strongest = max(word.weight for side in evidence for word in side)
    sides = []
    for words in evidence:
        least = max(_MINOR_SHARE * strongest, _PEER_SHARE * words[0].weight) if words else 0
        sides.append([word for word in words[:_MAX_NAMED] if word.weight >= least])
    return _Evidence(*sides)


def _name_unit(explanation: Mapping[str, Any], unit: int) -> str:
    name = quote(explanation["words"][unit])
    if isinstance(explanation["text"], str):
        return name
    _, _, segment = explanation["spans"][unit][0]
    return f"{name} in the {'second' if segment else 'first'} text"


def _unit_noun(explanation: Mapping[str, Any]) -> str:
    return "passage" if any(" " in word.strip() for word in explanation["words"]) else "word"


def _list(words: Sequence[_Word]) -> str:
    return join_names([word.name for word in words])


def _total(words: Sequence[_Word]) -> float:
    return sum(word.weight for word in words)


def _logit(probability: float) -> float:
    return math.log(max(probability, _LEAST_PROBABILITY) / max(1 - probability, _LEAST_PROBABILITY))
