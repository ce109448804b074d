"""HEDGE: a hierarchy of phrases, built from the top down."""

from dataclasses import dataclass
from math import comb

import numpy as np
from numpy.random import Generator

from whyword.arrays import Floats, Masks
from whyword.explainers.contract import Budgeted, Phrase, Scores
from whyword.models.contract import Capability
from whyword.querying.orders import adjacent_groups, all_masks
from whyword.querying.probe import Probe

# An interaction is measured among this many phrases on each side of the two halves, with all else removed.
_NEIGHBOURS = 2
# Cohesion is a mean over this many shuffles, or fewer where they would take over a fifth of the budget.
_MAX_SHUFFLES = 100
_BUDGET_PER_SHUFFLE = 5
# The words' scores take at most half of the budget.
_BUDGET_PER_WORD = 2
# About what one more group adds to the cost of a whole hierarchy.
_ROWS_PER_GROUP = 30
# Even on a small budget, there are a few places to cut.
_MIN_GROUPS = 6


@dataclass(frozen=True, kw_only=True)
class Hedge(Budgeted):
    """HEDGE (Chen, Zheng and Ji, 2020): cut the text again and again where its parts interact least.

    As in the paper, the cuts follow the predicted class, whatever the target.
    A phrase's score is the target's probability minus the best other class's, on that phrase alone, and a
    word's score is that of the one-word phrase. `details["cohesion"]` is the mean drop in probability when
    the best phrase's words are scattered through the text.

    Parameters
    ----------
    budget : int, optional
        The most model queries to spend on a text. By default, the budget of `explain` or `evaluate`.
    name : str, default "hedge"
        What results call this method. Its random numbers, if it draws any, depend on the name.

    Examples
    --------
    >>> import whyword
    >>> def model(texts):
    ...     return [0.1 if "not good" in text else 0.9 if "good" in text else 0.5 for text in texts]
    >>> explanation = whyword.explain(model, "soup not good", method=whyword.Hedge())
    >>> [" ".join(explanation.words[phrase.start : phrase.end]) for phrase in explanation.phrases]
    ['soup not good', 'soup', 'not good', 'not', 'good']
    """

    name: str = "hedge"
    needs = Capability.CLASSES

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        size = len(probe)
        budget = self.budget_for(probe)
        # Each unit is a group by itself, if the budget allows.
        groups = adjacent_groups(size, budget // _BUDGET_PER_WORD)
        group_count = int(groups[-1]) + 1
        group_scores = _target_margins(probe, groups == np.arange(group_count)[:, None])

        # Shuffling needs each unit to be one word at one place.
        can_shuffle = isinstance(probe.text, str) and probe.units != "tokens" and max(map(len, probe.spans)) == 1
        shuffles = min(_MAX_SHUFFLES, budget // _BUDGET_PER_SHUFFLE) if can_shuffle else 0
        # Cohesion also asks for the text in its original order.
        cohesion_queries = shuffles + 1 if shuffles else 0
        phrases = _build_hierarchy(probe, query_limit=budget - cohesion_queries)
        cohesion = _measure_cohesion(probe, phrases, shuffles, rng) if shuffles and len(phrases) > 1 else None

        notes = []
        if group_count < size:
            notes.append(f"hedge scored {group_count} groups of neighbours, not {size} units. Raise the budget.")
        leaves = phrases[-1].step + 1
        if leaves < size:
            notes.append(f"hedge's hierarchy ends at {leaves} groups, not {size} units. Raise the budget.")
        return Scores(group_scores[groups], phrases=phrases, details={"cohesion": cohesion}, notes=notes)


def _target_margins(probe: Probe, keep: Masks) -> Floats:
    """For each mask, the target's probability minus the best other class's."""
    outputs = probe.outputs(keep)
    targets = outputs[:, probe.target]
    # An independent label's only rival is its absence.
    rivals = 1 - targets if probe.multilabel else np.delete(outputs, probe.target, axis=1).max(axis=1)
    return np.asarray(targets - rivals)


def _build_hierarchy(probe: Probe, query_limit: int) -> list[Phrase]:
    """Start from the whole text, and make the cut of least interaction until no cut or no query is left."""
    size = len(probe)
    groups = adjacent_groups(size, max(query_limit // _ROWS_PER_GROUP, _MIN_GROUPS))
    possible_cuts = (np.flatnonzero(np.diff(groups)) + 1).tolist()
    predicted = probe.target if probe.multilabel else probe.decisions(probe.prediction[None]).argmax()
    boundaries = [0, size]
    phrases = [_score_phrase(probe, 0, size, step=0)]
    while possible_cuts:
        terms_by_cut = [_interaction_terms(boundaries, cut, size) for cut in possible_cuts]
        keep = np.vstack([masks for masks, _ in terms_by_cut])
        if probe.queries + probe.cost(keep) > query_limit:
            break
        # All masks in one call, which fills the batches. The next line reads them from the probe's cache.
        probe.outputs(keep)
        interactions = [weights @ probe.outputs(masks)[:, predicted] for masks, weights in terms_by_cut]
        cut = possible_cuts.pop(int(np.argmin(interactions)))

        boundaries = sorted([*boundaries, cut])
        position = boundaries.index(cut)
        step = phrases[-1].step + 1
        phrases.append(_score_phrase(probe, boundaries[position - 1], cut, step))
        phrases.append(_score_phrase(probe, cut, boundaries[position + 1], step))
    return phrases


def _score_phrase(probe: Probe, start: int, end: int, step: int) -> Phrase:
    (score,) = _target_margins(probe, _phrase_masks([start, end], len(probe)))
    return Phrase(start, end, float(score), step)


def _phrase_masks(boundaries: list[int], size: int) -> Masks:
    """A mask for each phrase between two consecutive boundaries."""
    column = np.array(boundaries)[:, None]
    starts, ends = column[:-1], column[1:]
    units = np.arange(size)
    return (starts <= units) & (units < ends)


def _interaction_terms(boundaries: list[int], cut: int, size: int) -> tuple[Masks, Floats]:
    """The masks, and the weights on their outputs, that sum to the Shapley interaction between a cut's two halves.

    That is the weighted mean of v(S + A + B) - v(S + A) - v(S + B) + v(S), over the subsets S of their neighbours.
    """
    boundaries = sorted([*boundaries, cut])
    # Phrase i lies between the boundaries i and i + 1.
    right_half = boundaries.index(cut)
    left_half = right_half - 1
    first = max(left_half - _NEIGHBOURS, 0)
    last = right_half + _NEIGHBOURS
    players = _phrase_masks(boundaries[first : last + 2], size)

    coalitions = all_masks(len(players))
    halves_present = coalitions[:, [left_half - first, right_half - first]].sum(axis=1)
    neighbours_present = coalitions.sum(axis=1) - halves_present
    neighbours = len(players) - 2
    subsets_of_same_size = np.array([comb(neighbours, count) for count in neighbours_present])
    signs = (-1.0) ** halves_present
    return coalitions @ players, signs / ((neighbours + 1) * subsets_of_same_size)


def _measure_cohesion(probe: Probe, phrases: list[Phrase], shuffles: int, rng: Generator) -> float:
    """The mean drop in the target when the best phrase's words go to random places among the other words."""
    # The first phrase is the whole text.
    best = max(phrases[1:], key=lambda phrase: phrase.score)
    phrase_words = probe.words[best.start : best.end]
    other_words = probe.words[: best.start] + probe.words[best.end :]
    # The first text is joined like the others, so that only the order differs.
    texts = [" ".join(probe.words)]
    for _ in range(shuffles):
        words = list(other_words)
        for word in phrase_words:
            words.insert(rng.integers(len(words), endpoint=True), word)
        texts.append(" ".join(words))
    probabilities = probe.predict(texts)[:, probe.target]
    return float(probabilities[0] - probabilities[1:].mean())
