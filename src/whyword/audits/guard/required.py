"""Texts that a model must get right: those of `cases`, and those in the folder's file, which users edit."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from whyword.audits.store import REQUIRED, decode
from whyword.errors import WhywordError
from whyword.querying.outcomes import Outcomes
from whyword.text.inputs import as_labels, as_texts
from whyword.text.labels import match_labels
from whyword.text.units import Text, is_blank


class RequiredTexts(NamedTuple):
    """`source` says where they came from, for an error."""

    source: str
    texts: list[Text]
    labels: list[str]

    def right_answers(self, outcomes: Outcomes, label_map: Mapping[str, str] | None) -> list[str]:
        """Each label as the audit words an answer."""
        try:
            if outcomes.regression:
                has_class = np.array([[_is_high(label, outcomes)] for label in self.labels])
            else:
                matched = match_labels(self.labels, outcomes.classes, label_map, several=outcomes.has_opposites)
                has_class = np.array([np.isin(np.arange(len(outcomes.classes)), columns or ()) for columns in matched])
        except ValueError as error:
            raise WhywordError(f"In {self.source}: {error}") from None
        return [outcomes.describe(row) for row in outcomes.from_classes(has_class)]


class _Line(Struct):
    """Other fields, such as a remark, are the user's."""

    text: str | tuple[str, str]
    label: str | int | float | bool | list[str | int]


def as_required(cases: object, source: str = "the cases") -> RequiredTexts:
    if not isinstance(cases, tuple | list) or len(cases) != 2 or isinstance(cases[0], str):
        raise WhywordError(f"cases is a pair (texts, labels), but got {repr(cases)[:60]}.")
    texts = as_texts(cases[0])
    if not texts or cases[1] is None:
        raise WhywordError(f"There are no labelled texts in {source}. Give each text the class that it must get.")
    labels = as_labels(cases[1], len(texts))
    for number, (text, label) in enumerate(zip(texts, labels, strict=True), start=1):
        if is_blank(text) or label is None:
            raise WhywordError(f"In {source}, text {number:,} is blank or has no label. Fill it in, or take it out.")
    return RequiredTexts(source, texts, [label for label in labels if label is not None])


def read_required(folder: Path) -> RequiredTexts | None:
    path = folder / REQUIRED
    if not path.exists():
        return None
    lines = []
    for number, content in enumerate(path.read_bytes().splitlines(), start=1):
        try:
            lines += [decode(path, content, _Line)] if content.strip() else []
        except WhywordError:
            example = '{"text": "It broke.", "label": "negative"}'
            raise WhywordError(f"Line {number:,} of {path} cannot be read. Write it like {example}.") from None
    if not lines:
        return None
    return as_required(([line.text for line in lines], [line.label for line in lines]), str(path))


def _is_high(label: str, outcomes: Outcomes) -> bool:
    if label in outcomes.names:
        return label == outcomes.names[0]
    return bool(float(label) > np.ravel(outcomes.middle)[0])
