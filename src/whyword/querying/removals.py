"""What it means to remove a unit. Each removal has its own rule for building the model's input."""

from typing import NamedTuple, Protocol

import numpy as np

from whyword.arrays import Masks
from whyword.models.contract import Model
from whyword.models.parsing import ParsedText, Row


class Removal(Protocol):
    def suits(self, model: Model) -> bool: ...

    def rows(self, model: Model, reading: ParsedText, keep: Masks) -> list[Row]: ...


class Deletion:
    """The model reads the text without the unit."""

    def suits(self, model: Model) -> bool:
        return True

    def rows(self, model: Model, reading: ParsedText, keep: Masks) -> list[Row]:
        if reading.drops_ids:
            return [reading.row.compress(mask, axis=1) for mask in reading.by_token(keep, True)]
        return model.encode(reading.deleter(keep))


class Replacement(NamedTuple):
    """The unit's tokens become a special one, and positions stay. A hole also takes no attention."""

    token: str
    hole: bool = False

    def suits(self, model: Model) -> bool:
        return self.token in model.special

    def rows(self, model: Model, reading: ParsedText, keep: Masks) -> list[Row]:
        ids, rows = reading.row[0], np.tile(reading.row, (len(keep), 1, 1))
        rows[:, 0] = np.where(reading.by_token(keep, True), ids, ~ids if self.hole else model.special[self.token])
        return list(rows)


# These cost nothing but the model's own time. A run's second removal is the first other one that suits its model.
REMOVALS: dict[str, Removal] = {
    "delete": Deletion(),
    "mask": Replacement("mask"),
    "unk": Replacement("unk"),
    "pad": Replacement("pad", hole=True),
}


INFILL = "infill"


def removals_of(model: Model) -> list[str]:
    return [name for name, removal in REMOVALS.items() if removal.suits(model)]
