"""Trying sets of edits on the text, and remembering those that reach the goal."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whyword.counterfactuals.goal import Goal, Progress
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Text

# The result is confirmed by a query of its own.
_CONFIRMING_QUERIES = 1


class Flip(NamedTuple):
    """Edits that reach the goal. `strain` is how much less fluent they make the text, or None if not measured."""

    edits: tuple[Edit, ...]
    strain: float | None = None
    # Whether the budget lasted to show that no edit can be spared.
    is_minimal: bool = True


class Trials:
    """Tries edits on the model within the budget, and holds the flips that the stages of a search have found."""

    def __init__(self, goal: Goal, text: Text) -> None:
        self.goal = goal
        self.text = text
        self.budget = goal.predictor.querier.budget
        self.flips: list[Flip] = []

    @property
    def queries_left(self) -> int:
        return max(self.budget.remaining - _CONFIRMING_QUERIES, 0)

    def run(self, edit_sets: Sequence[Sequence[Edit]]) -> Progress:
        """Try each set of edits. One that leaves no word, or exceeds the budget, scores minus infinity."""
        texts = [apply_edits(self.text, edits) for edits in edit_sets]
        has_words = np.array([any(map(str.isalnum, "".join(text))) for text in texts], bool)
        nearness = np.full(len(texts), -np.inf)
        reached = np.zeros(len(texts), bool)
        with self.goal.predictor.querier.limited_to(self.queries_left):
            nearness[has_words], reached[has_words] = self.goal.progress([texts[i] for i in np.flatnonzero(has_words)])
        return Progress(nearness, reached)
