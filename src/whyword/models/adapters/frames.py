"""scikit-learn pipelines over a DataFrame: one column gets the text, and the others are held fixed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.compose import ColumnTransformer

from whyword.errors import WhywordError, describe_error, quoted_list


@dataclass(frozen=True)
class FrameBuilder:
    """Turns texts into the DataFrame that a pipeline takes. `columns` are those that it was fitted on."""

    columns: Sequence[str]
    text_column: str
    fixed: Mapping[str, Any]

    def __call__(self, texts: Sequence[str]) -> pd.DataFrame:
        if not all(isinstance(text, str) for text in texts):
            raise WhywordError("A pipeline over a DataFrame reads single texts, but got a pair.")
        cells = {column: [value] * len(texts) for column, value in self.fixed.items()}
        cells[self.text_column] = list(texts)
        return pd.DataFrame({column: cells[column] for column in self.columns if column in cells})

    def explain_failure(self, error: Exception) -> WhywordError:
        missing = [column for column in self.columns if column != self.text_column and column not in self.fixed]
        advice = _advice(missing) if missing else "Check the values in fixed."
        return WhywordError(
            f"This pipeline takes a DataFrame, and fails on one with the text in {self.text_column!r} "
            f"({describe_error(error)[:160]}). {advice}"
        )


def frame_builder(estimator: Any, fixed: Mapping[str, Any]) -> FrameBuilder:
    """The text goes to the column that a vectorizer reads, or else to the only one that is not fixed."""
    columns = [str(column) for column in estimator.feature_names_in_]
    vectorized = [column for column in columns if column in columns_read_as_text(estimator)]
    free = [column for column in columns if column not in fixed]
    # A whole row of the data may be given as `fixed`, with its text.
    candidates = [column for column in vectorized if column in free] or vectorized or free
    if len(candidates) != 1:
        raise WhywordError(
            f"This pipeline takes a DataFrame, and the text could go to any of {quoted_list(candidates or columns)}. "
            f"Leave only its column out of fixed. {_advice(columns[1:])}"
        )
    return FrameBuilder(columns, candidates[0], fixed)


def columns_read_as_text(estimator: Any) -> dict[str, Any]:
    """The fitted step for each column that is selected by a bare name, as only a vectorizer's is."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    steps = {}
    for part in (estimator, *estimator.get_params().values()):
        if isinstance(part, ColumnTransformer):
            # A calibrating wrapper fits copies, so its own part has only `transformers`.
            for _, step, selection in getattr(part, "transformers_", part.transformers):
                if isinstance(selection, str):
                    steps[selection] = step
    return steps


def _advice(columns: Sequence[str]) -> str:
    example = columns[0] if columns else "age"
    return (
        f"Give a value for each other column that it reads ({quoted_list(columns)}), as in "
        f"fixed={{{example!r}: ...}} (--fixed {example}=...)."
    )
