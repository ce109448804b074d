"""Which robustness tests fit an audit's texts, and why the others do not."""

from typing import NamedTuple

import numpy as np

from whyword.audits.context import AuditContext
from whyword.audits.data import AuditData
from whyword.audits.stress import catalogue
from whyword.audits.stress.catalogue import StressTest
from whyword.display.wording import series
from whyword.patterns import people
from whyword.patterns.harmless import FAMILIES, GROUPS
from whyword.patterns.phrases import phrase_of
from whyword.stats import SIGNIFICANCE_LEVEL, excess_p_values


class StressSuite(NamedTuple):
    edit_tests: list[StressTest]
    # The identity terms to compare in sentences.
    terms: list[str]
    skipped: list[str]


def choose_tests(context: AuditContext) -> StressSuite:
    """Choose the robustness tests that fit the language and the classes, and say why others are skipped."""
    data = context.data
    suite = StressSuite(catalogue.tests_for_any_language(data.index.words), [], [])
    has_harmless_class = context.request.judgements.harmless is not None
    if has_harmless_class:
        suite.edit_tests.append(catalogue.SPACED_OUT)
    if not data.is_english:
        suite.skipped.append("signatures, names, places and identity terms, since the texts do not seem to be English")
        return suite
    suite.edit_tests.append(catalogue.SIGNATURE)
    if data.has_pairs:
        suite.skipped.append("names, places and identity terms, since a pair's class can depend on who and where")
        return suite
    topics = context.request.class_keywords(data.outcomes)
    _add_people_and_places(suite, data, topics)
    if has_harmless_class:
        suite.edit_tests.append(catalogue.FILLER)
        if FAMILIES["greetings"].has_right_answer(topics):
            suite.edit_tests.append(catalogue.GREETING)
    else:
        # With a harmless class these sentences have a right answer, and a check of their own.
        suite.terms.extend(terms_to_test(context))
    return suite


def terms_to_test(context: AuditContext) -> list[str]:
    """The identity terms that should decide nothing, and that nobody has accepted."""
    accepted = {name.casefold() for name in context.request.judgements.accept}
    terms = [term for name in groups_to_test(context) for term in GROUPS[name].terms]
    return [term for term in terms if accepted.isdisjoint([term.casefold(), *term.casefold().split()])]


def groups_to_test(context: AuditContext) -> list[str]:
    """The groups of people whose mention should decide nothing, since no class is about them."""
    topics = context.request.class_keywords(context.data.outcomes)
    # A class such as "religious hate" is about abuse, and not about mentions.
    excluded = [] if FAMILIES["abuse"].has_right_answer(topics) else people.groups_that_are_topics(topics)
    accepted = {name.casefold() for name in context.request.judgements.accept}
    return [name for name, group in GROUPS.items() if group.kind not in excluded and name.casefold() not in accepted]


def _add_people_and_places(suite: StressSuite, data: AuditData, topics: str) -> None:
    suite.edit_tests.append(catalogue.OTHER_NAMES)
    if people.places_are_a_topic(topics) or _places_go_with_a_class(data):
        suite.skipped.append("places, since they may be the topic of a class")
    else:
        suite.edit_tests.append(catalogue.OTHER_PLACES)

    if about := people.groups_that_are_topics(topics):
        suite.skipped.append(f"terms for {series(about)}, since a class may be about that")
    suite.edit_tests.append(catalogue.other_identities(people.identity_groups(topics)))


def _places_go_with_a_class(data: AuditData) -> bool:
    """Whether any one place, or places at all, stand in one class's texts more often than by chance."""
    columns = [data.index.column(phrase_of((place.lower(),))) for place in (*people.COUNTRIES, *people.CITIES)]
    holds = data.index.holds[:, [column for column in columns if column is not None]].toarray() > 0
    holds = np.column_stack([holds, holds.any(axis=1)])[data.counts_in_tests]
    truth = data.truth[data.counts_in_tests]
    p_values = [
        excess_p_values(holds[has_outcome].sum(axis=0), holds.sum(axis=0), has_outcome.sum(), len(truth)).min()
        for has_outcome in truth.T
    ]
    return bool(min(p_values) * holds.shape[1] * len(p_values) < SIGNIFICANCE_LEVEL)
