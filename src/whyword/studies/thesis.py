"""The experiments of Gücükbel (2023): two networks on four data sets, explained by five methods."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from whyword.display.terminal import print_note
from whyword.evaluation.api import evaluate
from whyword.evaluation.run import Run, load_run
from whyword.explainers.contract import Explainer
from whyword.explainers.lime import Lime
from whyword.explanations.api import explain
from whyword.files import write_atomically
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.studies.data_sets import StudyData
from whyword.studies.workplace import hold_to, trained

MODELS = {"bilstm": "BiLSTM", "distilbert": "DistilBERT"}
TEXTS = 500
_LIME_ROWS = {"bilstm": 5000, "distilbert": 500}
MOST_REPEATS = 20
_QUICK_TRAINING = {"epochs": 1, "length": 32}
_QUICK_BUDGET = 40


@dataclass(frozen=True)
class Scale:
    """None is the thesis's: 500 texts, and 1,000 for the BiLSTM on IMDB."""

    texts: int | None = None
    epochs: int | None = None
    seed: int = 0
    quick: bool = False

    def texts_for(self, kind: str, data: str) -> int:
        return self.texts or (2 * TEXTS if (kind, data) == ("bilstm", "imdb") else TEXTS)


@dataclass(frozen=True)
class Experiment:
    kind: str
    data: str
    corpus: StudyData
    run: Run
    # The training's figures and settings, and the explanations of single examples.
    facts: dict[str, Any]


def conduct(kind: str, data: str, corpus: StudyData, out: Path, scale: Scale, workers: int | None) -> Experiment:
    """Train and evaluate one model, or continue doing so. Once finished, its model folder is not needed."""
    folder, count = out / f"{kind}-{data}", scale.texts_for(kind, data)
    settings = {"length": corpus.source.length, "epochs": scale.epochs, "seed": scale.seed}
    settings |= _QUICK_TRAINING if scale.quick else {}
    hold_to(folder, corpus, settings)
    path = folder / "facts.json"
    facts = json.loads(path.read_bytes()) if path.exists() else {"texts": 0}
    if facts["texts"] >= count:
        return Experiment(kind, data, corpus, load_run(folder / "run"), facts)

    print_note(f"{MODELS[kind]} on {corpus.source.title}")
    training = trained(kind, corpus, folder, settings)
    model = load(training)
    rows = np.random.default_rng(scale.seed).permutation(training.test_rows)[:count]
    budget = _QUICK_BUDGET if scale.quick else 500
    lime = Lime(budget=budget if scale.quick else _LIME_ROWS[kind])
    methods: list[str | Explainer] = ["shap", lime, "ig", "omission", "random"]
    run = evaluate(
        model,
        [corpus.texts[row] for row in rows],
        [corpus.labels[row] for row in rows],
        methods=methods,
        units="types",
        removal="pad",
        budget=budget,
        seed=scale.seed,
        # Explaining a text again doubles its cost, which a small study cannot pay for most of its texts.
        repeats=min(math.ceil(count / 10), MOST_REPEATS),
        reference=False,
        out=folder / "run",
        workers=workers,
        data_name=corpus.source.title + f" ({corpus.caveat})" * bool(corpus.caveat),
    )
    figures = ("train_size", "test_size", "train_accuracy", "test_accuracy")
    facts = {"texts": count, **settings, **{name: getattr(training, name) for name in figures}}
    if data == "imdb":
        units = "words" if kind == "bilstm" else "tokens"
        explained = partial(explain, model, units=units, removal="pad", budget=budget)
        examples = _examples(model, corpus, training.test_rows)
        facts["examples"] = [[explained(text, method=method).to_dict() for method in methods] for text in examples]
    write_atomically(path, [json.dumps(facts)])
    return Experiment(kind, data, corpus, run, facts)


def _examples(model: Model, corpus: StudyData, rows: Sequence[int]) -> list[str]:
    """For each class, the shortest held-out text that the model gets right, or else the shortest."""
    chosen = []
    for name in corpus.source.classes:
        texts = sorted((corpus.texts[row] for row in rows if corpus.labels[row] == name), key=len)[:10]
        chosen.append(texts[int(np.argmax(model.predict(texts)[:, model.column(name)] > 0.5))])
    return chosen
