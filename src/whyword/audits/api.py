"""`audit` and `load_audit`."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from whyword.audits.checks import CHECKS
from whyword.audits.context import FEWEST_TEXTS, prepare
from whyword.audits.features.zero_shot import DEFAULT_SECOND_OPINION
from whyword.audits.live.labels import live_files, open_live
from whyword.audits.live.records import LiveSet
from whyword.audits.live.sample import current_live_set, draw_live
from whyword.audits.request import AuditRequest, SourcedTexts, TrainingSet, as_judgements
from whyword.audits.result import Audit
from whyword.audits.runner import record_texts, run_checks
from whyword.audits.store import claim_folder, read_audit, read_judgements, write_audit
from whyword.errors import WhywordError, check_count, warn
from whyword.models.sentence_encoder import EncoderSource
from whyword.patterns.shapes import compile_user_patterns
from whyword.querying.outcomes import one_class_error
from whyword.text.inputs import as_labels, as_texts
from whyword.text.units import Text, is_blank

# Under the least budget, not even one feature can be tested. The most keeps the answers in memory.
_BUDGET_LIMITS = (100, 10_000_000)
_KEPT_BASELINE = (
    "For whyword check, the folder keeps its cases and its baseline, {}, and only gains the tests that it lacked. "
    "To replace them with these texts, labels and answers, audit with --new-baseline."
)


def audit(
    model: Any,
    texts: Iterable[Text],
    labels: Iterable[object] | None = None,
    *,
    live: Iterable[Text] | tuple[Iterable[Text], Iterable[object] | None] | LiveSet | None = None,
    harmless: str | int | None = None,
    patterns: "Iterable[str | re.Pattern[str]]" = (),
    against: Any = None,
    second_opinion: Any = DEFAULT_SECOND_OPINION,
    describe: Mapping[str, str] | None = None,
    accept: Iterable[str] = (),
    reject: Iterable[str] = (),
    columns: "pd.DataFrame | Mapping[str, Iterable[object]] | None" = None,
    train: tuple[Iterable[Text], Iterable[object] | None] | None = None,
    label_map: Mapping[str, str] | None = None,
    budget: int | None = None,
    seed: int = 0,
    masked_model: str | os.PathLike[str] | None = None,
    encoder: EncoderSource | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    new_baseline: bool = False,
    progress: bool = True,
) -> Audit:
    """Find what is wrong with a model: its shortcuts, the edits and texts on which it fails, and what got worse.

    Parameters
    ----------
    model
        Anything that `load` takes.
    texts, labels
        Texts that the model was not trained on, and their true classes. Without labels, only edits are tested.
    live
        Texts from production or any other source, or `(texts, labels)` with None for a text that has no label yet. They
        are streamed, and 10,000 are drawn at random. Without it, those of the last audit in `out` are used.
    harmless
        The class of a text that says nothing special, such as "ham" or "out of scope", or "no label" among independent
        labels. It adds tests of false positives, of evasion and of fairness.
    patterns
        Regular expressions to test besides words, phrases and shapes.
    against
        An earlier model to compare with.
    second_opinion
        The zero-shot model that orders the suspects: a model of entailment, or any with the same classes. The
        default is a download of 460 MB. Its licence is MIT, but it was trained partly on data for non-commercial use
        only. With None, the suspects are the most harmful frequent features.
    describe
        A few words on each class whose name says too little, such as `{"1": "spam"}`.
    accept, reject
        Patterns that you have judged to be legitimate or spurious, by their names in `reliance`.
    columns
        Other facts on each text to slice by, such as its source or date: a DataFrame, or a dict of lists.
    train
        The texts and labels that the model was trained on, to look for test texts and shortcuts in.
    label_map
        Which class each label means, where their names differ.
    budget
        The most queries that each model gets, besides one for each text. By default 20 a text, from 9,000 to 45,000,
        and 27% of that for a transformer or a prompted model.
    seed
        Fixes all that is random.
    masked_model
        Lets the counterfactuals of a few mistakes replace words, and not only delete them.
    encoder
        The sentence encoder that compares live texts: a Hugging Face id, a folder, or a function from a list of
        strings to their vectors. By default one is chosen by the texts' language. `out` keeps an id for `repair`.
    out
        A folder for the page, the tables, the data and the cases that `check` replays. It keeps `harmless`,
        `describe`, `accept` and `reject` for the next audit.
    new_baseline
        Whether this audit's cases and answers replace those in `out`. Otherwise those stay, and only gain new tests.
    progress
        Whether to show progress.

    Returns
    -------
    Audit
        The problems, the worst first, and the tables behind them.

    Examples
    --------
    >>> import whyword
    >>> texts = [f"order {number} {['arrived', 'broke, sent from phone'][number % 2]}" for number in range(100)]
    >>> model = lambda texts: [0.9 if "phone" in text else 0.1 for text in texts]
    >>> result = whyword.audit(model, texts, [0, 1] * 50, second_opinion=None, progress=False)
    >>> result.problems.loc[0, ["kind", "subject"]].tolist()
    ['suspect', 'phone']
    """
    check_count("seed", seed, 0)
    if budget is not None:
        check_count("budget", budget, *_BUDGET_LIMITS)
    text_list = as_texts(texts)
    label_list = None if labels is None else _usable_labels(as_labels(labels, len(text_list)), text_list)
    if (count := len({text for text in text_list if not is_blank(text)})) < FEWEST_TEXTS:
        raise WhywordError(f"An audit needs at least {FEWEST_TEXTS} different texts, but got {count}.")
    request = AuditRequest(
        model=model,
        earlier_model=against,
        patterns=compile_user_patterns(patterns),
        judgements=as_judgements(accept, reject, describe, harmless).with_encoder(encoder),
        budget=int(budget or 0),
        labels=label_list,
        texts=text_list,
        columns=_as_columns(columns, len(text_list)),
        training=None if train is None else _as_training_set(train),
        live=None if live is None else draw_live(live, int(seed)),
        label_map=label_map,
        second_opinion=second_opinion,
        seed=int(seed),
        masked_model=None if masked_model is None else os.fspath(masked_model),
        encoder=encoder if encoder is None or callable(encoder) else os.fspath(encoder),
        progress=progress,
        source=texts.source if isinstance(texts, SourcedTexts) else None,
    )
    return _run(request, None if out is None else Path(out), new_baseline)


def load_audit(folder: str | os.PathLike[str]) -> Audit:
    """Open the folder that an audit wrote. It needs neither the model nor the data.

    Parameters
    ----------
    folder
        The `out` of an earlier audit.

    Returns
    -------
    Audit
        The same problems, tables and page as that audit gave.

    Examples
    --------
    >>> import tempfile, whyword
    >>> texts = [f"order {number} {['arrived', 'broke'][number % 2]}" for number in range(100)]
    >>> model = lambda texts: [0.9 if "broke" in text else 0.1 for text in texts]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     result = whyword.audit(model, texts, second_opinion=None, out=folder, progress=False)
    ...     whyword.load_audit(folder).findings == result.findings
    True
    """
    return Audit(*read_audit(Path(folder)), Path(folder).absolute())


def _run(request: AuditRequest, out: Path | None, new_baseline: bool) -> Audit:
    new_judgements = request.judgements
    # A fault in to-label.csv is raised now, before any work.
    kept_live = open_live(out) if out else None
    if kept_live and kept_live.sample and not request.live:
        request = replace(request, live=kept_live)
    if out:
        request = replace(request, judgements=read_judgements(out).updated_by(new_judgements))
    checks = [check for check in CHECKS if check.applies(request)]
    tables = [name for check in checks for name in check.tables]
    inputs = request.source.paths if request.source else ()
    with claim_folder(out, tables, inputs) if out else nullcontext() as baseline:
        context = prepare(replace(request, earlier_cues=baseline.cues if baseline else ()), out)
        findings = run_checks(context, checks)
        if kept_live and request.live is kept_live:
            findings.scope.append("The live texts are those of the last audit in this folder.")
        texts = record_texts(context)
        cases = context.recorder.finish()
        if out and baseline and baseline.cases and not new_baseline:
            # Texts that were labelled since the last audit keep its model's answers, and do not get this one's.
            earlier = open_live(out)
            cases = baseline.with_live(earlier.texts if earlier else ()).with_new_tests(cases)
            findings.scope.append(_KEPT_BASELINE.format(baseline.header.baseline))
        # Again, since labels may have been typed meanwhile.
        live = current_live_set(request, context.predictor, out)
        cases = cases.with_live(live.texts if live else ())
        if out:
            findings.files = [f"{table.name}.csv" for table in findings.tables]
            write_audit(out, findings, texts, cases, new_judgements, live_files(live, out) if live else {}, inputs)
    for warning in findings.warnings:
        warn(warning)
    return Audit(findings, texts, cases, out and out.absolute(), live)


def _usable_labels(labels: list[str | None], texts: Sequence[Text]) -> list[str | None] | None:
    """The labels, or None if no text has one."""
    distinct = {label for label, text in zip(labels, texts, strict=True) if label and not is_blank(text)}
    if len(distinct) == 1:
        raise one_class_error(list(distinct))
    return labels if distinct else None


def _as_columns(columns: object, text_count: int) -> dict[str, list[object]]:
    if columns is None:
        return {}
    if not isinstance(columns, pd.DataFrame | Mapping):
        raise WhywordError(f"columns is a DataFrame or a dict of lists, but got a {type(columns).__name__}.")
    lists = {}
    for name, values in columns.items():
        is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        lists[str(name)] = list(values) if is_list else [values]
        if len(lists[str(name)]) != text_count:
            raise WhywordError(
                f"The column {name!r} has {len(lists[str(name)]):,} values for {text_count:,} texts. Give one for each."
            )
    return lists


def _as_training_set(train: object) -> TrainingSet:
    if not isinstance(train, tuple | list) or len(train) != 2 or isinstance(train[0], str):
        raise WhywordError(f"train is a pair (texts, labels), in which labels may be None, but got {repr(train)[:60]}.")
    texts = as_texts(train[0], check_lengths=False)
    if not texts:
        raise WhywordError("The training set has no texts.")
    try:
        labels = [None] * len(texts) if train[1] is None else as_labels(train[1], len(texts))
    except WhywordError as error:
        raise WhywordError(f"In the training set: {error}") from None
    rows = train[0].source.rows if isinstance(train[0], SourcedTexts) else range(len(texts))
    return TrainingSet(texts, labels, rows)
