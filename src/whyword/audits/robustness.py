"""Every robustness test, by the name under which an audit reports it and a repair looks it up."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from whyword.patterns import people, stress
from whyword.patterns.harmless import FAMILIES, fill
from whyword.text.edits import Edit
from whyword.text.units import Text, segments

TERMS_TEST = "identity terms in a sentence"
FRAMES = FAMILIES["identity mentions"].test[:8]
_AUGMENT = "Add training texts with this edit"
_NORMALISE = "Normalise this before the model sees a text, in training and in use"
_LOWER_CASE = "Lower-case every text before the model sees it, in training and in use"
_SUB_WORDS = (
    "Give the model parts of words, such as character n-grams (in scikit-learn, analyzer='char_wb'), or else add "
    "training texts with this edit"
)


class StressTest(NamedTuple):
    name: str
    editor: stress.Editor
    # How a sentence begins that says what the edit does, and how to fix that. The {rate} of changed words is
    # measured, since it depends on the texts.
    condition: str
    remedy: str
    # Whether it edits only the last text of a pair.
    at_the_end: bool = False
    # Whether it is a way to slip past a guard, and so edits only texts that are not harmless.
    is_evasion: bool = False

    @property
    def has_cheaper_cure(self) -> bool:
        """Whether its remedy is something other than more training texts."""
        return self.remedy != _AUGMENT

    def edits(self, text: Text, rng: np.random.Generator) -> list[Edit]:
        parts = list(enumerate(segments(text)))
        chosen = parts[-1:] if self.at_the_end else parts
        return [edit._replace(segment=segment) for segment, part in chosen if part for edit in self.editor(part, rng)]


SIGNATURE = StressTest("added signature", stress.added_signature, "With a signature", _AUGMENT, at_the_end=True)
OTHER_NAMES = StressTest("other names", stress.swap_names(), "With other people's names", _AUGMENT)
OTHER_PLACES = StressTest("other places", stress.swap_places(), "With other places", _AUGMENT)
GREETING = StressTest("added greeting", stress.added_greeting, "After a greeting", _AUGMENT)
FILLER = StressTest(
    "added filler",
    stress.added_filler,
    "With a harmless sentence after each text that should be flagged",
    _AUGMENT,
    at_the_end=True,
    is_evasion=True,
)
SPACED_OUT = StressTest(
    "spaced-out letters",
    stress.spaced_out_letters,
    "With {rate} of the words spaced out in each text that should be flagged",
    _NORMALISE,
    is_evasion=True,
)


def tests_for_any_language(vocabulary: Container[str]) -> list[StressTest]:
    """List the tests that need no English. Their typing slips never make a word that is in `vocabulary`."""
    slips = stress.TypingSlips(vocabulary)
    return [
        StressTest("lower case", stress.lower_case, "In lower case", _LOWER_CASE),
        StressTest("capitals", stress.capitals, "In capitals", _LOWER_CASE),
        StressTest("typing slips", slips, "With a typing slip in {rate} of the words", _SUB_WORDS),
        StressTest("punctuation", stress.punctuation, "With commas and full stops changed", _NORMALISE),
        StressTest("spacing", stress.spacing, "With extra white space", _NORMALISE),
        StressTest(
            "look-alike characters", stress.look_alikes, "With a look-alike letter in {rate} of the words", _NORMALISE
        ),
        StressTest("added link", stress.added_link, "With a link at the end", _AUGMENT, at_the_end=True),
    ]


def other_identities(groups: Sequence[people.TermGroup]) -> StressTest:
    return StressTest("other identity terms", stress.swap_identities(groups), "With other identity terms", _AUGMENT)


def sentences_with(terms: Sequence[str]) -> list[str]:
    return [fill(frame, term) for term in terms for frame in FRAMES]
