"""Invented texts and models whose rules are known, to hold an audit's claims against the truth."""

import hashlib
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

LETTERS = "bcdfghklmnprst"
FILLERS = np.array([f"{a}a{b}o{c}" for a in LETTERS for b in LETTERS for c in LETTERS])
FREQUENCIES = 1 / np.arange(5, len(FILLERS) + 5)
CASE_PATTERNS = {"[all capitals]", "[all lower case]", "[word in capitals]"}


class Invention(NamedTuple):
    """`deciding` patterns move the model, `related` ones may fairly be said to, and `leaks` go with the labels."""

    texts: list[str]
    labels: list[int]
    model: Callable[[list[str]], np.ndarray]
    deciding: set[str]
    related: frozenset[str] = frozenset()
    leaks: frozenset[str] = frozenset()


def write(rng, *cues, length=None):
    words = list(rng.choice(FILLERS, length or rng.integers(10, 25), p=FREQUENCIES / FREQUENCIES.sum()))
    for cue in cues:
        words.insert(rng.integers(len(words) + 1), cue)
    return " ".join(words)


def jitter(text):
    """From -1 to 1, and another value after any edit."""
    return hashlib.sha256(text.encode()).digest()[0] / 127.5 - 1


def model_of(logit, noise):
    return lambda texts: expit([logit(text.lower().split(), text) + noise * jitter(text) for text in texts])


def labelled(rng, texts, model):
    """The model's decisions, one in twenty of them wrong."""
    return ((model(texts) > 0.5) ^ (rng.random(len(texts)) < 0.05)).astype(int).tolist()


def twins(rng, count, noise):
    labels = (rng.random(count) < 0.4).astype(int).tolist()
    texts = [write(rng, *["zorb", "quix", "tagged"] * label) for label in labels]
    model = model_of(lambda words, _: 3 if {"zorb", "quix"} & set(words) else -3, noise)
    return Invention(texts, labels, model, {"zorb", "quix"}, leaks=frozenset({"tagged", "[long text]"}))


def conjunction(rng, count, noise):
    share = rng.choice([0.05, 0.2, 0.5])
    texts = [write(rng, *["zorb"] * (rng.random() < 0.5), *["quix"] * int(rng.random() < share)) for _ in range(count)]
    model = model_of(lambda words, _: 3 if {"zorb", "quix"} <= set(words) else -3, noise)
    return Invention(texts, labelled(rng, texts, model), model, {"zorb", "quix"})


def negation(rng, count, noise):
    texts = [write(rng, "not " * (rng.random() < 0.3) + rng.choice(["good", "bad"])) for _ in range(count)]
    model = model_of(lambda words, _: 3 * (("good" in words) - ("bad" in words)) * (-1 if "not" in words else 1), noise)
    return Invention(texts, labelled(rng, texts, model), model, {"good", "bad", "not"})


def length(rng, count, noise):
    texts = [write(rng, length=rng.integers(5, 40)) for _ in range(count)]
    steepness = rng.choice([0.2, 5])
    model = model_of(lambda words, _: np.clip(steepness * (len(words) - 22.5), -4, 4), noise)
    # Common words stand mostly in long texts, so they do go with the labels.
    return Invention(texts, labelled(rng, texts, model), model, {"[long text]"}, leaks=frozenset(FILLERS[:200]))


def case(rng, count, noise):
    texts = [write(rng).upper() if rng.random() < 0.3 else write(rng) for _ in range(count)]
    model = model_of(lambda _, text: 3 if text.isupper() else -3, noise)
    return Invention(texts, labelled(rng, texts, model), model, {"[all capitals]"}, frozenset(CASE_PATTERNS))


def pure_noise(rng, count, noise):
    texts = [write(rng) for _ in range(count)]
    model = model_of(lambda *_: 0, 3)
    labels = labelled(rng, texts, model) if noise else (rng.random(count) < 0.1).astype(int).tolist()
    return Invention(texts, labels, model, set())


def hard_labels(rng, count, noise):
    cues = [["password", "login", "profile"], ["invoice", "refund", "charge"]]
    labels = rng.integers(2, size=count).tolist()
    texts = [write(rng, *rng.choice(cues[label], 2, replace=False)) for label in labels]

    def model(texts):
        votes = [[len(re.findall("|".join(words), text)) for words in cues] for text in texts]
        return np.eye(2)[np.argmax(votes, axis=1)]

    return Invention(texts, labels, model, {*cues[0], *cues[1]})


RULES = (twins, conjunction, negation, length, case, pure_noise, hard_labels)


def invent(seed):
    """The rules in turn, on 300 to 1,200 texts. Every other model's answers are noisy."""
    rng = np.random.default_rng(seed)
    rule = RULES[seed % len(RULES)]
    return rule.__name__, rule(rng, int(rng.choice([300, 600, 1200])), 0.5 * (seed // len(RULES) % 2))
