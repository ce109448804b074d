"""The training texts that share an explanation's deciding words."""

from collections.abc import Mapping, Sequence
from typing import Any

from whyword.display.reasons import reason_of
from whyword.errors import WhywordError
from whyword.models.contract import Model
from whyword.text.labels import as_class_names
from whyword.text.search import WordIndex
from whyword.text.units import Text

_SHOWN = 5


class TrainingTexts:
    """A training set, indexed by its words. Its labels are named as the model names its classes."""

    def __init__(self, texts: Sequence[Text], labels: Sequence[str | None]) -> None:
        self._texts = texts
        self._labels = labels
        self._index = WordIndex(texts)

    def behind(self, explanation: Mapping[str, Any]) -> list[dict[str, Any]]:
        """The texts that hold the words which the reason of an `Explanation.to_dict()` names, with their labels."""
        reason = reason_of(explanation)
        words = [explanation["words"][unit] for unit in reason.supporting or reason.opposing]
        text = explanation["text"]
        neighbours = self._index.nearest(text if isinstance(text, str) else tuple(text), _SHOWN, sharing=words)
        return [
            {"label": self._labels[place], "shared": shared, "text": self._texts[place]}
            for place, _, shared in neighbours
        ]


def name_labels(labels: Sequence[str | None], model: Model, label_map: Mapping[str, str] | None) -> list[str | None]:
    """Write a training set's labels with the model's names for its classes. A regression's stay as they are."""
    if model.outputs.regression or not any(labels):
        return list(labels)
    try:
        return as_class_names(labels, model.classes, label_map, model.outputs.multilabel)
    except WhywordError as error:
        raise WhywordError(f"In the training set: {error}") from None
