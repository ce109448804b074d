"""The experiments of Gücükbel (2023), two networks on four data sets, and a page with its figures beside ours."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whyword import storage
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
from whyword.display.terminal import print_note
from whyword.evaluation.api import evaluate
from whyword.evaluation.results import tables
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.verdict import decide_verdict
from whyword.evaluation.store.folder import read_run
from whyword.explainers.catalogue import method_styles
from whyword.explainers.contract import Explainer
from whyword.explainers.lime import Lime
from whyword.explanations.api import explain
from whyword.metrics.catalogue import EVIDENCE, METRICS
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.options import MethodName, Units
from whyword.profiles.profile import profile
from whyword.studies import published
from whyword.studies.data_sets import COMPLETE_SHARE, SOURCES, StudyData
from whyword.studies.folder import start_experiment, train_or_load
from whyword.text.parts_of_speech import INSTALL_HINT
from whyword.training.settings import ModelKind

MODEL_TITLES: dict[ModelKind, str] = {"bilstm": "BiLSTM", "distilbert": "DistilBERT"}
# The thesis evaluates this many texts, and more for the BiLSTM on IMDB.
TEXT_COUNT = 500
LARGE_TEXT_COUNT = 1000
_BUDGET = 500
_LIME_BUDGETS = {"bilstm": 5000, "distilbert": 500}
# Explaining a text again doubles its cost, which a small study cannot pay for most of its texts.
_TEXTS_PER_REPEAT = 10
MAX_REPEATS = 20
# A quick trial only shows that the steps work.
_QUICK_TRAINING = {"epochs": 1, "length": 32}
_QUICK_BUDGET = 40
# An example for the report is chosen among this many of a class's shortest texts.
_EXAMPLE_CANDIDATES = 10
_FACTS = "facts.json"
QUICK_WARNING = "A quick trial on tiny samples. It shows that the steps work, and is no reproduction."
# The numbers of the table and of the BiLSTM's figure in which the thesis shows each metric.
_METRIC_NUMBERING = {"aopc": ("4.3", "4.1"), "log_odds": ("4.5", "4.2"), "raopc": ("4.6", "4.3")}
# Table 4.4's probabilities, after and before a removal.
_LOG_ODDS_EXAMPLES = ((0.1, 0.75), (0.1, 0.9), (0.01, 0.99))
_STYLES = method_styles(published.METHODS)


@dataclass(frozen=True, kw_only=True)
class StudySettings:
    """What the user may change in the study. None is the thesis's choice."""

    text_count: int | None = None
    epochs: int | None = None
    seed: int = 0
    quick: bool = False


class Experiment:
    """One model that was trained and evaluated on one data set, read back from its folder."""

    def __init__(self, kind: ModelKind, data_name: str, data: StudyData, folder: Path) -> None:
        self.kind = kind
        self.data_name = data_name
        self.data = data
        # The training's figures and settings, and the explanations of single examples.
        self.facts: dict[str, Any] = json.loads((folder / _FACTS).read_bytes())
        self.results = Results(read_run(folder / "run"))
        self.summary = tables.summary(self.results, self.results.methods)
        self.verdict = decide_verdict(self.results)
        self.title = f"{MODEL_TITLES[kind]} on {data.source.title}"
        self.caveats = "; ".join(self._list_caveats())
        self.full_title = f"{self.title} ({self.caveats})" if self.caveats else self.title

    def _list_caveats(self) -> Iterator[str]:
        """Every way in which this experiment is smaller than the thesis's."""
        thesis_size = published.TRAINING[self.kind, self.data_name].train_size
        if self.data.caveat:
            yield self.data.caveat
        if self.facts["train_size"] < COMPLETE_SHARE * thesis_size:
            yield f"trained on {self.facts['train_size']:,} texts, not {thesis_size:,}"
        if self.facts["epochs"]:
            yield f"epochs: {self.facts['epochs']}"
        if self.facts["length"] != self.data.source.length:
            yield f"length {self.facts['length']}"
        if len(self.results.items) < TEXT_COUNT:
            yield f"{len(self.results.items)} texts evaluated, not {TEXT_COUNT}"


def run_experiment(
    kind: ModelKind, data_name: str, data: StudyData, out: Path, settings: StudySettings, workers: int | None
) -> Experiment:
    """Train and evaluate one model, or continue doing so. Once finished, its model folder is not needed."""
    folder = out / f"{kind}-{data_name}"
    text_count = settings.text_count or (LARGE_TEXT_COUNT if (kind, data_name) == ("bilstm", "imdb") else TEXT_COUNT)
    training_options = {"length": data.source.length, "epochs": settings.epochs, "seed": settings.seed}
    if settings.quick:
        training_options |= _QUICK_TRAINING
    start_experiment(folder, data, training_options)
    if (folder / _FACTS).exists() and json.loads((folder / _FACTS).read_bytes())["texts"] >= text_count:
        return Experiment(kind, data_name, data, folder)

    print_note(f"{MODEL_TITLES[kind]} on {data.source.title}")
    training = train_or_load(kind, data, folder, training_options)
    model = load(training)
    rows = np.random.default_rng(settings.seed).permutation(training.test_rows)[:text_count]
    budget = _QUICK_BUDGET if settings.quick else _BUDGET
    lime_budget = _QUICK_BUDGET if settings.quick else _LIME_BUDGETS[kind]
    methods: list[MethodName | Explainer] = ["shap", Lime(budget=lime_budget), "ig", "omission", "random"]
    evaluate(
        model,
        [data.texts[row] for row in rows],
        [data.labels[row] for row in rows],
        methods=methods,
        units="types",
        removal="pad",
        budget=budget,
        seed=settings.seed,
        repeats=min(math.ceil(text_count / _TEXTS_PER_REPEAT), MAX_REPEATS),
        reference=False,
        out=folder / "run",
        workers=workers,
        data_name=f"{data.source.title} ({data.caveat})" if data.caveat else data.source.title,
    )

    facts: dict[str, Any] = {"texts": text_count, **training_options}
    facts |= {name: getattr(training, name) for name in published.TrainingFigures._fields}
    if data_name == "imdb":
        units: Units = "words" if kind == "bilstm" else "tokens"
        explain_by = partial(explain, model, units=units, removal="pad", budget=budget)
        examples = _choose_examples(model, data, training.test_rows)
        facts["examples"] = [[explain_by(text, method=method).to_dict() for method in methods] for text in examples]
    storage.store(folder / _FACTS, json.dumps(facts))
    return Experiment(kind, data_name, data, folder)


def _choose_examples(model: Model, data: StudyData, test_rows: Sequence[int]) -> list[str]:
    """For each class, choose the shortest held-out text that the model gets right, or else the shortest."""
    examples = []
    for name in data.source.classes:
        texts = [data.texts[row] for row in test_rows if data.labels[row] == name]
        candidates = sorted(texts, key=len)[:_EXAMPLE_CANDIDATES]
        correct = model.predict(candidates)[:, model.column(name)] > 0.5
        # The first true value, or 0 if there is none.
        examples.append(candidates[int(np.argmax(correct))])
    return examples


def faithfulness_table(experiments: Sequence[Experiment]) -> pd.DataFrame:
    """AOPC, log-odds and relative AOPC on all evidence: a row per experiment, text count, method, metric and K."""
    thesis_values = published.read_faithfulness()
    parts = []
    for experiment in experiments:
        results = experiment.results
        # The first 500 texts of a larger run are also reported apart, as in the thesis.
        for count in sorted({min(len(results.items), TEXT_COUNT), len(results.items)}):
            rows = tables.summary(results, results.methods, count)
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
