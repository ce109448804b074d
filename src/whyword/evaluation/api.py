"""`evaluate`: check the request, then start or continue the run."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import islice, zip_longest
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from whyword.display.escaping import to_csv
from whyword.display.progress import progress_bar
from whyword.errors import GIVE_UP_AFTER, WhywordError, check_count, warn
from whyword.evaluation import request
from whyword.evaluation.job import Job, Task
from whyword.evaluation.resuming import extend_run
from whyword.evaluation.run import Run
from whyword.evaluation.store import folder as store
from whyword.evaluation.store.records import FailureRecord, Journal, MeasuresRecord
from whyword.explainers.contract import MethodLike
from whyword.explainers.imported import Imported
from whyword.models.contract import Model
from whyword.models.defaults import MASKED_MODEL
from whyword.models.loading import load
from whyword.options import MetricName, RemovalName, Scale, Units, VerdictMetric
from whyword.querying.querier import Querier
from whyword.querying.settings import DEFAULT_BUDGET, ProbeSettings
from whyword.text.inputs import PlantedRationales, as_labels, as_rationales, as_texts
from whyword.text.labels import match_labels
from whyword.text.units import Splitter, Text, is_blank


def evaluate(
    model: Any,
    texts: Iterable[Text],
    labels: Iterable[Any] | None = None,
    *,
    methods: Iterable[MethodLike] | None = None,
    k: Iterable[int] = (2, 5, 10, 20),
    budget: int = DEFAULT_BUDGET,
    units: Units | Splitter = "words",
    removal: RemovalName = "delete",
    scale: Scale = "probability",
    target: str | int | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    metrics: Iterable[MetricName] = (),
    verdict_metric: VerdictMetric | None = None,
    rationales: Iterable[Any] | None = None,
    label_map: Mapping[str, str] | None = None,
    judge: RemovalName | Iterable[RemovalName] | None = None,
    masked_model: str | PathLike[str] = MASKED_MODEL,
    repeats: int = 20,
    reference: bool = True,
    workers: int | None = None,
    client: Any = None,
    data_name: str | None = None,
    progress: bool = True,
) -> Run:
    """Explain every text with every method, and measure how faithful each explanation is.

    An explanation is faithful if removing the units that it ranks highest lowers the model's output.

    Parameters
    ----------
    model : object
        A loaded model, or any source that `load` takes.
    texts : iterable of str, or of pairs of str
        The texts to explain. Blank ones are skipped.
    labels : iterable, optional
        The true class of each text. With them, each figure also comes for right and for wrong predictions.
    methods : iterable of str, explainer or function, optional
        The methods to compare. By default, those of the usual methods that the model supports.
    k : iterable of int
        How many top units to remove, for the metrics at K.
    budget : int
        The most queries that a sampling method spends on one explanation.
    units : {"words", "types", "tokens", "sentences"} or callable
        What gets a score. A function takes a text and returns its character spans.
    removal : {"delete", "mask", "unk", "pad", "infill"}
        How a unit is taken out of a text.
    scale : {"probability", "logit"}
        The output that the scores explain.
    target : str or int, optional
        The class to explain. By default, the one with the highest output on each text.
    seed : int
        The seed of all random draws.
    out : str or path, optional
        A folder to which results are written as they finish. A later call continues or extends the run in it.
    metrics : iterable of str
        Add "naopc" here, which is too slow to be measured by default.
    verdict_metric : str, optional
        The metric by which the report gives its verdict, in place of the area.
    rationales : iterable, optional
        For each text, a list of the character spans that people marked. They add the plausibility metrics.
    label_map : mapping of str to str, optional
        For each label, the model's class, where their names differ.
    judge : str or iterable of str, optional
        Further removals, under which the same explanations are scored too.
    masked_model : str or path
        The masked language model that the removal "infill" uses.
    repeats : int
        How many of the first texts are explained twice, for the metrics identity and stability.
    reference : bool
        Whether to show the lines of random and search. Random is measured in any case, for the verdict.
    workers : int, optional
        How many local processes share the texts.
    client : distributed.Client, optional
        A Dask client whose workers share the texts, instead of `workers`.
    data_name : str, optional
        What the report calls the data.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    Run
        The explanations, their metrics and the verdict.

    Examples
    --------
    >>> import whyword
    >>> def model(texts):
    ...     return [0.9 if "good" in text else 0.2 for text in texts]
    >>> texts = [f"film number {number} was good" for number in range(30)]
    >>> run = whyword.evaluate(model, texts, methods=["omission"], progress=False)
    >>> run.verdict().leaders
    ['omission']
    >>> run.summary().query("metric == 'area'")[["method", "mean", "n"]]
         method  mean   n
    0  omission   0.7  30
    """
    # What needs no model is checked first, since loading one can take long.
    text_list = as_texts(texts, check_lengths=False)
    worded_texts = [text for text in text_list if not is_blank(text)]
    if not worded_texts:
        raise WhywordError(f"There is no text to explain: {len(text_list):,} given, all blank.")
    label_names = None if labels is None else as_labels(labels, len(text_list))
    rationale_spans = None if rationales is None else as_rationales(rationales, text_list)
    ks = request.parse_ks(k)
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
    local_workers = workers if workers != 1 else None
    # Made absolute now, so that a change of the working directory cannot move it.
    folder = None if out is None else Path(out).absolute()
    if folder:
        store.check_usable(folder)

    model = load(model)
    settings.check(model)
    judges = request.parse_judges(judge, settings, model)
    regression = model.outputs.regression
    rule = rationales.rule if isinstance(rationales, PlantedRationales) else None
    marks = None if rationales is None else "rationales"
    metric_names = request.parse_metrics(metrics, verdict_metric, judges, "planted" if rule else marks, regression)
    named_methods = request.resolve_methods(methods, model)
    for method in named_methods:
        if isinstance(method, Imported):
            method.check(*worded_texts)
    if local_workers or client is not None:
        from whyword.evaluation.cluster import check_can_send_to_workers

        check_can_send_to_workers(model, named_methods, settings)
    reference_lines = request.missing_reference_lines(named_methods, with_search=reference)

    model.expect_labels(label_names or ())
    Querier(model).discover_classes(text_list)
    label_columns = None
    if label_names and regression:
        warn("The labels are not used: a regression has no right and wrong predictions.")
    elif label_names:
        label_columns = match_labels(label_names, model.classes, label_map, several=model.outputs.multilabel)
    rows = zip_longest(map(store.text_key, text_list), text_list, label_columns or (), rationale_spans or ())
    items = [store.Item(*row) for row in rows]
    method_facts = {method.name: request.describe_method(method, model, int(budget)) for method in named_methods}
    for line in reference_lines:
        facts = request.describe_method(line, model, int(budget))
        method_facts[line.name] = replace(facts, named=False, hidden=not reference)
    manifest = store.RunManifest(
        model=request.describe_model(model),
        fixed=request.describe_settings(settings, model),
        methods=method_facts,
        k=ks,
        naopc="naopc" in metric_names,
        repeats=int(repeats),
        data=data_name,
        versions=request.package_versions(),
        judges=judges,
        verdict_metric=verdict_metric,
        planted=rule,
    )
    job = Job(manifest, [*named_methods, *reference_lines], settings)

    stored = store.StoredRun(manifest, items, Journal(None), folder=None)
    if folder is None:
        _run_pending_texts(model, job, stored, local_workers, client, progress)
        run = Run(stored)
    else:
        with store.lock_folder(folder):
            if (folder / store.MANIFEST).exists():
                job, stored = extend_run(store.read_run(folder), model, job, items)
            else:
                stored = stored._replace(journal=Journal(folder / store.RECORDS))
            # The old summary and report would be out of date until this run ends.
            store.replace_outputs(folder)
            store.write_manifest_and_texts(folder, stored.manifest, stored.items)
            _run_pending_texts(model, job, stored, local_workers, client, progress)
            run = Run(stored._replace(folder=Path(out or "")))
            store.replace_outputs(folder, to_csv(run.summary()), run.to_html())
    for note in run.notes:
        warn(note)
    return run


def _run_pending_texts(
    model: Model, job: Job, stored: store.StoredRun, workers: int | None, client: Any, progress: bool
) -> None:
    """Compute the records that the run lacks, and append each to its journal as it arrives. Workers write none."""
    journal = stored.journal
    texts = {item.key: item.text for item in stored.items if not is_blank(item.text)}
    repeat_keys = set(islice(texts, job.manifest.repeats))
    pending_keys = [key for key in texts if journal.finished_signatures.get(key) != job.signature(key in repeat_keys)]
    if not pending_keys:
        return
    if progress and model.prompted:
        model.announce(sum(job.max_queries(texts[key], key in repeat_keys) for key in pending_keys))
    tasks = (Task(key, texts[key], key in repeat_keys, journal.entry(key)) for key in pending_keys)
    if workers or client is not None:
        from whyword.evaluation.cluster import compute_on_workers

        records = compute_on_workers(model, job, tasks, workers, client)
    else:
        records = (record for task in tasks for record in job.compute_records(model, task))

    failure_count = 0
    # A resumed run starts with the texts that failed before, which says nothing about the model.
    any_text_finished = bool(journal.finished_signatures)
    bar = progress_bar("Explaining", len(texts), done=len(texts) - len(pending_keys), shown=progress)
    with closing(records), bar as advance:
        for record in records:
            journal.append(record)
            any_text_finished |= isinstance(record, MeasuresRecord)
            if isinstance(record, MeasuresRecord | FailureRecord):
                advance(1)
            if isinstance(record, FailureRecord) and not any_text_finished:
                failure_count += 1
                if record.setup:
                    raise WhywordError(record.error)
                if failure_count >= min(GIVE_UP_AFTER, len(pending_keys)):
                    raise WhywordError(f"The first {failure_count} text(s) all failed. {record.error}")
