"""The page that follows the WordsWorth paper table by table."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from whyword.display.blocks import Block, Bullets, Chart, Columns, Heading, SideBySide, Table
from whyword.display.canvas import drawing
from whyword.display.document import render_page
from whyword.display.palette import SERIES
from whyword.evaluation.report.contents import metric_chart
from whyword.evaluation.run import Run
from whyword.explainers.catalogue import method_styles
from whyword.explainers.lime import Lime
from whyword.explainers.wordsworth import WordsWorth
from whyword.explanations.api import explain
from whyword.models.contract import Model
from whyword.studies import published
from whyword.studies.wordsworth import WordsWorthExperiment
from whyword.words.positions import extremes, spread

# The length of the paper's lists of words.
_TOP_WORDS = 10
# Another training reorders close words, so the paper's are looked for in lists of this length.
_SEARCHED_WORDS = 50
# An example is shown word by word, so it should fit in the 200 that the CNN reads.
_MAX_EXAMPLE_WORDS = 180
_EXAMPLE_LIME_BUDGET = 5000
_PLOT_INCHES = (5.2, 3.2)


def list_findings(experiment: WordsWorthExperiment) -> list[str]:
    """Compare the experiment with the paper in a few sentences, and add the run's verdict."""
    training = experiment.training
    extreme_words = extremes(spread(experiment.position_matrix), _SEARCHED_WORDS)
    shared_highest = set(extreme_words["Highest"].word) & set(published.HIGHEST_MEANS)
    shared_lowest = set(extreme_words["Lowest"].word) & set(published.LOWEST_MEANS)
    findings = []
    if experiment.data.caveat:
        findings.append(f"This is no reproduction: {experiment.data.caveat}.")
    findings.append(
        f"Test accuracy is {training.test_accuracy:.1%} on {training.test_size:,} reviews, after training on "
        f"{training.train_size:,}. The paper has {published.CNN_ACCURACY:.1%}."
    )
    findings.append(
        f"{len(shared_highest) + len(shared_lowest)} of the paper's 20 words are among our {_SEARCHED_WORDS} highest "
        f"and {_SEARCHED_WORDS} lowest means."
    )
    findings.extend(experiment.run.verdict().sentences)
    return findings


def render_report(experiment: WordsWorthExperiment, findings: list[str]) -> str:
    blocks = [
        Heading("Findings"),
        Bullets(findings),
        *_words_section(experiment.position_matrix),
        *_examples_section(experiment.model, experiment.reviews),
        *_omission_section(experiment.run),
    ]
    return render_page("The WordsWorth paper, reproduced", blocks, subtitle=published.WORDSWORTH_CITATION)


def _words_section(position_matrix: pd.DataFrame) -> Iterator[Block]:
    last_position = position_matrix.iloc[:, -1]
    extreme_words = extremes(spread(position_matrix), _TOP_WORDS)
    highest, lowest = extreme_words["Highest"], extreme_words["Lowest"]
    yield Heading("Words")
    yield _word_table(
        "Table 1: each word alone in the last position",
        {
            "Positive": last_position.nlargest(_TOP_WORDS).index,
            "Paper, positive": published.POSITIVE_ALONE.split(),
            "Negative": last_position.nsmallest(_TOP_WORDS).index,
            "Paper, negative": published.LOWEST_MEANS.keys(),
        },
    )
    yield _word_table(
        "Table 2: the mean over all positions",
        {
            "Highest": _format_means(zip(highest.word, highest["mean"], strict=True)),
            "Paper, highest": _format_means(published.HIGHEST_MEANS.items()),
            "Lowest": _format_means(zip(lowest.word, lowest["mean"], strict=True)),
            "Paper, lowest": _format_means(published.LOWEST_MEANS.items()),
        },
    )
    yield _word_table(
        "Table 3: by the standard deviation over all positions",
        {
            "Most stable": extreme_words["Most stable"].word,
            "Paper, most": published.MOST_STABLE.split(),
            "Least stable": extreme_words["Least stable"].word,
            "Paper, least": published.LOWEST_MEANS.keys(),
        },
    )
    means = _plot_by_word(1, "Mean", position_matrix.mean(axis=1))
    deviations = _plot_by_word(2, "Standard deviation", position_matrix.std(axis=1, ddof=0))
    yield Columns([means, deviations])


def _word_table(caption: str, columns: Mapping[str, Iterable[str]]) -> Table:
    """Make a table of word lists, which may differ in length."""
    return Table(pd.DataFrame({name: pd.Series(list(cells)) for name, cells in columns.items()}), caption)


def _format_means(word_means: Iterable[tuple[str, float]]) -> list[str]:
    return [f"{word} {mean:.3f}" for word, mean in word_means]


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
    yield Chart(metric_chart(run.summary(), method_styles(run.methods), "aopc", "all", panel=False))
