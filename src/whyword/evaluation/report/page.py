"""The report of one run, section by section."""

from collections.abc import Iterator, Mapping, Sequence

from matplotlib.figure import Figure

from whyword.display import charts
from whyword.display.blocks import Block, Bullets, Chart, Columns, Facts, Folded, Heading, Paragraph, Table
from whyword.display.document import render_fragment, render_page
from whyword.display.wording import plural
from whyword.evaluation.report import metric_tables, overview
from whyword.evaluation.report.contents import COSTS, ReportContents, method_legend
from whyword.evaluation.report.text_browser import build_browser
from whyword.evaluation.report.top_words import MAX_TARGETS
from whyword.evaluation.results.figures import Results
from whyword.explainers.catalogue import METHODS
from whyword.metrics.catalogue import EVIDENCE, METRICS

# A longer list of row numbers ends with a count of the rest.
_MAX_ROW_NUMBERS = 30
# The kinds of method that the catalogue does not describe.
_EXTRA_METHOD_HELP = {
    "xprob": "a linear fit over real texts that are edited toward this one",
    "imported": "scores made elsewhere",
}


def render_report(run: ReportContents) -> str:
    """The whole report, as an HTML page."""
    figures = run.draw_charts(panel=True)
    blocks = [
        Paragraph(_introduction(run)),
        *_verdict_section(run),
        *_cost_section(run, figures),
        *_metrics_section(run, figures),
        *_words_section(run),
        *_texts_section(run),
        *_settings_section(run),
    ]
    return render_page(run.model_name, blocks, subtitle=f"Which explanation to trust · {overview.subtitle(run)}")


def render_verdict(run: ReportContents) -> str:
    """The verdict alone as an HTML fragment, which keeps a notebook small."""
    return render_fragment([overview.model_line(run), *overview.verdict_blocks(run)])


def _introduction(run: ReportContents) -> str:
    if run.manifest.planted:
        test = "This model was taught a rule with invented words, so a right method puts those words first."
    else:
        test = "It is faithful if removing the words that it ranks first really changes the model's answer."
    return f"This page shows which explanation method to trust for this model. A method gives each word a score. {test}"


def _verdict_section(run: ReportContents) -> Iterator[Block]:
    yield Heading("Verdict")
    yield from overview.verdict_blocks(run)
    yield Paragraph(_explain_leaderboard(run), tone="quiet")
    help_by_method = {name: _describe_method(run.manifest.methods[name].kind) for name in run.results.visible_methods}
    yield Folded("What each method does", [Facts(help_by_method)])


def _explain_leaderboard(run: ReportContents) -> str:
    sentences = [metric_tables.describe_metric(run.metric)]
    if not run.manifest.model.regression:
        sentences.append("The target is the probability of the class that is explained.")
    sentences += [
        f"A unit is what gets a score: here, {_describe_unit(run.manifest.fixed.units)}.",
        "The 95% interval is where the mean would lie over many more texts like these.",
        "A query is one text sent to the model. Seconds and queries are for one explanation.",
    ]
    roles = set(run.verdict.leaderboard.role)
    if "random" in roles:
        sentences.append("Random is not a method: it removes units in a random order, which a method must beat.")
    if "search" in roles:
        sentences.append("Search is the best order that anything found for each text, and marks the top of the scale.")
    if run.verdict.leaderboard.share.notna().any():
        sentences.append("Random to best is how far a method gets from the one to the other.")
    return " ".join(sentences)


def _describe_unit(units: str) -> str:
    if "custom" in units:
        return "a span of your own"
    if units == "tokens":
        return "a token"
    if units == "sentences":
        return "a sentence"
    return "a word or a sign"


def _describe_method(kind: str) -> str:
    if kind in METHODS:
        return METHODS[kind].help
    return _EXTRA_METHOD_HELP.get(kind, "your own")


def _cost_section(run: ReportContents, figures: Mapping[str, Figure]) -> Iterator[Block]:
    names = [f"area_against_{cost}" for cost in COSTS]
    panels = [Chart(figures[name]) for name in names if name in figures]
    if not panels:
        return
    leaderboard = run.area_leaderboard
    timed_methods = leaderboard.method[leaderboard.seconds.notna() & (leaderboard.role == "method")]
    yield Heading("Faithfulness against cost")
    yield Paragraph("Up and to the left is better. Bars are 95% intervals.")
    yield method_legend(run.styles, run.results.roles, timed_methods)
    yield Columns(panels)


def _metrics_section(run: ReportContents, figures: Mapping[str, Figure]) -> Iterator[Block]:
    if run.summary.empty:
        return
    yield Heading("Metrics")
    yield Paragraph(
        "Each chart removes K units and shows what that does to the target. With all evidence, those are the K with "
        "the highest scores. Positive evidence takes only scores above 0. Negative evidence takes the lowest below 0, "
        "which should raise the target. Bands are 95% intervals."
    )
    hidden_ks = [str(k) for k in run.manifest.k if k not in run.results.ks]
    if hidden_ks:
        yield Paragraph(f"K = {', '.join(hidden_ks)} is not shown: most texts are shorter than that.", tone="quiet")
    yield Paragraph(f"Tables: {metric_tables.BOLD_NOTE}", tone="quiet")

    for metric in metric_tables.METRICS_AT_K:
        if f"{metric}_all" in figures:
            yield from _metric_at_k_blocks(run, metric, figures)
    if "switching_points" in figures:
        yield Heading("Switching point", 3)
        yield Paragraph(METRICS["switching_point"].description, tone="quiet")
        yield Chart(
            figures["switching_points"],
            "A box holds the middle half of the texts, and its whiskers 90%. The line is the median, the dot the mean.",
        )
    for name in [*metric_tables.GROUP_CAPTIONS, "area_by_outcome"]:
        if name in run.tables:
            yield run.tables[name]
    agreement_grids = [table for table in run.tables.values() if table.shaded]
    if agreement_grids:
        yield Heading("Agreement between methods", 3)
        yield Columns(agreement_grids)


def _metric_at_k_blocks(run: ReportContents, metric: str, figures: Mapping[str, Figure]) -> Iterator[Block]:
    """One metric's chart and table for each kind of evidence."""
    summary = run.summary
    names = [f"{metric}_{evidence}" for evidence in EVIDENCE]
    measured_methods = summary.method[(summary.metric == metric) & (summary.n > 0)]
    yield Heading(METRICS[metric].title, 3)
    yield Paragraph(METRICS[metric].description, tone="quiet")
    if metric == "log_odds" and (summary.metric == "clipped").any():
        yield Paragraph("Some probabilities were 0 and are read as 1e-12, which sets the scale.", tone="warning")
    yield method_legend(run.styles, run.results.roles, measured_methods)
    yield Columns([Chart(figures[name]) for name in names])
    yield Folded("The numbers", [run.tables[name] for name in names if name in run.tables])


def _words_section(run: ReportContents) -> Iterator[Block]:
    if run.word_shares.is_empty:
        return
    yield Heading("Words")
    yield Paragraph(
        "The words that support each target most: a word's share of a text's absolute scores, averaged over "
        "all the texts explained for that target. Frequent and strong words both rank high."
    )
    for method in run.signed_methods:
        yield _top_words_block(run, method)

    shares, note = run.speech
    yield Heading("Parts of speech", 3)
    yield Paragraph(note, tone="quiet")
    if shares is not None:
        yield Chart(charts.speech_mix(shares, title=""))
        yield Folded("The numbers", [Table(shares, percent=list(shares.columns[1:]))])


def _top_words_block(run: ReportContents, method: str) -> Folded:
    """A table of the method's top words for each target. Only the best method's starts open."""
    targets = run.word_shares.targets(method)
    tables = []
    for target in sorted(targets[:MAX_TARGETS]):
        text_count = run.word_shares.count_texts(method, target)
        caption = f"{run.manifest.model.classes[target]} · {plural(text_count, 'text')}"
        words = run.word_shares.top_words(method, target)
        tables.append(Table(words, caption, bars="Mean share", percent=["Mean share"]))
    title = f"According to {method}"
    if len(targets) > MAX_TARGETS:
        title += f", for the {MAX_TARGETS} most frequent of {len(targets)} targets"
    return Folded(title, [Columns(tables)], open=method == run.signed_methods[0])


def _texts_section(run: ReportContents) -> Iterator[Block]:
    browser = build_browser(run.results)
    sample_size = len(browser.data["texts"])
    if not sample_size:
        return
    total = run.results.explained
    if sample_size < total:
        sample_note = (
            f"A random sample of {sample_size:,} of the {total:,} explained texts. The statistics cover them all."
        )
    else:
        sample_note = "Every explained text, numbered by its place in the run from 0."
    agreement_note = ""
    if browser.data["compared"]:
        agreement_note = (
            "Agreement says how alike the methods order a text's words, from -1 (opposite) to 1 (the same)."
        )
    yield Heading("Texts")
    probability_note = "" if run.manifest.model.regression else "Beside a class stands the model's probability for it."
    yield Paragraph(" ".join(filter(None, [sample_note, probability_note, agreement_note])))
    yield browser


def _settings_section(run: ReportContents) -> Iterator[Block]:
    yield Heading("What was run")
    yield Facts(overview.describe_settings(run) | _list_incomplete_rows(run.results))
    yield Bullets(run.notes)


def _list_incomplete_rows(results: Results) -> dict[str, str]:
    """The numbers of the rows that were not explained in full, by cause."""

    def rows_in_state(wanted: str) -> list[int]:
        return [row for row, state in enumerate(results.states) if state == wanted]

    rows_by_title = {
        "Skipped texts": rows_in_state("blank"),
        "Cut texts": results.cut,
        "Failed texts": rows_in_state("failed"),
        "Unfinished texts": rows_in_state("pending"),
    }
    return {title: _format_row_numbers(rows) for title, rows in rows_by_title.items() if rows}


def _format_row_numbers(rows: Sequence[int]) -> str:
    numbers = ", ".join(f"#{row}" for row in rows[:_MAX_ROW_NUMBERS])
    if len(rows) > _MAX_ROW_NUMBERS:
        numbers += f" and {len(rows) - _MAX_ROW_NUMBERS:,} more"
    return numbers
