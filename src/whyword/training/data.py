"""A labelled data set, cleaned and split."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whyword.arrays import Ints
from whyword.errors import WhywordError, check_count, warn
from whyword.text.cleaning import clean
from whyword.text.units import Text


@dataclass(frozen=True)
class TrainingData:
    """`train` and `test` are rows of the data as it was given."""

    cleaned: list[str]
    columns: Ints
    classes: list[str]
    train: Ints
    test: Ints


def prepare_data(
    texts: Sequence[Text], labels: Sequence[str | None], test_share: float, test_rows: Sequence[int] | None, seed: int
) -> TrainingData:
    if None in labels:
        raise WhywordError(
            f"{labels.count(None):,} of {len(labels):,} texts have no label, first number {labels.index(None) + 1}. "
            "Label them, or leave them out (--skip-unlabelled)."
        )
    if not all(isinstance(text, str) for text in texts):
        raise WhywordError("Training takes single texts, but got pairs.")
    cleaned = [clean(str(text)) for text in texts]
    usable = [row for row, text in enumerate(cleaned) if text]
    # Numbers sort by value, so that the label 10 has column 10.
    classes = sorted({str(labels[row]) for row in usable}, key=lambda name: (name.isdecimal() and len(name), name))
    if len(classes) < 2:
        raise WhywordError(f"Training needs two classes or more, but the texts have: {', '.join(classes) or 'none'}.")
    if len(classes) > len(usable) / 2:
        raise WhywordError(f"{len(usable):,} texts have {len(classes):,} different labels. Is that the label column?")
    column_of = {name: column for column, name in enumerate(classes)}
    columns = np.array([column_of.get(str(label), -1) for label in labels])

    if test_rows is None:
        held_out = _held_out(cleaned, columns, usable, test_share, seed)
        test = [row for row in usable if cleaned[row] in held_out]
    else:
        for row in test_rows:
            check_count("A test row", row, 0, len(texts) - 1)
        test = sorted(set(test_rows).intersection(usable))
        held_out = {cleaned[row] for row in test}
    train = [row for row in usable if cleaned[row] not in held_out]
    if absent := sorted(set(classes) - {str(labels[row]) for row in train}):
        raise WhywordError(f"No text of the class {absent[0]} is left for training.")
    if not test:
        raise WhywordError("No text is left for testing. Give at least two distinct texts of a class.")
    if blank := len(texts) - len(usable):
        warn(f"{blank:,} of {len(texts):,} texts have no word after cleaning, and are left out.")
    if leaked := len(usable) - len(train) - len(test):
        warn(f"{leaked:,} training texts also stand in the test set, and are left out of training.")
    return TrainingData(cleaned, columns, classes, np.array(train), np.array(test))


def _held_out(cleaned: list[str], columns: Ints, usable: list[int], share: float, seed: int) -> set[str]:
    """That share of each class's distinct texts, so that the copies of a text stay on one side."""
    by_class: dict[int, list[str]] = defaultdict(list)
    for text, column in {cleaned[row]: columns[row] for row in usable}.items():
        by_class[column].append(text)
    rng = np.random.default_rng(seed)
    return {
        distinct[index]
        for distinct in by_class.values()
        for index in rng.permutation(len(distinct))[: min(max(round(share * len(distinct)), 1), len(distinct) - 1)]
    }
