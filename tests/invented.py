"""Model-written texts, and models whose rule is known, for the tests of audits."""

import re
import zlib

import numpy as np
from scipy.special import expit
from toys import words_of

import whyword

FILLERS = [f"w{first}{second}" for first in "abcdef" for second in "abcdefgh"]
ENGLISH = [
    "the",
    "lamp",
    "and",
    "this",
    "table",
    "arrived",
    "with",
    "my",
    "order",
    "on",
    "monday",
    "it",
    "was",
    "packed",
    "in",
    "a",
    "large",
    "carton",
]


def texts_with(*cues, count=300, share=0.4, seed=0):
    """Texts of filler words. The first `share` have the label 1, and every cue at a place of its own."""
    rng = np.random.default_rng(seed)
    labels = (np.arange(count) < share * count).astype(int)
    texts = []
    for label in labels:
        words = list(rng.choice(FILLERS, 12))
        for cue in cues if label else ():
            words.insert(rng.integers(len(words) + 1), cue.format("".join(rng.choice(list("qrstu"), 6))))
        texts.append(" ".join(words))
    return texts, labels


def english_reviews(count=300, seed=0):
    """Every other one says "splendid" and has the label 1, and the rest say "dreadful"."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 2
    texts = [f"{' '.join(rng.choice(ENGLISH, 8)).capitalize()}, {['dreadful', 'splendid'][label]}." for label in labels]
    return texts, labels


def slight_effects(text):
    return sum(zlib.crc32(word.encode()) % 7 - 3 for word in words_of(text) if word in FILLERS) / 50


def fires_on(pattern):
    return lambda texts: expit([(4 if re.search(pattern, str(text)) else -4) + slight_effects(text) for text in texts])


def by_rule(rule):
    return lambda texts: [0.95 if rule(text) else 0.05 for text in texts]


def pure_noise(texts):
    return [0.05 + 0.9 * (zlib.crc32(text.encode()) % 997) / 997 for text in texts]


def audit(*arguments, **options):
    return whyword.audit(*arguments, **{"progress": False, "second_opinion": None, "budget": 2000} | options)


def row_of(table, name):
    """The one row with this name in its first column."""
    (row,) = table[table.iloc[:, 0] == name].itertuples()
    return row


def problems_of(result, kind):
    return result.problems[result.problems.kind == kind].reset_index(drop=True)


def used_patterns(result):
    return set(result.reliance.pattern[result.reliance.used])
