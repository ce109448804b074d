"""What a counterfactual must reach, how near an edited text comes, and which words hold it back."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.errors import TextError
from whyword.explainers.fitting import finite_logits
from whyword.explainers.focus import OPPOSING, SUPPORTING, focus_on_side
from whyword.explainers.gates import integrate_gates
from whyword.models.contract import Capability
from whyword.models.parsing import ParsedText
from whyword.querying.predictor import Predictor
from whyword.querying.probe import Probe
from whyword.querying.settings import ProbeSettings
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Span, Text

# A flip must lie this many times a model's noise beyond the boundary, or another call could undo it.
_TIMES_THE_NOISE = 2


class Progress(NamedTuple):
    """For each text, a logit that rises toward the goal, and whether the goal is reached."""

    nearness: Floats
    reached: Masks


class Goal:
    """The aim of a search: to bring a text to the outcome `target` or, without one, to any other than its own."""

    def __init__(self, predictor: Predictor, text: Text, target: int | None) -> None:
        self.predictor = predictor
        self.text = text
        self.budget = predictor.querier.budget
        outcomes = predictor.outcomes
        prediction = predictor.predict([text])
        decided = prediction.decided[0]
        if target is None and outcomes.has_opposites:
            # Of independent labels, the likeliest that the text has goes, or comes if the text has none.
            label_count = len(outcomes.classes)
            likeliest = max(range(label_count), key=lambda label: (decided[label], prediction.logits[0, label]))
            target = likeliest + label_count if decided[likeliest] else likeliest
        self.leaving = target is None
        self.outcome = int(decided.argmax()) if target is None else target
        start = self.outcome if decided[self.outcome] else (decided & outcomes.rivals[self.outcome]).argmax()
        self.start_name = outcomes.names[start]

    @property
    def queries_left(self) -> int:
        """The queries that the search may still spend. One is kept back to confirm the result."""
        return max(self.budget.remaining - 1, 0)

    def progress(self, texts: Sequence[Text]) -> Progress:
        """Measure how near each text comes to the goal. One on which the model fails scores minus infinity."""
        predictions = self.predictor.predict(texts)
        logits = predictions.logits[:, self.outcome]
        reached = (predictions.decided[:, self.outcome] != self.leaving) & ~predictions.failed
        if noise := self.predictor.model.rounding:
            reached &= abs(self.predictor.outcomes.margins(predictions.logits, self.outcome)) > _TIMES_THE_NOISE * noise
        nearness = -logits if self.leaving else logits
        return Progress(np.where(predictions.failed, -np.inf, nearness), reached)

    def try_edits(self, edit_sets: Sequence[Sequence[Edit]]) -> Progress:
        """Try each set of edits on the text. One that leaves no word, or exceeds the budget, scores minus infinity."""
        texts = [apply_edits(self.text, edits) for edits in edit_sets]
        has_words = np.array([any(map(str.isalnum, "".join(text))) for text in texts], bool)
        nearness = np.full(len(texts), -np.inf)
        reached = np.zeros(len(texts), bool)
        with self.predictor.querier.limited_to(self.queries_left):
            nearness[has_words], reached[has_words] = self.progress([texts[i] for i in np.flatnonzero(has_words)])
        return Progress(nearness, reached)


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
    wants_label = outcomes.has_opposites and not outcomes.opposite[goal.outcome]
    sign = OPPOSING if wants_label else SUPPORTING
    # Of rival classes, what hinders is what supports the class that the text has, which a probe explains by default.
    target = int(outcomes.columns[goal.outcome]) if goal.leaving or outcomes.has_opposites else None
    probe = Probe(model, parsed, ProbeSettings(target=target), charge_to=goal.predictor.querier.budget)
    if budget > gate_points and model.has(Capability.GATES):
        return np.asarray(sign * integrate_gates(probe, gate_points))
    if len(probe) >= budget:
        return focus_on_side(probe, sign, budget, budget, rng)[0]
    # Each row lacks one word, but for the last, which is the whole text.
    logits = finite_logits(probe, ~np.eye(len(probe) + 1, len(probe), dtype=bool))
    return np.asarray(sign * (logits[-1] - logits[:-1]))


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
