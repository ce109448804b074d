"""The page that follows the thesis table by table."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from whyword.display import charts
from whyword.display.blocks import Block, Bullets, Chart, Columns, Heading, Legend, Paragraph, SideBySide, Table
from whyword.display.document import render_page
from whyword.evaluation.report.contents import metric_chart
from whyword.explainers.catalogue import method_styles
from whyword.metrics.catalogue import EVIDENCE, METRICS
from whyword.profiles.profile import profile
from whyword.studies import published, thesis_tables
from whyword.studies.data_sets import SOURCES, StudyData
from whyword.studies.thesis import MAX_REPEATS, Experiment
from whyword.text.parts_of_speech import INSTALL_HINT

QUICK_WARNING = "A quick trial on tiny samples. It shows that the steps work, and is no reproduction."
# The numbers of the table and of the figure in which the thesis shows each metric.
_METRIC_NUMBERING = {"aopc": ("4.3", "4.1"), "log_odds": ("4.5", "4.2"), "raopc": ("4.6", "4.3")}
# Table 4.4's probabilities, after and before a removal.
_LOG_ODDS_EXAMPLES = ((0.1, 0.75), (0.1, 0.9), (0.01, 0.99))
_METHOD_STYLES = method_styles(published.METHODS)


def render_report(experiments: Sequence[Experiment], faithfulness: pd.DataFrame, quick: bool) -> str:
    """Render the study's page. `faithfulness` is the experiments' `faithfulness_table`."""
    blocks = [
        *_verdicts_section(experiments, quick),
        *_data_section(experiments),
        *_examples_section(experiments),
    ]
    for metric in _METRIC_NUMBERING:
        blocks.extend(_metric_section(metric, experiments, faithfulness))
    blocks.extend(_distilbert_section(experiments))
    blocks.extend(_time_and_identity_section(experiments))
    blocks.extend(_switching_section(experiments))
    title = "The thesis, tried quickly" if quick else "The thesis, reproduced"
    return render_page(title, blocks, subtitle=published.THESIS_CITATION)


def _title_with_caveats(experiment: Experiment) -> str:
    caveats = thesis_tables.describe_caveats(experiment)
    return f"{experiment.title} ({caveats})" if caveats else experiment.title


def _verdicts_section(experiments: Sequence[Experiment], quick: bool) -> Iterator[Block]:
    yield Heading("Verdicts")
    if quick:
        yield Paragraph(QUICK_WARNING, tone="warning")
    yield Paragraph("Units are word types, and removed words become padding. The thesis's figures stand beside ours.")
    for experiment in experiments:
        yield Heading(_title_with_caveats(experiment), 3)
        yield Bullets(experiment.run.verdict().sentences)


def _data_section(experiments: Sequence[Experiment]) -> Iterator[Block]:
    data_sets = {experiment.data_name: experiment.data for experiment in experiments}
    yield Heading("Data")
    yield Columns([_class_sizes_table(name, data) for name, data in data_sets.items()])

    # Each data set is profiled as one class.
    texts = [text for data in data_sets.values() for text in data.texts]
    titles = [data.source.title for data in data_sets.values() for _ in data.texts]
    data_profile = profile(texts, titles)
    if data_profile.speech_shares is None:
        yield Paragraph(f"Figure 3.1: {INSTALL_HINT}", tone="quiet")
    else:
        yield Chart(charts.speech_mix(data_profile.speech_shares), f"Figure 3.1. {data_profile.sentences[-1]}")
    yield Chart(charts.length_histogram(data_profile.lengths), "Figure 3.2")
    yield _lengths_table(experiments)
    yield Table(thesis_tables.training_table(experiments), "Table 3.6: training, with the thesis's figures in brackets")


def _class_sizes_table(data_name: str, data: StudyData) -> Table:
    source = data.source
    counts = Counter(data.labels)
    sizes = [counts.get(name) for name in source.classes]
    frame = pd.DataFrame({"Class": source.classes, "Texts": sizes, "Thesis": source.thesis_class_sizes})
    number = list(SOURCES).index(data_name) + 1
    notes = [note for note in (data.origin, data.caveat) if note]
    return Table(frame, f"Table 3.{number}: {source.title}", notes=notes)


def _lengths_table(experiments: Sequence[Experiment]) -> Table:
    row_by_data_set = {}
    for experiment in experiments:
        source = experiment.data.source
        row_by_data_set[experiment.data_name] = (source.title, experiment.facts["length"], source.length)
    frame = pd.DataFrame(list(row_by_data_set.values()), columns=["Data", "Length", "Thesis"])
    return Table(frame, "Table 3.5: the most tokens that a model reads")


def _examples_section(experiments: Sequence[Experiment]) -> Iterator[Block]:
    with_examples = [experiment for experiment in experiments if "examples" in experiment.facts]
    if not with_examples:
        return
    yield Heading("Examples")
    for class_id, name in enumerate(SOURCES["imdb"].classes):
        for experiment in with_examples:
            caption = f"Table 4.{class_id + 1}: a short {name} review, {_title_with_caveats(experiment)}"
            yield SideBySide(experiment.facts["examples"][class_id], _METHOD_STYLES, caption)


def _metric_section(metric: str, experiments: Sequence[Experiment], faithfulness: pd.DataFrame) -> Iterator[Block]:
    definition = METRICS[metric]
    table_number, figure_number = _METRIC_NUMBERING[metric]
    yield Heading(definition.title)
    yield Paragraph(f"{definition.description} Bands and ranges are 95% intervals.", tone="quiet")
    if metric == "log_odds":
        cases = [(after, before, math.log(after / before)) for after, before in _LOG_ODDS_EXAMPLES]
        yield Table(pd.DataFrame(cases, columns=["After", "Before", "Log-odds"]), "Table 4.4: how the log-odds scale")
    metric_rows = faithfulness[faithfulness.metric == metric]
    for experiment in experiments:
        rows = metric_rows[(metric_rows.model == experiment.kind) & (metric_rows.data == experiment.data_name)]
        yield Heading(_title_with_caveats(experiment), 3)
        for text_count, group in rows.groupby("texts"):
            frame = thesis_tables.methods_by_k_table(group, lower_is_better=definition.better == "lower")
            yield Table(frame, f"Table {table_number}: {definition.title} on {text_count:,} texts")
        if experiment.kind == "bilstm":
            summary = experiment.run.summary()
            plots = [metric_chart(summary, _METHOD_STYLES, metric, evidence) for evidence in EVIDENCE]
            yield Legend(_METHOD_STYLES)
            yield Columns([Chart(plot, f"Figure {figure_number}") for plot in plots])


def _distilbert_section(experiments: Sequence[Experiment]) -> Iterator[Block]:
    distilbert_experiments = [experiment for experiment in experiments if experiment.kind == "distilbert"]
    if not distilbert_experiments:
        return
    yield Heading("DistilBERT against K")
    yield Legend(_METHOD_STYLES)
    for experiment in distilbert_experiments:
        yield Heading(f"Figure 4.4: {_title_with_caveats(experiment)}", 3)
        summary = experiment.run.summary()
        plots = [metric_chart(summary, _METHOD_STYLES, name, "all", METRICS[name].title) for name in _METRIC_NUMBERING]
        yield Columns([Chart(plot) for plot in plots])


def _time_and_identity_section(experiments: Sequence[Experiment]) -> Iterator[Block]:
    yield Heading("Time and identity")
    yield Table(
        thesis_tables.method_means_table(experiments, "seconds", published.SECONDS, ".3g"),
        "Table 4.7: seconds per text, with the thesis's in brackets",
        notes=["The thesis ran on a Tesla K80, so its times are no measure of ours."],
    )
    yield Table(
        thesis_tables.method_means_table(experiments, "identity", published.IDENTITY, ".1%"),
        "Table 4.8: scores that differ between two explanations of a text, with the thesis's share in brackets",
        notes=[f"A tenth of the texts, and at most {MAX_REPEATS}, are explained twice."],
    )


def _switching_section(experiments: Sequence[Experiment]) -> Iterator[Block]:
    yield Heading("Switching points")
    for experiment in experiments:
        scores = experiment.run.by_text()
        points = _pivot_by_method(scores, "switching_point")
        switched = _pivot_by_method(scores, "switched")
        points_by_method = {method: points[method] for method in published.METHODS}
        boxes = charts.switching_boxes(points_by_method, _METHOD_STYLES, experiment.title)
        yield Chart(boxes, f"Figure 4.5: {_title_with_caveats(experiment)}")
        if (experiment.kind, experiment.data_name) == ("bilstm", "sms") and switched.omission.any():
            switched_points = points.omission[switched.omission == 1]
            yield Paragraph(
                f"Over only the {len(switched_points)} of {len(points)} texts that switch, omission's mean is "
                f"{switched_points.mean():.1%}. The thesis has {published.SMS_SWITCHING_POINT:.1%} over "
                f"{published.SMS_SWITCHED_TEXTS} of 500. Leaving out the others flatters a weak method."
            )


def _pivot_by_method(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """One metric's values, with a row per text and a column per method."""
    return scores[scores.metric == metric].pivot_table(values="value", index="row", columns="method", sort=False)
