"""What the page asks a model about one text: its decision, its explanation, edits that flip it, and its robustness."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.audits import robustness
from whyword.counterfactuals.api import counterfactual
from whyword.counterfactuals.result import Counterfactual
from whyword.display.answers import name_classes, percent
from whyword.display.reasons import plain_reason
from whyword.display.wording import format_number
from whyword.errors import TextError, WhywordError, check_choice
from whyword.explainers.contract import MethodLike
from whyword.explainers.focus import Focus
from whyword.explainers.gates import Gates
from whyword.explanations.api import explain_text
from whyword.models.contract import Capability, Model
from whyword.patterns import people
from whyword.querying.querier import Querier
from whyword.querying.settings import ProbeSettings
from whyword.text.edits import apply_edits
from whyword.text.units import Text, replace_surrogates, split_spans

# Omission costs a query a word. Beyond this many words, a short pass of focus comes first instead.
_MAX_OMITTED_WORDS = 200
_QUICK_FOCUS_QUERIES = 60
# Half of the passes that `auto` takes. A plain gradient costs as much, but is no better than chance on a transformer.
_QUICK_GATE_POINTS = 1


class Decision(NamedTuple):
    """The classes that a model gives a text, and every class's probability or value. That is NaN if it gives none."""

    model: Model
    decided: Masks
    values: Floats
    # The one that asked, which an explanation of the text can start from.
    querier: Querier | None = None

    @property
    def classes(self) -> list[str]:
        return [self.model.classes[column] for column in np.flatnonzero(self.decided)]

    @property
    def name(self) -> str:
        if self.model.outputs.regression:
            return ", ".join(map(format_number, self.values))
        return name_classes(self.classes)

    @property
    def has_probabilities(self) -> bool:
        return not self.model.outputs.regression and not np.isnan(self.values).all()

    @property
    def certainty(self) -> str:
        """The decision's probability. It is empty where no single one goes with the decision."""
        is_known = self.has_probabilities and self.decided.sum() == 1
        return percent(float(self.values[self.decided][0])) if is_known else ""

    def __str__(self) -> str:
        return f"{self.name} ({self.certainty})" if self.certainty else self.name


def decide(querier: Querier, texts: Sequence[Text]) -> list[Decision | None]:
    """Return the model's decision for each text, or None for a text on which it fails."""
    model = querier.model
    answers = querier.answer(texts)
    with np.errstate(invalid="ignore"):
        values = np.full(answers.decided.shape, np.nan) if model.labels_only else model.outputs.values(answers.raw)
    rows = zip(answers.decided, values, answers.failed, strict=True)
    return [None if failed else Decision(model, decided, row_values) for decided, row_values, failed in rows]


def decide_one(querier: Querier, text: Text) -> Decision:
    (decision,) = decide(querier, [text])
    if decision is None:
        raise TextError(querier.failures[0])
    return decision._replace(querier=querier)


def spelling_in(names: Collection[str], name: str) -> str:
    """Find the name among the names. Another model may spell it in another case, and a page without half an emoji."""
    alike = (known for known in names if replace_surrogates(known).casefold() == replace_surrogates(name).casefold())
    return name if name in names else next(alike, name)


def column_of(model: Model, name: str) -> int:
    check_choice("class", spelling_in(model.classes, name), model.classes)
    return model.classes.index(spelling_in(model.classes, name))


def explain(
    model: Model, text: Text, target: str | None, prediction: Decision | None, *, quickly: bool
) -> dict[str, Any]:
    """Return `Explanation.to_dict()`, with its reason as a `sentence`."""
    method = _quick_method(model, text) if quickly else "auto"
    # First, since a function shows its classes only by answering.
    querier = (prediction or decide_one(Querier(model), text)).querier
    column = None if target is None else column_of(model, target)
    # Testing the reason would take longer than the quick gates themselves.
    has_reason = not isinstance(method, Gates)
    settings = ProbeSettings(target=column)
    record = explain_text(model, text, method, settings, tests_reason=has_reason, predicted_by=querier).to_dict()
    return record | {"sentence": plain_reason(record) if has_reason else "The reason follows with the better method."}


def _quick_method(model: Model, text: Text) -> MethodLike:
    if model.has(Capability.GATES):
        return Gates(points=_QUICK_GATE_POINTS)
    if model.has(Capability.GRADIENTS):
        return "gradient_x_input"
    if len(split_spans(text, "words")) <= _MAX_OMITTED_WORDS:
        return "omission"
    return Focus(budget=_QUICK_FOCUS_QUERIES)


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


def _stress_tests(model: Model, text: Text) -> Sequence[robustness.StressTest]:
    """Choose the edits as an audit does: places and identities stay where they may decide the class."""
    tests = [*robustness.tests_for_any_language(set(model.vocabulary())), robustness.SIGNATURE]
    if not isinstance(text, str):
        return tests
    topics = " ".join(model.classes).lower()
    places = [] if people.places_are_a_topic(topics) else [robustness.OTHER_PLACES]
    return [*tests, robustness.OTHER_NAMES, *places, robustness.other_identities(people.identity_groups(topics))]
