"""`check`: putting an audit's cases and the required texts to a new model."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from difflib import get_close_matches
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from whyword import storage
from whyword.audits.cases import LABELLED, Case, CaseSet, CaseTest, Header, answer_cases
from whyword.audits.comparison import TOLERANCE, Comparison, compare, error_scale
from whyword.audits.live.labels import read_live
from whyword.audits.result import Audit
from whyword.audits.store import CASES, FLOORS, cases_content, encode, read_cases, read_floors, read_judgements
from whyword.display.progress import progress_bar
from whyword.display.wording import without_folders
from whyword.errors import WhywordError, quoted_list, warn
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.models.outputs import describe_threshold
from whyword.querying.cuts import describe_cuts, visible_part
from whyword.querying.predictor import Predictor
from whyword.querying.querier import Querier
from whyword.regression.judged import JudgedTests, judged_tests
from whyword.regression.required import as_required, read_required
from whyword.regression.result import CheckReport
from whyword.text.units import Text

_REQUIRED = CaseTest("texts that must be right", "required")


def check(
    model: Any,
    audit: Audit | str | os.PathLike[str],
    *,
    floors: Mapping[str, float] | None = None,
    tolerance: float = TOLERANCE,
    cases: tuple[Iterable[Text], Iterable[object]] | None = None,
    label_map: Mapping[str, str] | None = None,
    update: bool = False,
    progress: bool = True,
) -> CheckReport:
    """Replay an audit's cases on a new model, and tell whether any test got worse.

    Parameters
    ----------
    model
        Anything that `load` takes, with the audited model's classes in any order, and perhaps new ones. Without a
        threshold, it takes the baseline's.
    audit
        An audit of labelled texts, or its folder.
    floors
        By test, the least share that must be right. The audit's folder keeps them, and 0 takes one away.
    tolerance
        The margin for the accuracy: a test fails if its loss is significantly larger. Parts have a wider margin.
    cases
        Texts and their labels. One that the model gets wrong fails the check.
    label_map
        Which class each label of `cases` means, where their names differ.
    update
        Whether to store this model's answers in the audit's folder as the new baseline, even if they are worse.
        They are not stored if they fail a floor or a text that must be right.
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
    return check_and_report(model, audit, {}, floors, tolerance, cases, label_map, update, progress)[0]


def check_and_report(
    model: Any,
    audit: Audit | str | os.PathLike[str],
    renderers: Mapping[Path, Callable[[CheckReport], str]],
    floors: Mapping[str, float] | None,
    tolerance: float,
    cases: tuple[Iterable[Text], Iterable[object]] | None,
    label_map: Mapping[str, str] | None,
    update: bool,
    progress: bool = True,
) -> tuple[CheckReport, bool]:
    """`check`, and whether it stored a baseline. That, the floors and each renderer's file are all written, or none."""
    _check_share("tolerance", tolerance)
    if not isinstance(audit, Audit | str | os.PathLike):
        raise WhywordError(f"audit is an Audit or its folder, but got a {type(audit).__name__}.")
    if update and isinstance(audit, Audit):
        raise WhywordError("update stores the baseline in an audit's folder, so give the folder and not the Audit.")
    folder = audit._folder if isinstance(audit, Audit) else Path(audit)  # noqa: SLF001
    with storage.locked(folder) if update and folder else nullcontext():
        case_set = _usable_cases(audit)
        judged = judged_tests(case_set, read_judgements(folder)) if folder else JudgedTests(case_set.tests)
        kept_floors = read_floors(folder) if folder else {}
        floors = _merged_floors(kept_floors, {} if floors is None else floors, case_set)
        sources = [read_required(folder) if folder else None, None if cases is None else as_required(cases)]

        predictor = _connect(model, case_set, progress)
        required = [
            Case([_REQUIRED.name], None, label, text=text)
            for source in filter(None, sources)
            for text, label in zip(source.texts, source.right_answers(predictor.outcomes, label_map), strict=True)
            if label is not None
        ]
        old = [*case_set.cases, *required]
        new = _replay(old, predictor, progress)
        comparisons = compare([*judged.tests, _REQUIRED], old, new, float(tolerance), floors | {_REQUIRED.name: 1})

        notes = [*_describe_models(predictor.model, case_set, comparisons[0]), *judged.notes]
        stored = {folder / FLOORS: encode(floors, indent=1)} if folder and floors != kept_floors else {}
        is_updated = update and not any(comparison.is_under_floor for comparison in comparisons)
        if is_updated and folder:
            stored[folder / CASES] = cases_content(_with_baseline(case_set, predictor.model, new, comparisons))
            notes.append("This model's answers are now the baseline.")
        elif update:
            notes.append("The baseline stays as it was, since no update excuses a floor or a text that must be right.")
        report = CheckReport(comparisons, judged.skipped, notes)
        storage.write(stored | {path: render(report) for path, render in renderers.items()}, stored=stored)
    return report, is_updated


def _usable_cases(audit: Audit | str | os.PathLike[str]) -> CaseSet:
    case_set = audit._cases if isinstance(audit, Audit) else read_cases(Path(audit))  # noqa: SLF001
    if case_set is None:
        raise WhywordError(f"This audit has no {CASES}. Restore that file if it had one. Run the audit again if not.")
    if not case_set.cases:
        raise WhywordError(
            "This audit had no labels, so a changed answer may as well be a better one. Audit labelled texts."
        )
    return case_set.with_live(read_live(audit))


def _check_share(what: str, share: object) -> None:
    if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) <= 1:
        raise WhywordError(f"{what} is a share from 0 to 1, such as 0.05 for 5%, but is {share!r}.")


def _merged_floors(kept: dict[str, float], given: Mapping[str, float], case_set: CaseSet) -> dict[str, float]:
    """A floor without a test would guard nothing, so it is refused."""
    if not isinstance(given, Mapping):
        raise WhywordError(f"floors maps a test to a share, as in {{{LABELLED!r}: 0.9}}, but got {given!r}.")
    floors = kept | dict(given)
    names = [test.name for test in case_set.tests]
    for name, floor in floors.items():
        _check_share(f"The floor of {name!r}", floor)
        if floor and name not in names:
            nearest = ", ".join(map(repr, get_close_matches(str(name), names, cutoff=0)))
            raise WhywordError(
                f"No test is named {name!r}. The nearest are {nearest}. Correct the floor, or set it to 0."
            )
    return {name: float(floor) for name, floor in floors.items() if floor}


def _describe_models(model: Model, case_set: CaseSet, labelled: Comparison) -> Iterator[str]:
    own, baseline = model.threshold, case_set.header.threshold
    if own or baseline:
        earlier = "as the baseline did" if own == baseline else f"and the baseline at {describe_threshold(baseline)}"
        yield f"The model ran at {describe_threshold(own)}, {earlier}."
    if gained := _new_classes(model, case_set.header):
        yield f"The model has classes that the audit lacked: {quoted_list(gained)}. No stored case has them."
    if labelled.cases[0].target is not None:
        scale = error_scale(labelled.cases)
        before, after = scale * (1 - np.array([labelled.before, labelled.after]))
        yield (
            f"The regression's mean error went from {before:z.3g} to {after:z.3g}. In the shares, an error of "
            f"{scale:.3g} counts as one wrong answer."
        )
    elif case_set.header.middle:
        yield "These old cases only test the regression's side of the median. Audit again with --new-baseline."
    if (labelled.counts > 1).any():
        yield "A repeated text counts in a share as often as it occurs, and once in the significance test."


def _with_baseline(case_set: CaseSet, model: Model, new: Sequence[Case], comparisons: Sequence[Comparison]) -> CaseSet:
    """The `new` cases, which the comparisons share, take the scores of each reference that stays."""
    for case in new:
        case.reference = {}
    for comparison in comparisons:
        if comparison.test is not _REQUIRED and not comparison.is_new_reference:
            for place in np.flatnonzero(comparison.reference != comparison.new).tolist():
                comparison.cases[place].reference[comparison.test.name] = float(comparison.reference[place])
    header = replace(case_set.header, baseline=without_folders(model.name), threshold=dict(model.threshold) or None)
    return replace(case_set, header=header, cases=list(new[: len(case_set.cases)]))


def _connect(source: Any, case_set: CaseSet, progress: bool) -> Predictor:
    """The model, read by the audit's classes and any new ones. Without a threshold, it takes the baseline's."""
    texts = [case.asked for case in case_set.cases]
    outcomes = case_set.header.to_outcomes()
    model = load(source)
    model.check_unchanged()
    if progress:
        model.announce(len(texts))
    model.expect_labels(outcomes.classes)
    querier = Querier(model)
    querier.discover_classes(texts)
    querier.adopt_threshold(case_set.header.threshold, texts)
    gained = _new_classes(querier.model, case_set.header)
    if len(querier.model.classes) == len(outcomes.classes) + len(gained) and not outcomes.has_opposites:
        classes = [*outcomes.classes, *gained]
        outcomes = replace(case_set.header, classes=classes, outcomes=classes).to_outcomes()
    return Predictor(querier, outcomes)


def _new_classes(model: Model, header: Header) -> list[str]:
    known = {name.casefold() for name in header.classes}
    return [] if header.middle else [name for name in model.classes if name.casefold() not in known]


def _replay(cases: Sequence[Case], predictor: Predictor, progress: bool) -> list[Case]:
    """The cases with the model's answers. One without an answer is an error."""
    querier = predictor.querier
    with progress_bar("Replaying", len(cases), shown=progress) as advance:
        answered = list(filter(None, answer_cases(cases, predictor, advance)))
    if len(answered) < len(cases):
        raise WhywordError(
            f"The model gave no answer to {len(cases) - len(answered):,} of the {len(cases):,} cases, so it can "
            f"neither pass nor be a baseline. Make it answer every text. {querier.failures[0]}"
        )
    texts = [case.asked for case in cases]
    cuts = describe_cuts(texts, [visible_part(predictor.model, text) for text in texts])
    for caveat in (*cuts, *querier.caveats(len(texts))):
        warn(caveat)
    return answered
