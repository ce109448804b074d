"""XPROB: a linear fit over realistic neighbours of the text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import logit

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.explainers.contract import Budgeted, Scores
from whyword.models.contract import Capability, digest
from whyword.querying.probe import Probe
from whyword.text.edits import would_fuse
from whyword.text.inputs import as_texts
from whyword.text.units import UNSPACED, Text, split_words, without_breaks

# The nearest texts on each side of the decision boundary that are edited further.
_PARENTS_PER_SIDE = 10
# The most of the budget that goes to the corpus's unedited texts, the prototypes.
_PROTOTYPE_SHARE = 0.25
# A text with many words would otherwise get rounds of hardly any edits.
_MIN_EDITS_PER_ROUND = 8
# How much `details` reports.
_REPORTED_TEXTS_PER_SIDE = 5
_REPORTED_EXTRINSIC_WORDS = 10
# In the fit, a text at the cosine distance d weighs exp(-_KERNEL_SHARPNESS * d²).
_KERNEL_SHARPNESS = 2
_RIDGE_ALPHA = 1
# Probabilities stay this far from 0 and 1, which have no logit.
_PROBABILITY_MARGIN = 1e-15

# How many counts a word's frequency is worth, in the probability that it follows another.
_SMOOTHING = 5.0
# Stands before a text's first word and after its last.
_TEXT_EDGE = ""
# Runs store this many characters of the digest, so it must not change.
_DIGEST_LENGTH = 16
_CLAUSE_MARKS = ".,;:!?"


class _Word(NamedTuple):
    """A piece that is moved whole, such as "#ad". Its `parts` are the units that get scores, here "#" and "ad"."""

    gap: str
    parts: tuple[str, ...]

    @property
    def spelling(self) -> str:
        return "".join(self.parts)


_Words = tuple[_Word, ...]


@dataclass(frozen=True, init=False, eq=False)
class Xprob(Budgeted):
    """XPROB (Cai, Zimek, Ntoutsi and Wunder, 2024), as we read its abstract: a linear fit over realistic neighbours.

    The corpus's nearest texts of another class are edited toward the text, one of its words at a time, in the place
    that the corpus's word pairs make likeliest. `details` has the nearest `factuals` and `counterfactuals`, and in
    `extrinsic` the scores of the words that only the neighbours hold.

    Parameters
    ----------
    corpus : iterable of str
        Texts like the ones to explain, of all classes. They need no labels.
    budget : int, optional
        The most model queries to spend on a text. By default, the budget of `explain` or `evaluate`.
    name : str, default "xprob"
        What results call this method. Its random numbers depend on the name.

    Examples
    --------
    >>> import whyword
    >>> def model(texts):
    ...     return [0.9 if "great" in text else 0.2 for text in texts]
    >>> method = whyword.Xprob(["a dull film", "a great cast", "the plot is dull", "a slow story"], budget=50)
    >>> explanation = whyword.explain(model, "a great film", method=method)
    >>> explanation.words[explanation.scores.argmax()]
    'great'
    """

    name: str = "xprob"
    needs = Capability.CLASSES
    _corpus: "_Corpus" = field(init=False, repr=False, compare=False)

    def __init__(self, corpus: Iterable[Text], *, budget: int | None = None, name: str = "xprob") -> None:
        texts = as_texts(corpus)
        if not all(isinstance(text, str) for text in texts):
            raise WhywordError("xprob edits single texts, but its corpus holds pairs.")
        # A frozen dataclass refuses plain assignment.
        object.__setattr__(self, "budget", budget)
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "_corpus", _Corpus([str(text) for text in texts]))
        self.__post_init__()

    def identity(self, budget: int) -> dict[str, Any]:
        return super().identity(budget) | {"corpus": self._corpus.digest}

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        if not isinstance(probe.text, str) or probe.units not in ("words", "types"):
            raise WhywordError('xprob scores the words of a single text. Use units="words" or "types".')
        budget = self.budget_for(probe)
        # What lies past the model's length limit takes no part.
        visible_end = max(span.end for unit in probe.spans for span in unit)
        original = _to_words(probe.text[:visible_end])

        neighbours = _Neighbours(probe, self._corpus, original)
        # The corpus's nearest texts are asked a few at a time, until enough of them get another prediction.
        prototypes = self._corpus.nearest(original, int(budget * _PROTOTYPE_SHARE))
        for start in range(0, len(prototypes), _PARENTS_PER_SIDE):
            if len(neighbours.counterfactuals) < _PARENTS_PER_SIDE:
                neighbours.add(prototypes[start : start + _PARENTS_PER_SIDE])
        notes = []
        if not neighbours.counterfactuals:
            notes.append("xprob found no text of another class near this one, so its scores say little.")
        neighbours.edit_toward_original(budget, rng)

        effects = neighbours.fit_word_effects()
        scores = [sum(effects.get(word, 0) for word in _lowercase_parts(_to_words(unit))) for unit in probe.words]
        extrinsic = sorted(effects.keys() - _lowercase_parts(original), key=lambda word: (-abs(effects[word]), word))
        details = {
            "extrinsic": {word: effects[word] for word in extrinsic[:_REPORTED_EXTRINSIC_WORDS]},
            "factuals": [_to_text(words) for words in neighbours.factuals[:_REPORTED_TEXTS_PER_SIDE]],
            "counterfactuals": [_to_text(words) for words in neighbours.counterfactuals[:_REPORTED_TEXTS_PER_SIDE]],
        }
        return Scores(np.array(scores), details=details, notes=notes)


class _Corpus:
    """Texts with their TF-IDF vectors and a bigram model. Both ignore case."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.digest = digest(list(texts))[:_DIGEST_LENGTH]
        distinct_texts = dict.fromkeys(_to_words(text) for text in texts)
        self._texts = [words for words in distinct_texts if words]
        if len(self._texts) < 2:
            raise WhywordError(f"xprob needs a corpus of texts like yours, but got {len(self._texts)} different ones.")
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._tfidf = TfidfVectorizer(analyzer=_lowercase_parts)
        self._vectors = self._tfidf.fit_transform(self._texts)

        bigrams = [bigram for words in self._texts for bigram in pairwise(_with_edges(words))]
        self._bigram_counts = Counter(bigrams)
        self._word_counts = Counter(word for word, _ in bigrams)
        self._total_words = self._word_counts.total()

    def nearest(self, words: _Words, count: int) -> list[_Words]:
        """The corpus's `count` texts that are most like this one, the nearest first."""
        similarities = (self._vectors @ self._tfidf.transform([words]).T).toarray()[:, 0]
        return [self._texts[index] for index in np.argsort(-similarities, kind="stable")[:count]]

    def similarities(self, words: _Words, texts: Sequence[_Words]) -> Floats:
        """Each text's cosine similarity with `words`."""
        cosines = self._tfidf.transform(texts) @ self._tfidf.transform([words]).T
        return np.asarray(cosines.toarray()[:, 0])

    def place_word(self, parent: _Words, word: _Word, goal: _Words) -> _Words:
        """The likeliest text that has the word inserted into the parent, or in place of one that the goal lacks."""
        goal_words = set(_lowercase(goal))
        new_word = word.spelling.lower()
        padded = _with_edges(parent)
        # A slot is the words start:end that the new word replaces.
        insertions = [(index, index) for index in range(len(parent) + 1)]
        replacements = [(index, index + 1) for index, old in enumerate(_lowercase(parent)) if old not in goal_words]

        def likelihood_gain(slot: tuple[int, int]) -> float:
            # The slot with a word on each side. Indices in `padded` are one higher than in `parent`.
            before = padded[slot[0] : slot[1] + 2]
            after = (before[0], new_word, before[-1])
            return self._log_likelihood(after) - self._log_likelihood(before)

        start, end = max(insertions + replacements, key=likelihood_gain)
        return (*parent[:start], word, *parent[end:])

    def _log_likelihood(self, words: Sequence[str]) -> float:
        return sum(log(self._bigram_probability(previous, word)) for previous, word in pairwise(words))

    def _bigram_probability(self, previous: str, word: str) -> float:
        pseudo_count = _SMOOTHING * (self._word_counts[word] + 1) / self._total_words
        return (self._bigram_counts[previous, word] + pseudo_count) / (self._word_counts[previous] + _SMOOTHING)


def _with_edges(words: _Words) -> tuple[str, ...]:
    return (_TEXT_EDGE, *_lowercase(words), _TEXT_EDGE)


class _Neighbours:
    """The texts that the model has answered, around the original: the text explained."""

    def __init__(self, probe: Probe, corpus: _Corpus, original: _Words) -> None:
        self._probe = probe
        self._corpus = corpus
        self._original = original
        self._similarities = {original: 1.0}
        self._target_outputs = [probe.prediction[probe.target]]
        # The few nearest texts that get the original's prediction, and those that get another. The nearest is first.
        self.factuals: list[_Words] = []
        self.counterfactuals: list[_Words] = []

    def add(self, texts: Sequence[_Words]) -> None:
        probe = self._probe
        new_texts = [words for words in dict.fromkeys(texts) if words not in self._similarities]
        if not new_texts:
            return
        self._similarities.update(zip(new_texts, self._corpus.similarities(self._original, new_texts), strict=True))
        outputs = probe.predict([_to_text(words) for words in new_texts])
        self._target_outputs.extend(outputs[:, probe.target])
        decided = probe.decisions(np.vstack([probe.prediction, outputs]))
        # Where labels are independent, only the target counts.
        original_answer, *answers = decided[:, probe.target] if probe.multilabel else decided.argmax(axis=1)
        for words, answer in zip(new_texts, answers, strict=True):
            nearest = self.factuals if answer == original_answer else self.counterfactuals
            nearest.append(words)
            nearest.sort(key=self._similarities.__getitem__, reverse=True)
            del nearest[_PARENTS_PER_SIDE:]

    def edit_toward_original(self, budget: int, rng: Generator) -> None:
        """Round by round, give the nearest texts one more of the original's words, until the budget or edits end."""
        probe, original = self._probe, self._original
        # A round adds one word, so a long text needs many small rounds.
        edits_per_round = max((budget - probe.queries) // len(set(original)), _MIN_EDITS_PER_ROUND)
        parents = self.counterfactuals or self.factuals
        tried: set[tuple[_Words, _Word]] = set()
        while probe.queries < budget:
            edits = [(parent, word) for parent in parents for word in _missing_words(parent, original)]
            untried = [edit for edit in edits if edit not in tried]
            if not untried:
                break
            count = min(edits_per_round, budget - probe.queries)
            chosen = [untried[index] for index in rng.permutation(len(untried))[:count]]
            tried.update(chosen)
            self.add([self._corpus.place_word(parent, word, goal=original) for parent, word in chosen])
            parents = self.counterfactuals + self.factuals

    def fit_word_effects(self) -> dict[str, float]:
        """Each lower-case word's coefficient in a ridge on word presence, in which nearer texts weigh more."""
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.linear_model import Ridge

        vectorizer = CountVectorizer(analyzer=_lowercase_parts, binary=True, dtype=np.float64)
        presence = vectorizer.fit_transform(list(self._similarities))
        outputs = np.array(self._target_outputs)
        if self._probe.scale == "logit":
            outputs = logit(outputs.clip(_PROBABILITY_MARGIN, 1 - _PROBABILITY_MARGIN))
        distances = 1 - np.array(list(self._similarities.values()))
        weights = np.exp(-_KERNEL_SHARPNESS * distances**2)
        ridge = Ridge(alpha=_RIDGE_ALPHA).fit(presence, outputs, sample_weight=weights)
        return dict(zip(vectorizer.get_feature_names_out(), ridge.coef_.tolist(), strict=True))


def _missing_words(words: _Words, goal: _Words) -> list[_Word]:
    """The goal's words that `words` lacks, each once, ignoring case."""
    present = set(_lowercase(words))
    spellings = {key: word for key, word in zip(_lowercase(goal), goal, strict=True) if key not in present}
    return list(spellings.values())


def _to_words(text: str) -> _Words:
    """Units that touch stay together, but for the marks that end a clause and in scripts without spaces."""
    spans = split_words(without_breaks(text))
    words: list[_Word] = []
    previous_end = 0
    for index, (start, end) in enumerate(spans):
        unit = text[start:end]
        gap = text[previous_end:start]
        previous_end = end
        touches_next = index + 1 < len(spans) and spans[index + 1][0] == end
        ends_clause = not unit.strip(_CLAUSE_MARKS) and not touches_next
        if not words:
            # The first word may be moved behind another.
            words.append(_Word("" if UNSPACED.match(unit) else " ", (unit,)))
        elif gap or ends_clause or UNSPACED.search(words[-1].parts[-1] + unit):
            words.append(_Word(gap, (unit,)))
        else:
            words[-1] = _Word(words[-1].gap, (*words[-1].parts, unit))
    return tuple(words)


def _to_text(words: _Words) -> str:
    pieces = [""]
    for word in words:
        pieces += [word.gap or (" " if would_fuse(pieces[-1], word.spelling) else ""), word.spelling]
    return "".join(pieces).strip()


def _lowercase(words: _Words) -> list[str]:
    return [word.spelling.lower() for word in words]


def _lowercase_parts(words: _Words) -> list[str]:
    return [part.lower() for word in words for part in word.parts]
