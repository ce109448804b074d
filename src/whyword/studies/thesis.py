"""The experiments of Gücükbel (2023): two networks on four data sets, explained by five methods."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from whyword import storage
from whyword.display.terminal import print_note
from whyword.evaluation.api import evaluate
from whyword.evaluation.results import tables
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.verdict import decide_verdict
from whyword.evaluation.store.folder import read_run
from whyword.explainers.contract import Explainer
from whyword.explainers.lime import Lime
from whyword.explanations.api import explain
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.options import MethodName, Units
from whyword.studies.data_sets import COMPLETE_SHARE, StudyData
from whyword.studies.folder import start_experiment, train_or_load
from whyword.studies.published import TRAINING, TrainingFigures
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
        thesis_size = TRAINING[self.kind, self.data_name].train_size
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
    facts |= {name: getattr(training, name) for name in TrainingFigures._fields}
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
