"""Shapley values, exact or by Leverage SHAP."""

from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
from numpy.random import Generator

from whyword.arrays import Floats, Masks
from whyword.explainers.contract import Budgeted, Scores
from whyword.querying.orders import adjacent_groups
from whyword.querying.probe import Probe

# With fewer rows than this for each score, the fit has too little left over to estimate its error.
_ROWS_PER_SCORE = 4
# The design matrix has one singular value that is zero but for rounding. This cut-off discards it.
_SINGULAR_CUTOFF = 1e-10
# A row that the fit matches exactly has a leverage of 1, and would divide by zero.
_MIN_RESIDUAL_SHARE = 1e-6


@dataclass(frozen=True, kw_only=True)
class Shapley(Budgeted):
    """Shapley values with standard errors: exact if all subsets fit the budget, else Leverage SHAP.

    Leverage SHAP is by Musco and Witter (2025). The standard errors are our addition.

    Parameters
    ----------
    budget : int, optional
        The most model queries to spend on a text. By default, the budget of `explain` or `evaluate`.
    name : str, default "shapley"
        What results call this method. Its random numbers, if it draws any, depend on the name.

    Examples
    --------
    >>> import whyword
    >>> def model(texts):
    ...     return [0.9 if "great" in text else 0.2 for text in texts]
    >>> explanation = whyword.explain(model, "a great film", method=whyword.Shapley())
    >>> print(explanation.scores[1].round(2), explanation.errors[1], explanation.details["exact"])
    0.7 0.0 True
    """

    name: str = "shapley"
    fits_regression = True

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        budget = self.budget_for(probe)
        # The players are the units, or groups of neighbours where the budget is too small for that.
        max_sampled_players = budget // _ROWS_PER_SCORE
        max_exact_players = budget.bit_length() - 1  # The largest n with 2**n <= budget.
        groups = adjacent_groups(len(probe), max(max_sampled_players, max_exact_players))
        players = int(groups[-1]) + 1

        # The whole text and the empty text cost two queries, and so does each pair.
        pairs = (budget - 2) // 2
        coalitions, inclusion_probabilities = _sample_coalitions(players, pairs, rng)
        total = probe.whole - probe(np.zeros(len(probe), bool))[0]
        keep = np.vstack([coalitions, ~coalitions])[:, groups]
        coalition_outputs, complement_outputs = probe(keep).reshape(2, -1)
        contrasts = coalition_outputs - complement_outputs
        values, errors = _fit_shapley_values(coalitions, inclusion_probabilities, contrasts, total)

        if players == len(probe):
            return Scores(values, errors=errors, details={"exact": 2**players <= budget})
        note = (
            f"shapley scored {players} groups of neighbours, not {len(probe)} units, so it gives no standard "
            f"errors. A budget of {_ROWS_PER_SCORE * len(probe)} would score each unit."
        )
        values_per_member = values / np.bincount(groups)
        return Scores(values_per_member[groups], details={"exact": False}, notes=[note])


def _sample_coalitions(players: int, pairs: int, rng: Generator) -> tuple[Masks, Floats]:
    """The smaller side of each complementary pair, and the pair's probability of being drawn.

    Each coalition size gets an equal share of the pairs. What a small size cannot use goes to the larger ones.
    """
    coalitions: list[tuple[int, ...]] = []
    inclusion_probabilities: list[float] = []
    # The middle size pairs with itself, so it has half as many pairs and takes half a share.
    shares = {size: 0.5 if 2 * size == players else 1.0 for size in range(1, players // 2 + 1)}
    shares_left = sum(shares.values())
    for size, share in shares.items():
        # Of two equal halves, the one without the last player stands for the pair.
        pool = players - 1 if 2 * size == players else players
        available = comb(pool, size)
        pairs_left = pairs - len(coalitions)
        count = min(available, round(pairs_left * share / shares_left))
        shares_left -= share
        coalitions += _sample_subsets(pool, size, count, available, rng)
        inclusion_probabilities += [count / available] * count

    masks = np.zeros((len(coalitions), players), bool)
    for mask, members in zip(masks, coalitions, strict=True):
        mask[list(members)] = True
    return masks, np.array(inclusion_probabilities)


def _sample_subsets(pool: int, size: int, count: int, available: int, rng: Generator) -> list[tuple[int, ...]]:
    """Draw `count` distinct ones of the `available` subsets of `range(pool)` that have this size."""
    # Where half or more are wanted, drawing at random would often repeat one.
    if available <= 2 * count:
        all_subsets = list(combinations(range(pool), size))
        return [all_subsets[index] for index in rng.permutation(available)[:count]]
    subsets: set[tuple[int, ...]] = set()
    while len(subsets) < count:
        members = rng.choice(pool, size, replace=False).tolist()
        subsets.add(tuple(sorted(members)))
    return sorted(subsets)


def _fit_shapley_values(
    coalitions: Masks, inclusion_probabilities: Floats, contrasts: Floats, total: float
) -> tuple[Floats, Floats]:
    """The values and their standard errors, by weighted least squares with the values held to their total.

    A coalition S has the contrast v(S) - v(not S). The fit is for each value's offset from an equal share.
    """
    players = coalitions.shape[1]
    sizes = coalitions.sum(axis=1)
    # The Shapley kernel over the inclusion probability. The binomials, which would overflow, cancel.
    shares = np.where(2 * sizes == players, 0.5, 1)
    drawn_of_same_size = np.bincount(sizes)[sizes]
    weights = shares / (sizes * (players - sizes) * drawn_of_same_size)
    root_weights = np.sqrt(weights)

    design = 2 * (coalitions - sizes[:, None] / players) * root_weights[:, None]
    equal_share_contrasts = total * (2 * sizes / players - 1)
    response = (contrasts - equal_share_contrasts) * root_weights
    # The design's rows sum to zero, so the shortest solution does too.
    pseudoinverse = np.linalg.pinv(design, rcond=_SINGULAR_CUTOFF)
    offsets = pseudoinverse @ response

    # The sandwich estimate, corrected for leverage and for drawing without replacement.
    residuals = response - design @ offsets
    leverage = np.einsum("ij,ji->i", design, pseudoinverse)
    residual_shares = np.maximum(1 - leverage, _MIN_RESIDUAL_SHARE)
    variances = residuals**2 * (1 - inclusion_probabilities) / residual_shares**2
    return total / players + offsets, np.sqrt(pseudoinverse**2 @ variances)
