"""Search for the most harmful order of removal, and for the fewest units that flip the prediction."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from whyword.arrays import Floats, Ints, Masks
from whyword.explainers.contract import Budgeted, Scores
from whyword.querying.orders import best_order, narrowest_beam_cost, prune, ranking, without_first
from whyword.querying.probe import Probe

# On a long text, only the first removals are searched: as many as the metric `area` covers. The rest are the tail.
_SEARCHED_STEPS = 20
# One query in this many looks for a flip in the tail.
_BUDGET_PER_TAIL_QUERY = 25
# Up to about this many units, the default budget pays for a beam search, which gates do not beat.
_MAX_UNGUIDED_UNITS = 31
# The gates closed after each backward pass: the searched steps, with the most care for the first.
_GATES_CLOSED_PER_PASS = (1, 1, 1, 2, 2, 3, 4, 6)
_GUIDED_TAIL_QUERIES = 5
# The two further queries are the whole text, and the text without the searched steps.
_MIN_GUIDED_BUDGET = len(_GATES_CLOSED_PER_PASS) + _GUIDED_TAIL_QUERIES + 2


@dataclass(frozen=True, kw_only=True)
class Search(Budgeted):
    """The removal order with the largest summed drop in the target (Zhou and Shah, 2023).

    The scores are ranks, from 1 down to 1/d. `details["flip"]` lists the fewest units seen whose removal
    changes the prediction, or is None. `details["minimal"]` says that none of them can be spared. On a long text, gates
    guide the search if the model has them.

    Parameters
    ----------
    budget : int, optional
        The most model queries to spend on a text. By default, the budget of `explain` or `evaluate`.
    name : str, default "search"
        What results call this method. Its random numbers, if it draws any, depend on the name.

    Examples
    --------
    >>> import whyword
    >>> def model(texts):
    ...     return [0.9 if "great" in text else 0.2 for text in texts]
    >>> explanation = whyword.explain(model, "a great film", method=whyword.Search())
    >>> [explanation.words[unit] for unit in explanation.details["flip"]]
    ['great']
    """

    name: str = "search"
    role = "search"

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        size = len(probe)
        budget = self.budget_for(probe)
        tail_length = max(size - _SEARCHED_STEPS, 0)
        # From each batch, the fewest units whose removal changed the prediction.
        flips: list[list[int]] = []

        def query(keep: Masks) -> Floats:
            if not probe.regression and len(flipping := keep[probe.switched(keep)]):
                flips.append(np.flatnonzero(~flipping[flipping.sum(axis=1).argmax()]).tolist())
            return probe.logits(keep)

        def still_flips(units: list[int]) -> bool | None:
            keep = ~np.isin(np.arange(size), units)
            return bool(probe.switched(keep)[0]) if probe.queries + probe.cost(keep) <= budget else None

        if size > _MAX_UNGUIDED_UNITS and budget >= _MIN_GUIDED_BUDGET and probe.has("gates"):
            order = _order_by_gates(probe)
            query(without_first(order, [_SEARCHED_STEPS]))
            tail_queries = min(tail_length, _GUIDED_TAIL_QUERIES)
        else:
            # A beam search removes every unit in the end, so it needs no queries for the tail.
            affords_beam = narrowest_beam_cost(size) < budget
            tail_queries = 0 if affords_beam else min(tail_length, budget // _BUDGET_PER_TAIL_QUERY)
            link = np.asarray if probe.regression else expit
            order = best_order(query, link, size, budget - tail_queries, _SEARCHED_STEPS)
        if tail_queries and not flips:
            query(without_first(order, np.geomspace(size, _SEARCHED_STEPS + 1, tail_queries).round().astype(int)))

        ranks = np.argsort(order)
        scores = 1 - ranks / size
        if not flips:
            return Scores(scores, details={"flip": None})
        smallest = min(flips, key=len)
        flip, is_minimal = prune(sorted(smallest, key=lambda unit: ranks[unit]), still_flips)
        return Scores(scores, details={"flip": sorted(flip), "minimal": is_minimal})


def _order_by_gates(probe: Probe) -> Ints:
    """Order the units by repeatedly closing the gates with the largest slopes. The last pass orders the rest."""
    gates = np.ones(len(probe))
    closed: list[int] = []
    for count in _GATES_CLOSED_PER_PASS:
        _, (slopes,) = probe.gates(gates)
        open_units = [unit for unit in ranking(slopes).tolist() if gates[unit]]
        closing, tail = open_units[:count], open_units[count:]
        gates[closing] = 0
        closed += closing
    return np.array(closed + tail)
