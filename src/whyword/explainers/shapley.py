from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
from numpy.random import Generator

from whyword.arrays import Floats, Masks
from whyword.display.palette import SERIES, MethodStyle
from whyword.explainers.contract import Budgeted, Scores, check_cells
from whyword.querying.orders import adjacent_groups
from whyword.querying.probe import Probe

# With fewer rows than this for each score, the fit has too little left over to estimate its own error.
_ROWS_PER_SCORE = 4


@dataclass(frozen=True, kw_only=True)
class Shapley(Budgeted):
    """Shapley values with standard errors: exact if all subsets fit the budget, else Leverage SHAP.

    Leverage SHAP is by Musco and Witter (2025). The standard errors are our addition.
    """

    budget: int | None = None
    name: str = "shapley"
    help = "Shapley values with standard errors"
    look = MethodStyle(SERIES[5], "v")

    def check_size(self, units: int, budget: int) -> None:
        check_cells(self.budget or budget, units)

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        budget = self.budget or probe.budget
        self.check_size(len(probe), probe.budget)
        groups = adjacent_groups(len(probe), max(budget // _ROWS_PER_SCORE, budget.bit_length() - 1))
        size = int(groups[-1]) + 1
        keep, inclusion = _coalitions(size, (budget - 2) // 2, rng)
        total = probe.whole - probe(np.zeros(len(probe), bool))[0]
        kept, complement = probe(np.vstack([keep, ~keep])[:, groups]).reshape(2, -1)
        values, errors = _fit(keep, inclusion, kept - complement, total)
        if size == len(probe):
            return Scores(values, errors=errors, details={"exact": 2**size <= budget})
        note = (
            f"shapley scored {size} groups of neighbours, not {len(probe)} units, so it gives no standard "
            f"errors. A budget of {_ROWS_PER_SCORE * len(probe)} would score each unit."
        )
        return Scores((values / np.bincount(groups))[groups], details={"exact": False}, notes=[note])


def _coalitions(size: int, pairs: int, rng: Generator) -> tuple[Masks, Floats]:
    """The smaller side of each complementary pair, and the pair's chance of being drawn."""
    sizes = list(range(1, size // 2 + 1))
    # The middle size is its own complement, so it has half as many pairs and takes half a share.
    share = {kept: 0.5 if 2 * kept == size else 1.0 for kept in sizes}
    available = {kept: comb(size, kept) // (2 if 2 * kept == size else 1) for kept in sizes}
    drawn: list[tuple[int, ...]] = []
    inclusion: list[float] = []
    shares_left = sum(share.values())
    for kept in sizes:
        count = min(available[kept], round((pairs - len(drawn)) * share[kept] / shares_left))
        shares_left -= share[kept]
        drawn += _draw(size, kept, count, available[kept], rng)
        inclusion += [count / available[kept]] * count
    keep = np.zeros((len(drawn), size), bool)
    for row, members in zip(keep, drawn, strict=True):
        row[list(members)] = True
    return keep, np.array(inclusion)


def _draw(size: int, kept: int, count: int, available: int, rng: Generator) -> list[tuple[int, ...]]:
    """Distinct subsets. Of two halves, the one without the last unit stands for the pair."""
    pool = size - 1 if 2 * kept == size else size
    if available <= 2 * count:
        subsets = list(combinations(range(pool), kept))
        return [subsets[index] for index in rng.permutation(available)[:count]]
    found: set[tuple[int, ...]] = set()
    while len(found) < count:
        found.add(tuple(sorted(rng.choice(pool, kept, replace=False).tolist())))
    return sorted(found)


def _fit(keep: Masks, inclusion: Floats, contrasts: Floats, total: float) -> tuple[Floats, Floats]:
    """Weighted least squares on v(S) - v(not S), with the scores held to their total."""
    size = keep.shape[1]
    kept = keep.sum(axis=1)
    # The Shapley kernel over the inclusion probability. The binomials, which would overflow, cancel.
    weights = np.where(2 * kept == size, 0.5, 1) / (kept * (size - kept) * np.bincount(kept)[kept])
    root = np.sqrt(weights)
    design = 2 * (keep - kept[:, None] / size) * root[:, None]
    response = (contrasts - total * (2 * kept / size - 1)) * root
    # The design's rows sum to zero, so the shortest solution does too.
    influence = np.linalg.pinv(design, rcond=1e-10)
    offsets = influence @ response
    # The sandwich estimate, corrected for leverage and for drawing without replacement.
    leverage = np.einsum("ij,ji->i", design, influence)
    variances = (response - design @ offsets) ** 2 * (1 - inclusion) / np.maximum(1 - leverage, 1e-6) ** 2
    return total / size + offsets, np.sqrt(influence**2 @ variances)
