from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from sklearn.linear_model import Ridge

from whyword.display.palette import SERIES, MethodStyle
from whyword.explainers.contract import Budgeted, Scores, check_cells
from whyword.querying.probe import Probe


@dataclass(frozen=True, kw_only=True)
class Lime(Budgeted):
    """LIME (Ribeiro et al., 2016) with the `lime` package's text defaults, fitted on all units.

    `details["r2"]` is the share of the weighted variance that the linear fit explains.
    """

    budget: int | None = None
    name: str = "lime"
    help = "a linear fit over random removals"
    look = MethodStyle(SERIES[2], "s")

    def check_size(self, units: int, budget: int) -> None:
        check_cells(self.budget or budget, units)

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        size, rows = len(probe), self.budget or probe.budget
        self.check_size(len(probe), probe.budget)
        removed = np.concatenate([[0], rng.integers(1, size, rows - 1, endpoint=True)])
        keep = rng.permuted(np.arange(size) >= removed[:, None], axis=1)
        weights = np.exp(-8 * (1 - np.sqrt(1 - removed / size)) ** 2)
        # As changes, so that a model that ignores the text gets exact zeros.
        changes = probe(keep) - probe.whole
        table = keep.astype(np.float64)
        fit = Ridge(alpha=1).fit(table, changes, sample_weight=weights)
        too_few = f"lime cannot determine {size} scores from {rows} rows. A budget of {4 * size} would do."
        return Scores(
            fit.coef_,
            details={"r2": float(fit.score(table, changes, sample_weight=weights))},
            notes=[too_few] if rows <= size else [],
        )
