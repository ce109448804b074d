"""Random samples of a stream, of which only the sample stays in memory."""

import heapq
import random
from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

Item = TypeVar("Item")


class Draw(NamedTuple, Generic[Item]):
    """A `sample` in random order, the `marked` items that were kept besides, and how many of each kind there were."""

    sample: list[Item]
    marked: list[Item]
    total: int
    marked_total: int


def draw(
    items: Iterable[Item], size: int | None, seed: int, is_marked: Callable[[Item], bool] = lambda item: False
) -> Draw[Item]:
    """Draw `size` items, or keep all in order. Marked ones may be rare, so more are kept, up to `size` in all."""
    if size is None:
        return Draw(everything := list(items), [], len(everything), 0)
    rng = random.Random(seed)
    # Each item draws a number and the lowest win, so a sample is the start of any larger one.
    winners: list[tuple[float, int, Item]] = []
    marked_winners: list[tuple[float, int, Item]] = []
    total = marked_total = 0
    for item in items:
        entry = (-rng.random(), total, item)
        has_mark = is_marked(item)
        total += 1
        marked_total += has_mark
        for heap in (winners, marked_winners) if has_mark else (winners,):
            (heapq.heappush if len(heap) < size else heapq.heappushpop)(heap, entry)
    places = {place for _, place, _ in winners}
    marked = [item for _, place, item in sorted(marked_winners, reverse=True) if place not in places]
    return Draw([item for _, _, item in sorted(winners, reverse=True)], marked, total, marked_total)
