"""A model's mistakes, grouped by what it takes for what."""

from typing import NamedTuple

import numpy as np

from whyword.arrays import Ints
from whyword.audits.data import AuditData


class Confusion(NamedTuple):
    """The texts that are labelled with one outcome and predicted as another, the surest first."""

    label: int
    predicted: int
    indices: Ints


def confusion_matrix(data: AuditData) -> Ints:
    """The number of texts, by labelled outcome and predicted outcome."""
    return np.asarray(data.truth.T.astype(np.int64) @ data.predictions.decided.astype(np.int64))


def find_confusions(data: AuditData) -> list[Confusion]:
    """The most frequent first."""
    confusions = []
    for label, predicted in np.argwhere(confusion_matrix(data) * data.outcomes.rivals).tolist():
        indices = np.flatnonzero(data.truth[:, label] & data.predictions.decided[:, predicted])
        surest_first = np.argsort(-data.predictions.logits[indices, predicted], kind="stable")
        confusions.append(Confusion(label, predicted, indices[surest_first]))
    return sorted(confusions, key=lambda confusion: -len(confusion.indices))
