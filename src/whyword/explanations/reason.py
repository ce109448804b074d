"""Testing on the model the words that an explanation's sentence is about to name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from whyword.arrays import Floats, Ints, Masks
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

    try:
        sides = strongest_units(explanation)
        supporting, opposing = _confirm(explained, sides, words, scores, signed)
        deciding, otherwise = _find_deciding(explanation, probe, words, supporting if signed else [])
    except TextError:
        return None
    return Reason(deciding or supporting, opposing, otherwise, probe.queries - queries_before)


def _confirm(
    probe: Probe, sides: tuple[list[int], list[int]], words: Ints, scores: Floats, signed: bool
) -> tuple[list[int], list[int]]:
    """Of the supporting and the opposing units, those whose deletion shows their effect."""
    groups = [[unit] for side in sides for unit in side]
    if not groups:
        return sides
    # A transformer ignores no word. So where the method took only a few passes, one for each side will do.
    if 2 * probe.cost(~_mask_groups(words, groups)) > probe.queries and probe.has("gates"):
        groups = [side for side in sides if side]
    masks = _mask_groups(words, groups)
    # One batch, from which the tests below are answered.
    probe.logits(~masks)
    confirmed: dict[int, list[int]] = {1: [], -1: []}
    for group, mask in zip(groups, masks, strict=True):
        side = 1 if group[0] in sides[0] else -1
        if _has_effect(probe, mask, side * scores > 0, side if signed else 0):
            confirmed[side] += group
    return confirmed[1], confirmed[-1]


def _mask_groups(words: Ints, groups: list[list[int]]) -> Masks:
    return np.array([np.isin(words, group) for group in groups])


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
    explanation: Mapping[str, Any], probe: Probe, words: Ints, supporting: list[int]
) -> tuple[list[int], list[str] | None]:
    """The fewest of the strongest words without which the target loses, to its rival if it has one, and the answer."""
    target, versus = explanation["target"], explanation["versus"]
    deciding: list[int] = []
    otherwise = None
    if target not in (explanation["predicted"] or ()):
        return deciding, otherwise
    for count in range(len(supporting), 0, -1):
        (decided,) = probe.decided(~np.isin(words, supporting[:count]))
        answer = [probe.classes[column] for column in np.flatnonzero(decided)]
        if target in answer or (versus is not None and versus not in answer):
            break
        deciding, otherwise = supporting[:count], answer
    return deciding, otherwise
