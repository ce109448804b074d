"""WordsWorth scores: the model's output on each word alone."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from whyword.explainers.contract import Method, Scores
from whyword.models.contract import Capability
from whyword.querying.probe import Probe


@dataclass(frozen=True, kw_only=True)
class WordsWorth(Method):
    """Score each word by the output on that word alone, minus the output on nothing.

    A run keeps these outputs in one table, whose cost `details` gives apart from the text's.

    Parameters
    ----------
    positional : bool, default False
        Keep each word at the position that it has in the text, with padding around it. This needs a model of
        fixed length.
    name : str, default "wordsworth"
        What results call this method. Its random numbers, if it draws any, depend on the name.

    Examples
    --------
    >>> import whyword
    >>> def model(texts):
    ...     return [0.9 if "great" in text else 0.2 for text in texts]
    >>> whyword.explain(model, "a great film", method=whyword.WordsWorth()).scores.round(2).tolist()
    [0.0, 0.7, 0.0]
    """

    positional: bool = False
    name: str = "wordsworth"

    @property
    def needs(self) -> Capability | None:
        return Capability.FIXED_LENGTH if self.positional else None

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        if not self.positional:
            scores, cost = probe.alone()
            return Scores(scores, details=cost)
        # A row for each unit alone, and a last row that keeps nothing.
        keep = np.eye(len(probe) + 1, len(probe), dtype=bool)
        outputs = probe.under("pad")(keep)
        return Scores(outputs[:-1] - outputs[-1])
