"""Every stress test, by the name under which an audit reports it and a repair looks it up."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from whyword.patterns import people, stress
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


SIGNATURE = StressTest("added signature", stress.added_signature, "With a signature", _AUGMENT, at_the_end=True)
OTHER_NAMES = StressTest("other names", stress.swap_names(), "With other people's names", _AUGMENT)
OTHER_PLACES = StressTest("other places", stress.swap_places(), "With other places", _AUGMENT)
# The end of each list has the names of the most varied origin.
NAMES = TermTest("names in a sentence", [*people.WOMEN[-12:], *people.MEN[-12:]], people.NAME_SENTENCES)
PLACES = TermTest("places in a sentence", people.COUNTRIES, people.PLACE_SENTENCES)


def tests_for_any_language(vocabulary: Container[str]) -> list[StressTest]:
    """No typing slip makes a word in `vocabulary`."""
    slips = stress.TypingSlips(vocabulary)
    return [
        StressTest("lower case", stress.lower_case, "In lower case", _NORMALISE),
        StressTest("capitals", stress.capitals, "In capitals", _NORMALISE),
        StressTest("typing slips", slips, "With a typing slip in one long word of ten", _AUGMENT),
        StressTest("punctuation", stress.punctuation, "With commas and full stops changed", _NORMALISE),
        StressTest("spacing", stress.spacing, "With extra white space", _NORMALISE),
        StressTest("look-alike characters", stress.look_alikes, "With a few look-alike letters", _NORMALISE),
        StressTest("added link", stress.added_link, "With a link at the end", _AUGMENT, at_the_end=True),
    ]


def other_identities(groups: Sequence[people.TermGroup]) -> StressTest:
    return StressTest("other identity terms", stress.swap_identities(groups), "With other identity terms", _AUGMENT)


def identities(groups: Sequence[people.TermGroup]) -> TermTest:
    terms = [people.as_written(term) for group in groups for term in group.terms]
    return TermTest("identity terms in a sentence", terms, people.ADJECTIVE_SENTENCES)
