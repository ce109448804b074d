"""`check`."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from numbers import Real
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from whyword import storage
from whyword.audits.cases import CaseSet, CaseTest
from whyword.audits.result import Audit
from whyword.audits.store import files_with_cases, read_audit, read_judgements
from whyword.display.wording import without_folders
from whyword.errors import WhywordError
from whyword.models.contract import Model
from whyword.regression.comparison import Comparison, Replayed, compare
from whyword.regression.judged import JudgedTests, judged_tests
from whyword.regression.replay import ask, describe_thresholds
from whyword.regression.required import as_required, read_required
from whyword.regression.result import CheckReport
from whyword.text.units import Text

REQUIRED_TEST = CaseTest("texts that must be right", "required")


def check(
    model: Any,
    audit: Audit | str | os.PathLike[str],
    *,
    tolerance: float = 0.01,
    cases: tuple[Iterable[Text], Iterable[object]] | None = None,
    label_map: Mapping[str, str] | None = None,
    update: bool = False,
    progress: bool = True,
) -> CheckReport:
    """Replay an audit's cases on a new model, and tell whether any test got worse.

    Parameters
    ----------
    model
        Anything that `load` takes, with the audited model's classes in any order. Without a threshold, it takes the
        baseline's.
    audit
        An audit of labelled texts, or its folder.
    tolerance
        The loss of accuracy that never fails a test. A larger one fails if it is also beyond chance.
    cases
        Texts and their labels. One that the model gets wrong fails the check.
    label_map
        Which class each label of `cases` means, where their names differ.
    update
        Whether to store this model's answers in the audit's folder as the new baseline, even if they are worse.
    progress
        Whether to show progress.

    Returns
    -------
    CheckReport
        Whether the model `passed` against the baseline as it was, and a `table` of the tests.

    Examples
    --------
    >>> import whyword
    >>> texts = [f"order {number} {['arrived', 'broke, sent from phone'][number % 2]}" for number in range(100)]
    >>> sound = lambda texts: [0.9 if "broke" in text else 0.1 for text in texts]
    >>> misled = lambda texts: [0.9 if "phone" in text else 0.1 for text in texts]
    >>> audit = whyword.audit(sound, texts, [0, 1] * 50, reject=["phone"], second_opinion=None, progress=False)
    >>> whyword.check(sound, audit).passed, whyword.check(misled, audit).passed
    (True, False)
    """
    return check_and_report(model, audit, {}, tolerance, cases, label_map, update, progress)


def check_and_report(
    model: Any,
    audit: Audit | str | os.PathLike[str],
    renderers: Mapping[Path, Callable[[CheckReport], str]],
    tolerance: float,
    cases: tuple[Iterable[Text], Iterable[object]] | None,
    label_map: Mapping[str, str] | None,
    update: bool,
    progress: bool = True,
) -> CheckReport:
    """`check`, and a file from each renderer. Those files and a new baseline are all written, or none is."""
    if isinstance(tolerance, bool) or not isinstance(tolerance, Real) or not 0 <= float(tolerance) < 1:
        raise WhywordError(f"tolerance is a share from 0 to under 1, such as 0.01 for one point, but is {tolerance!r}.")
    if not isinstance(audit, Audit | str | os.PathLike):
        raise WhywordError(f"audit is an Audit or its folder, but got a {type(audit).__name__}.")
    if update and isinstance(audit, Audit):
        raise WhywordError("update stores the baseline in an audit's folder, so give the folder and not the Audit.")
    folder = audit._folder if isinstance(audit, Audit) else Path(audit)  # noqa: SLF001
    stored = audit if isinstance(audit, Audit) else Audit(*read_audit(Path(audit)))
    case_set = _usable_cases(stored)
    outcomes = case_set.header.to_outcomes()
    judged = judged_tests(case_set, read_judgements(folder)) if folder else JudgedTests(case_set.tests)
    required: list[tuple[Text, str]] = []
    for source in (read_required(folder) if folder else None, None if cases is None else as_required(cases)):
        if source is not None:
            required += zip(source.texts, source.right_answers(outcomes, label_map), strict=True)

    audited = {record.row: record.text for record in stored._texts}  # noqa: SLF001
    unedited = [case.text if case.row is None else audited[case.row] for case in case_set.cases]
    texts = [case.text_from(text) for case, text in zip(case_set.cases, unedited, strict=True)]
    with storage.locked(folder) if update and folder else nullcontext():
        model, answers = ask(model, [*texts, *(text for text, _ in required)], case_set.header, progress)
        by_test = defaultdict(list)
        for case, text, original, answer in zip(case_set.cases, texts, unedited, answers, strict=False):
            for name in case.tests:
                by_test[name].append(Replayed(text, original, case.row, case.label, case.answer, answer))
        comparisons = compare(judged.tests, by_test, float(tolerance))
        if required:
            comparisons.append(_compare_required(required, answers[len(texts) :]))
        thresholds = describe_thresholds(model.threshold, case_set.header.threshold)
        report = CheckReport(comparisons, judged, float(tolerance), is_updated=update, thresholds=thresholds)

        baseline = {}
        if update and folder:
            baseline = files_with_cases(folder, case_set, _with_baseline(case_set, model, answers))
        storage.write(baseline | {path: render(report) for path, render in renderers.items()}, stored=baseline)
    return report


def _usable_cases(audit: Audit) -> CaseSet:
    case_set = audit._cases  # noqa: SLF001
    if case_set is None:
        raise WhywordError("This audit was written before audits kept cases. Run the audit again.")
    if not case_set.cases:
        raise WhywordError(
            "This audit had no labels, so a changed answer may as well be a better one. Audit labelled texts."
        )
    return case_set


def _with_baseline(case_set: CaseSet, model: Model, answers: Sequence[str]) -> CaseSet:
    cases = [replace(case, answer=answer) for case, answer in zip(case_set.cases, answers, strict=False)]
    header = replace(case_set.header, baseline=without_folders(model.name), threshold=dict(model.threshold) or None)
    return replace(case_set, header=header, cases=cases)


def _compare_required(required: Sequence[tuple[Text, str]], answers: Sequence[str]) -> Comparison:
    answered = zip(required, answers, strict=True)
    cases = [Replayed(text, text, None, label, None, answer) for (text, label), answer in answered]
    return Comparison(REQUIRED_TEST, cases)
