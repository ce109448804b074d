"""Finding the units that a model ignores. A fit over random removals gives them small scores, which are only noise."""

import numpy as np
from numpy.random import Generator

from whyword.arrays import Masks
from whyword.explainers.fitting import logit_effects
from whyword.explainers.pruning import prune
from whyword.querying.orders import all_masks
from whyword.querying.probe import Probe

# The random parts of the text in which the units must do nothing either.
_PARTS = 10
# So few units have only 64 parts, and all are tried.
_MAX_EXHAUSTIVE_UNITS = 6


def usual_cost(candidates: int) -> int:
    """The queries that `find_ignored` needs: one for each candidate, and three for each part."""
    return candidates + 3 * _PARTS


def find_ignored(probe: Probe, candidates: Masks, budget: int, rng: Generator) -> Masks:
    """Which candidates never move the output, in the whole text or in parts of it. None, if the budget ends first.

    Words can stand in for each other, so the whole text does not tell. Where removing all that seem ignored does move
    a part, pruning finds those that are responsible.
    """
    size = len(probe)
    none = np.zeros(size, bool)
    # All occurrences of a word go together, since a model may count it only once.
    _, words = np.unique(np.array(probe.words, object), return_inverse=True)
    tried = np.unique(words[candidates])
    without_each = tried[:, None] != words
    if not len(tried) or probe.queries + probe.cost(without_each) > budget:
        return none
    ignored = candidates & np.isin(words, tried[logit_effects(probe, ~none, without_each) == 0])

    drawn = _draw_parts(size, rng)
    while ignored.any():
        # Each part also with all that seem ignored, in case some of them only work together.
        parts = np.vstack([drawn, drawn | ignored])
        if probe.queries + probe.cost(np.vstack([parts, parts & ~ignored])) > budget:
            return none
        moved_parts = parts[logit_effects(probe, parts, parts & ~ignored) != 0]
        if not len(moved_parts):
            break
        ignored[_responsible_units(probe, moved_parts[0], ignored, budget)] = False
    return ignored


def _draw_parts(size: int, rng: Generator) -> Masks:
    """Masks that keep from one unit to all of them, the shortest first."""
    if size <= _MAX_EXHAUSTIVE_UNITS:
        return all_masks(size)
    kept_counts = np.linspace(1, size, _PARTS).round()
    return rng.permuted(np.arange(size) < kept_counts[:, None], axis=1)


def _responsible_units(probe: Probe, part: Masks, suspects: Masks, budget: int) -> list[int]:
    """The fewest of the suspects whose removal moves the output on this part."""

    def moves(units: list[int]) -> bool | None:
        keep = part & ~np.isin(np.arange(len(probe)), units)
        return bool(logit_effects(probe, part, keep)[0]) if probe.queries + probe.cost(keep) <= budget else None

    responsible, _ = prune(np.flatnonzero(part & suspects).tolist(), moves)
    return responsible
