"""LIME: a linear fit over random removals."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from whyword.explainers.contract import Budgeted, Scores
from whyword.explainers.fitting import fit_ridge
from whyword.querying.probe import Probe

# The `lime` package's kernel of width 25 on 100 × the cosine distance, as a factor on the squared distance.
_KERNEL_SHARPNESS = 8
# The `lime` package's default.
_RIDGE_ALPHA = 1
# The budget that a warning suggests, per unit.
_ADVISED_ROWS_PER_UNIT = 4


@dataclass(frozen=True, kw_only=True)
class Lime(Budgeted):
    """LIME (Ribeiro et al., 2016) with the `lime` package's text defaults, fitted on all units.

    `details["r2"]` is the share of the weighted variance that the linear fit explains.

    Parameters
    ----------
    budget : int, optional
        The most model queries to spend on a text. By default, the budget of `explain` or `evaluate`.
    name : str, default "lime"
        What results call this method. Its random numbers, if it draws any, depend on the name.

    Examples
    --------
    >>> import whyword
    >>> def model(texts):
    ...     return [0.9 if "great" in text else 0.2 for text in texts]
    >>> explanation = whyword.explain(model, "a great film", method=whyword.Lime(budget=1000))
    >>> explanation.words[explanation.scores.argmax()], round(explanation.details["r2"], 2)
    ('great', 1.0)
    """

    name: str = "lime"
    fits_regression = True

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        size = len(probe)
        rows = self.budget_for(probe)

        # The first row is the whole text.
        removed_counts = np.concatenate([[0], rng.integers(1, size, rows - 1, endpoint=True)])
        keep = rng.permuted(np.arange(size) >= removed_counts[:, None], axis=1)
        cosine_distances = 1 - np.sqrt(1 - removed_counts / size)
        weights = np.exp(-_KERNEL_SHARPNESS * cosine_distances**2)

        # As changes, so that a model that ignores the text gets exact zeros.
        changes = probe(keep) - probe.whole
        coefficients, r2 = fit_ridge(keep, changes, _RIDGE_ALPHA, weights)

        notes = []
        if rows <= size:
            advised = _ADVISED_ROWS_PER_UNIT * size
            notes.append(f"lime cannot determine {size} scores from {rows} rows. A budget of {advised} would do.")
        return Scores(coefficients, details={"r2": r2}, notes=notes)
