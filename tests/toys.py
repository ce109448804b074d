"""Models whose right explanations are known in closed form."""

import re
from math import comb
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import whyword
from whyword.evaluation.report.contents import ReportContents
from whyword.querying.orders import all_masks
from whyword.querying.probe import Probe
from whyword.querying.settings import ProbeSettings

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
DATA = Path(__file__).parents[2] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real data sets are not beside the checkout")

EFFECTS = {"great": 0.2, "good": 0.1, "fine": 0.05, "dull": -0.08, "awful": -0.25}
FILLERS = ["the", "film", "was", "a", "story", "with", "some", "music", "and", "cast", "plot", "scene"]


def words_of(text):
    return re.findall(r"\w+", (text if isinstance(text, str) else " ".join(text)).lower())


def total(text):
    return sum(EFFECTS.get(word, 0) for word in words_of(text))


def additive(texts):
    """Each word adds its effect to the probability of class 1, which starts at 0.48."""
    positive = np.clip([0.48 + total(text) for text in texts], 0, 1)
    return np.column_stack([1 - positive, positive])


def logistic(texts):
    return expit([12 * total(text) - 0.3 for text in texts])


def negation(texts):
    """Here "not good" acts as one, and against "good"."""
    joined = [" ".join(words_of(text)) for text in texts]
    return expit([-3 if "not good" in text else 2 if "good" in text else 0 for text in joined])


def tangled(texts):
    """Every subset of words has an output of its own, with interactions of all orders."""
    signs = [[np.sin(sum(map(ord, word)) * order) for word in words_of(text)] for text in texts for order in (1, 2)]
    return expit([sum(a) * 0.6 + np.tanh(sum(b)) ** 2 for a, b in zip(signs[::2], signs[1::2], strict=True)])


class Spy:
    """A model that remembers what it was asked."""

    def __init__(self, function):
        self.function = function
        self.calls = []

    def __call__(self, texts):
        self.calls.append(texts)
        return self.function(texts)

    @property
    def seen(self):
        return [text for call in self.calls for text in call]


def reviews(count, seed=0, length=8):
    """Distinct texts of filler words with two telling ones."""
    rng = np.random.default_rng(seed)
    return [
        " ".join(rng.permutation([*rng.choice(FILLERS, length), *rng.choice(list(EFFECTS), 2), f"n{number}"]))
        for number in range(count)
    ]


def probe_of(source, text, **options):
    model, settings = whyword.load(source), ProbeSettings(**options)
    return Probe(model, model.read(text, settings.units), settings)


def findings(run):
    return ReportContents(run._results)


def figure(run, method, metric, evidence=None, k=None, subset="all"):
    table = run.summary()
    rows = table[(table.method == method) & (table.metric == metric) & (table.subset == subset)]
    (row,) = (rows if k is None else rows[(rows.evidence == evidence) & (rows.k == k)]).itertuples()
    return row


def results(run):
    """All that a run found, times aside."""
    summary = run.summary()
    figures = summary[summary.metric != "seconds"].sort_values(["method", "metric", "evidence", "k", "subset"])
    return figures.to_csv(index=False), {(e.text, e.method): e.scores.tolist() for e in run.explanations()}


def brute_force_shapley(probe):
    size = len(probe)
    keep = all_masks(size)
    outputs = probe(keep)
    weights = np.array([1 / (size * comb(size - 1, count)) for count in range(size)])
    rows = [np.flatnonzero(~keep[:, unit]) for unit in range(size)]
    return np.array(
        [weights[keep[at].sum(axis=1)] @ (outputs[at + 2**unit] - outputs[at]) for unit, at in enumerate(rows)]
    )


def method_queries(explanation):
    """An explanation's queries without those that tested its reason, which come on top of the budget."""
    return explanation.queries - (explanation.tested.queries if explanation.tested else 0)
