"""Choosing the patterns that are worth a test, without a query."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

import numpy as np

from whyword.arrays import Floats
from whyword.audits.corpus import Corpus
from whyword.audits.overlap import Cue, covers, merged
from whyword.patterns.index import Index

# Of two patterns in the same texts, the longer holds the shorter, so a test of it covers both.
_FOR_LENGTH = 1e-6
# How many patterns are looked through for each place, since the strongest are often variants of one.
_VARIANTS = 10


@dataclass(frozen=True, eq=False)
class Candidate(Cue):
    association: float
    strength: float
    purity: float


def candidate(corpus: Corpus, column: int) -> Candidate:
    rows, side = corpus.index.rows(column), int(corpus.strength[column].argmax())
    return Candidate(
        corpus.index.pattern(column),
        rows,
        side,
        int(corpus.truth[rows, side].sum()),
        float(corpus.association[column, side]),
        float(corpus.strength[column, side]),
        float(corpus.purity[column, side]),
    )


def screen(corpus: Corpus, explained: Sequence[Floats], count: int) -> list[Candidate]:
    """The user's patterns, and then in turns up to `count` of each kind that is worth a test.

    Those are the strongest associations, the purest, the patterns that best predict each of `explained`, and shapes.
    """
    index = corpus.index
    own = [column for column, pattern in enumerate(index.expressions) if pattern.own]
    shapes = [int(at) for at in np.argsort(-corpus.strength[: len(index.expressions)].max(axis=1)) if at not in own]
    associated = [_leading(corpus, merit.max(axis=1), count) for merit in (corpus.strength, corpus.purity)]
    lanes = [*associated, *(telling(index, values, count) for values in explained), shapes]
    in_turns = [column for turn in zip_longest(*lanes) for column in turn if column is not None]
    return [candidate(corpus, column) for column in dict.fromkeys([*own, *in_turns])]


def _leading(corpus: Corpus, merit: Floats, count: int) -> list[int]:
    """The words and phrases of the highest merit, without their variants."""
    sizes = corpus.index.sizes
    order = np.argsort(-merit * (1 + _FOR_LENGTH * sizes), kind="stable")
    best = order[(sizes[order] > 0) & (merit[order] > 0)][: _VARIANTS * count]
    cues = {candidate(corpus, column): int(column) for column in best}
    return [cues[group[0]] for group in merged(cues, partial(covers, corpus.texts), count)]


def telling(index: Index, values: Floats, count: int) -> list[int]:
    """Forward selection: each next pattern best predicts what those before it leave of the values.

    A rare cue that overrules its texts comes early here, though thousands of words have a stronger association.
    """
    basis = np.full((len(values), 1), len(values) ** -0.5)
    left = values - values.mean(axis=0)
    products = index.holds.T @ left
    # Each pattern's squared length, outside what the chosen ones span.
    lengths = index.counts * (1 - index.counts / len(values))
    chosen: list[int] = []
    while len(chosen) < min(count, len(index)):
        gains = abs(products).max(axis=1) ** 2 * (lengths > 1e-6) / np.maximum(lengths, 1e-6)
        best = int((gains * (1 + _FOR_LENGTH * index.sizes)).argmax())
        if gains[best] <= 1e-9 * (values**2).sum():
            break
        chosen.append(best)
        new = index.holds[:, [best]].toarray()[:, 0]
        new -= basis @ (new @ basis)
        new /= np.linalg.norm(new)
        basis, along = np.column_stack([basis, new]), index.holds.T @ new
        products -= np.outer(along, new @ left)
        lengths -= along**2
    return chosen
