"""The training texts that share the most telling words with a text."""

import threading
from collections.abc import Mapping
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
# A word that is in more than this share of the texts, and in more than a few, says nothing of a text's subject.
_COMMON_SHARE = 0.2
_FEW_TEXTS = 3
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
        # For each uncommon word, the number of texts with it, and the word to break ties.
        self._rarity: dict[str, tuple[int, str]] = {}

    def start(self) -> None:
        threading.Thread(target=self._build, name="training index", daemon=True).start()

    def nearest(self, text: Text) -> list[View]:
        """List the training texts that are most like this one, the most similar first."""
        if self._failure or not self.is_ready:
            raise WhywordError(self._failure or "The training texts are still being read.")
        similarities = (self._vectors @ self._vectoriser.transform([text]).T).toarray().ravel()
        nearest = np.argsort(-similarities, kind="stable")[:_SHOWN].tolist()
        rare_words = {word for word in _words(text) if word in self._rarity}
        neighbours = []
        for index in nearest:
            other = self._texts[index]
            common = {word for word in _words(other) if word in rare_words}
            shared = sorted(common, key=self._rarity.__getitem__)[:_SHARED_WORDS_NAMED]
            is_copy = normal_form(other) == normal_form(text)
            if is_copy or (shared and similarities[index] >= _LEAST_SIMILARITY):
                neighbour = {"text": other, "excerpt": "".join(excerpt(other, shared)), "label": self._labels[index]}
                neighbour["likeness"] = "The same text" if is_copy else f"In common: {', '.join(shared)}"
                neighbours.append(neighbour)
        return neighbours

    def _build(self) -> None:
        try:
            from sklearn.feature_extraction.text import TfidfVectorizer

            self._vectoriser = TfidfVectorizer(analyzer=_words, sublinear_tf=True, dtype=np.float32)
            self._vectors = self._vectoriser.fit_transform(self._texts)
            counts = zip(self._vectoriser.get_feature_names_out(), np.bincount(self._vectors.indices), strict=True)
            most_texts = max(_COMMON_SHARE * len(self._texts), _FEW_TEXTS)
            self._rarity = {word: (count, word) for word, count in counts if count <= most_texts}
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
