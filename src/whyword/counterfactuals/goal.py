"""What a counterfactual must reach, and how near a text comes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.querying.predictor import Predictions, Predictor
from whyword.text.units import Text

# A flip must lie this many times a model's noise beyond the boundary, or another call could undo it.
_TIMES_THE_NOISE = 2


class Progress(NamedTuple):
    """For each text, a logit that rises toward the goal, and whether the goal is reached."""

    nearness: Floats
    reached: Masks


class Destination(NamedTuple):
    """The outcome that a text reaches or comes nearest."""

    reached: bool
    name: str
    probability: float


class Goal:
    """The aim of a search: to reach the outcome `target` or, without one, any other than the text's own."""

    def __init__(self, predictor: Predictor, text: Text, target: int | None) -> None:
        self.predictor = predictor
        outcomes = predictor.outcomes
        prediction = predictor.predict([text])
        decided = prediction.decided[0]
        if target is None and outcomes.has_opposites:
            # Of independent labels, the likeliest goes, or comes if the text has none.
            label_count = len(outcomes.classes)
            likeliest = int(prediction.logits[0, :label_count].argmax())
            target = likeliest + label_count if decided[likeliest] else likeliest
        self.leaving = target is None
        self.outcome = int(decided.argmax()) if target is None else target
        start = self.outcome if decided[self.outcome] else (decided & outcomes.rivals[self.outcome]).argmax()
        self.start_name = outcomes.names[start]

    def progress(self, texts: Sequence[Text]) -> Progress:
        """Measure how near each text comes to the goal. One on which the model fails scores minus infinity."""
        predictions = self.predictor.predict(texts)
        logits = predictions.logits[:, self.outcome]
        reached = (predictions.decided[:, self.outcome] != self.leaving) & ~predictions.failed
        if noise := self.predictor.model.rounding:
            best_rival = predictions.logits[:, self.predictor.outcomes.rivals[self.outcome]].max(axis=1)
            # Two rival logits lie on either side of the boundary, so their gap is twice the distance to it.
            reached &= abs(logits - best_rival) / 2 > _TIMES_THE_NOISE * noise
        nearness = -logits if self.leaving else logits
        return Progress(np.where(predictions.failed, -np.inf, nearness), reached)

    def destination(self, prediction: Predictions) -> Destination:
        """Name the outcome that the prediction on one edited text reaches, or else comes nearest."""
        outcomes = self.predictor.outcomes
        probabilities = prediction.values[0]
        decided = prediction.decided[0]
        outcome = self.outcome
        if self.leaving:
            # An outcome that the model decides for comes before any that is only likelier.
            merit = np.where(outcomes.rivals[self.outcome], probabilities + decided, -np.inf)
            outcome = int(merit.argmax())
        return Destination(bool(decided[outcome]), outcomes.names[outcome], float(probabilities[outcome]))
