"""What a repair does about failed stress tests: edited copies, and terms that are evened out."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle, product

import regex

from whyword.audits.repair.faults import Faults
from whyword.audits.repair.remedies import Copying, StressCopies, TermCopies
from whyword.audits.repair.sample import Sample
from whyword.audits.stress import catalogue
from whyword.audits.stress.catalogue import TermTest
from whyword.patterns import people
from whyword.patterns.pattern import Pattern
from whyword.patterns.shapes import Shape
from whyword.patterns.stress import any_of

# Each failed test gets copies of this share of the texts, and all together never more than double the data.
_COPIED_SHARE = 0.5
# The copies for one list of terms add at most about this share of rows, from so many texts of so many labels.
_TERM_COPIES_SHARE = 0.15
_MOST_HOSTS_PER_LABEL = 8
_MOST_HOST_LABELS = 8
# "White", "old" and the like are about people in a data set that has this share of them before a noun for a person.
_BEFORE_PERSON_SHARE = 0.1
_BEFORE_PERSON = rf"(?= (?:{any_of(people.PERSON_NOUNS)})\b)"
# As in "White House".
_NOT_A_NAME = r"s?(?!(?-i:(?<=\p{Lu}\p{Ll}+) \p{Lu}\p{Ll}))"


class StressRemedies:
    """`removed` has the terms to take out, each with its reason, and `copying` the copies to add."""

    def __init__(self, faults: Faults, sample: Sample) -> None:
        self._faults = faults
        self._sample = sample
        self.removed: dict[Pattern, str] = {}
        self.copying: list[Copying] = []
        self.notes: list[str] = []

        harms = {problem.subject: problem.harm for problem in faults.problems("stress")}
        if not harms:
            return
        groups = people.identity_groups(faults.class_keywords)
        tests = catalogue.tests_for_any_language(sample.vocabulary)
        tests += [catalogue.SIGNATURE, catalogue.OTHER_NAMES, catalogue.OTHER_PLACES]
        failed = [test for test in tests if test.name in harms]
        self.copying += [StressCopies(test, min(_COPIED_SHARE, 1 / len(failed))) for test in failed]

        # Swapping identity terms among each other would only give all of them the bias of the worst.
        identities = catalogue.identities(groups)
        if identities.name in harms or catalogue.other_identities(groups).name in harms:
            further = [term for group in groups for term in people.FURTHER_TERMS[group.name]]
            self._even_out(identities._replace(terms=[*identities.terms, *further]), "identity terms")
        for test, reason in ((catalogue.NAMES, "people's names"), (catalogue.PLACES, "countries")):
            if harms.get(test.name, 0) > 0:
                self._even_out(test, reason)
            elif test.name in harms:
                self.notes.append(f"Left alone: {reason}, since they turned no decision in the audit's texts.")

    def _even_out(self, test: TermTest, reason: str) -> None:
        """The terms leave the texts that hold them, and come back in copies that are the same for each."""
        terms = [term for term in test.terms if not any(cue.is_in(term) for cue in self._faults.accepted)]
        if not terms:
            return
        self.removed[Shape(f"[{reason}]", self._expression_for(terms))] = reason
        hosts = self._choose_hosts(len(terms))
        sentences = {row: sentence for rows, sentence in zip(hosts, cycle(test.sentences)) for row in rows}
        self.copying.append(TermCopies(terms, sentences, reason))

    def _expression_for(self, terms: Sequence[str]) -> "regex.Pattern[str]":
        """Where terms such as "white" mostly have their other meanings, they go only before a noun for a person."""
        ambiguous = [term for term in terms if term.lower() in people.AMBIGUOUS_TERMS]
        clear = [term for term in terms if term not in ambiguous]
        after_ambiguous = _NOT_A_NAME if self._are_about_people(ambiguous) else _BEFORE_PERSON
        term = rf"(?:{any_of(clear)})(?:['’]?s)?|(?:{any_of(ambiguous)}){after_ambiguous}"
        # A compound such as "anti-gay" goes whole, since half of it would be no word.
        return regex.compile(rf"(?i)(?<![\w-])(?:\w{{1,20}}-){{0,2}}(?:{term})(?:-\w{{1,20}}){{0,2}}\b")

    def _are_about_people(self, terms: Sequence[str]) -> bool:
        words = [term.lower() for term in terms]
        alone = self._sample.count_all(zip(words), segment=0)
        before_person = self._sample.count_all(product(words, people.PERSON_NOUNS), segment=0)
        return before_person.total() > _BEFORE_PERSON_SHARE * alone.total()

    def _choose_hosts(self, term_count: int) -> list[tuple[int, ...]]:
        """Sets of rows with one text of each common label."""
        label_counts = Counter(row.label for row in self._sample.rows)
        labels = [label for label, _ in label_counts.most_common(_MOST_HOST_LABELS)]
        affordable = int(_TERM_COPIES_SHARE * self._sample.total / (term_count * len(labels)))
        count = min(max(affordable, 1), _MOST_HOSTS_PER_LABEL)
        rows_by_label = [[row.row for row in self._sample.rows if row.label == label][:count] for label in labels]
        return list(zip(*rows_by_label, strict=False))
