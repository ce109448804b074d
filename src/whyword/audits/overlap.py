"""Telling when two patterns are one cue, as "reuters" and "washington reuters" are."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy import stats

from whyword.arrays import Ints
from whyword.patterns.pattern import Pattern
from whyword.text.units import Text

_LOOKED_AT = 8
Member = TypeVar("Member")


@dataclass(frozen=True, eq=False)
class Cue:
    """A pattern that goes with a side: `hits` of the texts that hold it are on that side."""

    pattern: Pattern
    rows: Ints
    side: int
    hits: int


def covers(texts: Sequence[Text], first: Cue, other: Cue) -> bool:
    """Whether `other` lies within `first`, and is no rarer and purer cue of its own."""
    if not within(texts, first, other):
        return False
    narrower = 2 * len(other.rows) < len(first.rows)
    return not (narrower and stats.binom.sf(other.hits - 1, len(other.rows), first.hits / len(first.rows)) < 0.01)


def within(texts: Sequence[Text], first: Cue, other: Cue) -> bool:
    """Whether `other` mostly stands where `first` does. A pattern of the user's always stays apart."""
    if other.pattern.own or (first.side, first.pattern.segment) != (other.side, other.pattern.segment):
        return False
    shared = np.intersect1d(first.rows, other.rows, assume_unique=True)
    if 2 * len(shared) < len(other.rows):
        return False
    touching = [_touch(texts[row], first.pattern, other.pattern) for row in shared[:: len(shared) // _LOOKED_AT + 1]]
    return bool(2 * np.mean(touching) * len(shared) >= len(other.rows))


def _touch(text: Text, first: Pattern, other: Pattern) -> bool:
    covered = np.zeros(max(map(len, text if isinstance(text, tuple) else [text])), bool)
    for span in first.find(text):
        covered[span.start : span.end] = True
    return any(covered[span.start : span.end].any() for span in other.find(text))


def joint_name(first: Cue, others: Iterable[Cue]) -> str:
    """A shape that nearly always holds the same words is named with them."""
    shape = not first.pattern.words and not first.pattern.own
    for other in others if shape else ():
        if other.pattern.words and other.pattern.label[0].isalnum() and np.isin(first.rows, other.rows).mean() >= 0.9:
            return f'{first.pattern.name} with "{other.pattern.label}"'
    return first.pattern.name


def merged(
    ranked: Iterable[Member], absorbs: Callable[[Member, Member], bool], most: int | None = None
) -> list[list[Member]]:
    """Each joins the first group in which a member absorbs it, or starts a group, up to `most`."""
    groups: list[list[Member]] = []
    for new in ranked:
        # Only the first members, since one cue may have hundreds of variants.
        home = next((group for group in groups if any(absorbs(old, new) for old in group[:_LOOKED_AT])), None)
        if home is not None:
            home.append(new)
        elif len(groups) == most:
            break
        else:
            groups.append([new])
    return groups
