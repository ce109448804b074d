"""Where no single edit moves the model: delete many words at once, and put back those that can stay."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice

import numpy as np

from whyword.counterfactuals.trials import Flip, Trials
from whyword.explainers.pruning import prune
from whyword.text.deletion import deletions
from whyword.text.units import Span

_SETS_PER_BATCH = 8
# Pruning ends in one of many minimal sets. It starts again until this many tries in a row have found no smaller one.
_PATIENCE = 3
# Up to this many words, every set is tried in the end. The largest budget could not pay for one word more.
_MOST_WORDS_TO_LIST = 16


class GroupSearch:
    """Searches for a small set of words to delete. It also works for a model that gives only labels."""

    def __init__(self, trials: Trials, spans: Sequence[Span], rng: np.random.Generator) -> None:
        self.is_exhausted = False
        self._trials = trials
        self._spans = spans
        self._rng = rng
        self._sets = _sets_to_delete(spans, trials.budget.remaining, rng)

    def run(self, queries: int) -> list[Span]:
        """Spend up to `queries` on finding words whose deletion reaches the goal, and more on shrinking that set."""
        stop_at = max(self._trials.queries_left - queries, 0)
        while not self.is_exhausted and self._trials.queries_left > stop_at:
            if flipping := self._first_that_flips(list(islice(self._sets, self._batch_size))):
                return self._shrink(flipping)
        return []

    @property
    def _batch_size(self) -> int:
        return min(_SETS_PER_BATCH, self._trials.queries_left)

    def _first_that_flips(self, sets: list[list[Span]]) -> list[Span]:
        self.is_exhausted = not sets
        sets.sort(key=len)
        reached = self._trials.run([deletions(self._trials.text, spans) for spans in sets]).reached
        return sets[int(reached.argmax())] if reached.any() else []

    def _shrink(self, flipping: list[Span]) -> list[Span]:
        best = self._prune(flipping)
        tries_left = _PATIENCE
        while tries_left and len(best) > 1 and self._trials.queries_left:
            # With other words gone too, some of these may stay. The order decides which are put back first.
            others = [span for span in self._spans if span not in best and self._rng.random() < 1 / 2]
            widened = [*best, *others]
            widened = [widened[index] for index in self._rng.permutation(len(widened))]
            pruned = self._prune(widened) if self._flips(widened) else best
            tries_left = _PATIENCE if len(pruned) < len(best) else tries_left - 1
            best = min(best, pruned, key=len)
        return best

    def _prune(self, spans: list[Span]) -> list[Span]:
        spans, is_minimal = prune(spans, self._flips)
        self._trials.flips.append(Flip(tuple(deletions(self._trials.text, spans)), is_minimal=is_minimal))
        return spans

    def _flips(self, spans: list[Span]) -> bool | None:
        if not self._trials.queries_left:
            return None
        return bool(self._trials.run([deletions(self._trials.text, spans)]).reached[0])


def _sets_to_delete(spans: Sequence[Span], budget: int, rng: np.random.Generator) -> Iterator[list[Span]]:
    """Yield random sets of words of every size and then, if the text is short, every possible set."""
    if not spans:
        return
    is_short = len(spans) <= _MOST_WORDS_TO_LIST
    # Twice the budget, since a repeated set costs nothing.
    for _ in range(min(2 * budget, 2 ** len(spans)) if is_short else 2 * budget):
        size = rng.integers(1, len(spans), endpoint=True)
        yield [spans[index] for index in rng.permutation(len(spans))[:size]]
    if is_short:
        for count in range(1, len(spans) + 1):
            yield from map(list, combinations(spans, count))
