"""`plant`: teach a model a rule, and score explainers by whether they find its words."""

import json
import math
import shutil
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from whyword import storage
from whyword.arrays import Ints, Masks
from whyword.display.wording import without_folders
from whyword.errors import WhywordError, check_choice, check_count, warn
from whyword.evaluation import validation
from whyword.evaluation.api import evaluate
from whyword.evaluation.run import Run
from whyword.evaluation.store.folder import MANIFEST, PLANTING, check_usable
from whyword.explainers.catalogue import METHODS
from whyword.explainers.contract import MethodLike
from whyword.metrics.catalogue import METRICS
from whyword.models.contract import Model, digest
from whyword.models.loading import load
from whyword.models.options import MASKED_MODEL
from whyword.options import MetricName, RemovalName, VerdictMetric
from whyword.querying.removals import INFILL, REMOVALS
from whyword.querying.settings import DEFAULT_BUDGET, ProbeSettings
from whyword.studies import planting_checks as checks
from whyword.studies.folder import record_or_check_plan
from whyword.studies.options import RULES, RuleName
from whyword.studies.rules import PlantedText, Rule, invent_words, plant_in_training_set, planted_copies
from whyword.text.inputs import PlantedRationales, as_texts
from whyword.text.units import Text
from whyword.training.api import train
from whyword.training.data import TrainingData, as_single_labels, prepare_data
from whyword.training.settings import ModelKind, TrainingSettings, resolve_settings

# Bounds the time that the checks of the model take.
_MAX_TEST_TEXTS = 1000
# A rule inserts at most this many words.
_MAX_PLANTED_WORDS = 2
# A transformer's tokens for a word at the worst, and those that it needs besides the text.
_TOKENS_PER_WORD = 2
_SPARE_TOKENS = 12
_DIGEST_LENGTH = 16
# With the planted words, this many make the least length that `train` takes.
_SHORTEST_TEXT = 2
# A second training reads this percentage of the texts whole. Padding for the rest would slow it, and hide the rule.
_WHOLE_TEXTS_PERCENT = 99
_MODEL_FOLDER = "model"
# The model trained without planting, which is kept only until the checks have passed.
_BASELINE_FOLDER = "unplanted"
# The key in the stored plan of the options that a second training changed.
_SECOND_TRAINING = "second training"


class _TestSet(NamedTuple):
    """Held-out texts, as they were and with the rule planted toward a random class."""

    texts: list[str]
    true_class_ids: Ints
    planted: list[PlantedText]
    planted_class_ids: Ints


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

    A model that did not learn the rule is trained once more, with a planted copy of every training text. If that fails
    too, there is an error and no verdict.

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
        The share of the training texts that get the rule.
    explained : int, default 100
        The most test texts to explain. Only texts whose prediction the rule decides are used.
    metrics, verdict_metric, budget, judge, masked_model, repeats, reference, workers
        As in `evaluate`.
    epochs, length, vocabulary, batch_size, learning_rate, base, test_share, test_rows, device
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
    check_choice("rule", rule, RULES)
    check_count("explained", explained, 1)
    ProbeSettings(budget=budget, seed=seed)
    if not 0 < share < 1:
        raise WhywordError(f"share must lie between 0 and 1, but is {share!r}.")
    method_list = _as_checked_list("method", methods, METHODS)
    judge_list = _as_checked_list("removal", judge, [*REMOVALS, INFILL])
    check_choice("verdict metric", verdict_metric or "area", get_args(VerdictMetric))
    metric_list = [*(_as_checked_list("metric", metrics, METRICS) or []), verdict_metric or "area"]
    # Those against the planted words are always measured.
    metric_list = [name for name in metric_list if METRICS[name].table != "truth"]
    validation.check_metrics(metric_list, judge_list or [], is_regression=False, has_rationales=True)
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
    plan["data"] = digest(clean_texts, clean_labels, data.test_rows.tolist())[:_DIGEST_LENGTH]
    plan["base"] = _name_of_base(str(base) if base else None)
    plan = _start_or_resume(folder, plan) | {"words": planted_rule.used_words}
    training_options |= {"test_rows": data.test_rows.tolist(), "seed": seed, "device": device, "progress": progress}

    def train_or_load(subfolder: str, texts: Sequence[str], labels: Sequence[str | None], **changes: Any) -> Model:
        if not (folder / subfolder).exists():
            train(kind, texts, labels, out=folder / subfolder, **training_options | changes)
        return load(folder / subfolder, device=device)

    def planted_model() -> Model:
        if _SECOND_TRAINING not in plan:
            return train_or_load(_MODEL_FOLDER, planted_texts, planted_labels)
        # A generator apart, so that the test texts are the same either way.
        copies, copy_labels = planted_copies(planted_rule, clean_texts, data, np.random.default_rng([seed, 1]))
        return train_or_load(
            _MODEL_FOLDER, planted_texts + copies, planted_labels + copy_labels, **plan[_SECOND_TRAINING]
        )

    model = planted_model()
    tests = _draw_test_set(planted_rule, clean_texts, data, rng)
    if "checks" not in plan:
        checks.check_words_known(model, planted_rule)
        follows_rule = _follows_rule(model, tests)
        if follows_rule.mean() < checks.MIN_FOLLOW_RATE and _SECOND_TRAINING not in plan:
            warn(
                f"The model follows the rule on only {follows_rule.mean():.0%} of the planted test texts. It is "
                "trained again, with a planted copy of every training text."
            )
            # Its weights may be mapped from the files that are about to go.
            del model
            shutil.rmtree(folder / _MODEL_FOLDER)
            plan[_SECOND_TRAINING] = _second_training_options(settings, data, training_options)
            storage.store(folder / PLANTING, json.dumps(plan))
            model = planted_model()
            follows_rule = _follows_rule(model, tests)
        follow_rate = float(follows_rule.mean())
        checks.check_rule_learnt(model, planted_rule, follow_rate, folder)
        baseline = train_or_load(_BASELINE_FOLDER, clean_texts, clean_labels, **plan.get(_SECOND_TRAINING, {}))
        accuracies = _compare_with_baseline(model, baseline, planted_rule, tests, rng, folder)
        plan["checks"] = {"follows the rule": follow_rate, **accuracies}
        # Stored, since another machine's rounding could choose other texts.
        plan["decided"] = _find_decided_texts(model, tests, follows_rule)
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
        [data.classes[tests.planted_class_ids[index]] for index in chosen],
        methods=method_list,
        metrics=metric_list,
        verdict_metric=verdict_metric,
        rationales=rationales,
        out=folder,
        data_name=f"texts with the {rule} rule, which the model follows on {follow_rate:.1%}",
        budget=budget,
        judge=judge_list,
        masked_model=masked_model,
        repeats=repeats,
        reference=reference,
        workers=workers,
        seed=seed,
        progress=progress,
    )


def _as_checked_list(what: str, value: Any, choices: Iterable[str]) -> list[Any] | None:
    """Turn one item or several into a list, and refuse any string that is not among the choices."""
    if value is None:
        return None
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    for item in items:
        if isinstance(item, str):
            check_choice(what, item, list(choices))
    return items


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


def _second_training_options(settings: TrainingSettings, data: TrainingData, given: dict[str, Any]) -> dict[str, int]:
    """Fit the options that the user left open to the data with its copies."""
    options = {}
    if given["length"] is None and settings.vocabulary:
        word_counts = [data.cleaned[row].count(" ") + 1 for row in data.train_rows]
        usual_length = math.ceil(np.percentile(word_counts, _WHOLE_TEXTS_PERCENT))
        options["length"] = min(max(usual_length, _SHORTEST_TEXT) + _MAX_PLANTED_WORDS, settings.length)
    if given["epochs"] is None and settings.epochs:
        # With twice the texts, half the epochs make as many updates.
        options["epochs"] = math.ceil(settings.epochs / 2)
    return options


def _name_of_base(base: str | None) -> str | None:
    """Name a local folder without its path, but with a digest that tells it from others of that name."""
    if not base or without_folders(base) == base:
        return base
    return f"{without_folders(base)} ({digest(base)[:_DIGEST_LENGTH]})"


def _start_or_resume(folder: Path, plan: dict[str, Any]) -> dict[str, Any]:
    """Store the plan in a new folder, or check it against the stored one. Return what the folder holds."""
    if not (folder / PLANTING).exists():
        check_usable(folder)
        if (folder / MANIFEST).exists():
            raise WhywordError(f"{folder} holds a run without a planted rule. Choose a new or empty folder.")
    return record_or_check_plan(folder / PLANTING, plan)


def _draw_test_set(rule: Rule, texts: Sequence[str], data: TrainingData, rng: np.random.Generator) -> _TestSet:
    rows = rng.permutation(data.test_rows)[:_MAX_TEST_TEXTS]
    class_ids = rng.integers(len(data.classes), size=len(rows))
    return _TestSet(
        texts=[texts[row] for row in rows],
        true_class_ids=data.class_ids[rows],
        planted=[rule.plant(texts[row], class_id, rng) for row, class_id in zip(rows, class_ids, strict=True)],
        planted_class_ids=class_ids,
    )


def _follows_rule(model: Model, tests: _TestSet) -> Masks:
    predicted = _predict_class_ids(model, [planted.text for planted in tests.planted])
    return np.asarray(predicted == tests.planted_class_ids)


def _compare_with_baseline(
    model: Model, baseline: Model, rule: Rule, tests: _TestSet, rng: np.random.Generator, folder: Path
) -> dict[str, float]:
    """Check that planting cost little accuracy where the rule does not apply, and return the accuracies by name."""
    cases = [("clean test texts", tests.texts, checks.MAX_CLEAN_LOSS)]
    if rule.needs_two_words:
        # One word alone must change nothing.
        decoys = [rule.add_decoy(text, rng) for text in tests.texts]
        cases.append(("test texts with one planted word alone", decoys, checks.MAX_DECOY_LOSS))
    baseline_correct = _predict_class_ids(baseline, tests.texts) == tests.true_class_ids
    accuracies = {"accuracy without planting": float(baseline_correct.mean())}
    for description, texts, max_loss in cases:
        correct = _predict_class_ids(model, texts) == tests.true_class_ids
        checks.check_accuracy_kept(baseline_correct, correct, description, max_loss, folder)
        accuracies[f"accuracy on {description}"] = float(correct.mean())
    return accuracies


def _find_decided_texts(model: Model, tests: _TestSet, follows_rule: Masks) -> list[int]:
    """List the test texts that get the planted class with the planted words, and another one without."""
    differs_without_rule = _predict_class_ids(model, tests.texts) != tests.planted_class_ids
    decided = np.flatnonzero(follows_rule & differs_without_rule).tolist()
    return [index for index in decided if _sees_planted_words(model, tests.planted[index])]


def _sees_planted_words(model: Model, planted: PlantedText) -> bool:
    """Tell whether all planted words stand before the point at which the model cuts the text."""
    _, last_end = planted.spans[-1]
    return all(last_end <= span.start for span in model.read(planted.text, "words").unseen)


def _predict_class_ids(model: Model, texts: Sequence[str]) -> Ints:
    class_ids: Ints = model.predict(texts).argmax(axis=1)
    return class_ids
