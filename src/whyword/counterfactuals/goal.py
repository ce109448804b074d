"""What a counterfactual must reach, and how near an edited text comes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.querying.predictor import Predictor
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Text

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
