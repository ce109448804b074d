"""The vocabulary × position matrix of the WordsWorth paper."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from whyword.display.progress import progress_bar
from whyword.errors import WhywordError, check_count
from whyword.models.loading import load

# 400 MB of float64.
MAX_CELLS = 50_000_000
# The matrix is filled in parts of this size, so that the network's activations stay small.
_CELLS_AT_ONCE = 200_000


def position_scores(
    model: Any, *, words: Iterable[str] | None = None, target: str | int | None = None, progress: bool = True
) -> pd.DataFrame:
    """Score each word alone at each position of an otherwise empty text.

    Parameters
    ----------
    model
        A model of fixed length: the BiLSTM or the CNN that `train` writes.
    words
        The words to score. By default, the model's vocabulary.
    target
        A class, by name or index. By default, the last.
    progress
        Whether to show progress.

    Returns
    -------
    pandas.DataFrame
        The target's probability, with a row per word and a column per position.

    Examples
    --------
    >>> import tempfile, whyword
    >>> texts = [f"{word} lamp {number}" for number in range(10) for word in ("bad", "good")]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model = whyword.train("cnn", texts, [0, 1] * 10, out=f"{folder}/cnn", length=8, epochs=1, progress=False)
    ...     whyword.position_scores(model, words=["good", "bad"], progress=False).shape
    (2, 8)
    """
    model = load(model)
    if not model.fixed_length:
        raise WhywordError("Only a model of fixed length (the BiLSTM or the CNN) has a position matrix.")
    column = len(model.classes) - 1 if target is None else model.column(target)
    if words is None:
        words = model.vocabulary()
    words = [words] if isinstance(words, str) else list(words)
    check_count("The matrix's size (words × positions)", len(words) * model.fixed_length, 1, MAX_CELLS)
    matrix = np.empty((len(words), model.fixed_length))
    step = _CELLS_AT_ONCE // model.fixed_length
    with progress_bar("Scoring words", len(words), shown=progress) as advance:
        for start in range(0, len(words), step):
            raw = model.at_every_position(words[start : start + step])
            outputs = model.outputs.values(raw.reshape(-1, raw.shape[-1]))
            matrix[start : start + step] = outputs[:, column].reshape(len(raw), -1)
            advance(len(raw))
    return pd.DataFrame(matrix, pd.Index(words, name="word"), copy=False)


def summarise_positions(matrix: pd.DataFrame) -> pd.DataFrame:
    """Each word's mean and standard deviation over the positions, highest mean first."""
    table = pd.DataFrame({"mean": matrix.mean(axis=1), "std": matrix.std(axis=1, ddof=0)})
    return table.sort_values("mean", ascending=False, kind="stable").reset_index()


def extreme_words(table: pd.DataFrame, count: int) -> dict[str, pd.DataFrame]:
    """Pick the rows of `summarise_positions` with the highest and lowest mean and deviation, each under a title."""
    return {
        "Highest": table.nlargest(count, "mean"),
        "Lowest": table.nsmallest(count, "mean"),
        "Most stable": table.nsmallest(count, "std"),
        "Least stable": table.nlargest(count, "std"),
    }
