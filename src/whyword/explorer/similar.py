"""The training texts that share the most telling words with a text."""

from collections.abc import Mapping
from typing import Any

from whyword.data.reader import Dataset
from whyword.errors import WhywordError, describe_error
from whyword.explanations.training import name_labels
from whyword.models.contract import Model
from whyword.text.copies import normal_form
from whyword.text.search import WordIndex
from whyword.text.units import Text, segments

_SHOWN = 4
# Below this cosine, two texts share little but words that are common.
_LEAST_SIMILARITY = 0.05
_SHARED_WORDS_NAMED = 4
# A word that is in more than this share of the texts, and in more than a few, says nothing of a text's subject.
_COMMON_SHARE = 0.2
_FEW_TEXTS = 3
# A text's subject shows in its beginning, and this bounds the time and memory that long texts take.
_INDEXED_CHARACTERS = 2000


class TrainingIndex:
    """TF-IDF vectors of the training texts. They are built in the background, so that the page opens at once."""

    def __init__(self, data: Dataset, model: Model, label_map: Mapping[str, str] | None) -> None:
        self.is_ready = False
        self._texts = data.texts
        self._labels = name_labels(data.labels or [None] * len(data.texts), model, label_map)
        self._failure = "The training texts are still being read."
        self._index: WordIndex | None = None

    def nearest(self, text: Text) -> list[dict[str, Any]]:
        """List the training texts that are most like this one, the most similar first."""
        if self._index is None:
            raise WhywordError(self._failure)
        most_texts = max(_COMMON_SHARE * len(self._texts), _FEW_TEXTS)
        neighbours = []
        for place, similarity, common in self._index.nearest(_opening(text), _SHOWN):
            other = self._texts[place]
            shared = [word for word in common[:_SHARED_WORDS_NAMED] if self._index.count(word) <= most_texts]
            is_copy = normal_form(other) == normal_form(text)
            if is_copy or (shared and similarity >= _LEAST_SIMILARITY):
                neighbours.append({"text": other, "label": self._labels[place], "shared": shared, "is_copy": is_copy})
        return neighbours

    def build(self) -> None:
        try:
            self._index = WordIndex([_opening(text) for text in self._texts])
        except Exception as error:
            self._failure = f"The training texts could not be compared. {describe_error(error)}"
        self.is_ready = True


def _opening(text: Text) -> str:
    return " ".join(part[:_INDEXED_CHARACTERS] for part in segments(text))
