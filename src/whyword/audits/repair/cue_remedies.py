"""Which of an audit's cues a repair neutralises, and how."""

from collections import defaultdict
from collections.abc import Sequence

from whyword.audits.repair.family import FamilyFinder
from whyword.audits.repair.faults import Faults
from whyword.audits.repair.remedies import Restyling, Spreading, Undoing
from whyword.audits.repair.sample import Sample
from whyword.audits.wording import quoted, series
from whyword.patterns.english import is_grammar
from whyword.patterns.pattern import Pattern
from whyword.patterns.phrases import PhrasePattern, find_all
from whyword.patterns.styles import AllLowerCase, LongText
from whyword.text.units import Text, overlap

# A spread pattern is put in as this many of its texts spell it.
_OCCURRENCES = 12
_MAY_BE_FAIR = "what nobody has judged may be a fair cue. If it is not, name it with --cue"
_EVEN = "no class stands out among the training texts with such a cue. More data or stronger regularisation may help"
_GRAMMAR = "a sentence needs such words, and may not mean the same without them. --cue takes one out all the same"
_PART_OF_FAIR_CUE = "a cue that makes sense holds the same word"
_ABSENT = "the training texts do not hold such a cue. Check that the model was trained on this data"
_LENGTH = "a text's length cannot be changed without changing what it says. Cut all texts to one length if you can"


class CueRemedies:
    """`removed` has the written cues and their families, each with its reason. `restyling` mends the others."""

    def __init__(self, faults: Faults, sample: Sample, named: Sequence[Pattern] | None) -> None:
        self._faults = faults
        self._sample = sample
        self._families = FamilyFinder(sample)
        self._has_classes = len(sample.label_counts) > 1 and faults.findings.model.outputs != "regression"
        self._sensible_words = [set(cue.words) for cue in faults.sensible if isinstance(cue, PhrasePattern)]
        self._left: dict[str, list[Pattern]] = defaultdict(list)
        self._twins: dict[Pattern, list[Pattern]] = {}
        # The words that go from the running text on the second opinion's word alone.
        self._plain_words: list[Pattern] = []
        self.restyling: list[Restyling] = []

        cues = self._choose() if named is None else named
        written = [cue for cue in cues if cue.is_written]
        stretches = self._families.stretches_around(written)
        self.removed = {stretch: stretch.name for stretch in stretches}
        insisted_on = faults.rejected if named is None else named
        for cue in cues:
            if isinstance(cue, LongText):
                self._left[_LENGTH].append(cue)
            elif not cue.is_written:
                self._spread(cue)
            elif cue in insisted_on or self._goes_everywhere(cue, stretches):
                self._remove(cue)
                if cue not in insisted_on and isinstance(cue, PhrasePattern):
                    self._plain_words.append(cue)

    @property
    def notes(self) -> list[str]:
        twins = [
            f"Taken out with {quoted(cue.name)}, since they stand in the same place: {_listing(twins)}."
            for cue, twins in self._twins.items()
        ]
        left = [f"Left alone: {_listing(cues)}, since {reason}." for reason, cues in self._left.items()]
        if not self._plain_words:
            return [*twins, *left]
        caution = (
            f"Taken out wherever they stand, which can leave a sentence broken: {_listing(self._plain_words)}. "
            "Read the changes. To keep a word, audit again with --accept."
        )
        return [caution, *twins, *left]

    def _choose(self) -> list[Pattern]:
        """What the user rejected, whatever is mere form or metadata, and the words that are safe to take out."""
        faults = self._faults
        chosen = []
        for cue in dict.fromkeys([*faults.rejected, *faults.shortcuts, *faults.unjudged, *faults.suspect]):
            if cue in faults.accepted:
                continue
            is_problem = cue in faults.shortcuts or cue in faults.unjudged
            if cue in faults.rejected or (cue.is_written and self._families.stretch_of(cue)):
                chosen.append(cue)
            elif is_problem and (reason := self._why_to_leave(cue)):
                self._left[reason].append(cue)
            elif is_problem:
                chosen.append(cue)
        return chosen

    def _why_to_leave(self, cue: Pattern) -> str | None:
        if cue in self._faults.unjudged:
            return _MAY_BE_FAIR
        if is_grammar(cue):
            return _GRAMMAR
        if not self._sample.holders(cue):
            return _ABSENT
        if self._is_in_sensible_cue(cue):
            return _PART_OF_FAIR_CUE
        if cue.is_written and self._has_classes and not self._sample.goes_with_a_label(self._sample.holders(cue)):
            return _EVEN
        return None

    def _is_in_sensible_cue(self, pattern: Pattern) -> bool:
        return isinstance(pattern, PhrasePattern) and any(set(pattern.words) <= words for words in self._sensible_words)

    def _holds_sensible_cue(self, pattern: Pattern) -> bool:
        return isinstance(pattern, PhrasePattern) and any(words <= set(pattern.words) for words in self._sensible_words)

    def _goes_everywhere(self, cue: Pattern, stretches: Sequence[Pattern]) -> bool:
        """A cue of metadata leaves the running text too only if it is suspect, and goes with a label there."""
        if not self._families.stretch_of(cue):
            return True
        if cue not in self._faults.suspect:
            return False
        holders = [row for row in self._sample.holders(cue) if _stands_outside(cue, stretches, row.text)]
        return not self._has_classes or self._sample.goes_with_a_label(holders)

    def _remove(self, cue: Pattern) -> None:
        """A model cannot learn what it never sees. Put into other texts instead, a word keeps a weight by chance."""
        expressions = {
            twin: twin if self._holds_sensible_cue(expression) else expression
            for twin, expression in self._families.twins_of(cue).items()
            if not self._is_in_sensible_cue(twin) and twin not in self._faults.accepted
        }
        if new := [expression for expression in expressions.values() if expression not in (cue, *self.removed)]:
            self._twins[cue] = new
        for member in (*expressions.values(), *expressions, cue):
            self.removed.setdefault(member, f"{cue.name} and the like" if expressions else cue.name)

    def _spread(self, cue: Pattern) -> None:
        """New texts will come in either form, so the model should see both, in every class."""
        holders = self._sample.holders(cue)
        if not holders:
            return
        occurrences = [cue.occurrence_in(row.text) for row in holders[:_OCCURRENCES]]
        if isinstance(cue, AllLowerCase):
            # Lost capitals cannot be restored, so all texts lose theirs.
            self.restyling.append(Spreading(cue, occurrences, 1.0, cue.name))
            return
        share = len(holders) / len(self._sample.rows)
        self.restyling += [Undoing(cue, cue.name), Spreading(cue, occurrences, share, cue.name)]


def _listing(cues: Sequence[Pattern]) -> str:
    return series([quoted(cue.name) for cue in cues])


def _stands_outside(cue: Pattern, stretches: Sequence[Pattern], text: Text) -> bool:
    covered = find_all(stretches, text)
    return any(not any(overlap(span, stretch) for stretch in covered) for span in cue.find(text))
