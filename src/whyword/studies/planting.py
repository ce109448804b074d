"""`plant`: teach a model a rule, and judge explainers by whether they find its words."""

import json
import shutil
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from whyword.errors import WhywordError, check_choice, check_count, warn
from whyword.evaluation.api import evaluate
from whyword.evaluation.run import Run
from whyword.evaluation.store.folder import MANIFEST, PLANTING, check_usable
from whyword.explainers.catalogue import METHODS
from whyword.explainers.contract import Explainer
from whyword.files import write_atomically, writing_to
from whyword.models.contract import Model, digest
from whyword.models.loading import load
from whyword.models.options import MASKED_MODEL
from whyword.querying.removals import INFILL, REMOVALS
from whyword.querying.settings import DEFAULT_BUDGET, ProbeSettings
from whyword.studies import planting_checks as checks
from whyword.studies.rules import RULES, Rule, Spans, invented, teaching
from whyword.text.inputs import PlantedRationales, as_labels, as_texts, unwrap_single_label
from whyword.text.units import Text
from whyword.training.api import train
from whyword.training.data import prepare_data
from whyword.training.settings import settings_for

_MOST_TESTS = 1000
# A transformer's tokens for a word at the worst, and those that it needs besides the text.
_TOKENS_PER_WORD, _SPARE_TOKENS = 2, 12


def plant(
    kind: str,
    texts: Iterable[Text],
    labels: Iterable[Any],
    *,
    out: str | PathLike[str],
    rule: str = "single",
    methods: Iterable[str | Explainer] | None = None,
    share: float = 0.2,
    explained: int = 100,
    budget: int = DEFAULT_BUDGET,
    judge: str | Iterable[str] | None = None,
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
    """Train a model in which invented words set the label of a `share` of the texts, and evaluate methods on it.

    `rule` is "single", "context" or "ordered". The run covers up to `explained` test texts that the rule decides,
    and has the metrics `precision` and `rank`. The model lies in `out`/model. Other options are those of `evaluate`
    and `train`. A model that did not learn the rule gives an error, and no verdict.
    """
    check_choice("rule", rule, RULES)
    check_count("explained", explained, 1)
    ProbeSettings(budget=budget, seed=seed)
    if not 0 < share < 1:
        raise WhywordError(f"share must lie between 0 and 1, but is {share!r}.")
    methods, judge = _listed("method", methods, METHODS), _listed("removal", judge, [*REMOVALS, INFILL])
    options: dict[str, Any] = {"epochs": epochs, "length": length, "vocabulary": vocabulary, "batch_size": batch_size}
    options |= {"learning_rate": learning_rate, "base": base and str(base)}
    settings = settings_for(kind, options | {"test_share": test_share})
    given = as_texts(texts)
    named = list(map(unwrap_single_label, as_labels(labels, len(given))))
    corpus = prepare_data(given, named, settings.test_share, test_rows, seed)
    checks.check_size(corpus, share)

    rng = np.random.default_rng(seed)
    taken = {word for text in corpus.cleaned for word in text.split(" ")}
    room = settings.length - 2 if settings.vocabulary else (settings.length - _SPARE_TOKENS) // _TOKENS_PER_WORD
    planting = Rule(rule, invented(len(corpus.classes) + 1, taken, rng), max(room, 0))
    clean = [str(text) for text in given]
    taught = teaching(planting, clean, named, corpus, share, rng)
    if settings.vocabulary:
        checks.check_vocabulary(planting, taught[0], corpus, settings.vocabulary)
    folder = Path(out)
    plan = {"kind": kind, "rule": rule, "share": share, "seed": int(seed), **options}
    plan = _claimed(folder, plan | {"data": digest(clean, named, corpus.test.tolist())[:16], "words": planting.used})

    def trained(name: str, texts: Sequence[str], labels: Sequence[str | None]) -> Model:
        if not (folder / name).exists():
            shared = {"test_rows": corpus.test.tolist(), "seed": seed, "device": device, "progress": progress}
            train(kind, texts, labels, out=folder / name, **options | shared)
        return load(folder / name, device=device)

    model = trained("model", *taught)
    tests = rng.permutation(corpus.test)[:_MOST_TESTS]
    goals = rng.integers(len(corpus.classes), size=len(tests))
    marked = [planting.planted(clean[row], goal, rng) for row, goal in zip(tests, goals, strict=True)]
    plain = [clean[row] for row in tests]
    if "checks" not in plan:
        # Under a rule of two words, one alone must change nothing.
        unplanted = {"clean test texts": (plain, checks.CLEAN_LOSS)}
        if rule != "single":
            decoyed = [planting.decoyed(text, rng) for text in plain]
            unplanted["test texts with one planted word alone"] = decoyed, checks.LONE_WORD_LOSS
        follows = _predicted(model, [text for text, _ in marked]) == goals
        checks.check_followed(model, planting, followed := float(follows.mean()), folder)
        before = _predicted(trained("unplanted", clean, named), plain) == corpus.columns[tests]
        plan["checks"] = {"follows the rule": followed, "accuracy without planting": float(before.mean())}
        for which, (own, tolerated) in unplanted.items():
            after = _predicted(model, own) == corpus.columns[tests]
            checks.check_accuracy(before, after, which, tolerated, folder)
            plan["checks"][f"accuracy on {which}"] = float(after.mean())
        # Kept, since another machine's rounding could choose other texts.
        decided = np.flatnonzero(follows & (_predicted(model, plain) != goals)).tolist()
        plan["decided"] = [at for at in decided if _all_seen(model, *marked[at])]
        write_atomically(folder / PLANTING, [json.dumps(plan)])
        shutil.rmtree(folder / "unplanted")
    chosen = plan["decided"][:explained]
    if len(chosen) < explained:
        warn(f"The rule decides only {len(chosen):,} test texts, so fewer than {explained:,} are explained.")
    spans = PlantedRationales(marked[at][1] for at in chosen)
    spans.rule = rule
    followed = plan["checks"]["follows the rule"]
    return evaluate(
        model,
        [marked[at][0] for at in chosen],
        [corpus.classes[goals[at]] for at in chosen],
        methods=methods,
        rationales=spans,
        out=folder,
        data_name=f"texts with the {rule} rule, which the model follows on {followed:.1%}",
        budget=budget,
        judge=judge,
        masked_model=masked_model,
        repeats=repeats,
        reference=reference,
        workers=workers,
        seed=seed,
        progress=progress,
    )


def _listed(what: str, given: Any, known: Iterable[str]) -> list[Any] | None:
    """So that a misspelt name is refused before the training."""
    if given is None:
        return None
    each = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for name in (own for own in each if isinstance(own, str)):
        check_choice(what, name, list(known))
    return each


def _claimed(folder: Path, plan: dict[str, Any]) -> dict[str, Any]:
    """What the folder already holds of this planting."""
    if not (folder / PLANTING).exists():
        check_usable(folder)
        if (folder / MANIFEST).exists():
            raise WhywordError(f"{folder} holds a run without a planted rule. Choose a new or empty folder.")
        with writing_to(folder):
            write_atomically(folder / PLANTING, [json.dumps(plan)])
    earlier: dict[str, Any] = json.loads((folder / PLANTING).read_bytes())
    if differing := [name for name in plan if name != "words" and earlier.get(name) != plan[name]]:
        raise WhywordError(f"{folder} was planted with other {' and '.join(differing)}. Choose another folder.")
    return earlier


def _all_seen(model: Model, text: str, spans: Spans) -> bool:
    return all(spans[-1][1] <= cut.start for cut in model.read(text, "words").unseen)


def _predicted(model: Model, texts: Sequence[str]) -> Any:
    return model.predict(texts).argmax(axis=1)
