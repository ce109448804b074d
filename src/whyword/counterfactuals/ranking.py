"""Which words to edit first."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from whyword.arrays import Floats
from whyword.counterfactuals.goal import Goal
from whyword.errors import TextError
from whyword.explainers.fitting import finite_logits
from whyword.explainers.focus import OPPOSING, SUPPORTING, focus_on_side
from whyword.explainers.gates import integrate_gates
from whyword.models.contract import Capability
from whyword.models.parsing import ParsedText
from whyword.querying.probe import Probe
from whyword.querying.settings import ProbeSettings
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Span


def rank_words(
    goal: Goal, edits: Sequence[Edit], budget: int, rng: np.random.Generator, gate_points: int
) -> tuple[list[Span], bool]:
    """Rank the words that the edits have left, starting with those that hold the text back most from the goal.

    Return their places in the original text, and whether none of them was seen to matter.
    """
    parsed = goal.predictor.model.read(apply_edits(goal.text, edits), "words")
    spans = [_span_before_edits(unit[0], edits) for unit in parsed.units]
    is_flat = False
    if budget >= 2 and spans:
        # The search sets aside the texts that fail, so it can still try the words in their order.
        with suppress(TextError):
            hindrance = _hindrance(goal, parsed, budget, rng, gate_points)
            spans = [spans[index] for index in np.argsort(-hindrance, kind="stable")]
            is_flat = not hindrance.any()
    return [span for span in spans if span is not None], is_flat


def _hindrance(goal: Goal, parsed: ParsedText, budget: int, rng: np.random.Generator, gate_points: int) -> Floats:
    """Score how much each word holds the text back from the goal, by the best method that the budget allows."""
    model = goal.predictor.model
    outcomes = goal.predictor.outcomes
    if goal.leaving or outcomes.has_opposites:
        explained_class = int(outcomes.columns[goal.outcome])
        wants_class = not goal.leaving and not outcomes.opposite[goal.outcome]
    else:
        # Toward a class that the text lacks, what hinders is what supports the class that it has.
        explained_class = None
        wants_class = False
    sign = OPPOSING if wants_class else SUPPORTING

    probe = Probe(model, parsed, ProbeSettings(target=explained_class), charge_to=goal.predictor.querier.budget)
    if budget > gate_points and model.has(Capability.GATES):
        return np.asarray(sign * integrate_gates(probe, gate_points))
    if len(probe) < budget:
        # Each row lacks one word, but for the last, which is the whole text.
        keep = ~np.eye(len(probe) + 1, len(probe), dtype=bool)
        logits = finite_logits(probe, keep)
        return np.asarray(sign * (logits[-1] - logits[:-1]))
    effects, _ = focus_on_side(probe, sign, budget, budget, rng)
    return effects


def _span_before_edits(span: Span, edits: Sequence[Edit]) -> Span | None:
    """Find where a word of the edited text stood before the edits, or None if an edit put it in."""
    shift = 0
    for edit in sorted(edit for edit in edits if edit.segment == span.segment):
        if span.end - shift <= edit.start:
            break
        if span.start - shift < edit.start + len(edit.new):
            return None
        shift += len(edit.new) - (edit.end - edit.start)
    return Span(span.start - shift, span.end - shift, span.segment)
