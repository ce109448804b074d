"""Texts that a model must get right: those of `cases`, and those in the folder's file, which users edit."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from whyword import storage
from whyword.audits.store import REQUIRED, decode, editing
from whyword.errors import WhywordError
from whyword.querying.outcomes import Outcomes
from whyword.text.inputs import as_labels, as_texts
from whyword.text.labels import match_labels
from whyword.text.units import Text, is_blank

_Label = str | int | float | bool | list[str | int]


class RequiredTexts(NamedTuple):
    """`source` says where they came from, for an error."""

    source: str
    texts: list[Text]
    labels: list[str]

    def right_answers(self, outcomes: Outcomes, label_map: Mapping[str, str] | None) -> list[str | None]:
        """Each label as the audit words an answer, or None if the map drops it."""
        matched: Sequence[tuple[int, ...] | None] = [()] * len(self.labels)
        try:
            if outcomes.regression:
                has_class = np.array([[_is_high(label, outcomes)] for label in self.labels])
            else:
                matched = match_labels(self.labels, outcomes.classes, label_map, several=outcomes.has_opposites)
                has_class = np.array([np.isin(np.arange(len(outcomes.classes)), columns or ()) for columns in matched])
        except ValueError as error:
            raise WhywordError(f"In {self.source}: {error}") from None
        rows = zip(outcomes.from_classes(has_class), matched, strict=True)
        return [None if columns is None else outcomes.describe(row) for row, columns in rows]


class _Line(Struct):
    """Other fields, such as a remark, are the user's."""

    text: str | tuple[str, str]
    label: _Label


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
    lines = [line for _, line in _read_lines(folder / REQUIRED) if line]
    return _as_required(lines, folder) if lines else None


def list_required(folder: Path) -> list[tuple[Text, str]]:
    """Each text in the folder's file, and its label as it is written there."""
    return [(line.text, _in_words(line.label)) for _, line in _read_lines(folder / REQUIRED) if line]


def store_required(folder: Path, text: Text, classes: Sequence[str] | None, outcomes: Outcomes) -> None:
    """Require these classes of a text, in place of any earlier ones, or with None no longer. Other lines stay."""
    if classes is not None and is_blank(text):
        raise WhywordError("A blank text cannot be a case. Type one first.")
    path = folder / REQUIRED
    with editing(folder):
        lines = _read_lines(path)
        others = [(content, line) for content, line in lines if line is None or line.text != text]
        contents = [content.decode("utf-8-sig") for content, _ in others]
        if classes is not None:
            label = _fitting_label(text, classes, [line for _, line in others if line], outcomes, folder)
            # A remark on the text is the user's, and outlives its label.
            earlier = next((content for content, line in lines if line and line.text == text), b"{}")
            contents.append(json.dumps(json.loads(earlier) | {"text": text, "label": label}))
        storage.store(path, [f"{content}\n" for content in contents])


def _fitting_label(text: Text, classes: Sequence[str], others: list[_Line], outcomes: Outcomes, folder: Path) -> _Label:
    """A file's labels are all names or all indices, so a new one follows those that are there."""
    if outcomes.regression:
        return classes[0]
    names: list[str | int] = list(classes)
    indices: list[str | int] = [outcomes.classes.index(name) for name in classes]
    by_name, by_index = (names, indices) if outcomes.has_opposites else (names[0], indices[0])
    wanted = outcomes.describe(outcomes.from_classes(np.isin(outcomes.classes, classes)[None])[0])
    for label in (by_name, by_index):
        with suppress(WhywordError):
            if _as_required([*others, _Line(text, label)], folder).right_answers(outcomes, None)[-1] == wanted:
                return label
    # The other labels need a map, which leaves a class's own name as it is.
    return by_name


def _read_lines(path: Path) -> list[tuple[bytes, _Line | None]]:
    """Each line as it is written, and what it says unless it is blank."""
    lines = []
    for number, content in enumerate(path.read_bytes().splitlines() if path.exists() else (), start=1):
        try:
            lines.append((content, decode(path, content, _Line) if content.strip() else None))
        except WhywordError:
            example = '{"text": "It broke.", "label": "negative"}'
            raise WhywordError(f"Line {number:,} of {path} cannot be read. Write it like {example}.") from None
    return lines


def _as_required(lines: Sequence[_Line], folder: Path) -> RequiredTexts:
    return as_required(([line.text for line in lines], [line.label for line in lines]), str(folder / REQUIRED))


def _in_words(label: _Label) -> str:
    return (", ".join(map(str, label)) or "no label") if isinstance(label, list) else str(label)


def _is_high(label: str, outcomes: Outcomes) -> bool:
    if label in outcomes.names:
        return label == outcomes.names[0]
    return bool(float(label) > np.ravel(outcomes.middle)[0])
