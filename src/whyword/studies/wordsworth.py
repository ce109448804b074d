"""The WordsWorth paper's experiment: a CNN on IMDB, read through single words."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whyword.evaluation.api import evaluate
from whyword.evaluation.run import Run
from whyword.explainers.wordsworth import WordsWorth
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.studies.data_sets import StudyData
from whyword.studies.folder import start_experiment, train_or_load
from whyword.training.api import Training
from whyword.words.positions import position_scores

_DEFAULT_TEXT_COUNT = 500
# IMDB's published test split is half of it, so a copy without splits is divided alike.
_TEST_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class WordsWorthExperiment:
    data: StudyData
    training: Training
    model: Model
    # The probability of "positive" for each word (a row) alone at each position (a column).
    position_matrix: pd.DataFrame
    # The held-out texts that the run covers.
    reviews: list[str]
    run: Run


def run_experiment(
    data: StudyData, out: Path, text_count: int | None, epochs: int | None, seed: int, workers: int | None
) -> WordsWorthExperiment:
    """Train the CNN, score its words, and evaluate WordsWorth against other methods; or continue doing so."""
    folder = out / "cnn-imdb"
    training_options: dict[str, Any] = {"epochs": epochs, "seed": seed}
    start_experiment(folder, data, training_options)
    test_rows = [row for row, split in enumerate(data.splits or ()) if split == "test"]
    if test_rows:
        training_options["test_rows"] = test_rows
    else:
        training_options["test_share"] = _TEST_SHARE
    training = train_or_load("cnn", data, folder, training_options)
    model = load(training)
    position_matrix = position_scores(model, target="positive")

    rows = np.random.default_rng(seed).permutation(training.test_rows)[: text_count or _DEFAULT_TEXT_COUNT]
    reviews = [data.texts[row] for row in rows]
    by_position = WordsWorth(positional=True, name="wordsworth by position")
    run = evaluate(
        model,
        reviews,
        methods=["omission", "wordsworth", by_position, "lime", "random"],
        removal="pad",
        seed=seed,
        reference=False,
        out=folder / "run",
        workers=workers,
        data_name=data.source.title,
    )
    return WordsWorthExperiment(data, training, model, position_matrix, reviews, run)
