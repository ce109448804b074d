from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import logit
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import Ridge

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.explainers.contract import Budgeted, Scores
from whyword.models.contract import Capability, digest
from whyword.querying.probe import Probe
from whyword.text.inputs import as_texts
from whyword.text.units import UNSPACED, Text, split_words, without_breaks

# The texts kept on each side of the boundary, and those reported.
_KEPT, _SHOWN = 10, 5
_SHARE_FOR_PROTOTYPES = 0.25
_FEWEST_PER_ROUND = 8
# How many counts a word's frequency is worth, in the chance that it follows another.
_SMOOTHING = 5.0
_EDGE = ""

Words = tuple[str, ...]


@dataclass(frozen=True, init=False, eq=False)
class Xprob(Budgeted):
    """XPROB (Cai, Zimek, Ntoutsi and Wunder, 2024), as we read its abstract: a linear fit over realistic neighbours.

    The corpus's nearest texts of another class are edited toward the text, one of its words at a time, in the place
    that the corpus's word pairs make likeliest. `details` has the nearest `factuals` and `counterfactuals`, and in
    `extrinsic` the scores of the words that only the neighbours hold.
    """

    name: str = "xprob"

    def __init__(self, corpus: Iterable[Text], *, budget: int | None = None, name: str = "xprob") -> None:
        texts = as_texts(corpus)
        if not all(isinstance(text, str) for text in texts):
            raise WhywordError("xprob edits single texts, but its corpus holds pairs.")
        vars(self).update(budget=budget, name=name, _corpus=_Corpus([str(text) for text in texts]))
        self.__post_init__()

    def needs(self) -> list[Capability]:
        return [Capability.CLASSES]

    def identity(self, budget: int) -> dict[str, Any]:
        return super().identity(budget) | {"corpus": vars(self)["_corpus"].digest}

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        if not isinstance(probe.text, str) or probe.units not in ("words", "types"):
            raise WhywordError('xprob scores the words of a single text. Use units="words" or "types".')
        corpus: _Corpus = vars(self)["_corpus"]
        budget = self.budget or probe.budget
        own = _words(probe.text[: max(span.end for unit in probe.spans for span in unit)])
        near = _Neighbours(probe, corpus, own)
        for start in range(0, len(nearest := corpus.nearest(own, int(budget * _SHARE_FOR_PROTOTYPES))), _KEPT):
            if len(near.nearest(same=False)) < _KEPT:
                near.add(nearest[start : start + _KEPT])
        parents = near.nearest(same=False)
        notes = [] if parents else ["xprob found no text of another class near this one, so its scores say little."]
        parents = parents or near.nearest(same=True)
        # A round adds one word, so a long text needs many small rounds.
        size = max((budget - probe.queries) // len({*own}), _FEWEST_PER_ROUND)
        tried: set[tuple[Words, str]] = set()
        while (room := min(size, budget - probe.queries)) > 0:
            steps = [(parent, word) for parent in parents for word in _lacking(own, parent)]
            if not (steps := [step for step in steps if step not in tried]):
                break
            chosen = [steps[at] for at in rng.permutation(len(steps))[:room]]
            tried.update(chosen)
            near.add([corpus.with_word(parent, word, own) for parent, word in chosen])
            parents = [*near.nearest(same=False), *near.nearest(same=True)]
        weights = near.fit()
        extrinsic = sorted(weights.keys() - _folded(own), key=lambda word: (-abs(weights[word]), word))[: 2 * _SHOWN]
        details = {
            "extrinsic": {word: weights[word] for word in extrinsic},
            "factuals": list(map(_joined, near.nearest(same=True)[:_SHOWN])),
            "counterfactuals": list(map(_joined, near.nearest(same=False)[:_SHOWN])),
        }
        scores = [sum(weights.get(word, 0) for word in _folded(_words(unit))) for unit in probe.words]
        return Scores(np.array(scores), details=details, notes=notes)


class _Corpus:
    def __init__(self, texts: Sequence[str]) -> None:
        self.digest = digest(list(texts))[:16]
        self._texts = list(dict.fromkeys(filter(None, map(_words, texts))))
        if len(self._texts) < 2:
            raise WhywordError(f"xprob needs a corpus of texts like yours, but got {len(self._texts)} different ones.")
        self._tfidf = TfidfVectorizer(analyzer=_folded)
        self._vectors = self._tfidf.fit_transform(self._texts)
        self._pairs = Counter(pair for text in self._texts for pair in pairwise((_EDGE, *_folded(text), _EDGE)))
        self._counts: Counter[str] = Counter()
        for (word, _), count in self._pairs.items():
            self._counts[word] += count
        self._total = self._counts.total()

    def nearest(self, words: Words, count: int) -> list[Words]:
        likeness = (self._vectors @ self._tfidf.transform([words]).T).toarray()[:, 0]
        return [self._texts[at] for at in np.argsort(-likeness, kind="stable")[:count]]

    def nearness(self, words: Words, others: Sequence[Words]) -> Floats:
        return np.asarray((self._tfidf.transform(others) @ self._tfidf.transform([words]).T).toarray()[:, 0])

    def with_word(self, parent: Words, word: str, goal: Words) -> Words:
        """The likeliest text that has the word inserted, or in place of one that the goal lacks."""
        wanted, own, framed = set(_folded(goal)), word.lower(), (_EDGE, *_folded(parent), _EDGE)
        places = [(at, 0) for at in range(len(parent) + 1)]
        places += [(at, 1) for at in range(len(parent)) if framed[at + 1] not in wanted]

        def gain(place: tuple[int, int]) -> float:
            old = framed[place[0] : place[0] + place[1] + 2]
            return self._likelihood((old[0], own, old[-1])) - self._likelihood(old)

        at, replaced = max(places, key=gain)
        return (*parent[:at], word, *parent[at + replaced :])

    def _likelihood(self, words: Sequence[str]) -> float:
        counts = self._counts
        return sum(
            log((self._pairs[a, b] + _SMOOTHING * (counts[b] + 1) / self._total) / (counts[a] + _SMOOTHING))
            for a, b in pairwise(words)
        )


class _Neighbours:
    """The texts that the model has answered, with their nearness to the text explained."""

    def __init__(self, probe: Probe, corpus: _Corpus, own: Words) -> None:
        self._probe, self._corpus, self._own = probe, corpus, own
        self._known: dict[Words, tuple[float, Floats]] = {own: (1.0, probe.prediction)}

    def add(self, texts: Sequence[Words]) -> None:
        if new := [words for words in dict.fromkeys(texts) if words not in self._known]:
            found = self._corpus.nearness(self._own, new), self._probe.predict(list(map(_joined, new)))
            self._known.update(zip(new, zip(*found, strict=True), strict=True))

    def nearest(self, same: bool) -> list[Words]:
        side = self._side(self._probe.prediction)
        found = [words for words, (_, outputs) in self._known.items() if (self._side(outputs) == side) == same]
        return sorted((words for words in found if words != self._own), key=lambda own: -self._known[own][0])[:_KEPT]

    def _side(self, outputs: Floats) -> int:
        return int(outputs[self._probe.target] > 0.5 if self._probe.multilabel else outputs.argmax())

    def fit(self) -> dict[str, float]:
        presence = CountVectorizer(analyzer=_folded, binary=True, dtype=np.float64)
        nearness, outputs = (np.array(column) for column in zip(*self._known.values(), strict=True))
        values = outputs[:, self._probe.target]
        values = logit(values.clip(1e-15, 1 - 1e-15)) if self._probe.scale == "logit" else values
        fit = Ridge(alpha=1).fit(presence.fit_transform(self._known), values, np.exp(-2 * (1 - nearness) ** 2))
        return dict(zip(presence.get_feature_names_out(), fit.coef_.tolist(), strict=True))


def _words(text: str) -> Words:
    return tuple(text[start:end] for start, end in split_words(without_breaks(text)))


def _folded(words: Words) -> list[str]:
    return [word.lower() for word in words]


def _lacking(goal: Words, words: Words) -> list[str]:
    held = set(_folded(words))
    return list({word.lower(): word for word in goal if word.lower() not in held}.values())


def _joined(words: Words) -> str:
    return "".join(word if UNSPACED.match(word) or word[0] in ".,;:!?" else f" {word}" for word in words).strip()
