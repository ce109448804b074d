"""Whether a rule can be planted, and whether a model has learnt it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from whyword.arrays import Masks
from whyword.errors import WhywordError, quoted_list
from whyword.models.contract import Capability, Model
from whyword.stats import sign_test_p_values
from whyword.studies.rules import Rule
from whyword.text.cleaning import clean
from whyword.training.data import TrainingData

# The planted words are ground truth only for a model that nearly always obeys them.
MIN_FOLLOW_RATE = 0.95
# The loss of accuracy that the rule may cause. Two trainings of one network differ by a few points.
MAX_CLEAN_LOSS = 0.05
# One of a rule's two words may sway a few texts alone. If it decided by itself, the loss would be several times this.
MAX_DECOY_LOSS = 0.1
_SIGNIFICANCE_LEVEL = 0.05
# With less data than this, a rule can be neither taught nor checked, so no time is spent on training.
_MIN_TEST_TEXTS = 20
_MIN_CLASS_SIZE = 10
_MIN_PLANTED_PER_CLASS = 5


def check_data_size(data: TrainingData, share: float) -> None:
    class_sizes = np.bincount(data.class_ids[data.class_ids >= 0])
    train_size, test_size = len(data.train_rows), len(data.test_rows)
    if test_size < _MIN_TEST_TEXTS or share * train_size < _MIN_PLANTED_PER_CLASS * len(class_sizes):
        raise WhywordError(
            f"Too few texts to plant a rule in: {train_size:,} to train on and {test_size:,} to test. It takes "
            f"{_MIN_TEST_TEXTS} to test, and {_MIN_PLANTED_PER_CLASS} planted ones a class. Thousands are better."
        )
    if class_sizes.min() < _MIN_CLASS_SIZE:
        raise WhywordError(
            f"The class {data.classes[class_sizes.argmin()]} is too small to plant in: it has {class_sizes.min()} of "
            f"the {_MIN_CLASS_SIZE} texts needed. Leave it out, or add texts."
        )


def check_vocabulary_size(rule: Rule, planted_texts: Sequence[str], data: TrainingData, size: int) -> None:
    """Refuse a vocabulary of the `size` most frequent words if it might leave out a planted word."""
    counts = Counter(word for row in data.train_rows for word in clean(planted_texts[row]).split(" "))
    rarest_count = min(counts[word] for word in rule.used_words)
    needed = sum(count >= rarest_count for count in counts.values())
    if needed > size:
        raise WhywordError(f"The planted words would be unknown to this model. Raise vocabulary to {needed:,} or more.")


def check_words_known(model: Model, rule: Rule) -> None:
    if unknown_words := [word for word in rule.used_words if _is_unknown(model, word)]:
        raise WhywordError(
            f"This model reads {quoted_list(unknown_words)} as unknown, so there is no verdict. Choose another base."
        )


def check_rule_learnt(model: Model, rule: Rule, follow_rate: float, folder: Path) -> None:
    """Refuse a model that gives the rule's class to too small a share, `follow_rate`, of the planted test texts."""
    if follow_rate < MIN_FOLLOW_RATE:
        advice = "Try more texts, more epochs or a shorter length"
        if model.has(Capability.FIXED_LENGTH):
            # With many words, a small network learns the texts by heart instead.
            advice += ", and a vocabulary of about 1,000"
        raise WhywordError(
            f"The model did not learn the {rule.name} rule, so there is no verdict. It follows it on "
            f"{follow_rate:.1%} of the planted test texts, and must on {MIN_FOLLOW_RATE:.0%}. {advice}, in another "
            f"folder than {folder}."
        )


def check_accuracy_kept(
    baseline_correct: Masks, correct: Masks, description: str, max_loss: float, folder: Path
) -> None:
    """Refuse a loss of accuracy that is above `max_loss`, and significant by McNemar's exact one-sided test.

    The masks say which texts a model trained without planting gets right, and which the planted one does.
    """
    lost = int((baseline_correct & ~correct).sum())
    gained = int((correct & ~baseline_correct).sum())
    if lost - gained <= max_loss * len(correct):
        return
    p_value = sign_test_p_values(lost, gained) / 2
    if p_value < _SIGNIFICANCE_LEVEL:
        raise WhywordError(
            f"The model did not learn the rule cleanly, so there is no verdict. It is right on {correct.mean():.0%} of "
            f"{description}, and one trained without planting on {baseline_correct.mean():.0%}. Try more texts, more "
            f"epochs or a smaller share, in another folder than {folder}."
        )


def _is_unknown(model: Model, word: str) -> bool:
    token_ids = model.encode([word])[0][0]
    return model.special.get("unk") in token_ids
