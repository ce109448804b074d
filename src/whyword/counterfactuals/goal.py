"""What a counterfactual must reach, and how near a text comes."""

from collections.abc import Sequence

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.querying.subject import Answers, Subject
from whyword.text.units import Text

# A flip must lie this many times a model's noise beyond the boundary, or another call could undo it.
_CLEAR_OF_NOISE = 2


class Goal:
    """To reach the side `target` or, without one, to leave the side that the text is on."""

    def __init__(self, subject: Subject, text: Text, target: int | None) -> None:
        self.subject = subject
        answers = subject.ask([text])
        decided = answers.decided[0]
        if target is None and subject.sides.paired:
            # Of independent labels, the likeliest goes, or comes if the text has none.
            likeliest = int(answers.logits[0, : len(subject.sides.classes)].argmax())
            target = likeliest + len(subject.sides.classes) * int(decided[likeliest])
        self.side, self.sign = (int(decided.argmax()), -1) if target is None else (target, 1)
        held = self.side if decided[self.side] else (decided & subject.sides.rivals[self.side]).argmax()
        self.start = subject.sides.names[held]

    def nearness(self, texts: Sequence[Text]) -> tuple[Floats, Masks]:
        """For each text, a logit that rises toward the goal, and whether it is reached."""
        answers, noise = self.subject.ask(texts), self.subject.model.rounding
        reached = answers.decided[:, self.side] == (self.sign > 0)
        if noise:
            rivals = answers.logits[:, self.subject.sides.rivals[self.side]].max(axis=1)
            reached &= abs(answers.logits[:, self.side] - rivals) > 2 * _CLEAR_OF_NOISE * noise
        return self.sign * answers.logits[:, self.side], reached

    def outcome(self, answers: Answers) -> tuple[bool, str, float]:
        """For one text: whether it reaches the goal, the side that it reaches or comes nearest, and its probability."""
        values, decided = answers.values[0], answers.decided[0]
        others = np.where(self.subject.sides.rivals[self.side], values + decided, -np.inf)
        side = self.side if self.sign > 0 else int(others.argmax())
        return bool(decided[side]), self.subject.sides.names[side], float(values[side])
