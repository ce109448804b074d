"""What it means to remove a unit. Each removal has its rule for building the model's input."""

from typing import NamedTuple, Protocol

import numpy as np

from whyword.arrays import Masks
from whyword.models.contract import Model
from whyword.models.parsing import ParsedText, Row


class Removal(Protocol):
    def suits(self, model: Model) -> bool:
        """Whether the model has what this removal needs."""

    def rows(self, model: Model, parsed: ParsedText, keep: Masks) -> list[Row]:
        """The model's input for each mask."""


class Deletion:
    """The model reads the text without the unit."""

    def suits(self, model: Model) -> bool:
        return True

    def rows(self, model: Model, parsed: ParsedText, keep: Masks) -> list[Row]:
        if parsed.drops_ids:
            return [parsed.row.compress(mask, axis=1) for mask in parsed.spread_to_tokens(keep, True)]
        return model.encode(parsed.deleter(keep))


class Replacement(NamedTuple):
    """The unit's tokens become a special one, and positions stay. A hole also takes no attention."""

    token: str
    hole: bool = False

    def suits(self, model: Model) -> bool:
        return self.token in model.special

    def rows(self, model: Model, parsed: ParsedText, keep: Masks) -> list[Row]:
        ids = parsed.row[0]
        # A hole is stored as its id's complement, which is negative, so that the word's id is not lost.
        replacement = ~ids if self.hole else model.special[self.token]
        rows = np.tile(parsed.row, (len(keep), 1, 1))
        rows[:, 0] = np.where(parsed.spread_to_tokens(keep, True), ids, replacement)
        return list(rows)


# These cost nothing but the model's time. A run's second removal is the first other one that suits its model.
REMOVALS: dict[str, Removal] = {
    "delete": Deletion(),
    "mask": Replacement("mask"),
    "unk": Replacement("unk"),
    "pad": Replacement("pad", hole=True),
}


INFILL = "infill"


def removals_of(model: Model) -> list[str]:
    return [name for name, removal in REMOVALS.items() if removal.suits(model)]
