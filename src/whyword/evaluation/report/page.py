"""The report of one run, section by section."""

from collections.abc import Iterable, Iterator, Mapping

from matplotlib.figure import Figure

from whyword.display.blocks import (
    Block,
    Bullets,
    Chart,
    Columns,
    Facts,
    Folded,
    Heading,
    Leaderboard,
    Legend,
    Paragraph,
    Table,
)
from whyword.display.document import render_fragment, render_page
from whyword.display.wording import plural, series
from whyword.evaluation.report import metric_tables
from whyword.evaluation.report.contents import ReportContents
from whyword.evaluation.report.text_browser import build_browser
from whyword.evaluation.report.top_words import top_words
from whyword.explainers.catalogue import METHOD_HELP
from whyword.metrics.catalogue import AGREEMENT, AT_K, EVIDENCE, METRICS, describe_metric

# A longer list of row numbers ends with a count of the rest.
_MAX_ROW_NUMBERS = 30
# With more classes, the lists of words start folded, so that they do not push the texts far down.
_MAX_UNFOLDED_CLASSES = 12
_STATE_TITLES = {"cut": "Cut texts", "blank": "Skipped texts", "failed": "Failed texts", "pending": "Unfinished texts"}
_DIFFERENCES_NOTE = "The first mean minus the second, with a confidence interval that allows for the number of pairs."
_TERMS = {
    "Target": "The model's output that is explained, usually the probability of the predicted class.",
    "Unit": "What gets a score, usually a word.",
    "95% interval": "The confidence interval: where the mean would lie over many more texts like these.",
    "Seconds, queries": "The cost of one explanation. A query is one text sent to the model.",
    "Random to best": "How far a method gets from a random order of the units to the best order that was found.",
}


def render_report(run: ReportContents) -> str:
    """The whole report, as an HTML page."""
    figures = run.draw_charts(panel=True)
    kinds = {name: run.manifest.methods[name].kind for name in run.results.visible_methods}
    method_help = {name: METHOD_HELP[kind] for name, kind in kinds.items() if kind in METHOD_HELP}
    differences = run.verdict.differences.rename(columns={"real": "significant"}).rename(columns=str.capitalize)
    incomplete_rows = {
        title: series([f"#{row}" for row in run.results.rows[state]], _MAX_ROW_NUMBERS)
        for state, title in _STATE_TITLES.items()
        if run.results.rows[state]
    }
    blocks = [
        Paragraph(
            "This page shows which explanation method to trust. A method gives each word a score, and is faithful if "
            f"removing the words that it ranks first really changes the model's answer. {run.describe_model()}"
        ),
        Heading("Verdict"),
        *_verdict_blocks(run),
        Folded("What the terms and methods mean", [Facts(_TERMS | method_help)]),
        Folded("The differences between the methods", [Table(differences, notes=[_DIFFERENCES_NOTE])]),
        *_cost_section(run, figures),
        *_metrics_section(run, figures),
        *_words_section(run),
        *_texts_section(run),
        Heading("What was run"),
        Facts(run.settings() | incomplete_rows),
        Bullets(run.notes),
    ]
    return render_page(run.manifest.model.name, blocks, subtitle=f"Which explanation to trust · {_subtitle(run)}")


def render_verdict(run: ReportContents) -> str:
    """The verdict alone as an HTML fragment, which keeps a notebook small."""
    model_line = Paragraph(f"{run.manifest.model.name} · {_subtitle(run)}", tone="quiet")
    return render_fragment([model_line, *_verdict_blocks(run)])


def _subtitle(run: ReportContents) -> str:
    parts = [run.manifest.data, plural(len(run.results.items), "text"), plural(len(run.results.methods), "method")]
    return run.mark_if_partial(" · ".join(filter(None, parts)))


def _verdict_blocks(run: ReportContents) -> Iterator[Block]:
    sentences = list(run.verdict.sentences)
    if run.results.partial:
        yield Paragraph(sentences.pop(0), tone="warning")
    yield Paragraph(sentences[0], tone="lead")
    yield Leaderboard(run.verdict.leaderboard, run.styles, METRICS[run.metric].title)
    yield Bullets([sentence for sentence in sentences[1:] if sentence != describe_metric(run.metric)])
    yield Paragraph(describe_metric(run.metric), tone="quiet")


def _legend(run: ReportContents, methods: Iterable[str]) -> Legend:
    """The key to a row of charts, in which a reference line says what it is."""
    return Legend({run.label(name): run.styles[name] for name in dict.fromkeys(methods)})


def _cost_section(run: ReportContents, figures: Mapping[str, Figure]) -> Iterator[Block]:
    if panels := [Chart(figure) for name, figure in figures.items() if name.startswith("area_against")]:
        board = run.area_leaderboard
        yield Heading("Faithfulness against cost")
        yield Paragraph("Up and to the left is better. Bars are 95% confidence intervals.")
        yield _legend(run, board.method[board.seconds.notna() | (board.role != "method")])
        yield Columns(panels)


def _metrics_section(run: ReportContents, figures: Mapping[str, Figure]) -> Iterator[Block]:
    if run.summary.empty:
        return
    yield Heading("Metrics")
    yield Paragraph(
        "Each chart removes K units and shows what that does to the target. With all evidence, those are the K with "
        "the highest scores. Positive evidence takes only scores above 0. Negative evidence takes the lowest below 0, "
        "which should raise the target. Bands are 95% confidence intervals."
    )
    if hidden_ks := [str(k) for k in run.manifest.k if k not in run.results.ks]:
        yield Paragraph(f"K = {', '.join(hidden_ks)} is not shown: most texts are shorter than that.", tone="quiet")
    yield Paragraph(f"Tables: {metric_tables.BOLD_NOTE}", tone="quiet")

    for metric in sorted(AT_K):
        if f"{metric}_all" in figures:
            yield from _metric_at_k_blocks(run, metric, figures)
    if "switching_points" in figures:
        yield Heading("Switching point", 3)
        yield Paragraph(METRICS["switching_point"].description, tone="quiet")
        yield Chart(
            figures["switching_points"],
            "A box holds the middle half of the texts, and its whiskers 90%. The line is the median, the dot the mean.",
        )
    for name in [*metric_tables.GROUPS, "area_by_outcome", *AGREEMENT]:
        if name in run.tables:
            yield run.tables[name]


def _metric_at_k_blocks(run: ReportContents, metric: str, figures: Mapping[str, Figure]) -> Iterator[Block]:
    """One metric's chart and table for each kind of evidence."""
    summary = run.summary
    names = [f"{metric}_{evidence}" for evidence in EVIDENCE]
    measured_methods = summary.method[(summary.metric == metric) & (summary.n > 0)]
    yield Heading(METRICS[metric].title, 3)
    yield Paragraph(METRICS[metric].description, tone="quiet")
    if metric == "log_odds" and (summary.metric == "clipped").any():
        yield Paragraph("Some probabilities were 0 and are read as 1e-12, which sets the scale.", tone="warning")
    yield _legend(run, measured_methods)
    yield Columns([Chart(figures[name]) for name in names])
    yield Folded("The numbers", [run.tables[name] for name in names if name in run.tables])


def _words_section(run: ReportContents) -> Iterator[Block]:
    words = top_words(run.results.stored, run.signed_methods)
    if words.empty:
        return
    yield Heading("Words")
    yield Paragraph(
        "The words that support each target most: a word's share of a text's absolute scores, averaged over "
        "all the texts explained for that target. Frequent and strong words both rank high."
    )
    for method, method_words in words.groupby("Method", sort=False):
        tables = [
            Table(rows.drop(columns=["Method", "Target"]), str(target), bars="Mean share", percent=["Mean share"])
            for target, rows in method_words.groupby("Target", sort=False)
        ]
        is_open = method == run.signed_methods[0] and len(tables) <= _MAX_UNFOLDED_CLASSES
        yield Folded(f"According to {method}", [Columns(tables)], open=is_open)


def _texts_section(run: ReportContents) -> Iterator[Block]:
    browser = build_browser(run)
    if not (sample_size := len(browser.data["texts"])):
        return
    yield Heading("Texts")
    yield Paragraph(
        f"This list holds {sample_size:,} of the {len(run.results.sizes):,} explained texts, numbered by their place "
        "in the run from 0. If that is not all, it is a random sample, but the figures above cover every text. Beside "
        "a class stands its probability."
    )
    yield browser
