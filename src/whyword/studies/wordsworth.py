"""The WordsWorth paper's experiment, a CNN on IMDB read through single words, and a page that follows the paper."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whyword.display import charts
from whyword.display.blocks import Block, Bullets, Chart, Columns, Heading, SideBySide, Table
from whyword.display.canvas import drawing
from whyword.display.document import render_page
from whyword.display.palette import SERIES
from whyword.evaluation.api import evaluate
from whyword.evaluation.run import Run
from whyword.explainers.catalogue import method_styles
from whyword.explainers.lime import Lime
from whyword.explainers.wordsworth import WordsWorth
from whyword.explanations.api import explain
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.studies import published
from whyword.studies.data_sets import StudyData
from whyword.studies.folder import REPORT, open_study, start_experiment, train_or_load, write_outputs
from whyword.words.api import position_scores

_DEFAULT_TEXT_COUNT = 500
# IMDB's published test split is half of it, so a copy without splits is divided alike.
_TEST_SHARE = 0.5
# The length of the paper's lists of words.
_TOP_WORDS = 10
# Another training reorders close words, so the paper's are looked for in lists of this length.
_SEARCHED_WORDS = 50
# An example is shown word by word, so it should fit in the 200 that the CNN reads.
_MAX_EXAMPLE_WORDS = 180
_EXAMPLE_LIME_BUDGET = 5000
_PLOT_INCHES = (5.2, 3.2)
# A table's columns, by their titles.
_WordLists = Mapping[str, Iterable[str]]


def reproduce(
    data: StudyData, out: Path, text_count: int | None, epochs: int | None, seed: int, workers: int | None
) -> None:
    """Train the CNN, score its words, evaluate WordsWorth against other methods and write the page; or continue."""
    open_study(out, "wordsworth")
    folder = out / "cnn-imdb"
    options: dict[str, Any] = {"epochs": epochs, "seed": seed}
    start_experiment(folder, data, options)
    test_rows = [row for row, split in enumerate(data.splits or ()) if split == "test"]
    options |= {"test_rows": test_rows} if test_rows else {"test_share": _TEST_SHARE}
    training = train_or_load("cnn", data, folder, options)
    model = load(training)
    matrix = position_scores(model, target="positive")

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

    means = matrix.mean(axis=1)
    shared_highest = published.HIGHEST_MEANS.keys() & means.nlargest(_SEARCHED_WORDS).index.tolist()
    shared_lowest = published.LOWEST_MEANS.keys() & means.nsmallest(_SEARCHED_WORDS).index.tolist()
    findings = [f"This is no reproduction: {data.caveat}."] if data.caveat else []
    findings += [
        f"Test accuracy is {training.test_accuracy:.1%} on {training.test_size:,} reviews, after training on "
        f"{training.train_size:,}. The paper has {published.CNN_ACCURACY:.1%}.",
        f"{len(shared_highest | shared_lowest)} of the paper's 20 words are among our {_SEARCHED_WORDS} highest "
        f"and {_SEARCHED_WORDS} lowest means.",
        *run.verdict().sentences,
    ]
    sections = [*_words_section(matrix), *_examples_section(model, reviews), *_omission_section(run)]
    blocks = [Heading("Findings"), Bullets(findings), *sections]
    page = render_page("The WordsWorth paper, reproduced", blocks, subtitle=published.WORDSWORTH_CITATION)
    write_outputs(out, {REPORT: page}, findings)


def _words_section(matrix: pd.DataFrame) -> Iterator[Block]:
    """`matrix` has the probability of "positive" for each word (a row) alone at each position (a column)."""
    last_position, means, deviations = matrix.iloc[:, -1], matrix.mean(axis=1), matrix.std(axis=1, ddof=0)
    alone: _WordLists = {
        "Positive": last_position.nlargest(_TOP_WORDS).index,
        "Paper, positive": published.POSITIVE_ALONE.split(),
        "Negative": last_position.nsmallest(_TOP_WORDS).index,
        "Paper, negative": published.LOWEST_MEANS,
    }
    extremes: dict[str, dict[Any, float]] = {
        "Highest": means.nlargest(_TOP_WORDS).to_dict(),
        "Paper, highest": published.HIGHEST_MEANS,
        "Lowest": means.nsmallest(_TOP_WORDS).to_dict(),
        "Paper, lowest": published.LOWEST_MEANS,
    }
    by_mean = {title: [f"{word} {mean:.3f}" for word, mean in words.items()] for title, words in extremes.items()}
    by_deviation: _WordLists = {
        "Most stable": deviations.nsmallest(_TOP_WORDS).index,
        "Paper, most": published.MOST_STABLE.split(),
        "Least stable": deviations.nlargest(_TOP_WORDS).index,
        "Paper, least": published.LOWEST_MEANS,
    }
    yield Heading("Words")
    yield _word_table("Table 1: each word alone in the last position", alone)
    yield _word_table("Table 2: the mean over all positions", by_mean)
    yield _word_table("Table 3: by the standard deviation over all positions", by_deviation)
    yield Columns([_plot_by_word(1, "Mean", means), _plot_by_word(2, "Standard deviation", deviations)])


def _word_table(caption: str, columns: _WordLists) -> Table:
    """Make a table of word lists, which may differ in length."""
    return Table(pd.DataFrame({name: pd.Series(list(cells)) for name, cells in columns.items()}), caption)


def _plot_by_word(figure_number: int, statistic: str, values: "pd.Series[float]") -> Chart:
    with drawing(*_PLOT_INCHES) as (figure, axes):
        axes.plot(values.to_numpy(), color=SERIES[0], linewidth=0.4)
        axes.set(xlabel="Words, most frequent first", ylabel=statistic)
    return Chart(figure, f"Figure {figure_number}: each word's {statistic.lower()} over all positions")


def _examples_section(model: Model, reviews: list[str]) -> Iterator[Block]:
    """Explain, as the paper does, one review that is clearly positive, and one that the model is unsure of."""
    candidates = [text for text in reviews if len(text.split()) <= _MAX_EXAMPLE_WORDS] or reviews
    probabilities = model.predict(candidates)[:, model.column("positive")]
    examples = {
        "Clearly positive": candidates[probabilities.argmax()],
        "Undecided": candidates[abs(probabilities - 0.5).argmin()],
    }
    yield Heading("Two reviews")
    for caption, text in examples.items():
        explanations = [
            explain(model, text, method=method, target="positive", units="types", removal="pad")
            for method in (Lime(budget=_EXAMPLE_LIME_BUDGET), WordsWorth())
        ]
        styles = method_styles(explanation.method for explanation in explanations)
        yield SideBySide([explanation.to_dict() for explanation in explanations], styles, caption)
        yield Columns([Chart(explanation.plot(top=_TOP_WORDS)) for explanation in explanations])


def _omission_section(run: Run) -> Iterator[Block]:
    """How well each method stands in for omission: its agreement with it, its faithfulness and its cost."""
    agreement = run.agreement().query("first == 'omission'").set_index("second")
    summary = run.summary().set_index("method")
    aopc = summary.query("metric == 'aopc' and evidence == 'all'")
    table = pd.DataFrame(
        {
            "Rank correlation": agreement[agreement.metric == "rank_correlation"]["mean"],
            "Top-ten overlap": agreement[agreement.k == _TOP_WORDS]["mean"],
            "AOPC at 2": aopc[aopc.k == 2]["mean"],
            "AOPC at 10": aopc[aopc.k == 10]["mean"],
            "Seconds": summary[summary.metric == "seconds"]["mean"],
            "Queries": summary[summary.metric == "queries"]["mean"],
        }
    )
    yield Heading("In place of omission")
    caption = f"Each method beside omission, on {len(run.texts):,} held-out reviews"
    yield Table(table.reindex(run.methods).rename_axis("Method").reset_index(), caption, notes=run.notes)
    yield Chart(
        charts.against_k(run.summary(), method_styles(run.methods), "aopc", "all", "AOPC", "All evidence", False)
    )
