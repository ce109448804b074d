"""Matching the labels of a data set to the classes of a model."""

import ast
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from whyword.errors import WhywordError, quoted_list, warn
from whyword.text.inputs import Label, to_label, unwrap_single_label

_FEWEST_TO_DOUBT, _MUCH_BETTER = 20, 0.4


def match_labels(
    labels: Sequence[str | None],
    classes: Sequence[str],
    mapping: Mapping[str, str] | None = None,
    *,
    several: bool = False,
) -> list[tuple[int, ...] | None]:
    """The class columns of each label: all by name, in any case, or else all by index.

    `mapping` renames labels first. With `several`, a label may list any number of classes.
    """
    renamed = {_key(old): to_label(new) or "" for old, new in (mapping or {}).items()}
    whole = {*renamed, *map(_key, classes)}
    numbers = next((label.numbers for label in labels if isinstance(label, Label)), {})
    # Indexes whose names are the model's classes go by those names, though both are numbers.
    if not renamed and numbers and {_key(name) for name in numbers.values()} <= whole:
        renamed = {index: str(name) for index, name in numbers.items()}
    if not several:
        labels = [label if _key(label) in whole else unwrap_single_label(label) for label in labels]
    parts = {
        label: _parts(label) if several and _key(label) not in whole else [label]
        for label in dict.fromkeys(labels)
        if label is not None
    }
    if several and _are_indicators(list(parts.values()), len(classes)):
        columns = {
            label: tuple(column for column, flag in enumerate(flags) if flag == "1") for label, flags in parts.items()
        }
    else:
        found = sorted({part for listing in parts.values() for part in listing})
        # A sample may lack the number which shows that the labels count from 1.
        if found and set(found) <= numbers.keys():
            found = sorted({*found, *(number for number, name in numbers.items() if name is None)})
        column_of = _columns({part: renamed.get(_key(part), part) for part in found}, classes)
        columns = {label: tuple(sorted({column_of[p] for p in listing})) for label, listing in parts.items()}
    return [None if label is None else columns[label] for label in labels]


def label_order_warnings(pairs: Counter[tuple[int, int]], classes: Sequence[str]) -> list[str]:
    """A warning if the labels fit the predictions far better in another order. `pairs` counts (label, predicted)."""
    # Here, so that reading a file does not wait for scipy.
    from scipy.optimize import linear_sum_assignment

    if pairs.total() < _FEWEST_TO_DOUBT:
        return []
    seen = sorted({column for pair in pairs for column in pair})
    shares = np.zeros((len(seen), len(seen)))
    shares[tuple(np.searchsorted(seen, list(pairs)).T)] = np.array(list(pairs.values())) / pairs.total()
    rows, columns = linear_sum_assignment(shares, maximize=True)
    if (best := shares[rows, columns].sum()) < shares.trace() + _MUCH_BETTER:
        return []
    moved = (f"{classes[seen[a]]} meant {classes[seen[b]]}" for a, b in zip(rows, columns, strict=True) if a != b)
    return [
        f"The labels may be matched to the wrong classes. The model agrees with {shares.trace():.0%} of them, but "
        f"would with {best:.0%} if those read as {', '.join(islice(moved, 6))}. Say which is which with --label-map."
    ]


def _key(label: object) -> str:
    return (to_label(label) or "").casefold()


def _parts(label: str) -> list[str]:
    parts: Sequence[object] = re.split(r"[,|;]", label)
    if label.startswith("[") and label.endswith("]"):
        try:
            parts = ast.literal_eval(label)  # Reads JSON lists, and those that pandas writes to CSV.
        except (ValueError, SyntaxError):
            parts = re.split(r"[,\s]", label[1:-1])
    return [name for part in parts if (name := to_label(part))]


def _are_indicators(listings: list[list[str]], count: int) -> bool:
    """Whether each label is a 0 or 1 for every class, which must not be read as class indexes."""
    return count > 1 and all(len(flags) == count and set(flags) <= {"0", "1"} for flags in listings)


def _columns(names: dict[str, str], classes: Sequence[str]) -> dict[str, int]:
    """The column of each label, given the name that it goes by after mapping."""
    keys = [_key(name) for name in classes]
    exact = {name: column for column, name in enumerate(classes)}
    any_case = {key: column for column, key in enumerate(keys) if keys.count(key) == 1}
    by_index = {str(column): column for column in range(len(classes))}
    for known, spell in ((exact, str), (any_case, _key), (by_index, _key)):
        if all(spell(name) in known for name in names.values()):
            if (
                known is by_index
                and len(names) > 1
                and "0" not in names.values()
                and names == {own: own for own in names}
            ):
                warn(
                    f"The labels ({quoted_list(names)}) are read as indexes from 0. "
                    "If they count from 1, give --label-map."
                )
            return {label: known[spell(name)] for label, name in names.items()}

    shown = [label if name == label else f"{label}={name}" for label, name in names.items()]
    example = {label[:40]: name for label, name in zip(list(names)[:6], classes, strict=False)}
    flag = ",".join(f"{label}={name}" for label, name in example.items())
    raise WhywordError(
        f"The labels ({quoted_list(shown)}) match the model's classes ({quoted_list(classes)}) neither all by name "
        f"nor all by index (0 to {len(classes) - 1}). Say which is which for every label, as in --label-map "
        f"{flag if flag.isprintable() and ' ' not in flag else repr(flag)}, "
        f"or label_map={example} from Python."
    )
