"""Edits that flip a decision, and edits that should not."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whyword.audits.stress import catalogue
from whyword.counterfactuals.api import counterfactual
from whyword.counterfactuals.result import Counterfactual
from whyword.errors import WhywordError
from whyword.explorer.answers import Decision, column_of, decide, decide_one
from whyword.models.contract import Model
from whyword.patterns import people
from whyword.querying.querier import Querier
from whyword.text.edits import apply_edits
from whyword.text.units import Text


class Trial(NamedTuple):
    """A text after a robustness edit. `decision` is None if the model failed on it."""

    condition: str
    edited: Text
    decision: Decision | None
    has_changed: bool


class Robustness(NamedTuple):
    before: Decision
    trials: list[Trial]
    notes: list[str]


def flip(model: Model, text: Text, target: str | None, masked_model: str | None) -> tuple[Counterfactual, list[str]]:
    """Search toward `target` or, if the text has that class already, toward any other. Return the notes too."""
    column = None if target is None else column_of(model, target)
    notes = []
    if column is not None:
        decision = decide_one(Querier(model), text)
        if decision.decided[column]:
            if model.outputs.multilabel and (decision.values * decision.decided).argmax() != column:
                notes.append(f"The search can take away only the likeliest label, and {target} is not that one.")
            column = None
    if masked_model is not None:
        _load_proposer(masked_model, model.device)
    result = counterfactual(model, text, target=column, masked_model=masked_model, progress=False)
    return result, [*notes, *result.notes]


def stress(model: Model, text: Text) -> Robustness:
    """Predict the text after each robustness edit, with those that change the answer first."""
    querier = Querier(model)
    before = decide_one(querier, text)
    rng = np.random.default_rng(0)
    edited_texts = {
        test.condition.format(rate="some"): apply_edits(text, edits)
        for test in _stress_tests(model, text)
        if (edits := test.edits(text, rng))
    }
    decisions = decide(querier, list(edited_texts.values()))
    trials = []
    for (condition, edited), after in zip(edited_texts.items(), decisions, strict=True):
        has_changed = after is None or (not model.outputs.regression and after.classes != before.classes)
        trials.append(Trial(condition, edited, after, has_changed))
    trials.sort(key=lambda trial: not trial.has_changed)
    return Robustness(before, trials, querier.failure_notes())


def _load_proposer(source: str, device: str) -> None:
    from whyword.models.masked import load_masked_model

    try:
        load_masked_model(source, device)
    except WhywordError as error:
        raise WhywordError(f"{error} To go without a model that proposes words, start with --delete-only.") from None


def _stress_tests(model: Model, text: Text) -> Sequence[catalogue.StressTest]:
    """Choose the edits as an audit does: places and identities stay where they may decide the class."""
    tests = [*catalogue.tests_for_any_language(set(model.vocabulary())), catalogue.SIGNATURE]
    if not isinstance(text, str):
        return tests
    topics = " ".join(model.classes).lower()
    places = [] if people.places_are_a_topic(topics) else [catalogue.OTHER_PLACES]
    return [*tests, catalogue.OTHER_NAMES, *places, catalogue.other_identities(people.identity_groups(topics))]
