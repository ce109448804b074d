"""Shrinks a set that has some effect, such as flipping a prediction, until every member is needed for it."""

from collections.abc import Callable
from typing import TypeVar

Member = TypeVar("Member")


def prune(members: list[Member], suffices: Callable[[list[Member]], bool | None]) -> tuple[list[Member], bool]:
    """Drop what is not needed: the last members first, and many at once before single ones.

    `suffices` gives None when the budget has ended. The second result is whether it lasted to show that no single
    member can be spared.
    """
    # A window slides from the end of the members to their start, and halves after each sweep.
    window_width = max(len(members) // 2, 1)
    window_end = len(members)
    proven_necessary = 0
    while proven_necessary < len(members):
        window_start = max(window_end - window_width, 0)
        fewer = members[:window_start] + members[window_end:]
        answer = suffices(fewer)
        if answer is None:
            return members, False
        if answer:
            members = fewer
            # Sparing one member can make another spare, so the count starts again.
            proven_necessary = 0
        elif window_width == 1:
            proven_necessary += 1
        window_end = window_start
        if window_end == 0:
            window_width = max(window_width // 2, 1)
            window_end = len(members)
    return members, True
