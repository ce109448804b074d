"""The names that mark a file, a folder or a key as a split."""

import re

_SPLIT_WORD = r"train(?:ing)?|test(?:ing)?|val(?:id(?:ation)?)?|dev"
# Such as "train", "validation", or the shard "test-00000-of-00002".
_SPLIT_NAME = re.compile(rf"(?P<split>{_SPLIT_WORD})(?:-\d+-of-\d+.*)?", re.IGNORECASE)


def split_named(name: str) -> str | None:
    """The split that a name stands for, if any."""
    match = _SPLIT_NAME.fullmatch(name)
    return match["split"] if match else None


def mentions_split(name: str) -> bool:
    """Whether one of its words is a split, as in "oos_test"."""
    return any(map(split_named, re.split(r"[\W_]+", name)))


def is_in_split(split: str | None, wanted: str | None) -> bool:
    """Whether a row's split is the wanted one, in any case. None stands for all splits."""
    return wanted is None or (split or "").casefold() == str(wanted).strip().casefold()
