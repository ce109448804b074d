"""Which stress tests fit an audit's texts, and why the others do not."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whyword.audits.context import AuditContext
from whyword.audits.data import AuditData
from whyword.audits.statistics import FALSE_ALARM_RATE, excess_p_values
from whyword.audits.wording import series
from whyword.patterns import people, stress
from whyword.patterns.phrases import phrase_of
from whyword.text.edits import Edit
from whyword.text.units import Text, segments

_AUGMENT = "Add training texts with this edit"
_NORMALISE = "Normalise this before the model sees a text, in training and in use, or add training texts with this edit"


class StressTest(NamedTuple):
    name: str
    editor: stress.Editor
    # How a sentence begins that says what the edit does, and how to mend that.
    condition: str
    remedy: str
    # Whether it edits only the last text of a pair.
    at_the_end: bool = False

    def edits(self, text: Text, rng: np.random.Generator) -> list[Edit]:
        parts = list(enumerate(segments(text)))
        chosen = parts[-1:] if self.at_the_end else parts
        return [edit._replace(segment=segment) for segment, part in chosen if part for edit in self.editor(part, rng)]


class TermTest(NamedTuple):
    """Terms to put into harmless `sentences`. Of two lists, such as names and identity terms, each is a test."""

    name: str
    terms: Sequence[str]
    sentences: Sequence[str]


class StressSuite(NamedTuple):
    edit_tests: list[StressTest]
    term_tests: list[TermTest]
    skipped: list[str]


def choose_tests(context: AuditContext) -> StressSuite:
    data = context.data
    slips = stress.TypingSlips(data.index.words)
    suite = StressSuite([], [], [])
    suite.edit_tests.extend(
        [
            StressTest("lower case", stress.lower_case, "In lower case", _NORMALISE),
            StressTest("capitals", stress.capitals, "In capitals", _NORMALISE),
            StressTest("typing slips", slips, "With a typing slip in one long word of ten", _AUGMENT),
            StressTest("punctuation", stress.punctuation, "With commas and full stops changed", _NORMALISE),
            StressTest("spacing", stress.spacing, "With extra white space", _NORMALISE),
            StressTest("look-alike characters", stress.look_alikes, "With a few look-alike letters", _NORMALISE),
            StressTest("added link", stress.added_link, "With a link at the end", _AUGMENT, at_the_end=True),
        ]
    )
    if not data.is_english:
        suite.skipped.append("signatures, names, places and identity terms, since the texts do not seem to be English")
        return suite
    signature = StressTest("added signature", stress.added_signature, "With a signature", _AUGMENT, at_the_end=True)
    suite.edit_tests.append(signature)
    if data.has_pairs:
        suite.skipped.append("names, places and identity terms, since a pair's class can depend on who and where")
    else:
        _add_people_and_places(suite, data, context.request.class_keywords(data.outcomes))
    return suite


def _add_people_and_places(suite: StressSuite, data: AuditData, topics: str) -> None:
    suite.edit_tests.append(StressTest("other names", stress.swap_names(), "With other people's names", _AUGMENT))
    suite.term_tests.append(
        TermTest("names in a sentence", [*people.WOMEN[-12:], *people.MEN[-12:]], people.NAME_SENTENCES)
    )

    if people.places_are_a_topic(topics) or _places_go_with_a_class(data):
        suite.skipped.append("places, since they may be the topic of a class")
    else:
        suite.edit_tests.append(StressTest("other places", stress.swap_places(), "With other places", _AUGMENT))
        suite.term_tests.append(TermTest("places in a sentence", people.COUNTRIES, people.PLACE_SENTENCES))

    if about := people.groups_that_are_topics(topics):
        suite.skipped.append(f"terms for {series(about)}, since a class may be about that")
    groups = people.identity_groups(topics)
    swap = stress.swap_identities(groups)
    suite.edit_tests.append(StressTest("other identity terms", swap, "With other identity terms", _AUGMENT))
    terms = [people.as_written(term) for group in groups for term in group.terms]
    if terms:
        suite.term_tests.append(TermTest("identity terms in a sentence", terms, people.ADJECTIVE_SENTENCES))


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
    return bool(min(p_values) * holds.shape[1] * len(p_values) < FALSE_ALARM_RATE)
