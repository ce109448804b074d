"""Data augmentation: edited copies of training texts, for the failed robustness tests that matter."""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np

from whyword.audits import robustness
from whyword.audits.wording import percent, quoted
from whyword.display.wording import series
from whyword.patterns.pattern import words_in
from whyword.repairs.faults import Faults
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Text, segments

# Each test gets copies of this share of the texts, and all together never more than double the data.
_COPIED_SHARE = 0.5
# A smaller loss of accuracy is not worth half as many rows again.
_LEAST_HARM = 0.03
# Only an attacker makes these edits, and would soon find others.
_ATTACKS = ("look-alike characters", robustness.SPACED_OUT.name)


def digest(*values: object) -> int:
    """A random number below 2**64, which is the same for the same values in every run."""
    return int.from_bytes(hashlib.blake2b(ascii(values).encode(), digest_size=8).digest(), "big")


class Augmentation:
    """Makes edited copies of texts. They follow from the text alone, so an earlier repair's are not made again."""

    def __init__(self, faults: Faults) -> None:
        vocabulary = {word for one in faults.test_texts for part in segments(one.text) for word in words_in(part)}
        tests = [*robustness.tests_for_any_language(vocabulary), robustness.SIGNATURE, robustness.GREETING]
        harms = {problem.subject: problem.harm for problem in faults.findings.problems_of("stress")}
        self._everyday = [test for test in tests if test.name not in _ATTACKS]
        failed = [test for test in self._everyday if test.name in harms]
        self._tests = [test for test in failed if harms[test.name] >= _LEAST_HARM]
        # As hashes, since the rows stream past.
        self._texts: set[int] = set()
        self._copies: set[int] = set()

        self.notes = [
            f"The test {quoted(test.name)} costs {percent(harms[test.name])}, and has a cheaper cure. {test.remedy}."
            for test in (*tests, robustness.SPACED_OUT)
            if test.name in harms and test.has_cheaper_cure
        ]
        if slight := [quoted(test.name) for test in failed if test not in self._tests]:
            self.notes.append(f"No copies were made for {series(slight)}: the loss is under {percent(_LEAST_HARM)}.")
        if robustness.TERMS_TEST in harms:
            self.notes.append("To get harmless sentences about groups of people, audit again with --harmless.")

    def notice(self, text: Text) -> None:
        """Remember a training text and its possible copies. Call this for every one, before any copy is made."""
        if not self._tests:
            return
        self._texts.add(hash(text))
        if not self.is_copy(text):
            self._copies.update(hash(copy) for _, copy, _ in _copies_of(text, self._everyday, _COPIED_SHARE))

    def is_copy(self, text: Text) -> bool:
        return hash(text) in self._copies

    def new_copies(self, text: Text) -> list[tuple[str, Text, list[Edit]]]:
        """Each copy that the training data lacks, with the name of its test and its edits."""
        if not self._tests or self.is_copy(text):
            return []
        copies = _copies_of(text, self._tests, min(_COPIED_SHARE, 1 / len(self._tests)))
        return [(name, copy, edits) for name, copy, edits in copies if hash(copy) not in self._texts]


def _copies_of(
    text: Text, tests: Sequence[robustness.StressTest], share: float
) -> Iterator[tuple[str, Text, list[Edit]]]:
    for test in tests:
        seed = digest(test.name, text)
        if seed < share * 2**64:
            edits = test.edits(text, np.random.default_rng(seed))
            if (copy := apply_edits(text, edits)) != text:
                yield test.name, copy, edits
