"""The page that follows the thesis table by table, with its figures beside ours."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

import pandas as pd

from whyword.display import charts
from whyword.display.blocks import (
    Block,
    Bullets,
    Chart,
    Columns,
    EstimateCell,
    Heading,
    Legend,
    Paragraph,
    SideBySide,
    Table,
)
from whyword.display.document import render_page
from whyword.evaluation.results.tables import summary
from whyword.explainers.catalogue import method_styles
from whyword.metrics.catalogue import EVIDENCE, METRICS
from whyword.profiles.profile import profile
from whyword.studies import published
from whyword.studies.data_sets import SOURCES
from whyword.studies.thesis import LARGE_TEXT_COUNT, MAX_REPEATS, TEXT_COUNT, Experiment
from whyword.text.parts_of_speech import INSTALL_HINT

QUICK_WARNING = "A quick trial on tiny samples. It shows that the steps work, and is no reproduction."
# The numbers of the table and of the BiLSTM's figure in which the thesis shows each metric.
_METRIC_NUMBERING = {"aopc": ("4.3", "4.1"), "log_odds": ("4.5", "4.2"), "raopc": ("4.6", "4.3")}
# Table 4.4's probabilities, after and before a removal.
_LOG_ODDS_EXAMPLES = ((0.1, 0.75), (0.1, 0.9), (0.01, 0.99))
_STYLES = method_styles(published.METHODS)


def faithfulness_table(experiments: Sequence[Experiment]) -> pd.DataFrame:
    """AOPC, log-odds and relative AOPC on all evidence: a row per experiment, text count, method, metric and K."""
    thesis_values = published.read_faithfulness()
    parts = []
    for experiment in experiments:
        results = experiment.results
        # The first 500 texts of a larger run are also reported apart, as in the thesis.
        for count in sorted({min(len(results.items), TEXT_COUNT), len(results.items)}):
            rows = summary(results, results.methods, count)
            rows = rows.query("evidence == 'all' and subset == 'all' and metric != 'clipped' and n > 0")
            study = (experiment.kind, experiment.data_name, LARGE_TEXT_COUNT if count > TEXT_COUNT else TEXT_COUNT)
            thesis = [thesis_values.get((*study, row.metric, row.method, row.k), math.nan) for row in rows.itertuples()]
            rows = rows.assign(model=experiment.kind, data=experiment.data_name, texts=count)
            parts.append(rows.assign(thesis=thesis, reduced=experiment.caveats))
    columns = ["model", "data", "texts", "metric", "method", "k", "mean", "low", "high", "thesis", "reduced"]
    return pd.concat(parts, ignore_index=True)[columns]


def render_report(experiments: Sequence[Experiment], faithfulness: pd.DataFrame, quick: bool) -> str:
    """Render the study's page. `faithfulness` is the experiments' `faithfulness_table`."""
    blocks = [
        *_verdicts_section(experiments, quick),
        *_data_section(experiments),
        *_examples_section([experiment for experiment in experiments if "examples" in experiment.facts]),
        *(block for metric in _METRIC_NUMBERING for block in _metric_section(metric, experiments, faithfulness)),
        Heading("Time and identity"),
        Table(
            _method_means(experiments, "seconds", published.SECONDS, ".3g"),
            "Table 4.7: seconds per text, with the thesis's in brackets",
            notes=["The thesis ran on a Tesla K80, so its times are no measure of ours."],
        ),
        Table(
            _method_means(experiments, "identity", published.IDENTITY, ".1%"),
            "Table 4.8: scores that differ between two explanations of a text, with the thesis's share in brackets",
            notes=[f"A tenth of the texts, and at most {MAX_REPEATS}, are explained twice."],
        ),
        *_switching_section(experiments),
    ]
    title = "The thesis, tried quickly" if quick else "The thesis, reproduced"
    return render_page(title, blocks, subtitle=published.THESIS_CITATION)


def _verdicts_section(experiments: Sequence[Experiment], quick: bool) -> Iterator[Block]:
    yield Heading("Verdicts")
    if quick:
        yield Paragraph(QUICK_WARNING, tone="warning")
    yield Paragraph("Units are word types, and removed words become padding. The thesis's figures stand beside ours.")
    for experiment in experiments:
        yield Heading(experiment.full_title, 3)
        yield Bullets(experiment.verdict.sentences)


def _data_section(experiments: Sequence[Experiment]) -> Iterator[Block]:
    data_sets = {experiment.data_name: experiment.data for experiment in experiments}
    class_tables = []
    for name, data in data_sets.items():
        sizes = list(map(data.labels.count, data.source.classes))
        frame = pd.DataFrame({"Class": data.source.classes, "Texts": sizes, "Thesis": data.source.thesis_class_sizes})
        caption = f"Table 3.{list(SOURCES).index(name) + 1}: {data.source.title}"
        class_tables.append(Table(frame, caption, notes=list(filter(None, [data.origin, data.caveat]))))
    yield Heading("Data")
    yield Columns(class_tables)

    # Each data set is profiled as one class.
    texts = [text for data in data_sets.values() for text in data.texts]
    data_profile = profile(texts, [data.source.title for data in data_sets.values() for _ in data.texts])
    if data_profile.speech_shares is None:
        yield Paragraph(f"Figure 3.1: {INSTALL_HINT}", tone="quiet")
    else:
        yield Chart(charts.speech_mix(data_profile.speech_shares), f"Figure 3.1. {data_profile.sentences[-1]}")
    yield Chart(charts.length_histogram(data_profile.lengths), "Figure 3.2")

    rows = []
    for experiment in experiments:
        thesis_figures = published.TRAINING[experiment.kind, experiment.data_name]._asdict()
        row = {"Model": experiment.full_title}
        for name, value in ({"length": experiment.data.source.length} | thesis_figures).items():
            number_format = ".1%" if name.endswith("accuracy") else ","
            row[name.replace("_", " ").capitalize()] = _beside_thesis(experiment.facts[name], value, number_format)
        rows.append(row)
    caption = "Table 3.5 and Table 3.6: the most tokens read, and training, with the thesis's figures in brackets"
    yield Table(pd.DataFrame(rows), caption)


def _examples_section(experiments: Sequence[Experiment]) -> Iterator[Block]:
    if experiments:
        yield Heading("Examples")
    for class_id, name in enumerate(SOURCES["imdb"].classes):
        for experiment in experiments:
            caption = f"Table 4.{class_id + 1}: a short {name} review, {experiment.full_title}"
            yield SideBySide(experiment.facts["examples"][class_id], _STYLES, caption)


def _metric_section(metric: str, experiments: Sequence[Experiment], faithfulness: pd.DataFrame) -> Iterator[Block]:
    title, better, _, description = METRICS[metric]
    table_number, figure_number = _METRIC_NUMBERING[metric]
    yield Heading(title)
    yield Paragraph(f"{description} Bands and ranges are 95% intervals.", tone="quiet")
    if metric == "log_odds":
        cases = [(after, before, math.log(after / before)) for after, before in _LOG_ODDS_EXAMPLES]
        yield Table(pd.DataFrame(cases, columns=["After", "Before", "Log-odds"]), "Table 4.4: how the log-odds scale")
    metric_rows = faithfulness[faithfulness.metric == metric]
    for experiment in experiments:
        rows = metric_rows[(metric_rows.model == experiment.kind) & (metric_rows.data == experiment.data_name)]
        yield Heading(experiment.full_title, 3)
        for text_count, group in rows.groupby("texts"):
            yield Table(_methods_by_k(group, better), f"Table {table_number}: {title} on {text_count:,} texts")
        caption = f"Figure {figure_number}" if experiment.kind == "bilstm" else "Figure 4.4"
        plots = [
            charts.against_k(experiment.summary, _STYLES, metric, name, title, f"{name.capitalize()} evidence", True)
            for name in EVIDENCE
        ]
        yield Legend(_STYLES)
        yield Columns([Chart(plot, caption) for plot in plots])


def _methods_by_k(faithfulness: pd.DataFrame, better: str) -> pd.DataFrame:
    """Lay out one experiment's rows for one metric: a row per method, and for each K our value and the thesis's."""
    frame = pd.DataFrame({"Method": faithfulness.method.unique()})
    for k, rows in faithfulness.groupby("k"):
        best = rows["mean"].min() if better == "lower" else rows["mean"].max()
        frame[f"K = {k}"] = pd.Series(list(map(EstimateCell, rows["mean"], rows.low, rows.high, rows["mean"] == best)))
        frame[f"Thesis, {k}"] = rows.thesis.to_numpy()
    return frame


def _method_means(
    experiments: Sequence[Experiment], metric: str, thesis: Mapping[tuple[str, str], Sequence[float]], spec: str
) -> pd.DataFrame:
    """Each experiment's mean of one metric for each method, beside the thesis's where it has one."""
    rows = []
    for experiment in experiments:
        means = experiment.summary.query(f"metric == '{metric}' and subset == 'all'").set_index("method")["mean"]
        thesis_means = thesis.get((experiment.kind, experiment.data_name), ())
        pairs = zip_longest(means.reindex(published.METHODS), thesis_means)
        rows.append([experiment.full_title, *(_beside_thesis(ours, theirs, spec) for ours, theirs in pairs)])
    return pd.DataFrame(rows, columns=["Model", *published.METHODS])


def _beside_thesis(value: float, thesis_value: float | None, spec: str) -> str:
    return f"{value:{spec}}" if thesis_value is None else f"{value:{spec}} ({thesis_value:{spec}})"


def _switching_section(experiments: Sequence[Experiment]) -> Iterator[Block]:
    yield Heading("Switching points")
    for experiment in experiments:
        points = {method: experiment.results.values_by_row(method, "switching_point") for method in published.METHODS}
        yield Chart(charts.switching_boxes(points, _STYLES, experiment.title), f"Figure 4.5: {experiment.full_title}")
        switched = experiment.results.values_by_row("omission", "switched") == 1
        if (experiment.kind, experiment.data_name) == ("bilstm", "sms") and switched.any():
            yield Paragraph(
                f"Over only the {switched.sum()} of {len(switched)} texts that switch, omission's mean is "
                f"{points['omission'][switched].mean():.1%}. The thesis has {published.SMS_SWITCHING_POINT:.1%} over "
                f"{published.SMS_SWITCHED_TEXTS} of 500. Leaving out the others flatters a weak method."
            )
