"""The training texts that share the most telling words with a text."""

import threading
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import regex

from whyword.data.reader import Dataset
from whyword.display.answers import name_classes
from whyword.errors import WhywordError, describe_error
from whyword.explorer.messages import View
from whyword.explorer.rows import excerpt
from whyword.models.contract import Model
from whyword.text.copies import normal_form
from whyword.text.labels import match_labels
from whyword.text.units import UNSPACED, Text, segments

_SHOWN = 4
# Below this cosine, two texts share little but words that are common.
_LEAST_SIMILARITY = 0.05
_SHARED_WORDS_NAMED = 4
# A word that over this share of the texts hold, and over a few, says nothing of a text's subject.
_COMMON_SHARE = 0.2
_FEW_TEXTS = 3
# Words are hashed, so that memory does not grow with the vocabulary. Few collide in so many slots.
_SLOTS = 2**20
# A text's subject shows in its beginning, and this bounds the time and memory that long texts take.
_INDEXED_CHARACTERS = 2000
# In a script without spaces, each character counts as a word.
_WORD = regex.compile(rf"(?V1)[\w--{UNSPACED.pattern}]+|{UNSPACED.pattern}")


class TrainingIndex:
    """TF-IDF vectors of the training texts. They are built in the background, so that the page opens at once."""

    def __init__(self, data: Dataset, model: Model, label_map: Mapping[str, str] | None) -> None:
        self.is_ready = False
        self._texts = data.texts
        self._labels = _name_labels(data, model, label_map)
        self._failure = ""
        self._vectoriser: Any = None
        self._vectors: Any = None
        self._holder_counts = np.empty(0, int)

    def start(self) -> None:
        threading.Thread(target=self._build, name="training index", daemon=True).start()

    def nearest(self, text: Text) -> list[View]:
        """The most similar first."""
        if self._failure or not self.is_ready:
            raise WhywordError(self._failure or "The training texts are still being read.")
        similarities = (self._vectors @ self._vectoriser.transform([text]).T).toarray().ravel()
        nearest = np.argsort(-similarities, kind="stable")[:_SHOWN].tolist()
        neighbours = []
        for index in nearest:
            other = self._texts[index]
            shared = self._rare_words(set(_words(text)) & set(_words(other)))[:_SHARED_WORDS_NAMED]
            is_copy = normal_form(other) == normal_form(text)
            if is_copy or (shared and similarities[index] >= _LEAST_SIMILARITY):
                neighbour = {"text": other, "excerpt": "".join(excerpt(other, shared)), "label": self._labels[index]}
                neighbour["likeness"] = "The same text" if is_copy else f"In common: {', '.join(shared)}"
                neighbours.append(neighbour)
        return neighbours

    def _rare_words(self, words: Iterable[str]) -> list[str]:
        """Those that few training texts hold, the rarest first."""
        listed = sorted(words)
        if not listed:
            return []
        holder_counts = self._vectoriser[0].transform(listed) @ self._holder_counts
        most_holders = max(_COMMON_SHARE * len(self._texts), _FEW_TEXTS)
        return [word for count, word in sorted(zip(holder_counts, listed, strict=True)) if count <= most_holders]

    def _build(self) -> None:
        try:
            from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
            from sklearn.pipeline import make_pipeline

            hashing = HashingVectorizer(
                analyzer=_words, n_features=_SLOTS, alternate_sign=False, norm=None, dtype=np.float32
            )
            self._vectoriser = make_pipeline(hashing, TfidfTransformer(sublinear_tf=True))
            self._vectors = self._vectoriser.fit_transform(self._texts).tocsr()
            self._holder_counts = np.bincount(self._vectors.indices, minlength=_SLOTS)
        except Exception as error:
            self._failure = f"The training texts could not be compared. {describe_error(error)}"
        self.is_ready = True


def _words(text: Text) -> list[str]:
    opening = " ".join(part[:_INDEXED_CHARACTERS] for part in segments(text)).casefold()
    words: list[str] = _WORD.findall(opening)
    return words


def _name_labels(data: Dataset, model: Model, label_map: Mapping[str, str] | None) -> list[str | None]:
    if data.labels is None or model.outputs.regression:
        return data.labels or [None] * len(data.texts)
    try:
        matched = match_labels(data.labels, model.classes, label_map, several=model.outputs.multilabel)
    except WhywordError as error:
        raise WhywordError(f"In the training set: {error}") from None
    names = {
        columns: name_classes(model.classes[column] for column in columns)
        for columns in set(matched)
        if columns is not None
    }
    return [None if columns is None else names[columns] for columns in matched]
