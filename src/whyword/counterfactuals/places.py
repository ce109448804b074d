"""Which words to edit first."""

from collections.abc import Sequence

import numpy as np

from whyword.arrays import Floats
from whyword.counterfactuals.goal import Goal
from whyword.explainers.focus import Focus
from whyword.explainers.gates import GATE_POINTS, integrate_gates
from whyword.models.contract import Capability
from whyword.querying.probe import Probe
from whyword.querying.settings import ProbeSettings
from whyword.text.edits import Edit
from whyword.text.units import Span, Text

GATED_COST = GATE_POINTS + 1


def hindrance(goal: Goal, text: Text, budget: int, rng: np.random.Generator) -> tuple[dict[Span, float], int]:
    """How much each word keeps the text from the goal, and the queries that this took."""
    model, sides = goal.subject.model, goal.subject.sides
    reading = model.read(text, "words")
    spans = [unit[0] for unit in reading.units]
    if budget < 2 or not spans:
        return dict.fromkeys(spans, 0.0), 0
    # Toward a goal that the text lacks, the class to explain is the one that it has.
    held = goal.side if goal.sign < 0 or sides.paired else None
    probe = Probe(model, reading, ProbeSettings(target=None if held is None else int(sides.columns[held])))
    sign = 1 if held is None else -goal.sign * sides.signs[held]
    scores: Floats
    if budget >= GATED_COST and model.has(Capability.GATES):
        scores = sign * integrate_gates(probe)
    elif len(spans) < budget:
        logits = probe.logits(~np.eye(len(spans) + 1, len(spans), dtype=bool)).clip(-40, 40)
        scores = sign * (logits[-1] - logits[:-1])
    else:
        scores = Focus(budget=budget)(probe, rng)
    return dict(zip(spans, scores.tolist(), strict=True)), probe.queries


def before(span: Span, edits: Sequence[Edit]) -> Span | None:
    """Where a word of the edited text stood before the edits, unless it is new."""
    shift = 0
    for edit in sorted(own for own in edits if own.segment == span.segment):
        if span.end - shift <= edit.start:
            break
        if span.start - shift < edit.start + len(edit.new):
            return None
        shift += len(edit.new) - (edit.end - edit.start)
    return Span(span.start - shift, span.end - shift, span.segment)
