"""The WordsWorth paper: a CNN on IMDB, read through single words."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from whyword.display.blocks import Block, Bullets, Chart, Columns, Heading, SideBySide, Table
from whyword.display.canvas import drawing
from whyword.display.document import render_page
from whyword.display.palette import SERIES
from whyword.evaluation.api import evaluate
from whyword.evaluation.report.findings import against_k
from whyword.evaluation.run import Run
from whyword.explainers.catalogue import method_styles
from whyword.explainers.lime import Lime
from whyword.explainers.wordsworth import WordsWorth
from whyword.explanations.api import explain
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.studies import published
from whyword.studies.data_sets import StudyData
from whyword.studies.workplace import hold_to, trained
from whyword.words.positions import extremes, position_scores, spread

TEXTS = 500
_WORDS, _WIDER = 10, 50


def conduct(
    corpus: StudyData, out: Path, texts: int | None, epochs: int | None, seed: int, workers: int | None
) -> tuple[str, list[str]]:
    """The page, and its findings."""
    folder, settings = out / "cnn-imdb", {"epochs": epochs, "seed": seed}
    hold_to(folder, corpus, settings)
    held_out = [row for row, split in enumerate(corpus.splits or ()) if split == "test"]
    training = trained("cnn", corpus, folder, settings | ({"test_rows": held_out} if held_out else {"test_share": 0.5}))
    model = load(training)
    matrix = position_scores(model, target="positive")
    rows = np.random.default_rng(seed).permutation(training.test_rows)[: texts or TEXTS]
    reviews = [corpus.texts[row] for row in rows]
    run = evaluate(
        model,
        reviews,
        methods=[
            "omission",
            "wordsworth",
            WordsWorth(positional=True, name="wordsworth by position"),
            "lime",
            "random",
        ],
        removal="pad",
        seed=seed,
        reference=False,
        out=folder / "run",
        workers=workers,
        data_name=corpus.source.title,
    )
    wider = extremes(spread(matrix), _WIDER)
    found = len({*wider["Highest"].word} & {*published.HIGHEST}) + len({*wider["Lowest"].word} & {*published.LOWEST})
    findings = [
        *[f"This is no reproduction: {corpus.caveat}."] * bool(corpus.caveat),
        f"Test accuracy is {training.test_accuracy:.1%} on {training.test_size:,} reviews, after training on "
        f"{training.train_size:,}. The paper has {published.CNN_ACCURACY:.1%}.",
        f"{found} of the paper's 20 words are among our {_WIDER} highest and {_WIDER} lowest means.",
        *run.verdict().sentences,
    ]
    blocks = [
        Heading("Findings"),
        Bullets(findings),
        *_tables(matrix),
        *_plots(matrix),
        *_reviews(model, reviews),
        *_stand_in(run),
    ]
    return render_page("The WordsWorth paper, reproduced", blocks, subtitle=published.PAPER), findings


def _tables(matrix: pd.DataFrame) -> Iterator[Block]:
    last, ends = matrix.iloc[:, -1], extremes(spread(matrix), _WORDS)

    def table(caption: str, columns: dict[str, object]) -> Table:
        return Table(pd.DataFrame({name: pd.Series(list(cells)) for name, cells in columns.items()}), caption)  # type: ignore[call-overload]

    def with_means(pairs: Iterator[tuple[str, float]]) -> list[str]:
        return [f"{word} {mean:.3f}" for word, mean in pairs]

    yield Heading("Words")
    yield table(
        "Table 1: each word alone in the last position",
        {
            "Positive": last.nlargest(_WORDS).index,
            "Paper, positive": published.POSITIVE_ALONE.split(),
            "Negative": last.nsmallest(_WORDS).index,
            "Paper, negative": published.LOWEST,
        },
    )
    columns: dict[str, object] = {}
    for name, theirs in (("Highest", published.HIGHEST), ("Lowest", published.LOWEST)):
        columns[name] = with_means(zip(ends[name].word, ends[name]["mean"], strict=True))
        columns[f"Paper, {name.lower()}"] = with_means(iter(theirs.items()))
    yield table("Table 2: the mean over all positions", columns)
    yield table(
        "Table 3: by the standard deviation over all positions",
        {
            "Most stable": ends["Most stable"].word,
            "Paper, most": published.MOST_STABLE.split(),
            "Least stable": ends["Least stable"].word,
            "Paper, least": published.LOWEST,
        },
    )


def _plots(matrix: pd.DataFrame) -> Iterator[Block]:
    plots = []
    for number, (name, values) in enumerate(
        (("Mean", matrix.mean(axis=1)), ("Standard deviation", matrix.std(axis=1, ddof=0))), start=1
    ):
        with drawing(5.2, 3.2) as (figure, axes):
            axes.plot(values.to_numpy(), color=SERIES[0], linewidth=0.4)
            axes.set(xlabel="Words, most frequent first", ylabel=name)
        plots.append(Chart(figure, f"Figure {number}: each word's {name.lower()} over all positions"))
    yield Columns(plots)


def _reviews(model: Model, reviews: list[str]) -> Iterator[Block]:
    """As in the paper: one review that is clearly positive, and one that the model is unsure of."""
    short = [text for text in reviews if len(text.split()) <= 180] or reviews
    positive = model.predict(short)[:, model.column("positive")]
    yield Heading("Two reviews")
    for caption, place in (("Clearly positive", positive.argmax()), ("Undecided", abs(positive - 0.5).argmin())):
        explained = [
            explain(model, short[place], method=method, target="positive", units="types", removal="pad")
            for method in (Lime(budget=5000), WordsWorth())
        ]
        yield SideBySide([own.to_dict() for own in explained], method_styles(own.method for own in explained), caption)
        yield Columns([Chart(own.plot(top=_WORDS)) for own in explained])


def _stand_in(run: Run) -> Iterator[Block]:
    agreement = run.agreement().query("first == 'omission'").set_index("second")
    summary = run.summary().set_index("method")
    table = pd.DataFrame(
        {
            "Rank correlation": agreement[agreement.metric == "rank_correlation"]["mean"],
            "Top-ten overlap": agreement[agreement.k == _WORDS]["mean"],
            **{
                f"AOPC at {k}": summary.query(f"metric == 'aopc' and evidence == 'all' and k == {k}")["mean"]
                for k in (2, 10)
            },
            **{cost.capitalize(): summary[summary.metric == cost]["mean"] for cost in ("seconds", "queries")},
        }
    )
    yield Heading("In place of omission")
    caption = f"Each method beside omission, on {len(run.texts):,} held-out reviews"
    yield Table(table.reindex(run.methods).rename_axis("Method").reset_index(), caption, notes=run.notes)
    yield Chart(against_k(run.summary(), method_styles(run.methods), "aopc", "all", panel=False))
