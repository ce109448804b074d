"""What it means to remove a unit. Each removal has its rule for building the model's input."""

from typing import NamedTuple, Protocol

import numpy as np

from whyword.arrays import Masks
from whyword.models.contract import Model
from whyword.models.parsing import ParsedText, Row


class Removal(Protocol):
    def rows(self, model: Model, parsed: ParsedText, keep: Masks) -> list[Row]:
        """The model's input for each mask."""


class Deletion:
    """The model reads the text without the unit."""

    def rows(self, model: Model, parsed: ParsedText, keep: Masks) -> list[Row]:
        if parsed.drops_ids:
            return [parsed.row.compress(mask, axis=1) for mask in parsed.spread_to_tokens(keep, True)]
        return model.encode(parsed.deleter(keep))


class Replacement(NamedTuple):
    """Replaces the unit's tokens with a special token. With `hole`, the model does not attend to them either."""

    token: str
    hole: bool = False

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
    """The removals that the model supports: deletion, and each one whose special token it has."""
    return [name for name in REMOVALS if name == "delete" or name in model.special]
