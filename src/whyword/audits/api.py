"""`audit` and `load_audit`."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from whyword.audits.checks import CHECKS
from whyword.audits.cues.opinions import DEFAULT_SECOND_OPINION
from whyword.audits.judgements import as_judgements
from whyword.audits.preparation import FEWEST_TEXTS, prepare
from whyword.audits.request import AuditRequest, SourcedTexts
from whyword.audits.result import Audit
from whyword.audits.runner import record_texts, run_checks
from whyword.audits.store import claim, read_audit
from whyword.errors import WhywordError, check_count, warn
from whyword.patterns.shapes import compile_user_patterns
from whyword.querying.outcomes import one_class_error
from whyword.text.inputs import as_labels, as_texts
from whyword.text.units import Text, is_blank

# Under the least budget, not even one cue can be tested. The most keeps the answers in memory.
_BUDGET_LIMITS = (100, 10_000_000)
# The default budget grows with the data, from what a hundred cues need to what adds little more.
_QUERIES_PER_TEXT = 6
_DEFAULT_BUDGET_LIMITS = (2_000, 20_000)


def audit(
    model: Any,
    texts: Iterable[Text],
    labels: Iterable[object] | None = None,
    *,
    patterns: "Iterable[str | re.Pattern[str]]" = (),
    against: Any = None,
    second_opinion: Any = DEFAULT_SECOND_OPINION,
    describe: Mapping[str, str] | None = None,
    accept: Iterable[str] = (),
    reject: Iterable[str] = (),
    label_map: Mapping[str, str] | None = None,
    budget: int | None = None,
    seed: int = 0,
    masked_model: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Audit:
    """Find what is wrong with a model: its shortcuts, where it fails, and what got worse.

    Parameters
    ----------
    model
        Anything that `load` takes.
    texts, labels
        Texts that the model was not trained on, and their true classes. Without labels, only cues are tested.
    patterns
        Regular expressions to test besides words, phrases and shapes.
    against
        An earlier model to compare with.
    second_opinion
        The model that judges whether a cue makes sense: a model of entailment, or any with the same classes. The
        default is a download of 460 MB. With None, every cue in use is listed for you to judge.
    describe
        A few words on each class whose name says too little, such as `{"1": "spam"}`.
    accept, reject
        Patterns that you have judged to be fair cues or shortcuts, by their names in `reliance`.
    label_map
        Which class each label means, where their names differ.
    budget
        The most queries that each model gets, besides one for each text. By default six a text, from 2,000 to 20,000.
    seed
        Fixes all that is random.
    masked_model
        Lets the counterfactuals of a few mistakes replace words, and not only delete them.
    out
        A folder for the page, the tables and the data. It keeps `describe`, `accept` and `reject` for the next audit.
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
    ['shortcut', 'phone']
    """
    check_count("seed", seed, 0)
    text_list = as_texts(texts)
    label_list = None if labels is None else as_labels(labels, len(text_list))
    request = AuditRequest(
        model=model,
        against=against,
        patterns=compile_user_patterns(patterns),
        judgements=as_judgements(accept, reject, describe),
        budget=_choose_budget(budget, text_list),
        labels=_usable_labels(label_list, text_list),
        texts=_check_enough(text_list),
        label_map=label_map,
        second_opinion=second_opinion,
        seed=int(seed),
        masked_model=None if masked_model is None else os.fspath(masked_model),
        progress=progress,
        source=texts.source if isinstance(texts, SourcedTexts) else None,
    )
    return _run(request, None if out is None else Path(out))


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
    return Audit(*read_audit(Path(folder)))


def _run(request: AuditRequest, out: Path | None) -> Audit:
    checks = [check for check in CHECKS if check.applies(request)]
    tables = [name for check in checks for name in check.tables]
    inputs = request.source.paths if request.source else ()
    with nullcontext() if out is None else claim(out, tables, inputs) as folder:
        if folder:
            request = replace(request, judgements=folder.judgements().updated_by(request.judgements))
        context = prepare(request)
        findings = run_checks(context, checks)
        findings.files = [f"{table.name}.csv" for table in findings.tables] if folder else []
        texts = record_texts(context)
        if folder:
            folder.write(findings, texts, request.judgements)
    for warning in findings.warnings:
        warn(warning)
    return Audit(findings, texts)


def _choose_budget(budget: int | None, texts: Sequence[Text]) -> int:
    if budget is None:
        return int(np.clip(_QUERIES_PER_TEXT * sum(not is_blank(text) for text in texts), *_DEFAULT_BUDGET_LIMITS))
    check_count("budget", budget, *_BUDGET_LIMITS)
    return int(budget)


def _usable_labels(labels: list[str | None] | None, texts: Sequence[Text]) -> list[str | None] | None:
    """None if no text has a label."""
    if labels is None:
        return None
    distinct = {label for label, text in zip(labels, texts, strict=True) if label and not is_blank(text)}
    if len(distinct) == 1:
        raise one_class_error(list(distinct))
    return labels if distinct else None


def _check_enough(texts: list[Text]) -> list[Text]:
    count = len({text for text in texts if not is_blank(text)})
    if count < FEWEST_TEXTS:
        raise WhywordError(f"An audit needs at least {FEWEST_TEXTS} different texts, but got {count}.")
    return texts
