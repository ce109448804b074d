"""The page that follows the thesis table by table."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from whyword.display import charts
from whyword.display.blocks import Block, Bullets, Chart, Columns, Heading, Legend, Paragraph, SideBySide, Table
from whyword.display.document import render_page
from whyword.evaluation.report.findings import against_k
from whyword.explainers.catalogue import method_styles
from whyword.metrics.catalogue import EVIDENCE, METRICS
from whyword.profiles.profile import profile
from whyword.studies import published, thesis_tables
from whyword.studies.data_sets import SOURCES
from whyword.studies.thesis import MOST_REPEATS, Experiment
from whyword.studies.thesis_tables import caveats, title
from whyword.text.parts_of_speech import TO_INSTALL

NO_REPRODUCTION = "A quick trial on tiny samples. It shows that the steps work, and is no reproduction."
# The thesis's table and figure for each metric.
_NUMBERS = {"aopc": ("4.3", "4.1"), "log_odds": ("4.5", "4.2"), "raopc": ("4.6", "4.3")}
_LOOKS = method_styles(published.METHODS)


def page(experiments: Sequence[Experiment], figures: pd.DataFrame, quick: bool) -> str:
    blocks: list[Block] = [
        Heading("Verdicts"),
        *[Paragraph(NO_REPRODUCTION, tone="warning")] * quick,
        Paragraph("Units are word types, and removed words become padding. The thesis's figures stand beside ours."),
        *_verdicts(experiments),
        *_data(experiments),
        *_examples(experiments),
        *(block for metric in _NUMBERS for block in _metric(metric, experiments, figures)),
        *_distilbert(experiments),
        *_cost_and_identity(experiments),
        *_switching(experiments),
    ]
    return render_page(
        "The thesis, tried quickly" if quick else "The thesis, reproduced", blocks, subtitle=published.THESIS
    )


def _named(experiment: Experiment) -> str:
    return title(experiment) + f" ({caveats(experiment)})" * bool(caveats(experiment))


def _verdicts(experiments: Sequence[Experiment]) -> Iterator[Block]:
    for experiment in experiments:
        yield Heading(_named(experiment), 3)
        yield Bullets(experiment.run.verdict().sentences)


def _data(experiments: Sequence[Experiment]) -> Iterator[Block]:
    corpora = {experiment.data: experiment.corpus for experiment in experiments}
    yield Heading("Data")
    tables = []
    for name, corpus in corpora.items():
        counts, source = Counter(corpus.labels), corpus.source
        frame = pd.DataFrame(
            {"Class": source.classes, "Texts": map(counts.get, source.classes), "Thesis": source.published}
        )
        caption = f"Table 3.{list(SOURCES).index(name) + 1}: {source.title}"
        tables.append(Table(frame, caption, notes=list(filter(None, [corpus.origin, corpus.caveat]))))
    yield Columns(tables)
    rows = [(text, corpus.source.title) for corpus in corpora.values() for text in corpus.texts]
    described = profile([text for text, _ in rows], [name for _, name in rows])
    if described.speech is None:
        yield Paragraph(f"Figure 3.1: {TO_INSTALL}", tone="quiet")
    else:
        yield Chart(charts.speech_mix(described.speech), f"Figure 3.1. {described.sentences[-1]}")
    yield Chart(charts.length_histogram(described.lengths), "Figure 3.2")
    lengths = {own.corpus.source.title: (own.facts["length"], own.corpus.source.length) for own in experiments}
    frame = pd.DataFrame([(name, *both) for name, both in lengths.items()], columns=["Data", "Length", "Thesis"])
    yield Table(frame, "Table 3.5: the most tokens that a model reads")
    yield Table(thesis_tables.training(experiments), "Table 3.6: training, with the thesis's figures in brackets")


def _examples(experiments: Sequence[Experiment]) -> Iterator[Block]:
    shown = [experiment for experiment in experiments if "examples" in experiment.facts]
    for place, name in enumerate(("negative", "positive") if shown else ()):
        yield from [Heading("Examples")] * (place == 0)
        for experiment in shown:
            caption = f"Table 4.{place + 1}: a short {name} review, {_named(experiment)}"
            yield SideBySide(experiment.facts["examples"][place], _LOOKS, caption)


def _metric(metric: str, experiments: Sequence[Experiment], figures: pd.DataFrame) -> Iterator[Block]:
    name, (table, figure) = METRICS[metric].title, _NUMBERS[metric]
    yield Heading(name)
    yield Paragraph(f"{METRICS[metric].reading} Bands and ranges are 95% intervals.", tone="quiet")
    if metric == "log_odds":
        cases = [(after, before, math.log(after / before)) for after, before in ((0.1, 0.75), (0.1, 0.9), (0.01, 0.99))]
        yield Table(pd.DataFrame(cases, columns=["After", "Before", "Log-odds"]), "Table 4.4: how the log-odds scale")
    for experiment in experiments:
        own = figures[
            (figures.model == experiment.kind) & (figures.data == experiment.data) & (figures.metric == metric)
        ]
        yield Heading(_named(experiment), 3)
        for count, rows in own.groupby("texts"):
            frame = thesis_tables.beside(rows, METRICS[metric].better == "lower")
            yield Table(frame, f"Table {table}: {name} on {count:,} texts")
        if experiment.kind == "bilstm":
            summary = experiment.run.summary()
            yield Legend(_LOOKS, list(own.method))
            yield Columns([Chart(against_k(summary, _LOOKS, metric, group), f"Figure {figure}") for group in EVIDENCE])


def _distilbert(experiments: Sequence[Experiment]) -> Iterator[Block]:
    for place, experiment in enumerate(own for own in experiments if own.kind == "distilbert"):
        if place == 0:
            yield Heading("DistilBERT against K")
            yield Legend(_LOOKS)
        yield Heading(f"Figure 4.4: {_named(experiment)}", 3)
        summary = experiment.run.summary()
        yield Columns([Chart(against_k(summary, _LOOKS, metric, "all", METRICS[metric].title)) for metric in _NUMBERS])


def _cost_and_identity(experiments: Sequence[Experiment]) -> Iterator[Block]:
    yield Heading("Time and identity")
    yield Table(
        thesis_tables.means(experiments, "seconds", published.SECONDS, ".3g"),
        "Table 4.7: seconds per text, with the thesis's in brackets",
        notes=["The thesis ran on a Tesla K80, so its times are no measure of ours."],
    )
    yield Table(
        thesis_tables.means(experiments, "identity", published.IDENTITY, ".1%"),
        "Table 4.8: scores that differ between two explanations of a text, with the thesis's share in brackets",
        notes=[f"A tenth of the texts, and at most {MOST_REPEATS}, are explained twice."],
    )


def _switching(experiments: Sequence[Experiment]) -> Iterator[Block]:
    yield Heading("Switching points")
    for experiment in experiments:
        values = experiment.run.by_text()
        points, switched = (
            values[values.metric == metric].pivot_table("value", "row", "method", sort=False)
            for metric in ("switching_point", "switched")
        )
        boxes = charts.switching_boxes(
            {method: points[method] for method in published.METHODS}, _LOOKS, title(experiment)
        )
        yield Chart(boxes, f"Figure 4.5: {_named(experiment)}")
        if (experiment.kind, experiment.data) == ("bilstm", "sms") and switched.omission.any():
            own, (mean, count) = points.omission[switched.omission == 1], published.SMS_SWITCHING
            yield Paragraph(
                f"Over only the {len(own)} of {len(points)} texts that switch, omission's mean is {own.mean():.1%}. "
                f"The thesis has {mean:.1%} over {count} of 500. Leaving out the others flatters a weak method."
            )
