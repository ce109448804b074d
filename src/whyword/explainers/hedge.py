from dataclasses import dataclass
from itertools import pairwise
from math import comb

import numpy as np
from numpy.random import Generator

from whyword.arrays import Floats, Masks
from whyword.display.palette import SERIES, MethodStyle
from whyword.explainers.contract import Budgeted, Phrase, Scores
from whyword.models.contract import Capability
from whyword.querying.orders import adjacent_groups, all_masks
from whyword.querying.probe import Probe

_NEIGHBOURS = 2
_SHUFFLES = 100
# About what one more group adds to the cost of a whole hierarchy.
_ROWS_PER_GROUP = 30
_FEWEST_GROUPS = 6


@dataclass(frozen=True, kw_only=True)
class Hedge(Budgeted):
    """HEDGE (Chen, Zheng and Ji, 2020): cut the text again and again where its parts interact least.

    As in the paper, the cuts follow the predicted class, whatever the target.
    A phrase's score is the target's probability minus the best other class's, on that phrase alone, and a
    word's score is that of the one-word phrase. `details["cohesion"]` is the mean drop in probability when
    the best phrase's words are scattered through the text.
    """

    budget: int | None = None
    name: str = "hedge"
    help = "a hierarchy of phrases"
    look = MethodStyle(SERIES[3], "P")

    def needs(self) -> list[Capability]:
        return [Capability.CLASSES]

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        size, budget = len(probe), self.budget or probe.budget
        words = adjacent_groups(size, budget // 2)
        alone = _margins(probe, words == np.arange(words[-1] + 1)[:, None])
        # Scattering needs each unit to be one word at one place.
        movable = isinstance(probe.text, str) and all(len(unit) == 1 for unit in probe.spans)
        shuffles = min(_SHUFFLES, budget // 5) if movable and probe.units != "tokens" else 0
        limit = budget - shuffles - bool(shuffles)
        phrases = _hierarchy(probe, limit)
        cohesion = _cohesion(probe, phrases, shuffles, rng) if shuffles and len(phrases) > 1 else None

        notes = []
        if len(alone) < size:
            notes.append(f"hedge scored {len(alone)} groups of neighbours, not {size} units. Raise the budget.")
        if (leaves := phrases[-1].step + 1) < size:
            notes.append(f"hedge's hierarchy ends at {leaves} groups, not {size} units. Raise the budget.")
        return Scores(alone[words], phrases=phrases, details={"cohesion": cohesion}, notes=notes)


def _margins(probe: Probe, keep: Masks) -> Floats:
    outputs = probe.outputs(keep)
    own = outputs[:, probe.target]
    rival = 1 - own if probe.multilabel else np.delete(outputs, probe.target, axis=1).max(axis=1)
    return np.asarray(own - rival)


def _hierarchy(probe: Probe, limit: int) -> list[Phrase]:
    size = len(probe)
    groups = adjacent_groups(size, max(limit // _ROWS_PER_GROUP, _FEWEST_GROUPS))
    candidates = (np.flatnonzero(np.diff(groups)) + 1).tolist()
    edges = [0, size]
    predicted = probe.target if probe.multilabel else probe.prediction.argmax()
    phrases = [Phrase(0, size, float(_margins(probe, np.ones((1, size), bool))[0]), 0)]
    while candidates:
        trials = [_trial(edges, cut, size) for cut in candidates]
        keep = np.vstack([masks for masks, _ in trials])
        if probe.queries + probe.cost(keep) > limit:
            break
        # All trials in one call, which fills the batches.
        probe.outputs(keep)
        interactions = [weights @ probe.outputs(masks)[:, predicted] for masks, weights in trials]
        cut = candidates.pop(int(np.argmin(interactions)))
        edges = sorted([*edges, cut])
        at = edges.index(cut)
        for start, end in pairwise(edges[at - 1 : at + 2]):
            score = _margins(probe, _spans([start, end], size))[0]
            phrases.append(Phrase(start, end, float(score), len(edges) - 2))
    return phrases


def _spans(edges: list[int], size: int) -> Masks:
    """A mask for each stretch between two edges."""
    bounds = np.array(edges)[:, None]
    return (bounds[:-1] <= np.arange(size)) & (np.arange(size) < bounds[1:])


def _trial(edges: list[int], cut: int, size: int) -> tuple[Masks, Floats]:
    """The masks, and the weights on their outputs, that give the Shapley interaction of a cut's halves."""
    edges = sorted([*edges, cut])
    at = edges.index(cut)
    first = max(at - 1 - _NEIGHBOURS, 0)
    spans = _spans(edges[first : at + 2 + _NEIGHBOURS], size)
    present = all_masks(len(spans))
    halves = present[:, at - 1 - first : at + 1 - first].sum(axis=1)
    others = len(spans) - 2
    ways = np.array([comb(others, count) for count in present.sum(axis=1) - halves])
    return present @ spans, (-1.0) ** halves / ((others + 1) * ways)


def _cohesion(probe: Probe, phrases: list[Phrase], shuffles: int, rng: Generator) -> float:
    best = max(phrases[1:], key=lambda phrase: phrase.score)
    phrase, rest = probe.words[best.start : best.end], probe.words[: best.start] + probe.words[best.end :]
    # The first text is joined like the others, so that only the order differs.
    texts = [" ".join(probe.words)]
    for _ in range(shuffles):
        words = list(rest)
        for word in phrase:
            words.insert(rng.integers(len(words), endpoint=True), word)
        texts.append(" ".join(words))
    probabilities = probe.predict(texts)[:, probe.target]
    return float(probabilities[0] - probabilities[1:].mean())
