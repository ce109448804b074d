"""What differs between a model and the one that it is held against."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from whyword.arrays import Ints
from whyword.audits.corpus import Corpus
from whyword.audits.overlap import covers, joint_name, merged
from whyword.audits.reliance import Tested
from whyword.audits.screening import Candidate
from whyword.audits.trials import Effect, chance
from whyword.querying.subject import Answers

_FEWEST_TEXTS = 10
# As a share of the earlier effect on the logit.
_LEAST_CHANGE = 0.1


@dataclass(frozen=True, eq=False)
class Change:
    """A pattern's effect on both models, by the test in which they differ more."""

    cue: Candidate
    test: str
    before: Effect
    after: Effect
    real: bool
    name: str = ""

    @property
    def size(self) -> float:
        """0 unless the odds moved that way too: a surer model's probability moves less, however much it leans."""
        change = float(np.nan_to_num(self.after.gain - self.before.gain))
        agrees = np.sign(change) * (self.after.logit - self.before.logit) > _LEAST_CHANGE * abs(self.before.logit)
        return abs(change) if agrees else 0.0


@dataclass(frozen=True, eq=False)
class Changes:
    before: Answers
    patterns: list[Change]
    # Rows, with the largest difference first.
    disagreeing: Ints
    mended: Ints
    added: Ints
    # How often so uneven a count of mended and added mistakes comes by chance, by McNemar's test.
    chance: float


def changes(corpus: Corpus, before: Answers, old: Sequence[Tested], new: Sequence[Tested]) -> Changes:
    after = corpus.answers
    pairs = [
        (own.cue, test, getattr(other, test), getattr(own, test))
        for other, own in zip(old, new, strict=True)
        for test in ("removed", "inserted")
    ]
    real = stats.false_discovery_control([_chance(earlier, later) for *_, earlier, later in pairs]) < 0.05
    both = [Change(*pair, bool(shown)) for pair, shown in zip(pairs, real, strict=True)]
    both = [replace(own, real=own.real and own.size > 0) for own in both]
    larger = [max(two, key=lambda own: (own.real, own.size)) for two in zip(both[::2], both[1::2], strict=True)]
    # A mean over a handful of texts would lead the list by luck.
    larger = [own for own in larger if own.real or own.cue.pattern.own or len(own.after.rows) >= _FEWEST_TEXTS]
    # So that a rare variant does not stand for a common cue.
    ranked = sorted(larger, key=lambda own: -own.size * len(own.cue.rows) ** 0.25)
    groups = merged(ranked, lambda first, other: covers(corpus.texts, first.cue, other.cue))
    groups.sort(key=lambda group: -group[0].size)

    order = np.argsort(-abs(after.values - before.values).max(axis=1), kind="stable")
    was, now = corpus.wrong(before), corpus.wrong(after)
    mended, added = (was & ~now, now & ~was) if corpus.labels is not None else (was & False, was & False)
    counts = [int((rows & corpus.first).sum()) for rows in (mended, added)]
    differing = (before.decided != after.decided).any(axis=1)
    return Changes(
        before,
        [replace(first, name=joint_name(first.cue, (own.cue for own in others))) for first, *others in groups],
        order[differing[order]],
        order[mended[order]],
        order[added[order]],
        chance=float(stats.binomtest(counts[0], sum(counts)).pvalue) if any(counts) else 1.0,
    )


def _chance(before: Effect, after: Effect) -> float:
    _, old, new = np.intersect1d(before.rows, after.rows, return_indices=True)
    return chance(after.gains[new] - before.gains[old])
