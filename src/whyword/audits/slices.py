"""The kinds of text on which a model is wrong more often."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import stats

from whyword.arrays import Floats, Ints, Masks
from whyword.audits.corpus import Corpus
from whyword.audits.overlap import Cue, covers, merged

_FALSE_ALARMS = 0.05
_SHOWN = 12


@dataclass(frozen=True, eq=False)
class Slice:
    name: str
    # Of its texts that have a label, those that the model gets wrong.
    wrong: Ints
    texts: int
    others_error_rate: float
    # How often so many mistakes come by chance in any of the slices tried. Above 1, it only serves to sort.
    chance: float

    @property
    def error_rate(self) -> float:
        return len(self.wrong) / self.texts

    @property
    def real(self) -> bool:
        return self.chance < _FALSE_ALARMS


def slices(corpus: Corpus) -> list[Slice]:
    """The clearest first, by Fisher's test over distinct texts, with Bonferroni's correction.

    The few shapes, lengths and patterns of the user's get half the allowance, so that the many words do not drown them.
    """
    index, wrong, counted = corpus.index, corpus.wrong(corpus.answers), corpus.known & corpus.first
    short, long = _by_length(index.lengths, corpus.known)
    few = len(index.expressions) + len(short) + len(long)

    def chances(sizes: Floats, errors: Floats) -> Floats:
        # The test is slow, and most patterns share their two counts with others.
        pairs, places = np.unique(np.column_stack([errors, sizes]), axis=0, return_inverse=True)
        return np.asarray(stats.hypergeom.sf(pairs[:, 0] - 1, counted.sum(), wrong[counted].sum(), pairs[:, 1]))[places]

    def described(name: str, rows: Ints, chance: float) -> Slice:
        rows = rows[corpus.known[rows]]
        others = (wrong.sum() - wrong[rows].sum()) / max(corpus.known.sum() - len(rows), 1)
        return Slice(name, rows[wrong[rows]], len(rows), float(others), float(chance))

    plain = chances(index.holds.T @ counted, index.holds.T @ (wrong & counted))
    corrected = plain * 2 * np.where(index.sizes == 0, few, (index.sizes > 0).sum())
    order = np.argsort(corrected, kind="stable")
    own = [column for column, pattern in enumerate(index.expressions) if pattern.own]
    cues = {
        Cue(index.pattern(column), index.rows(column), 0, int(wrong[index.rows(column)].sum())): corrected[column]
        for column in dict.fromkeys([*order[plain[order] < _FALSE_ALARMS][: 20 * _SHOWN], *own])
    }
    leading = [group[0] for group in merged(cues, partial(covers, corpus.texts), _SHOWN)]
    shown = dict.fromkeys([*leading, *(cue for cue in cues if cue.pattern.own)])
    found = [described(cue.pattern.name, cue.rows, cues[cue]) for cue in shown]
    for bands in filter(None, (short, long)):
        held = np.array(list(bands.values())) & counted
        by_band = chances(held.sum(axis=1), (held & wrong).sum(axis=1)) * 2 * few
        name = list(bands)[by_band.argmin()]
        found.append(described(name, np.flatnonzero(bands[name]), by_band.min()))
    return sorted((own for own in found if own.texts), key=lambda own: (own.chance, -own.error_rate))


def _by_length(lengths: Ints, known: Masks) -> tuple[dict[str, Masks], dict[str, Masks]]:
    """The shortest and the longest tenth, quarter and half, as far as they leave other texts."""
    edges = np.quantile(lengths[known], (0.1, 0.25, 0.5, 0.75, 0.9), method="lower")
    edges = np.minimum(edges, lengths[known][lengths[known] < lengths[known].max()].max(initial=-1))
    short = {f"[at most {edge:,} words]": lengths <= edge for edge in edges[:3] if edge >= 0}
    return short, {f"[more than {edge:,} words]": lengths > edge for edge in edges[2:] if edge >= 0}
