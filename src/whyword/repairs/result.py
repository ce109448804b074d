"""What `repair` returns."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from whyword.repairs.changes import Origin
from whyword.repairs.summary import Summary


@dataclass(frozen=True, repr=False, eq=False)
class Repair:
    """Training data that no longer teaches an audit's faults. Print it for what was changed, and what was left.

    Attributes
    ----------
    texts, labels : list
        What to train on. The order is kept, a copy follows its text, and other new texts come last. Each label is one
        of the objects that were given.
    rows : list of int
        For each text, the place of the one that it came from, from 0. It is -1 if it comes from no training text.
    origins : list of str
        For each text: "kept", "edited", "copy", "live", "model-labelled" or "model-written".
    changes : DataFrame
        A row for each text that was changed: `row`, `action` (edited, added or dropped), `reason`, the whole `old` and
        `new` text, `origin` and `label`.
    """

    texts: list[Any]
    labels: list[Any]
    rows: list[int]
    origins: list[Origin]
    changes: pd.DataFrame
    _summary: Summary = field(kw_only=True)

    @property
    def notes(self) -> list[str]:
        """What was left as it is, and why, and what else would help."""
        return [*self._summary.notes, *self._summary.warnings]

    def to_html(self) -> str:
        """A page on which to search the changes, which needs no network."""
        return self._summary.to_html()

    def _repr_html_(self) -> str:
        return self._summary.to_fragment()

    def __repr__(self) -> str:
        return str(self._summary)
