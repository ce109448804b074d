"""Edits that flip a decision, and edits that should not."""

import threading
from collections.abc import Sequence

import numpy as np

from whyword.audits.stress import catalogue
from whyword.counterfactuals.api import counterfactual
from whyword.counterfactuals.result import Counterfactual
from whyword.display.wording import plural
from whyword.errors import WhywordError
from whyword.explorer.answers import Decision, column_of, decide, decide_one, difference_view
from whyword.explorer.messages import View
from whyword.models.contract import Model
from whyword.patterns import people
from whyword.querying.querier import Querier
from whyword.text.edits import apply_edits
from whyword.text.units import Text


class WordProposer:
    """The masked model that proposes words. If it cannot be loaded, words are only deleted."""

    def __init__(self, source: str | None) -> None:
        self.source = source
        self.notes: list[str] = []
        self._lock = threading.Lock()

    @property
    def is_loading(self) -> bool:
        return self._lock.locked()

    def load(self, device: str) -> None:
        """It may be a download, so this is kept apart from any job, which would hold others up."""
        with self._lock:
            if self.source is None:
                return
            from whyword.models.masked import load_masked_model

            try:
                load_masked_model(self.source, device)
            except (WhywordError, OSError) as error:
                self.source = None
                self.notes = [f"The model that proposes words did not load, so words are only deleted. {error}"]


def flips_view(model: Model, text: Text, target: str | None, proposer: WordProposer) -> View:
    """A `target` that the text has already is left for any other class."""
    column = None if target is None else column_of(model, target)
    notes = list(proposer.notes)
    if column is not None:
        decision = decide_one(Querier(model), text)
        if decision.decided[column]:
            if model.outputs.multilabel and decision.values.argmax() != column:
                notes.append(f"The search can take away only the likeliest label, and {target} is not that one.")
            column = None
    result = counterfactual(model, text, target=column, masked_model=proposer.source, progress=False)
    offers = [result, *result.alternatives] if result.found else []
    tries = result.queries + result.word_queries
    return {
        "model": model.name,
        "text": text,
        "summary": f"{plural(len(offers), 'way')} to change the answer:"
        if offers
        else f"No edit was found in {tries:,} tries.",
        "offers": [_offer(offer) for offer in offers],
        "notes": [*notes, *result.notes],
    }


def stress_view(model: Model, text: Text) -> View:
    querier = Querier(model)
    before = decide_one(querier, text)
    rng = np.random.default_rng(0)
    edits_by_condition = {test.condition: test.edits(text, rng) for test in _stress_tests(model, text)}
    edited_texts = {condition: apply_edits(text, edits) for condition, edits in edits_by_condition.items() if edits}
    decisions = decide(querier, list(edited_texts.values()))
    trials = []
    for (condition, edited), after in zip(edited_texts.items(), decisions, strict=True):
        has_changed = after is None or (not model.outputs.regression and (after.decided != before.decided).any())
        trial = {"condition": condition, "answer": _describe(after, model), "hasChanged": bool(has_changed)}
        trials.append(trial | {"edited": edited})
    trials.sort(key=lambda trial: not trial["hasChanged"])

    changed_count = sum(bool(trial["hasChanged"]) for trial in trials)
    edits = plural(len(trials), "edit")
    if model.outputs.regression:
        summary = f"The value is {before.name(model)}. After {edits} that should not matter:"
    else:
        verb = "changes" if changed_count < 2 else "change"
        answer = _describe(before, model)
        summary = f"The answer is {answer}. Of {edits} that should not matter, {changed_count or 'none'} {verb} it."
    return {"model": model.name, "summary": summary, "trials": trials, "notes": querier.failure_notes()}


def _stress_tests(model: Model, text: Text) -> Sequence[catalogue.StressTest]:
    """As in an audit, who and where stay if they may decide the class."""
    tests = [*catalogue.tests_for_any_language(set(model.vocabulary())), catalogue.SIGNATURE]
    if not isinstance(text, str):
        return tests
    topics = " ".join(model.classes).lower()
    places = [] if people.places_are_a_topic(topics) else [catalogue.OTHER_PLACES]
    return [*tests, catalogue.OTHER_NAMES, *places, catalogue.other_identities(people.identity_groups(topics))]


def _describe(decision: Decision | None, model: Model) -> str:
    if decision is None:
        return "no answer"
    certainty = decision.certainty(model)
    return f"{decision.name(model)} ({certainty})" if certainty else decision.name(model)


def _offer(result: Counterfactual) -> View:
    return {
        "sentence": str(result),
        "edited": result.edited,
        "edits": result.edits,
        "difference": difference_view(result.text, result.edits),
    }
