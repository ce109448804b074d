"""XPROB: a linear fit over realistic neighbours of the text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import logit

from whyword.errors import WhywordError
from whyword.explainers.contract import Budgeted, Scores
from whyword.explainers.xprob_corpus import Corpus, Word, Words, lowercase, lowercase_parts, to_text, to_words
from whyword.models.contract import Capability
from whyword.querying.probe import Probe
from whyword.text.inputs import as_texts
from whyword.text.units import Text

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
    _corpus: Corpus = field(init=False, repr=False, compare=False)

    def __init__(self, corpus: Iterable[Text], *, budget: int | None = None, name: str = "xprob") -> None:
        texts = as_texts(corpus)
        if not all(isinstance(text, str) for text in texts):
            raise WhywordError("xprob edits single texts, but its corpus holds pairs.")
        # A frozen dataclass refuses plain assignment.
        object.__setattr__(self, "budget", budget)
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "_corpus", Corpus([str(text) for text in texts]))
        self.__post_init__()

    def identity(self, budget: int) -> dict[str, Any]:
        return super().identity(budget) | {"corpus": self._corpus.digest}

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        if not isinstance(probe.text, str) or probe.units not in ("words", "types"):
            raise WhywordError('xprob scores the words of a single text. Use units="words" or "types".')
        budget = self.budget_for(probe)
        # What lies past the model's length limit takes no part.
        visible_end = max(span.end for unit in probe.spans for span in unit)
        original = to_words(probe.text[:visible_end])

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
        scores = [sum(effects.get(word, 0) for word in lowercase_parts(to_words(unit))) for unit in probe.words]
        extrinsic = sorted(effects.keys() - lowercase_parts(original), key=lambda word: (-abs(effects[word]), word))
        details = {
            "extrinsic": {word: effects[word] for word in extrinsic[:_REPORTED_EXTRINSIC_WORDS]},
            "factuals": [to_text(words) for words in neighbours.factuals[:_REPORTED_TEXTS_PER_SIDE]],
            "counterfactuals": [to_text(words) for words in neighbours.counterfactuals[:_REPORTED_TEXTS_PER_SIDE]],
        }
        return Scores(np.array(scores), details=details, notes=notes)


class _Neighbours:
    """The texts that the model has answered, around the original: the text explained."""

    def __init__(self, probe: Probe, corpus: Corpus, original: Words) -> None:
        self._probe = probe
        self._corpus = corpus
        self._original = original
        self._similarities = {original: 1.0}
        self._target_outputs = [probe.prediction[probe.target]]
        # The few nearest texts that get the original's prediction, and those that get another. The nearest is first.
        self.factuals: list[Words] = []
        self.counterfactuals: list[Words] = []

    def add(self, texts: Sequence[Words]) -> None:
        probe = self._probe
        new_texts = [words for words in dict.fromkeys(texts) if words not in self._similarities]
        if not new_texts:
            return
        self._similarities.update(zip(new_texts, self._corpus.similarities(self._original, new_texts), strict=True))
        outputs = probe.predict([to_text(words) for words in new_texts])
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
        tried: set[tuple[Words, Word]] = set()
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

        vectorizer = CountVectorizer(analyzer=lowercase_parts, binary=True, dtype=np.float64)
        presence = vectorizer.fit_transform(list(self._similarities))
        outputs = np.array(self._target_outputs)
        if self._probe.scale == "logit":
            outputs = logit(outputs.clip(_PROBABILITY_MARGIN, 1 - _PROBABILITY_MARGIN))
        distances = 1 - np.array(list(self._similarities.values()))
        weights = np.exp(-_KERNEL_SHARPNESS * distances**2)
        ridge = Ridge(alpha=_RIDGE_ALPHA).fit(presence, outputs, sample_weight=weights)
        return dict(zip(vectorizer.get_feature_names_out(), ridge.coef_.tolist(), strict=True))


def _missing_words(words: Words, goal: Words) -> list[Word]:
    """The goal's words that `words` lacks, each once, ignoring case."""
    present = set(lowercase(words))
    spellings = {key: word for key, word in zip(lowercase(goal), goal, strict=True) if key not in present}
    return list(spellings.values())
