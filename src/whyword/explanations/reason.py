"""Testing on the model the words that an explanation's sentence is about to name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from whyword.arrays import Masks
from whyword.display.reasons import Reason, first_occurrences, strongest_units
from whyword.display.wording import is_signed
from whyword.errors import TextError
from whyword.explainers.scaling import logit_effects
from whyword.querying.probe import Probe


def confirm_reason(explanation: Mapping[str, Any], probe: Probe, explained: Probe) -> Reason | None:
    """Delete the strongest words of an `Explanation.to_dict()`, and keep those that do what their scores say.

    `explained` is the probe that the method got: `probe` itself, or its view of a margin. The result is None if the
    scores are only an order, or if the model fails on one of the texts.
    """
    if explanation["role"] != "method":
        return None
    queries_before = probe.queries
    words = np.array(first_occurrences(explanation))
    scores = np.array(explanation["scores"])
    signed = is_signed(explanation)
    probe, explained = probe.under("delete"), explained.under("delete")

    def confirm(units: list[int], side: int) -> list[int]:
        return [unit for unit in units if _has_effect(explained, words == unit, side * scores > 0, side * signed)]

    supporting, opposing = strongest_units(explanation)
    try:
        supporting, opposing = confirm(supporting, 1), confirm(opposing, -1)
        deciding, otherwise = _find_deciding(explanation, probe, words, supporting if signed else [])
    except TextError:
        return None
    return Reason(deciding or supporting, opposing, otherwise, probe.queries - queries_before)


def _has_effect(probe: Probe, word: Masks, allies: Masks, direction: int) -> bool:
    """Whether deleting the word shows that it pushes in this direction, or in either if that is 0.

    Other words may stand in for it, so it gets a second try in the text without those that score on its side.
    """
    effect = 0.0
    for context in (np.ones(len(probe), bool), word | ~allies):
        effect += logit_effects(probe, context, context & ~word)[0]
        if direction * effect > 0 or (effect and not direction):
            return True
    return False


def _find_deciding(
    explanation: Mapping[str, Any], probe: Probe, words: np.ndarray, supporting: list[int]
) -> tuple[list[int], list[str] | None]:
    """The fewest of the strongest words without which the target loses, to its rival if it has one, and the answer."""
    target, versus = explanation["target"], explanation["versus"]
    if target not in (explanation["predicted"] or ()):
        return [], None
    for count in range(1, len(supporting) + 1):
        (decided,) = probe.decided(~np.isin(words, supporting[:count]))
        answer = [probe.classes[column] for column in np.flatnonzero(decided)]
        if target not in answer and (versus is None or versus in answer):
            return supporting[:count], answer
    return [], None
