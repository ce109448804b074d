"""Testing on the model the words that an explanation's sentence is about to name."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from whyword.arrays import Ints, Masks
from whyword.display.reasons import Reason, first_occurrences, strongest_units
from whyword.display.wording import is_signed
from whyword.errors import TextError
from whyword.explainers.fitting import logit_effects
from whyword.querying.probe import Probe

# Units that are deleted together. Each stands for all occurrences of its word.
Group = list[int]


def confirm_reason(explanation: Mapping[str, Any], probe: Probe, explained: Probe) -> Reason | None:
    """Delete the strongest words of an `Explanation.to_dict()`, and keep those that do what their scores say.

    `explained` is the probe that the method got: `probe` itself, or its view of a margin. The result is None if the
    scores are only an order, or if the model fails on one of the texts.
    """
    if explanation["role"] != "method":
        return None
    queries_before = probe.queries
    probe, explained = probe.under("delete"), explained.under("delete")
    words = np.array(first_occurrences(explanation))
    scores = np.array(explanation["scores"])
    signed = is_signed(explanation)

    def confirm(groups: list[Group], side: int) -> list[Group]:
        allies, direction = side * scores > 0, side if signed else 0
        return [group for group in groups if _has_effect(explained, np.isin(words, group), allies, direction)]

    def without_each(groups: list[Group]) -> Masks:
        return np.array([~np.isin(words, group) for group in groups], bool).reshape(len(groups), len(words))

    units_for, units_against = strongest_units(explanation)
    supporting, opposing = [[unit] for unit in units_for], [[unit] for unit in units_against]
    # A transformer ignores no word. So where the method took only a few passes, one query for one side will do.
    if 2 * probe.cost(without_each(supporting + opposing)) > probe.queries and probe.has("gates"):
        supporting, opposing = ([units_for], []) if units_for else ([], [units_against])
    try:
        # One batch, from which the first tries are answered.
        probe.logits(without_each(supporting + opposing))
        supporting, opposing = confirm(supporting, 1), confirm(opposing, -1)
        deciding, otherwise = _find_deciding(explanation, probe, words, supporting if signed else [])
    except TextError:
        return None
    return Reason(deciding or [*chain(*supporting)], [*chain(*opposing)], otherwise, probe.queries - queries_before)


def _has_effect(probe: Probe, deleted: Masks, allies: Masks, direction: int) -> bool:
    """Whether deleting some units shows that they push in this direction, or in either if that is 0.

    If nothing moves, other words may stand in for them. They then get a second try without those on their side.
    """
    for context in (np.ones(len(probe), bool), deleted | ~allies):
        (effect,) = logit_effects(probe, context, context & ~deleted)
        if effect:
            return bool(direction * effect >= 0)
    return False


def _find_deciding(
    explanation: Mapping[str, Any], probe: Probe, words: Ints, supporting: list[Group]
) -> tuple[list[int], list[str] | None]:
    """The fewest of the strongest words without which the target loses, to its rival if it has one, and the answer."""
    target, versus = explanation["target"], explanation["versus"]
    deciding: list[int] = []
    otherwise = None
    if target not in (explanation["predicted"] or ()):
        return deciding, otherwise
    for count in range(len(supporting), 0, -1):
        units = [*chain(*supporting[:count])]
        (decided,) = probe.decided(~np.isin(words, units))
        answer = [probe.classes[column] for column in np.flatnonzero(decided)]
        if target in answer or (versus is not None and versus not in answer):
            break
        deciding, otherwise = units, answer
    return deciding, otherwise
