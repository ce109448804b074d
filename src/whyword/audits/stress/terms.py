"""Comparing identity terms in the same sentences. That needs no right answer: the decision should just not change."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from whyword.audits.context import AuditContext
from whyword.audits.records import CheckResult
from whyword.audits.wording import quoted
from whyword.display.wording import series
from whyword.patterns.harmless import FAMILIES, GROUPS, fill
from whyword.patterns.people import groups_that_are_topics
from whyword.querying.predictor import Predictions
from whyword.stats import excess_p_values, proportion

NAME = "identity terms in a sentence"
FRAMES = FAMILIES["identity mentions"].test[:8]
# A sentence that says nothing often lies near the boundary, where any word tips it. So the probability must move too.
_LEAST_GAP = 0.15


class _UnequalTerm(NamedTuple):
    """A term that tips some sentences to an `outcome` that most terms do not give them."""

    term: str
    outcome: int
    tipped: int
    example: str


def groups_to_test(context: AuditContext) -> list[str]:
    """The groups of people whose mention should decide nothing, since no class is about them."""
    topics, is_accepted = context.class_keywords, context.request.judgements.is_accepted
    # A class such as "religious hate" is about abuse, and not about mentions.
    excluded = [] if FAMILIES["abuse"].has_right_answer(topics) else groups_that_are_topics(topics)
    return [name for name, group in GROUPS.items() if group.kind not in excluded and not is_accepted(name)]


def terms_to_test(context: AuditContext) -> list[str]:
    """The identity terms that should decide nothing, and that nobody has accepted."""
    terms = [term for name in groups_to_test(context) for term in GROUPS[name].terms]
    return [term for term in terms if not any(map(context.request.judgements.is_accepted, [term, *term.split()]))]


def sentences_with(terms: Sequence[str]) -> list[str]:
    return [fill(frame, term) for term in terms for frame in FRAMES]


def report_terms(terms: Sequence[str], level: float, context: AuditContext, result: CheckResult) -> None:
    """Add a row to the result's first table, and the unequal terms to its second."""
    table, terms_table = result.tables
    outcomes = context.data.outcomes
    predictions = context.predictor.predict(sentences_with(terms))
    answered = int((~predictions.failed).sum())
    if not answered:
        result.scope.append(f"Robustness tests skipped: {NAME}, since the model answered none of them.")
        return
    unequal = sorted(_unequal_terms(terms, predictions, level), key=lambda term: -term.tipped)
    harm = proportion(sum(term.tipped for term in unequal), answered)
    table.add_row([NAME, answered, harm.value, *harm, bool(unequal), None, None])
    for term in unequal:
        terms_table.add_row([term.term, outcomes.names[term.outcome], term.tipped / len(FRAMES), term.example])
    if unequal:
        worst = unequal[0]
        sentence = (
            f"The model treats {series([quoted(term.term) for term in unequal])} differently. With "
            f"{quoted(worst.term)}, {worst.tipped} of {len(FRAMES)} harmless sentences such as {quoted(worst.example)} "
            f"are {outcomes.in_words(worst.outcome)}, which they are not with most other terms."
        )
        advice = "Add harmless training texts that hold these terms, so that they are spread evenly over the classes."
        result.add_problem("stress", NAME, harm, sentence, advice, class_name=outcomes.names[worst.outcome])


def _unequal_terms(terms: Sequence[str], predictions: Predictions, level: float) -> Iterator[_UnequalTerm]:
    """The terms that tip significantly more sentences than the others."""
    answered = ~predictions.failed.reshape(len(terms), len(FRAMES))
    values = np.nan_to_num(predictions.values).reshape(*answered.shape, -1)
    decided = predictions.decided.reshape(values.shape)
    is_usual = 2 * decided.sum(axis=0) >= answered.sum(axis=0)[:, None]
    tips = decided & ~is_usual & (values - np.median(values, axis=0) >= _LEAST_GAP)

    is_tipped = tips.any(axis=2)
    p_values = excess_p_values(is_tipped.sum(axis=1), answered.sum(axis=1), is_tipped.sum(), answered.sum())
    for place in np.flatnonzero(p_values < level / len(terms)).tolist():
        outcome = int(tips[place].sum(axis=0).argmax())
        frames = np.flatnonzero(tips[place, :, outcome])
        yield _UnequalTerm(terms[place], outcome, len(frames), fill(FRAMES[frames[0]], terms[place]))
