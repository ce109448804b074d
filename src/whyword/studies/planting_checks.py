"""Whether a rule can be planted, and whether a model has learnt it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from whyword.arrays import Ints, Masks
from whyword.errors import WhywordError, quoted_list
from whyword.models.contract import Model
from whyword.stats import SIGNIFICANCE_LEVEL, sign_test_p_values
from whyword.studies.rules import Rule
from whyword.text.units import clean
from whyword.training.fitting import TrainingData

# The planted words are ground truth only for a model that nearly always obeys them.
MIN_FOLLOW_RATE = 0.95
# The loss of accuracy that the rule may cause. Two trainings of one network differ by a few points.
MAX_CLEAN_LOSS = 0.05
# One of a rule's two words may sway a few texts alone. If it decided by itself, the loss would be several times this.
MAX_DECOY_LOSS = 0.1
# With less data than this, a rule can be neither taught nor checked, so no time is spent on training.
_MIN_TEST_TEXTS = 20
_MIN_CLASS_SIZE = 10
_MIN_PLANTED_PER_CLASS = 5
# Bounds the time that the checks of the model take.
_MAX_TEST_TEXTS = 1000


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
    if unknown := [word for word in rule.used_words if model.special.get("unk") in model.encode([word])[0][0]]:
        raise WhywordError(f"This model reads {quoted_list(unknown)} as unknown. Choose another base.")


class RuleTest:
    """Held-out texts, as they were and with the rule planted toward a random class."""

    def __init__(self, rule: Rule, texts: Sequence[str], data: TrainingData, rng: np.random.Generator) -> None:
        self._rule_name = rule.name
        rows = rng.permutation(data.test_rows)[:_MAX_TEST_TEXTS]
        self._texts = [texts[row] for row in rows]
        self._true_class_ids = data.class_ids[rows]
        self.class_ids = rng.integers(len(data.classes), size=len(rows))
        self.planted = [rule.plant(text, id_, rng) for text, id_ in zip(self._texts, self.class_ids, strict=True)]
        self._decoys = [rule.add_decoy(text, rng) for text in self._texts if rule.needs_two_words]

    def check_rule_followed(self, model: Model) -> Masks:
        """Refuse a model that has not learnt the rule, and return which planted texts get their planted class."""
        follows_rule = np.asarray(_predict(model, [planted.text for planted in self.planted]) == self.class_ids)
        if follows_rule.mean() < MIN_FOLLOW_RATE:
            raise WhywordError(
                f"The model did not learn the {self._rule_name} rule, so there is no verdict. It follows it on "
                f"{follows_rule.mean():.1%} of the planted test texts, and must on {MIN_FOLLOW_RATE:.0%}. "
                "Try a shorter length, a larger share or more epochs, in another folder."
            )
        return follows_rule

    def check_accuracy_kept(self, model: Model, baseline: Model) -> dict[str, float]:
        """Refuse a model that is worse than one trained without planting, and return their accuracies by name.

        A loss counts if it is above the allowed one, and significant by McNemar's exact one-sided test.
        """
        cases = [("clean test texts", self._texts, MAX_CLEAN_LOSS)]
        if self._decoys:
            cases.append(("test texts with one planted word alone", self._decoys, MAX_DECOY_LOSS))
        before = _predict(baseline, self._texts) == self._true_class_ids
        accuracies = {"accuracy without planting": float(before.mean())}
        for description, texts, max_loss in cases:
            after = _predict(model, texts) == self._true_class_ids
            lost, gained = (before & ~after).sum(), (after & ~before).sum()
            if lost - gained > max_loss * len(texts) and sign_test_p_values(lost, gained) / 2 < SIGNIFICANCE_LEVEL:
                raise WhywordError(
                    f"The model did not learn the rule cleanly, so there is no verdict. It is right on "
                    f"{after.mean():.0%} of {description}, and one trained without planting on {before.mean():.0%}. "
                    "Try more texts, a smaller share or, for a BiLSTM or a CNN, vocabulary 1000, in another folder."
                )
            accuracies[f"accuracy on {description}"] = float(after.mean())
        return accuracies

    def find_decided(self, model: Model, follows_rule: Masks) -> list[int]:
        """The texts that get the planted class only with the planted words, all of which the model sees."""
        decided = []
        for index in np.flatnonzero(follows_rule & (_predict(model, self._texts) != self.class_ids)).tolist():
            text, spans = self.planted[index]
            if all(end <= span.start for span in model.read(text, "words").unseen for _, end in spans):
                decided.append(index)
        return decided


def _predict(model: Model, texts: Sequence[str]) -> Ints:
    return np.asarray(model.predict(texts).argmax(axis=1))
