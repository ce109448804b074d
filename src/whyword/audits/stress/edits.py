"""Running one robustness test's edit on more and more texts, and counting what it does to the decisions."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from scipy.special import logit

from whyword.audits.cases import CaseTest
from whyword.audits.context import AuditContext
from whyword.audits.records import Example, TextSet
from whyword.audits.stress.catalogue import StressTest
from whyword.stats import Estimate, net_loss, sign_test_p_values
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import segments

_EXAMPLES = 3
# Without labels nobody knows which decisions were right, so only a change of one this sure counts against the model.
_SURE_LOGIT = logit(0.75)
# So many texts are looked through for one to which an edit applies. A rarer edit does little harm.
_MOST_TEXTS_SEARCHED = 5000


@dataclass(eq=False)
class StressRun:
    """The texts are met in one random order. `seen` counts them, whether the edit applies to them or not."""

    test: StressTest
    context: AuditContext
    seen: int = 0
    failed: int = 0
    changed: int = 0
    fixed: int = 0
    # By index, the edit that turned each decision wrong.
    regressed: dict[int, Example] = field(default_factory=dict)
    # By index, every edit that the model answered.
    edits: dict[int, list[Edit]] = field(default_factory=dict)

    def extend(self, count: int) -> None:
        """Edit up to `count` more texts, and count the decisions that change, regress or are fixed."""
        data = self.context.data
        harmless = self.context.request.judgements.harmless
        edits_by_index: dict[int, list[Edit]] = {}
        for index in self.context.labelled_order[self.seen : _MOST_TEXTS_SEARCHED].tolist():
            if len(edits_by_index) >= min(count, self.context.budget.remaining):
                break
            self.seen += 1
            if self.test.is_evasion and data.outcomes.describe(data.truth[index]) == harmless:
                continue
            if edits := self.test.edits(data.whole_texts[index], self.context.rng(f"{self.test.name} {index}")):
                edits_by_index[index] = edits
        indices = np.array(list(edits_by_index), int)
        edited = [apply_edits(data.whole_texts[index], edits) for index, edits in edits_by_index.items()]
        after = self.context.predictor.predict(edited)
        before = data.predictions[indices]
        is_wrong = data.mistakes_of(after, indices)
        if data.labels is None:
            is_sure = before.logits - np.nan_to_num(data.outcomes.cuts) >= _SURE_LOGIT
            is_wrong &= (before.decided & ~after.decided & is_sure).any(axis=1)

        answered = ~after.failed
        self.edits |= {index: edits_by_index[index] for index in indices[answered].tolist()}
        self.failed += int(after.failed.sum())
        self.changed += int(((after.decided != before.decided).any(axis=1) & answered).sum())
        self.fixed += int((data.is_wrong[indices] & ~is_wrong & answered).sum())
        for place in np.flatnonzero(is_wrong & ~data.is_wrong[indices]):
            index = int(indices[place])
            caption = f"After this edit, it is {data.outcomes.describe(after.decided[place])}."
            self.regressed[index] = Example(index, caption, edits_by_index[index])

    def record_cases(self) -> None:
        edited = [(index, self.context.data.whole_texts[index], edits) for index, edits in self.edits.items()]
        self.context.recorder.add_edited(CaseTest(self.test.name, "stress"), edited)

    @property
    def harm(self) -> Estimate:
        """The net loss of accuracy over all texts, also those that the edit leaves as they are."""
        return net_loss(len(self.regressed), self.fixed, self.counted)

    @property
    def counted(self) -> int:
        return self.seen - self.failed

    @property
    def p_value(self) -> float:
        """One-sided. How many texts are tried depends only on how many change, not on which way, so this is exact."""
        if len(self.regressed) <= self.fixed:
            return 1.0
        return float(sign_test_p_values(len(self.regressed), self.fixed)) / 2

    @property
    def word_rate(self) -> float:
        """The edits per word, averaged over the edited texts, so that one huge text does not set the rate."""
        word_counts = [len(" ".join(segments(self.context.data.whole_texts[index])).split()) for index in self.edits]
        return float(np.mean(np.divide([len(edits) for edits in self.edits.values()], word_counts)))

    def texts(self) -> TextSet:
        shortest = sorted(self.regressed, key=lambda index: self.context.data.index.lengths[index])[:_EXAMPLES]
        indices = sorted(self.edits, key=lambda index: index not in self.regressed)
        title = f"Texts tried with {self.test.name}, those that regressed first"
        return TextSet(title, indices, examples=[self.regressed[index] for index in shortest])

    def harmful_replacements(self) -> list[str]:
        """The few words that were most often put in by the edits that turned decisions wrong."""
        words = [word for index in self.regressed for word in sorted({edit.new for edit in self.edits[index]})]
        return [word for word, _ in Counter(words).most_common(_EXAMPLES)]
