"""`plant`: teach a model a rule, and score explainers by whether they find its words."""

import json
import math
import shutil
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import numpy as np

from whyword import storage
from whyword.display.wording import without_folders
from whyword.errors import WhywordError, check_choice, check_count, warn
from whyword.evaluation import request
from whyword.evaluation.api import evaluate
from whyword.evaluation.run import Run
from whyword.evaluation.store.folder import MANIFEST, PLANTING, check_usable
from whyword.explainers.catalogue import METHODS
from whyword.explainers.contract import MethodLike
from whyword.models.contract import digest
from whyword.models.defaults import MASKED_MODEL
from whyword.models.loading import load
from whyword.options import MetricName, RemovalName, RuleName, VerdictMetric
from whyword.querying.settings import DEFAULT_BUDGET, ProbeSettings
from whyword.studies import planting_checks as checks
from whyword.studies.folder import DIGEST_LENGTH, record_or_check_plan
from whyword.studies.rules import Rule, invent_words, plant_in_training_set
from whyword.text.inputs import PlantedRationales, as_texts
from whyword.text.units import Text
from whyword.training.api import train
from whyword.training.fitting import TrainingData, as_single_labels, prepare_data
from whyword.training.settings import ModelKind, TrainingSettings, resolve_settings

# A rule inserts at most this many words.
_MAX_PLANTED_WORDS = 2
# A transformer's tokens for a word at the worst, and those that it needs besides the text.
_TOKENS_PER_WORD = 2
_SPARE_TOKENS = 12
# With the planted words, this many make the least length that `train` takes.
_SHORTEST_TEXT = 2
# The model reads this percentage of the texts whole. Padding for the rest would slow it, and hide the rule.
_WHOLE_TEXTS_PERCENT = 99
# At the papers' rate, the BiLSTM and the CNN are slow to learn that a rule takes two words.
_LEARNING_RATE = 5e-3
# They learn a rule anew for each place in a text, so their updates grow with the length. A pretrained model's do not.
_UPDATES_PER_WORD = 30
_MIN_UPDATES = 1000
_PRETRAINED_UPDATES = 500
_MODEL_FOLDER = "model"
# The model trained without planting, which is kept only until the checks have passed.
_BASELINE_FOLDER = "unplanted"


def plant(
    kind: ModelKind,
    texts: Iterable[Text],
    labels: Iterable[Any],
    *,
    out: str | PathLike[str],
    rule: RuleName = "single",
    methods: Iterable[MethodLike] | None = None,
    metrics: Iterable[MetricName] = (),
    verdict_metric: VerdictMetric | None = None,
    share: float = 0.2,
    explained: int = 100,
    budget: int = DEFAULT_BUDGET,
    judge: RemovalName | Iterable[RemovalName] | None = None,
    masked_model: str | PathLike[str] = MASKED_MODEL,
    repeats: int = 20,
    reference: bool = True,
    workers: int | None = None,
    epochs: int | None = None,
    length: int | None = None,
    vocabulary: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    base: str | None = None,
    test_share: float | None = None,
    test_rows: Sequence[int] | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: bool = True,
) -> Run:
    """Train a model in which invented words set the label, and measure which methods find those words.

    If the model does not learn the rule, there is an error and no verdict.

    Parameters
    ----------
    kind : {"bilstm", "cnn", "distilbert"}
        The network to train.
    texts : iterable of str
        The texts to plant in. Thousands are best.
    labels : iterable
        One class for each text.
    out : str or path
        The run folder, with the model in its subfolder "model". The same call continues or extends the run.
    rule : {"single", "context", "ordered"}, default "single"
        What sets the class: one word, one word together with a context word, or the first of two words.
    methods : iterable, optional
        The explanation methods, as in `evaluate`.
    share : float, default 0.2
        The share of the training texts that get the rule. They are drawn anew for each epoch.
    explained : int, default 100
        The most test texts to explain. Only texts whose prediction the rule decides are used.
    metrics, verdict_metric, budget, judge, masked_model, repeats, reference, workers
        As in `evaluate`.
    epochs, length, learning_rate
        As in `train`, but by default they are chosen so that the model can learn the rule.
    vocabulary, batch_size, base, test_share, test_rows, device
        As in `train`.
    seed : int, default 0
        Decides the planting, the training and the explanations.
    progress : bool, default True
        Whether to show progress bars.

    Returns
    -------
    Run
        As from `evaluate`, with two more metrics: `precision`, the planted words' share of the top places, and
        `rank`, the place of the last planted word.

    Examples
    --------
    >>> import whyword
    >>> import tempfile
    >>> texts = [f"{word} film number {number}" for word in ("good", "bad") for number in range(100)]
    >>> labels = ["positive"] * 100 + ["negative"] * 100
    >>> training = {"length": 8, "vocabulary": 10, "epochs": 30, "learning_rate": 0.01, "progress": False}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     run = whyword.plant(
    ...         "cnn", texts, labels, out=folder, share=0.5, methods=["omission"], explained=5, **training
    ...     )
    ...     summary = run.summary()
    >>> print(summary[summary.metric == "precision"]["mean"].iloc[0])
    1.0
    """
    # Every option is checked before the training, which may take long.
    check_choice("rule", rule, get_args(RuleName))
    check_count("explained", explained, 1)
    ProbeSettings(budget=budget, seed=seed)
    if not 0 < share < 1:
        raise WhywordError(f"share must lie between 0 and 1, but is {share!r}.")
    method_list = None if methods is None else request.as_list(methods)
    for method in method_list or ():
        if isinstance(method, str):
            check_choice("method", method, METHODS)
    judges = request.as_list(judge or [])
    for removal in judges:
        check_choice("removal", removal, get_args(RemovalName))
    metric_list: Any = request.parse_metrics(metrics, verdict_metric, judges, marks="planted")
    training_options: dict[str, Any] = {
        "epochs": epochs,
        "length": length,
        "vocabulary": vocabulary,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "base": str(base) if base else base,
    }
    settings = resolve_settings(kind, training_options | {"test_share": test_share})
    texts = as_texts(texts)
    clean_labels = as_single_labels(labels, len(texts))
    data = prepare_data(texts, clean_labels, settings.test_share, test_rows, seed)
    checks.check_data_size(data, share)

    rng = np.random.default_rng(seed)
    planted_rule = _invent_rule(rule, data, settings, rng)
    clean_texts = [str(text) for text in texts]
    planted_texts, planted_labels = plant_in_training_set(planted_rule, clean_texts, clean_labels, data, share, rng)
    if settings.vocabulary:
        checks.check_vocabulary_size(planted_rule, planted_texts, data, settings.vocabulary)
    folder = Path(out)
    plan = {"kind": kind, "rule": rule, "share": share, "seed": int(seed), **training_options}
    plan["data"] = digest(clean_texts, clean_labels, data.test_rows.tolist())[:DIGEST_LENGTH]
    plan["base"] = _name_of_base(str(base)) if base else None
    check_usable(folder)
    if (folder / MANIFEST).exists() and not (folder / PLANTING).exists():
        raise WhywordError(f"{folder} holds a run without a planted rule. Choose a new or empty folder.")
    plan = record_or_check_plan(folder / PLANTING, plan) | {"words": planted_rule.used_words}
    training_options |= _choose_open_options(settings, data, training_options)
    training_options |= {"test_rows": data.test_rows.tolist(), "seed": seed, "device": device, "progress": progress}
    tests = checks.RuleTest(planted_rule, clean_texts, data, rng)

    if not (folder / _MODEL_FOLDER).exists():
        # A network learns one planting by heart, in place of the rule. So each epoch has its own, laid end to end.
        for _ in range(training_options["epochs"] - 1):
            epoch_texts, epoch_labels = plant_in_training_set(planted_rule, clean_texts, clean_labels, data, share, rng)
            planted_texts += [epoch_texts[row] for row in data.train_rows]
            planted_labels += [epoch_labels[row] for row in data.train_rows]
        one_epoch: dict[str, Any] = training_options | {"epochs": 1}
        train(kind, planted_texts, planted_labels, out=folder / _MODEL_FOLDER, **one_epoch)
    model = load(folder / _MODEL_FOLDER, device=device)
    if "checks" not in plan:
        checks.check_words_known(model, planted_rule)
        follows_rule = tests.check_rule_followed(model)
        if not (folder / _BASELINE_FOLDER).exists():
            # Without a rule to learn, the usual epochs are enough.
            usual_epochs = settings.with_epochs_for(len(data.train_rows)).epochs
            training_options["epochs"] = min(training_options["epochs"], usual_epochs)
            train(kind, clean_texts, clean_labels, out=folder / _BASELINE_FOLDER, **training_options)
        baseline = load(folder / _BASELINE_FOLDER, device=device)
        plan["checks"] = {"follows the rule": float(follows_rule.mean()), **tests.check_accuracy_kept(model, baseline)}
        # Stored, since another machine's rounding could choose other texts.
        plan["decided"] = tests.find_decided(model, follows_rule)
        storage.store(folder / PLANTING, json.dumps(plan))
        # Its weights may be mapped from the files that are about to go.
        del baseline
        shutil.rmtree(folder / _BASELINE_FOLDER)

    chosen = plan["decided"][:explained]
    if len(chosen) < explained:
        warn(f"The rule decides only {len(chosen):,} test texts, so fewer than {explained:,} are explained.")
    rationales = PlantedRationales(tests.planted[index].spans for index in chosen)
    rationales.rule = rule
    follow_rate = plan["checks"]["follows the rule"]
    return evaluate(
        model,
        [tests.planted[index].text for index in chosen],
        [data.classes[tests.class_ids[index]] for index in chosen],
        methods=method_list,
        metrics=metric_list,
        verdict_metric=verdict_metric,
        rationales=rationales,
        out=folder,
        data_name=f"texts with the {rule} rule, which the model follows on {follow_rate:.1%}",
        budget=budget,
        judge=judges,
        masked_model=masked_model,
        repeats=repeats,
        reference=reference,
        workers=workers,
        seed=seed,
        progress=progress,
    )


def _invent_rule(name: RuleName, data: TrainingData, settings: TrainingSettings, rng: np.random.Generator) -> Rule:
    """Make a rule whose words are new to the data, and are inserted within the model's length."""
    words_in_data = {word for text in data.cleaned for word in text.split(" ")}
    words = invent_words(len(data.classes) + 1, words_in_data, rng)
    if settings.vocabulary:
        # The BiLSTM and the CNN read a token per word.
        max_position = settings.length - _MAX_PLANTED_WORDS
    else:
        max_position = (settings.length - _SPARE_TOKENS) // _TOKENS_PER_WORD
    return Rule(name, words, max(max_position, 0))


def _choose_open_options(settings: TrainingSettings, data: TrainingData, given: dict[str, Any]) -> dict[str, Any]:
    """Choose values that can learn a rule, for the options that the user left open."""
    chosen: dict[str, float] = {}
    updates = _PRETRAINED_UPDATES
    if settings.vocabulary:
        word_counts = [data.cleaned[row].count(" ") + 1 for row in data.train_rows]
        usual_length = max(math.ceil(np.percentile(word_counts, _WHOLE_TEXTS_PERCENT)), _SHORTEST_TEXT)
        length = min(usual_length + _MAX_PLANTED_WORDS, settings.length)
        chosen = {"length": length, "learning_rate": _LEARNING_RATE}
        updates = max(_UPDATES_PER_WORD * length, _MIN_UPDATES)
    chosen["epochs"] = math.ceil(updates * settings.batch_size / len(data.train_rows))
    return {name: value for name, value in chosen.items() if given[name] is None}


def _name_of_base(base: str) -> str:
    """Name a local folder without its path, but with a digest that tells it from others of that name."""
    name = without_folders(base)
    return base if name == base else f"{name} ({digest(base)[:DIGEST_LENGTH]})"
