"""What `repair` returns."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from whyword.repairs.summary import Summary


@dataclass(frozen=True, repr=False, eq=False)
class Repair:
    """Training data that no longer teaches an audit's faults. Print it for what was changed, and what was left.

    Attributes
    ----------
    texts, labels : list
        What to train on. The order is kept, a copy follows its text, and each label is the object that was given.
    rows : list of int
        For each text, the place of the one that it came from, from 0.
    changes : DataFrame
        A row for each edit and each dropped text: `row`, `action` (edited, added or dropped), `reason`, `old`, `new`.
    """

    texts: list[Any]
    labels: list[Any]
    rows: list[int]
    changes: pd.DataFrame
    _summary: Summary = field(kw_only=True)

    @property
    def notes(self) -> list[str]:
        """What was left as it is, and why."""
        return self._summary.notes

    def to_html(self) -> str:
        """A page with examples of each kind of change, which needs no network."""
        return self._summary.to_html()

    def _repr_html_(self) -> str:
        return self._summary.to_fragment()

    def __repr__(self) -> str:
        return str(self._summary)
