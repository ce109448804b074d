"""A labelled data set, cleaned and split."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from whyword.arrays import Ints
from whyword.errors import WhywordError, check_count, warn
from whyword.text.cleaning import clean
from whyword.text.inputs import as_labels, unwrap_single_label
from whyword.text.units import Text, check_single_texts


@dataclass(frozen=True)
class TrainingData:
    """Every input row, cleaned, and which rows to train and test on. Blank rows are in neither set."""

    cleaned: list[str]
    # Each row's index in `classes`, or -1 if only blank texts have its label.
    class_ids: Ints
    classes: list[str]
    train_rows: Ints
    test_rows: Ints


def as_single_labels(labels: Iterable[Any], count: int) -> list[str | None]:
    """One class name for each of `count` texts, or None where a label is missing."""
    return [unwrap_single_label(label) for label in as_labels(labels, count)]


def prepare_data(
    texts: Sequence[Text], labels: Sequence[str | None], test_share: float, test_rows: Sequence[int] | None, seed: int
) -> TrainingData:
    """Clean the texts, and hold out `test_rows` or else a `test_share`. No text is both trained and tested on."""
    if None in labels:
        raise WhywordError(
            f"{labels.count(None):,} of {len(labels):,} texts have no label, first number {labels.index(None) + 1}. "
            "Label them, or leave them out (--skip-unlabelled)."
        )
    check_single_texts("Training", texts)
    cleaned = [clean(str(text)) for text in texts]
    usable_rows = [row for row, text in enumerate(cleaned) if text]
    classes = _list_classes([str(labels[row]) for row in usable_rows])
    id_of_class = {name: class_id for class_id, name in enumerate(classes)}
    class_ids = np.array([id_of_class.get(str(label), -1) for label in labels])

    if test_rows is None:
        test_texts = _sample_test_texts(cleaned, class_ids, usable_rows, test_share, seed)
        test_rows = [row for row in usable_rows if cleaned[row] in test_texts]
    else:
        for row in test_rows:
            check_count("A test row", row, 0, len(texts) - 1)
        test_rows = sorted(set(test_rows).intersection(usable_rows))
        test_texts = {cleaned[row] for row in test_rows}
    train_rows = [row for row in usable_rows if cleaned[row] not in test_texts]

    if absent_classes := sorted(set(classes) - {str(labels[row]) for row in train_rows}):
        raise WhywordError(f"No text of the class {absent_classes[0]} is left for training.")
    if not test_rows:
        raise WhywordError("No text is left for testing. Give at least two distinct texts of a class.")
    if blank_count := len(texts) - len(usable_rows):
        warn(f"{blank_count:,} of {len(texts):,} texts have no word after cleaning, and are left out.")
    if leaked_count := len(usable_rows) - len(train_rows) - len(test_rows):
        warn(f"{leaked_count:,} training texts also stand in the test set, and are left out of training.")
    return TrainingData(cleaned, class_ids, classes, np.array(train_rows), np.array(test_rows))


def _list_classes(labels: list[str]) -> list[str]:
    """The distinct labels, in the order of the model's outputs."""
    # Numbers sort by value, so that the label 10 has column 10.
    classes = sorted(set(labels), key=lambda name: (len(name) if name.isdecimal() else 0, name))
    if len(classes) < 2:
        raise WhywordError(f"Training needs two classes or more, but the texts have: {', '.join(classes) or 'none'}.")
    if len(classes) > len(labels) / 2:
        raise WhywordError(f"{len(labels):,} texts have {len(classes):,} different labels. Is that the label column?")
    return classes


def _sample_test_texts(cleaned: list[str], class_ids: Ints, rows: list[int], share: float, seed: int) -> set[str]:
    """Draw that share of each class's distinct texts, so that the copies of a text stay on one side."""
    class_of_text = {cleaned[row]: class_ids[row] for row in rows}
    texts_by_class: dict[int, list[str]] = defaultdict(list)
    for text, class_id in class_of_text.items():
        texts_by_class[class_id].append(text)

    rng = np.random.default_rng(seed)
    test_texts: set[str] = set()
    for texts in texts_by_class.values():
        # At least one text of the class is tested on, and one is left to train on.
        count = min(max(round(share * len(texts)), 1), len(texts) - 1)
        test_texts.update(texts[index] for index in rng.permutation(len(texts))[:count])
    return test_texts
