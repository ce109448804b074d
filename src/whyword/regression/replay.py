"""Putting the stored cases and the required texts to a model."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from whyword.audits.cases import Case, CaseSet, Header, answer_cases
from whyword.display.progress import progress_bar
from whyword.errors import WhywordError, warn
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.models.threshold import Threshold, describe_threshold
from whyword.querying.cuts import describe_cuts, visible_part
from whyword.querying.predictor import Predictor
from whyword.querying.querier import Querier


def connect(source: Any, case_set: CaseSet, progress: bool) -> Predictor:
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
    gained = new_classes(querier.model, case_set.header)
    if len(querier.model.classes) == len(outcomes.classes) + len(gained) and not outcomes.has_opposites:
        classes = [*outcomes.classes, *gained]
        outcomes = replace(case_set.header, classes=classes, outcomes=classes).to_outcomes()
    return Predictor(querier, outcomes)


def new_classes(model: Model, header: Header) -> list[str]:
    known = {name.casefold() for name in header.classes}
    return [] if header.middle else [name for name in model.classes if name.casefold() not in known]


def replay(cases: Sequence[Case], predictor: Predictor, progress: bool) -> list[Case]:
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


def describe_thresholds(own: Threshold, baseline: Threshold | None) -> str:
    """A sentence for the report, if either model has a threshold."""
    if own == baseline:
        return f"The model ran at {describe_threshold(own)}, as the baseline did."
    if own or baseline:
        return f"The model ran at {describe_threshold(own)}, and the baseline at {describe_threshold(baseline)}."
    return ""
