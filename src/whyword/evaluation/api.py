"""`evaluate`: check the request, then start or continue the run."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any, get_args

from whyword.display.escaping import to_csv
from whyword.errors import WhywordError, check_choice, check_count, warn
from whyword.evaluation import validation
from whyword.evaluation.description import describe_methods, describe_model, describe_settings, package_versions
from whyword.evaluation.driver import Execution, run_pending_texts
from whyword.evaluation.job import Job
from whyword.evaluation.method_selection import missing_reference_lines, resolve_methods
from whyword.evaluation.resuming import start_or_resume
from whyword.evaluation.run import Run
from whyword.evaluation.store.folder import StoredRun, check_usable, lock_folder, replace_outputs
from whyword.evaluation.store.items import Item
from whyword.evaluation.store.journal import Journal
from whyword.evaluation.store.manifest import RunManifest
from whyword.evaluation.store.records import text_key
from whyword.explainers.contract import MethodLike
from whyword.explainers.imported import Imported
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.models.options import MASKED_MODEL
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
    ks = validation.parse_ks(k)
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
    execution = Execution(workers, client, progress)
    # Made absolute now, so that a change of the working directory cannot move it.
    folder = None if out is None else Path(out).absolute()
    if folder:
        check_usable(folder)

    model = load(model)
    settings.check(model)
    judges = validation.parse_judges(judge, settings, model)
    metric_names = validation.as_list(metrics)
    check_choice("verdict metric", verdict_metric or "area", get_args(VerdictMetric))
    # `plant` has checked its own metrics, which this check would refuse.
    if verdict_metric and not isinstance(rationales, PlantedRationales):
        metric_names = [*metric_names, verdict_metric]
    validation.check_metrics(
        metric_names, judges, is_regression=model.outputs.regression, has_rationales=rationale_spans is not None
    )
    named_methods = resolve_methods(methods, model)
    for method in named_methods:
        if isinstance(method, Imported):
            method.check(*worded_texts)
    if execution.uses_workers:
        from whyword.evaluation.cluster import check_can_send_to_workers

        check_can_send_to_workers(model, named_methods, settings)
    added_methods = missing_reference_lines(named_methods, with_search=reference)

    model.expect_labels(label_names or ())
    Querier(model).discover_classes(text_list)
    items = _make_items(text_list, _label_columns(label_names, model, label_map), rationale_spans)
    method_facts = describe_methods(named_methods, added_methods, model, int(budget), hide_added=not reference)
    manifest = RunManifest(
        model=describe_model(model),
        fixed=describe_settings(settings, model),
        methods=method_facts,
        k=ks,
        naopc="naopc" in metric_names,
        repeats=int(repeats),
        data=data_name,
        versions=package_versions(),
        judges=judges,
        verdict_metric=verdict_metric,
        planted=rationales.rule if isinstance(rationales, PlantedRationales) else None,
    )
    job = Job(manifest, [*named_methods, *added_methods], settings)

    if folder is None:
        stored = StoredRun(manifest, items, Journal(None), folder=None)
        run_pending_texts(model, job, stored, execution)
        run = Run(stored)
    else:
        with lock_folder(folder):
            job, items, journal = start_or_resume(folder, model, job, items)
            stored = StoredRun(job.manifest, items, journal, Path(out or ""))
            run_pending_texts(model, job, stored, execution)
            run = Run(stored)
            replace_outputs(folder, to_csv(run.summary()), run.to_html())
    for note in run.notes:
        warn(note)
    return run


def _label_columns(
    labels: list[str | None] | None, model: Model, label_map: Mapping[str, str] | None
) -> list[tuple[int, ...] | None] | None:
    """For each text, the columns of its true classes among the model's outputs."""
    if labels is None:
        return None
    if model.outputs.regression:
        warn("The labels are not used: a regression has no right and wrong predictions.")
        return None
    return match_labels(labels, model.classes, label_map, several=model.outputs.multilabel)


def _make_items(texts: Sequence[Text], labels: Sequence[Any] | None, rationales: Sequence[Any] | None) -> list[Item]:
    absent = [None] * len(texts)
    rows = zip(texts, labels or absent, rationales or absent, strict=True)
    return [Item(text_key(text), text, label, rationale) for text, label, rationale in rows]
