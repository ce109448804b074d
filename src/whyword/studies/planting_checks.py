"""Whether a rule can be planted, and whether a model has learnt it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import stats

from whyword.arrays import Masks
from whyword.errors import WhywordError, quoted_list
from whyword.models.contract import Capability, Model
from whyword.studies.rules import Rule
from whyword.text.cleaning import clean
from whyword.training.data import TrainingData

_FOLLOWED = 0.95
# The loss of accuracy that the rule may cause. Two trainings of one network differ by a few points.
CLEAN_LOSS = 0.05
# One of a rule's two words may sway a few texts alone. If it decided by itself, the loss would be several times this.
LONE_WORD_LOSS = 0.1
_FEWEST_TESTS, _FEWEST_IN_A_CLASS, _FEWEST_PLANTED = 20, 10, 5


def check_size(corpus: TrainingData, share: float) -> None:
    sizes = np.bincount(corpus.columns[corpus.columns >= 0])
    if len(corpus.test) < _FEWEST_TESTS or share * len(corpus.train) < _FEWEST_PLANTED * len(sizes):
        raise WhywordError(
            f"Too few texts to plant a rule in: {len(corpus.train):,} to train on and {len(corpus.test):,} to test. "
            f"It takes {_FEWEST_TESTS} to test, and {_FEWEST_PLANTED} planted ones a class. Thousands are better."
        )
    if sizes.min() < _FEWEST_IN_A_CLASS:
        raise WhywordError(
            f"The class {corpus.classes[sizes.argmin()]} is too small to plant in: it has {sizes.min()} of the "
            f"{_FEWEST_IN_A_CLASS} texts needed. Leave it out, or add texts."
        )


def check_vocabulary(rule: Rule, texts: Sequence[str], corpus: TrainingData, size: int) -> None:
    counts = Counter(word for row in corpus.train for word in clean(texts[row]).split(" "))
    needed = sum(count >= min(counts[word] for word in rule.used) for count in counts.values())
    if needed > size:
        raise WhywordError(f"The planted words would be unknown to this model. Raise vocabulary to {needed:,} or more.")


def check_followed(model: Model, rule: Rule, followed: float, folder: Path) -> None:
    if unknown := [word for word in rule.used if model.special.get("unk") in model.encode([word])[0][0]]:
        raise WhywordError(
            f"This model reads {quoted_list(unknown)} as unknown, so there is no verdict. Choose another base."
        )
    if followed < _FOLLOWED:
        # With many words, a small network learns the texts by heart instead.
        smaller = ", and a vocabulary of about 1,000" if model.has(Capability.FIXED_LENGTH) else ""
        raise WhywordError(
            f"The model did not learn the {rule.name} rule, so there is no verdict. It follows it on "
            f"{followed:.1%} of the planted test texts, and must on {_FOLLOWED:.0%}. Try more texts, more epochs, a "
            f"larger share or a shorter length{smaller}, in another folder than {folder}."
        )


def check_accuracy(before: Masks, after: Masks, which: str, tolerated: float, folder: Path) -> None:
    lost, gained = int((before & ~after).sum()), int((after & ~before).sum())
    too_much = lost - gained > tolerated * len(before)
    if too_much and stats.binomtest(lost, lost + gained, alternative="greater").pvalue < 0.05:
        raise WhywordError(
            f"The model did not learn the rule cleanly, so there is no verdict. It is right on {after.mean():.0%} of "
            f"{which}, and one trained without planting on {before.mean():.0%}. Try more texts, more epochs or a "
            f"smaller share, in another folder than {folder}."
        )
