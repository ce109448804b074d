"""`evaluate`: check the request, then start or continue the run."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from msgspec import structs

from whyword.display.escaping import to_csv
from whyword.errors import GIVE_UP_AFTER, TextError, WhywordError, check_choice, check_count, warn
from whyword.evaluation.description import describe_method, describe_model, describe_settings, versions
from whyword.evaluation.driver import drive
from whyword.evaluation.job import Job
from whyword.evaluation.lineup import control, line_up, reference_lines
from whyword.evaluation.resume_checks import check_same_imports, check_same_outputs
from whyword.evaluation.run import Run
from whyword.evaluation.store import folder as files
from whyword.evaluation.store.identity import extended
from whyword.evaluation.store.items import Item, merged
from whyword.evaluation.store.journal import Journal
from whyword.evaluation.store.manifest import Manifest
from whyword.evaluation.store.records import key_of
from whyword.explainers.contract import Explainer
from whyword.explainers.imported import Imported
from whyword.files import write_atomically
from whyword.metrics.catalogue import METRICS, judge_metric
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.models.options import MASKED_MODEL
from whyword.querying.removals import INFILL
from whyword.querying.settings import DEFAULT_BUDGET, ProbeSettings
from whyword.text.inputs import PlantedRationales, as_labels, as_rationales, as_texts
from whyword.text.labels import match_labels
from whyword.text.units import Splitter, Text, is_blank


def evaluate(
    model: Any,
    texts: Iterable[Text],
    labels: Iterable[Any] | None = None,
    *,
    methods: Iterable[str | Explainer] | None = None,
    k: Iterable[int] = (2, 5, 10, 20),
    budget: int = DEFAULT_BUDGET,
    units: str | Splitter = "words",
    removal: str = "delete",
    scale: str = "probability",
    target: str | int | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    metrics: Iterable[str] = (),
    rationales: Iterable[Any] | None = None,
    label_map: Mapping[str, str] | None = None,
    judge: str | Iterable[str] | None = None,
    masked_model: str | PathLike[str] = MASKED_MODEL,
    repeats: int = 20,
    reference: bool = True,
    workers: int | None = None,
    client: Any = None,
    data_name: str | None = None,
    progress: bool = True,
) -> Run:
    """Explain every text with every method, and measure how faithful each explanation is.

    `budget`, `units`, `removal`, `scale`, `target`, `seed` and `masked_model` are as in `explain`.
    With `out`, results are written to that folder as they finish, and the same call continues or extends
    the run. `metrics` adds "naopc", and `rationales` (a list of character spans per text) adds plausibility.
    `judge` names other removals, under which the same explanations are scored too.
    The first `repeats` texts are explained twice, for identity and stability. `reference` shows the random and
    search lines. `workers` starts that many local processes; `client` is a Dask client.
    """
    listed = as_texts(texts, limited=False)
    if all(map(is_blank, listed)):
        raise WhywordError(f"There is no text to explain: {len(listed):,} given, all blank.")
    given_labels = None if labels is None else as_labels(labels, len(listed))
    spans = None if rationales is None else as_rationales(rationales, listed)
    ks = _checked_ks(k)
    settings = ProbeSettings(
        units=units,
        removal=removal,
        scale=scale,
        target=target,
        budget=budget,
        seed=seed,
        masked_model=fspath(masked_model),
    )
    check_count("repeats", repeats, 0)
    if workers is not None:
        check_count("workers", workers, 1)
        if client is not None:
            raise WhywordError("Give either workers (--workers) or a client (--scheduler), not both.")
    folder = None if out is None else Path(out).absolute()
    if folder:
        files.check_usable(folder)

    model = load(model)
    settings.check(model)
    judges = _judges(judge, settings, model)
    metrics = [metrics] if isinstance(metrics, str) else list(metrics)
    _check_metrics(metrics, model, judges, has_rationales=spans is not None)
    named = line_up(methods, model)
    for imported in (method for method in named if isinstance(method, Imported)):
        for text in (text for text in listed if not is_blank(text)):
            imported.check(text)
    if client is not None or (workers or 1) > 1:
        from whyword.evaluation.cluster import check_travels

        check_travels(model, named, settings)
    entered = [*named, *(reference_lines(named) if reference else control(named))]
    _learn_classes(model, listed)
    items = _items(listed, _label_columns(given_labels, model, label_map), spans)
    facts = {
        own.name: describe_method(own, model, int(budget), named=at < len(named)) for at, own in enumerate(entered)
    }
    if not reference:
        facts = {name: structs.replace(own, hidden=not own.named) for name, own in facts.items()}
    planted = rationales.rule if isinstance(rationales, PlantedRationales) else None
    fixed, naopc = describe_settings(settings, model), "naopc" in metrics
    manifest = Manifest(
        describe_model(model), fixed, facts, ks, naopc, int(repeats), data_name, versions(), judges, planted
    )
    job = Job(manifest, entered, settings)
    with files.claimed(folder) if folder else nullcontext():
        stored = files.StoredRun(manifest, items, Journal(None), None)
        if folder:
            job, items, journal = _continued(folder, model, job, items)
            stored = files.StoredRun(job.manifest, items, journal, Path(out or ""))
        drive(model, job, stored, workers, client, progress)
        run = Run(stored)
        if folder:
            write_atomically(folder / files.SUMMARY, [to_csv(run.summary())])
            write_atomically(folder / files.REPORT, [run.to_html()])
    for note in run.notes:
        warn(note)
    return run


def _continued(folder: Path, model: Model, job: Job, items: list[Item]) -> tuple[Job, list[Item], Journal]:
    """Join the request to what the folder holds. Nothing is written unless they agree."""
    if (folder / files.MANIFEST).exists():
        earlier, held, journal, _ = files.read_run(folder)
        if journal.methods:
            # Only a new run gets the control that nobody asked for.
            asked_for = [
                name for name, own in job.manifest.methods.items() if not own.hidden or name in earlier.methods
            ]
            methods = [method for method in job.methods if method.name in asked_for]
            job = replace(job, methods=methods, manifest=job.manifest.with_only(asked_for))
        # A run keeps the rules that it started under, and a method that never gave a result binds nothing.
        settings = replace(job.settings, rules=earlier.fixed.rules)
        # A judge of an earlier call keeps its masked model.
        if INFILL not in (settings.removal, *job.manifest.judges):
            settings = replace(settings, masked_model=earlier.judges.get(INFILL) or settings.masked_model)
        asked = structs.replace(job.manifest, fixed=describe_settings(settings, model))
        job = replace(job, settings=settings, manifest=extended(earlier.with_only(journal.methods), asked))
        items = merged(held, items)
        check_same_outputs(model, job, items, journal)
        check_same_imports(job, items, journal)
    else:
        journal = Journal(folder / files.RECORDS)
    # They would describe another run until this one ends.
    for stale in (files.SUMMARY, files.REPORT):
        (folder / stale).unlink(missing_ok=True)
    files.write_plan(folder, job.manifest, items)
    return job, items, journal


def _judges(judge: str | Iterable[str] | None, settings: ProbeSettings, model: Model) -> dict[str, str | None]:
    names = list(judge) if isinstance(judge, Iterable) and not isinstance(judge, str) else [judge] if judge else []
    for name in names:
        replace(settings, removal=name).check(model)
        if name == settings.removal:
            raise WhywordError(f"A judge is another removal than the run's own, but both are {name}.")
    return {name: settings.masked_model if name == INFILL else None for name in names}


def _checked_ks(k: Iterable[int] | int) -> list[int]:
    ks = list(k) if isinstance(k, Iterable) else [k]
    for value in ks or [None]:  # type: ignore[list-item]
        check_count("Each K", value, 1, 10**18)
    return sorted({int(value) for value in ks})


def _check_metrics(metrics: Sequence[str], model: Model, judges: Iterable[str], has_rationales: bool) -> None:
    for metric in metrics:
        check_choice("metric", metric, METRICS)
        if METRICS[metric].table == "truth":
            raise WhywordError(f"{metric} needs planted words. Use whyword.plant.")
        if metric.startswith(judge_metric("")) and metric not in map(judge_metric, judges):
            raise WhywordError(f"{metric} needs that removal as a judge (--judge).")
        if METRICS[metric].needs_classes and model.outputs.regression:
            raise WhywordError(f"{metric} needs classes, and this model is a regression.")
        if METRICS[metric].table == "plausibility" and not has_rationales:
            raise WhywordError(f"{metric} needs rationales (--rationale-column).")


def _learn_classes(model: Model, texts: Sequence[Text]) -> None:
    """A function shows its number of classes only when it is called."""
    failure = None
    for text in islice((text for text in texts if not is_blank(text)), GIVE_UP_AFTER):
        if model.classes:
            return
        try:
            model.predict([text])
        except TextError as error:
            failure = error
    if not model.classes:
        raise WhywordError(f"The first texts all failed. {failure}") from failure


def _label_columns(
    labels: list[str | None] | None, model: Model, mapping: Mapping[str, str] | None
) -> list[tuple[int, ...] | None] | None:
    if labels is not None and model.outputs.regression:
        warn("The labels are not used: a regression has no right and wrong predictions.")
    elif labels is not None:
        return match_labels(labels, model.classes, mapping, several=model.outputs.multilabel)
    return None


def _items(texts: Sequence[Text], labels: Sequence[Any] | None, rationales: Sequence[Any] | None) -> list[Item]:
    absent = [None] * len(texts)
    return [Item(key_of(row[0]), *row) for row in zip(texts, labels or absent, rationales or absent, strict=True)]
