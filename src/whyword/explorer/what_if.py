"""Edits that flip a decision, and edits that should not."""

from collections.abc import Sequence

import numpy as np

from whyword.audits.stress import catalogue
from whyword.counterfactuals.api import counterfactual
from whyword.counterfactuals.result import Counterfactual
from whyword.display.wording import plural
from whyword.errors import WhywordError
from whyword.explorer.answers import column_of, decide, decide_one, difference_view
from whyword.explorer.messages import View
from whyword.models.contract import Model
from whyword.patterns import people
from whyword.querying.querier import Querier
from whyword.text.edits import apply_edits
from whyword.text.units import Text


def flips_view(model: Model, text: Text, target: str | None, masked_model: str | None) -> View:
    """Find counterfactuals toward `target` or, if the text has that class already, toward any other."""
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
    offers = [result, *result.alternatives] if result.found else []
    tries = result.queries + result.word_queries
    return {
        "summary": f"{plural(len(offers), 'way')} to change the answer:"
        if offers
        else f"No edit was found in {tries:,} tries.",
        "offers": [_offer(offer) for offer in offers],
        "notes": [*notes, *result.notes],
    }


def stress_view(model: Model, text: Text) -> View:
    """Predict the text after each robustness edit, with those that change the answer first."""
    querier = Querier(model)
    before = decide_one(querier, text)
    rng = np.random.default_rng(0)
    edits_by_condition = {
        test.condition.format(rate="some"): test.edits(text, rng) for test in _stress_tests(model, text)
    }
    edited_texts = {condition: apply_edits(text, edits) for condition, edits in edits_by_condition.items() if edits}
    decisions = decide(querier, list(edited_texts.values()))
    trials = []
    for (condition, edited), after in zip(edited_texts.items(), decisions, strict=True):
        has_changed = after is None or (not model.outputs.regression and (after.decided != before.decided).any())
        trial = {
            "condition": condition,
            "edited": edited,
            "answer": after.describe(model) if after else "no answer",
            "hasChanged": bool(has_changed),
        }
        trials.append(trial)
    trials.sort(key=lambda trial: not trial["hasChanged"])

    summary = f"The answer is {before.describe(model)}. After {plural(len(trials), 'edit')} that should not matter:"
    return {"summary": summary, "trials": trials, "notes": querier.failure_notes()}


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


def _offer(result: Counterfactual) -> View:
    return {
        "sentence": str(result),
        "edited": result.edited,
        "difference": difference_view(result.text, result.edits),
    }
