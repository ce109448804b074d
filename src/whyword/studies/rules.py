"""Rules to plant in labelled texts, after Bastings et al. (2022)."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from whyword.options import RuleName
from whyword.text.units import clean_words
from whyword.training.fitting import TrainingData

# Of the texts without the rule, this share gets one of its words alone, so that no word decides by itself.
DECOY_SHARE = 0.25
_SYLLABLES = [consonant + vowel for consonant, vowel in product("bdgkvz", "aiou")]
_SYLLABLES_PER_WORD = 3


class PlantedText(NamedTuple):
    text: str
    # The start and end of each planted word, from left to right.
    spans: list[tuple[int, int]]


@dataclass(frozen=True)
class Rule:
    """Invented words that set a text's class.

    Under "single", a class's word sets that class. Under "context", it does so only with the context word. Under
    "ordered", the first of two classes' words does.
    """

    name: RuleName
    # One for each class, and last the context word.
    words: Sequence[str]
    # Words are inserted after at most this many of the text's, so that the model sees them.
    max_position: int

    @property
    def used_words(self) -> Sequence[str]:
        return self.words if self.name == "context" else self.words[:-1]

    @property
    def needs_two_words(self) -> bool:
        return self.name != "single"

    def plant(self, text: str, class_id: int, rng: np.random.Generator) -> PlantedText:
        """Insert words that give the text this class."""
        words = [self.words[class_id]]
        if self.name == "context":
            words = rng.permutation([*words, self.words[-1]]).tolist()
        elif self.name == "ordered":
            words.append(rng.choice([rival for rival in self.used_words if rival not in words]))
        return self._insert(text, words, rng)

    def add_decoy(self, text: str, rng: np.random.Generator) -> str:
        """Insert one of the rule's words, which alone means nothing."""
        return self._insert(text, [rng.choice(self.used_words)], rng).text

    def _insert(self, text: str, words: Sequence[str], rng: np.random.Generator) -> PlantedText:
        """Insert the words, in this order, at random word boundaries."""
        text_words = clean_words(text)
        _, _, last_end = text_words[-1]
        boundaries = [start for _, start, _ in text_words] + [last_end]
        offsets = np.sort(rng.choice(boundaries[: self.max_position + 1], len(words))).tolist()
        planted, spans = text[: offsets[0]], []
        for word, start, end in zip(words, offsets, [*offsets[1:], None], strict=True):
            space_before = " " if planted[-1:].strip() else ""
            space_after = " " if text[start : start + 1].strip() else ""
            planted += space_before + word
            spans.append((len(planted) - len(word), len(planted)))
            planted += space_after + text[start:end]
        return PlantedText(planted, spans)


def invent_words(count: int, taken: Collection[str], rng: np.random.Generator) -> list[str]:
    """Make words that are not `taken`. Their syllables differ, as far as there are enough, so that their tokens do."""
    words: list[str] = []
    while len(words) < count:
        for syllables in rng.permutation(_SYLLABLES).reshape(-1, _SYLLABLES_PER_WORD):
            word = "".join(syllables)
            if word not in taken and word not in words:
                words.append(word)
    return words[:count]


def plant_in_training_set(
    rule: Rule,
    texts: Sequence[str],
    labels: Sequence[str | None],
    data: TrainingData,
    share: float,
    rng: np.random.Generator,
) -> tuple[list[str], list[str | None]]:
    """Copy the texts and labels, with the rule in a `share` of the training rows. Each class gets as many of those."""
    texts, labels = list(texts), list(labels)
    shuffled_rows = rng.permutation(data.train_rows)
    planted_count = round(share * len(shuffled_rows))
    for turn, row in enumerate(shuffled_rows[:planted_count]):
        class_id = turn % len(data.classes)
        texts[row] = rule.plant(texts[row], class_id, rng).text
        labels[row] = data.classes[class_id]
    if rule.needs_two_words:
        unplanted_rows = shuffled_rows[planted_count:]
        for row in unplanted_rows[: round(DECOY_SHARE * len(unplanted_rows))]:
            texts[row] = rule.add_decoy(texts[row], rng)
    return texts, labels
