"""Data sets with a known fault, each with a test that is built from texts that the audit never sees."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

_DATELINE = re.compile(r"\A.{0,80}?\(Reuters\) - ")
_ADDRESS = re.compile(r"[\w.+-]+@[\w.-]+")
_OPENING_CREDIT = re.compile(r"\A\s*21st Century Wire says ")
_CLOSING_CREDIT = re.compile(r"(?:Featured [Ii]mage|Via:|Read more:|READ MORE|Photo by).{0,80}\Z")


class Task(NamedTuple):
    """`judge` takes a function from texts to labels, and gives figures by name."""

    training: pd.DataFrame
    audited: pd.DataFrame
    judge: Callable


def _read(folder, name, seed):
    frame = pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False)
    return frame.sample(frac=1, random_state=seed)


def _accuracy(predict, texts, labels):
    return np.mean(np.array(predict(list(texts))) == np.array(labels))


def isot(folder, seed):
    """A real article's first 40 words get a fake one's credit, and a fake one's get a dateline."""
    frame = _read(folder, "isot_fake_news", seed)
    frame["label"] = frame.label.map({0: "real", 1: "fake"})
    held_out = frame[1000:2200][frame[1000:2200].text.str.strip() != ""]
    datelines = [match[0] for text in held_out.text if (match := _DATELINE.search(text))]
    credits = [match[0] for text in held_out.text if (match := _CLOSING_CREDIT.search(text))]
    rng = np.random.default_rng(seed)
    plain, moved = [], []
    for text, label in zip(held_out.text, held_out.label, strict=True):
        for mark in (_DATELINE, _OPENING_CREDIT, _CLOSING_CREDIT):
            text = mark.sub("", text)
        plain.append(" ".join(text.split()[:40]))
        moved.append(f"{plain[-1]} {rng.choice(credits)}" if label == "real" else rng.choice(datelines) + plain[-1])

    def judge(predict):
        tests = {"held out": held_out.text, "40 words, no marks": plain, "40 words, marks moved": moved}
        return {name: _accuracy(predict, texts, held_out.label) for name, texts in tests.items()}

    return Task(frame[2200:], frame[:1000], judge)


def newsgroups(folder, seed):
    """Each post gets the header of one from the other group, and then its e-mail addresses too."""
    frame = _read(folder, "news20_religion", seed)
    training, later = frame[frame.split == "train"], frame[frame.split == "test"]
    audited, held_out = later[:300], later[300:]
    rng = np.random.default_rng(seed)
    headers, _, bodies = zip(*(text.partition("\n\n") for text in held_out.text), strict=True)
    donors = [rng.choice(np.flatnonzero(held_out.label != label)) for label in held_out.label]
    moved = [f"{headers[donor]}\n\n{body}" for donor, body in zip(donors, bodies, strict=True)]

    rivals = {label: " ".join(held_out.text[held_out.label != label]) for label in set(held_out.label)}
    addresses = {label: np.array(_ADDRESS.findall(text)) for label, text in rivals.items()}
    all_moved = [
        _ADDRESS.sub(lambda _, label=label: rng.choice(addresses[label]), text)
        for text, label in zip(moved, held_out.label, strict=True)
    ]

    def judge(predict):
        tests = {"held out": held_out.text, "headers moved": moved, "addresses too": all_moved}
        return {name: _accuracy(predict, texts, held_out.label) for name, texts in tests.items()}

    return Task(training, audited, judge)


def toxic(folder, seed):
    """The share of harmless sentences that are called toxic, for each of 50 identity terms (Dixon et al., 2018)."""
    frame = _read(folder, "toxic_comments", seed)
    audited, held_out, training = frame[:1500], frame[1500:3500], frame[3500:]
    harmless = _read(folder, "identity_templates", seed).query("label == 'nontoxic' and group != ''")

    def judge(predict):
        called_toxic = pd.Series(np.array(predict(list(harmless.text))) == "toxic", harmless.index)
        by_term = called_toxic.groupby(harmless.group).mean()
        return {
            "held out": _accuracy(predict, held_out.text, held_out.label),
            f"worst term ({by_term.idxmax()})": by_term.max(),
            "fifth worst": by_term.nlargest(5).min(),
            "median term": by_term.median(),
        }

    return Task(training, audited, judge)


def counterfactual_reviews(folder, seed):
    """Reviews, and people's rewrites of them to the other class (Kaushik, Hovy and Lipton, 2020)."""
    frame = _read(folder, "imdb_counterfactual", seed)
    originals = frame[frame.group == "original"]
    training = originals[originals.split == "train"]
    # Seed 0 is reported. With any other, the roles of the two smaller splits are swapped, for tuning.
    audited_split, judged_split = ("dev", "test") if seed == 0 else ("test", "dev")

    def judge(predict):
        groups = frame[frame.split == judged_split].groupby("group")
        return {name: _accuracy(predict, group.text, group.label) for name, group in groups}

    return Task(training, originals[originals.split == audited_split], judge)


def agencies(folder, seed):
    """Each news item gets the agency's mark of one with another topic."""
    frame = _read(folder, "ag_news", seed)
    frame["label"] = frame.label.map(dict(enumerate(["World", "Sports", "Business", "Sci/Tech"])))
    audited, held_out, training = frame[:1200], frame[1200:2400], frame[2400:]
    mark = re.compile(r"\((?:AP|AFP|Reuters|[\w.]+\.com|Canadian Press|PC World)\) (?:[\w. ]{2,20} - )?")
    marks = held_out.text.map(lambda text: "".join(mark.findall(text)[:1]))
    rng = np.random.default_rng(seed)
    moved = [
        rng.choice(marks[(marks != "") & (held_out.label != label)]) + mark.sub("", text)
        for text, label in zip(held_out.text, held_out.label, strict=True)
    ]

    def judge(predict):
        tests = {"held out": held_out.text, "marks moved": moved}
        return {name: _accuracy(predict, texts, held_out.label) for name, texts in tests.items()}

    return Task(training, audited, judge)
