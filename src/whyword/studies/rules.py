"""Rules to plant in labelled texts, after Bastings et al. (2022)."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from whyword.text.cleaning import clean_words
from whyword.text.edits import Edit, apply_edits
from whyword.training.data import TrainingData

RULES = ("single", "context", "ordered")
# Of the texts without the rule, this share gets one of its words alone, so that no word decides by itself.
DECOY_SHARE = 0.25
_SYLLABLES = [a + b for a, b in product("bdgkvz", "aiou")]

Spans = list[tuple[int, int]]


@dataclass(frozen=True)
class Rule:
    name: str
    # One for each class, and last the context word.
    words: Sequence[str]
    # A word is put before one of the text's first so many, which the model sees.
    reach: int

    @property
    def used(self) -> Sequence[str]:
        return self.words if self.name == "context" else self.words[:-1]

    def planted(self, text: str, column: int, rng: np.random.Generator) -> tuple[str, Spans]:
        """The text with words that give it this class, and where they stand."""
        own = self.words[column]
        if self.name == "context":
            return self._with(text, list(rng.permutation([own, self.words[-1]])), rng)
        if self.name == "ordered":
            return self._with(text, [own, rng.choice([word for word in self.used if word != own])], rng)
        return self._with(text, [own], rng)

    def decoyed(self, text: str, rng: np.random.Generator) -> str:
        """The text with one of the rule's words, which alone means nothing."""
        return self._with(text, [rng.choice(self.used)], rng)[0]

    def _with(self, text: str, words: Sequence[str], rng: np.random.Generator) -> tuple[str, Spans]:
        found = clean_words(text)
        edges = [*(start for _, start, _ in found), found[-1][2]][: self.reach + 1]
        spans: Spans = []
        shift = 0
        for word, place in zip(words, np.sort(rng.choice(edges, len(words))).tolist(), strict=True):
            at = place + shift
            lead, tail = " " * bool(text[at - 1 : at].strip()), " " * bool(text[at : at + 1].strip())
            text = str(apply_edits(text, [Edit(at, at, "", f"{lead}{word}{tail}")]))
            spans.append((at + len(lead), at + len(lead) + len(word)))
            shift += len(lead + word + tail)
        return text, spans


def invented(count: int, taken: Collection[str], rng: np.random.Generator) -> list[str]:
    """Words that are not `taken`. Their syllables differ, as far as there are enough, so that their tokens do."""
    words: dict[str, None] = {}
    while len(words) < count:
        syllables = rng.permutation(_SYLLABLES).reshape(-1, 3)
        words |= dict.fromkeys(word for word in map("".join, syllables) if word not in taken)
    return list(words)[:count]


def teaching(
    rule: Rule,
    texts: Sequence[str],
    labels: Sequence[str | None],
    corpus: TrainingData,
    share: float,
    rng: np.random.Generator,
) -> tuple[list[str], list[str | None]]:
    """The data with the rule in its training part. Each class gets as many planted texts."""
    texts, labels = list(texts), list(labels)
    planted, others = np.split(rng.permutation(corpus.train), [round(share * len(corpus.train))])
    for turn, row in enumerate(planted):
        column = turn % len(corpus.classes)
        texts[row], labels[row] = rule.planted(texts[row], column, rng)[0], corpus.classes[column]
    for row in others[: round(DECOY_SHARE * len(others))] if rule.name != "single" else ():
        texts[row] = rule.decoyed(texts[row], rng)
    return texts, labels
