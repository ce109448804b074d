"""The vocabulary × position matrix of the WordsWorth paper."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from whyword.display.progress import progress_bar
from whyword.errors import WhywordError, check_count
from whyword.models.loading import load

MAX_CELLS = 50_000_000
_CELLS_AT_ONCE = 200_000


def position_scores(
    model: Any, *, words: Iterable[str] | None = None, target: str | int | None = None, progress: bool = True
) -> pd.DataFrame:
    """The target's probability on each word alone (rows) at each position (columns).

    It needs a model of fixed length: the BiLSTM or the CNN. By default the words are the model's vocabulary,
    and the target is the last class.
    """
    model = load(model)
    if not model.fixed_length:
        raise WhywordError("Only a model of fixed length (the BiLSTM or the CNN) has a position matrix.")
    column = len(model.classes) - 1 if target is None else model.column(target)
    listed = model.vocabulary() if words is None else [words] if isinstance(words, str) else list(words)
    check_count("The matrix's size (words × positions)", len(listed) * model.fixed_length, 1, MAX_CELLS)
    matrix = np.empty((len(listed), model.fixed_length))
    size = _CELLS_AT_ONCE // model.fixed_length
    with progress_bar("Scoring words", len(listed), shown=progress) as advance:
        for start in range(0, len(listed), size):
            raw = model.at_every_position(listed[start : start + size])
            outputs = model.outputs.values(raw.reshape(-1, raw.shape[-1]))
            matrix[start : start + size] = outputs[:, column].reshape(len(raw), -1)
            advance(len(raw))
    return pd.DataFrame(matrix, pd.Index(listed, name="word"), copy=False)


def spread(matrix: pd.DataFrame) -> pd.DataFrame:
    """Each word's mean and standard deviation over the positions, highest mean first."""
    table = pd.DataFrame({"mean": matrix.mean(axis=1), "std": matrix.std(axis=1, ddof=0)})
    return table.sort_values("mean", ascending=False, kind="stable").reset_index()


def extremes(table: pd.DataFrame, count: int) -> dict[str, pd.DataFrame]:
    return {
        "Highest": table.nlargest(count, "mean"),
        "Lowest": table.nsmallest(count, "mean"),
        "Most stable": table.nsmallest(count, "std"),
        "Least stable": table.nlargest(count, "std"),
    }
