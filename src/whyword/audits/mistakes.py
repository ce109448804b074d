"""Which mistakes a model makes, and which words push it into them."""

import warnings
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np

from whyword.arrays import Ints
from whyword.audits.corpus import Corpus
from whyword.audits.trials import removal
from whyword.counterfactuals.api import Counterfactual, find_counterfactual
from whyword.errors import TextError, WhywordWarning
from whyword.patterns.pattern import Pattern, keys_of, phrase
from whyword.querying.subject import Subject
from whyword.text.units import segments

MOST_KINDS = 6
_WORDS_PER_TEXT, _WORDS_SHOWN = 12, 8
_REMEDIES, _LEAST_FOR_REMEDY = 3, 20
SURE = 0.9


class Culprit(NamedTuple):
    """A word that pushes toward the wrong side: in how many mistakes, by how much, and how many it decides."""

    word: str
    texts: int
    push: float
    mended: int


@dataclass(frozen=True, eq=False)
class Kind:
    """The texts that are labelled as one side and predicted as another, the surest first."""

    label: int
    predicted: int
    rows: Ints


def confusion(corpus: Corpus) -> Ints:
    """The number of texts, by labelled side and predicted side."""
    return corpus.truth.T.astype(np.int64) @ corpus.answers.decided.astype(np.int64)


def kinds(corpus: Corpus, subject: Subject) -> list[Kind]:
    """The most frequent first."""
    found = []
    for label, predicted in np.argwhere(confusion(corpus) * subject.sides.rivals):
        rows = np.flatnonzero(corpus.truth[:, label] & corpus.answers.decided[:, predicted])
        found.append(Kind(label, predicted, rows[np.argsort(-corpus.answers.logits[rows, predicted], kind="stable")]))
    return sorted(found, key=lambda kind: -len(kind.rows))


def surest(corpus: Corpus, found: list[Kind]) -> list[tuple[int, Kind]]:
    """The rows on which the model is sure of another side than the label. Some labels among them may be wrong."""
    logits, least = corpus.answers.logits, np.log(SURE / (1 - SURE))
    sure = [(int(row), kind) for kind in found for row in kind.rows if logits[row, kind.predicted] >= least]
    return sorted(sure, key=lambda pair: -logits[pair[0], pair[1].predicted])


def remedies(
    corpus: Corpus, subject: Subject, found: list[Kind], budget: int, seed: int, masked_model: str | None
) -> dict[int, Counterfactual]:
    """For a few mistakes of the commonest kinds, the edit that would have made the model right."""
    sides, remedied = subject.sides, {}
    # The least sure, since the surest are often wrong labels.
    in_turns = (
        pair for turn in zip_longest(*([(row, kind) for row in kind.rows[::-1]] for kind in found)) for pair in turn
    )
    for row, kind in islice(filter(None, in_turns), _REMEDIES if budget >= _REMEDIES * _LEAST_FOR_REMEDY else 0):
        # Of independent labels, only one that is missing can be asked for.
        if not sides.regression and sides.signs[kind.label] > 0:
            with suppress(TextError), warnings.catch_warnings(action="ignore", category=WhywordWarning):
                own = find_counterfactual(
                    subject.model, corpus.texts[row], int(kind.label), budget // _REMEDIES, seed, masked_model
                )
                remedied[int(row)] = own
                subject.queries += own.queries + own.word_queries
    return remedied


def culprits(
    corpus: Corpus, subject: Subject, kind: Kind, budget: int, seed: int, advance: Callable[[int], None]
) -> tuple[list[Culprit], int]:
    """The words that push most, and in how many of the mistakes they were looked for.

    Each text loses, one at a time, those of its words that go most with the wrong side in all the texts.
    """
    index, side = corpus.index, kind.predicted
    leaning = corpus.correlations(corpus.answers.logits[:, [side]] - corpus.answers.logits[:, [kind.label]])[:, 0]
    suspicion = {index.pattern(column): leaning[column] for column in np.flatnonzero(index.sizes == 1).tolist()}
    rows = np.random.default_rng(seed).permutation(kind.rows[corpus.first[kind.rows]])[: budget // _WORDS_PER_TEXT]
    effects: dict[Pattern, list[tuple[float, float, bool]]] = defaultdict(list)
    for row in rows:
        text = subject.seen(corpus.texts[row])
        words = {phrase((key,), at): None for at, part in enumerate(segments(text)) for key in keys_of(part)[1]}
        tried = sorted(words, key=lambda word: -suspicion.get(word, 0))[:_WORDS_PER_TEXT]
        without = subject.ask([removal(text, word)[1] for word in tried])
        for word, values, logits, decided in zip(tried, *without, strict=True):
            drops = corpus.answers.logits[row, side] - logits[side], corpus.answers.values[row, side] - values[side]
            if drops[0] > 0:
                effects[word].append((*drops, decided[kind.label]))
        advance(len(tried))
    # By the logit, since a sure model's probability hardly moves.
    ranked = sorted(effects.items(), key=lambda item: -sum(own[0] for own in item[1]))[:_WORDS_SHOWN]
    return [
        Culprit(word.name, len(own), float(np.mean([each[1] for each in own])), sum(bool(each[2]) for each in own))
        for word, own in ranked
    ], len(rows)
