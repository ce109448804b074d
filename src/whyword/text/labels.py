"""Matching the labels of a data set to the classes of a model."""

import ast
import re
import shlex
from collections import Counter
from collections.abc import Container, Mapping, Sequence

import numpy as np

from whyword.errors import WhywordError, quoted_list, warn
from whyword.text.inputs import ColumnLabel, to_label, unwrap_single_label

# Another order of the classes is suggested only on strong evidence: with this many labelled texts,
# and an accuracy that is higher by this much.
_MIN_TEXTS_TO_DOUBT_ORDER = 20
_MIN_ACCURACY_GAIN = 0.4
# This keeps a message about many classes short.
_MAX_CLASSES_IN_MESSAGE = 6
# A longer label is a text in the wrong column, which nobody will map.
_MAX_LABEL_IN_MESSAGE = 120
# doccano joins labels with "#". That at the end of "C#", or at the start of "#tag", joins nothing.
_JOINING_HASH = re.compile(r"(?<=.)#(?=[^#])")


def match_labels(
    labels: Sequence[str | None],
    classes: Sequence[str],
    mapping: Mapping[str, str] | None = None,
    *,
    several: bool = False,
) -> list[tuple[int, ...] | None]:
    """The class columns of each label: all by name, in any case, or else all by index.

    `mapping` renames labels first, and drops those that it maps to nothing. With `several`, a label may list any number
    of classes, and an empty one means that none applies. Any other label that is no class is an error.
    """
    renames = {_normalize(old): to_label(new) or "" for old, new in (mapping or {}).items()}
    # A label that is one of these is never taken apart, even if it has commas or brackets.
    class_names = set(renames) | {_normalize(name) for name in classes}
    # Every number in the file's column, if these labels came from one.
    column_numbers = next((label.column_numbers for label in labels if isinstance(label, ColumnLabel)), {})
    # Indexes whose names are the model's classes go by those names, though both are numbers.
    if not renames and all(_normalize(name) in class_names for name in column_numbers.values()):
        renames = {index: str(name) for index, name in column_numbers.items()}
    if not several:
        labels = [label if _normalize(label) in class_names else unwrap_single_label(label) for label in labels]

    parts_by_label = {
        label: _split_label(label, class_names) if several and _normalize(label) not in class_names else [label]
        for label in dict.fromkeys(labels)
        if label is not None
    }

    # A 0 or 1 for every class must not be read as class indexes.
    are_flags = all(len(parts) == len(classes) and set(parts) <= {"0", "1"} for parts in parts_by_label.values())
    if several and len(classes) > 1 and are_flags:
        ones = {label: [at for at, flag in enumerate(flags) if flag == "1"] for label, flags in parts_by_label.items()}
        return [None if label is None else tuple(ones[label]) for label in labels]

    distinct = {part for parts in parts_by_label.values() for part in parts}
    # A sample may lack the number which shows that the labels count from 1.
    if distinct and distinct <= column_numbers.keys():
        distinct.update(number for number, name in column_numbers.items() if name is None)
    names = {part: renames.get(_normalize(part), part) for part in sorted(distinct)}
    column_of = _match_names(names, classes, is_all_mapped=renames.keys() >= set(map(_normalize, names)))
    if column_of is None:
        counts = Counter(part for label in labels if label is not None for part in parts_by_label[label])
        raise _mismatch_error(names, counts, classes, several=several)
    # An empty label means that no class applies, unless all are empty, or some source says so in another way.
    has_unlabelled = several and any(isinstance(label, ColumnLabel) and label.has_unlabelled for label in labels)
    empty_means_none = several and parts_by_label and "[]" not in parts_by_label and not has_unlabelled
    columns_by_label: dict[str | None, tuple[int, ...] | None] = {None: () if empty_means_none else None}
    for label, parts in parts_by_label.items():
        columns = tuple(sorted({column_of[part] for part in parts if names[part]}))
        columns_by_label[label] = columns if columns or several else None
    return [columns_by_label[label] for label in labels]


def label_order_warnings(pairs: Counter[tuple[int, int]], classes: Sequence[str]) -> list[str]:
    """A warning if the labels fit the predictions far better in another order. `pairs` counts (label, predicted)."""
    # Here, so that reading a file does not wait for scipy.
    from scipy.optimize import linear_sum_assignment

    if (total := pairs.total()) < _MIN_TEXTS_TO_DOUBT_ORDER:
        return []
    used_columns = sorted({column for pair in pairs for column in pair})
    index_of = {column: index for index, column in enumerate(used_columns)}
    confusion = np.zeros((len(used_columns), len(used_columns)))
    for (label, predicted), count in pairs.items():
        confusion[index_of[label], index_of[predicted]] = count / total

    read_as, meant = linear_sum_assignment(confusion, maximize=True)
    accuracy, best_accuracy = confusion.trace(), confusion[read_as, meant].sum()
    if best_accuracy < accuracy + _MIN_ACCURACY_GAIN:
        return []
    names = [classes[column] for column in used_columns]
    swaps = [f"{names[old]} meant {names[new]}" for old, new in zip(read_as, meant, strict=True) if old != new]
    return [
        f"The labels may be matched to the wrong classes. The model agrees with {accuracy:.0%} of them, but "
        f"would with {best_accuracy:.0%} if those read as {', '.join(swaps[:_MAX_CLASSES_IN_MESSAGE])}. "
        "Say which is which with --label-map."
    ]


def _normalize(label: object) -> str:
    return (to_label(label) or "").casefold()


def _split_label(label: str, class_names: Container[str]) -> list[str]:
    """The classes in a label such as "a,b", "a|b", "a#b" or "['a', 'b']"."""
    parts: list[object] = []
    if label.startswith("[") and label.endswith("]"):
        try:
            parts += ast.literal_eval(label)  # Reads JSON lists, and those that pandas writes to CSV.
        except (ValueError, SyntaxError):
            parts += re.split(r"[,\s]", label[1:-1])
    else:
        for part in re.split(r"[,|;]", label):
            parts += [part] if _normalize(part) in class_names else _JOINING_HASH.split(part.strip())
    return [name for name in map(to_label, parts) if name]


def _match_names(names: dict[str, str], classes: Sequence[str], *, is_all_mapped: bool) -> dict[str, int] | None:
    """The column of each label, given the name that it goes by after mapping. None unless every label has one."""
    kept = {label: name for label, name in names.items() if name}
    by_name = _columns_by_name(kept, classes)
    if len(by_name) == len(kept):
        return by_name
    # With a number dropped, the others count the classes of another list than the model's.
    drops_a_number = any(label.isdecimal() for label in names.keys() - kept.keys())
    if (drops_a_number and not is_all_mapped) or not _are_indexes(set(kept.values()), classes):
        return None

    was_mapped = any(label != name for label, name in kept.items())
    if by_name:
        warn(f"The labels ({quoted_list(kept)}) are read as indexes from 0, not as the classes of those names.")
    elif len(kept) > 1 and "0" not in kept.values() and not was_mapped:
        warn(f"The labels ({quoted_list(kept)}) are read as indexes from 0. If they count from 1, give --label-map.")
    return {label: int(name) for label, name in kept.items()}


def _columns_by_name(names: dict[str, str], classes: Sequence[str]) -> dict[str, int]:
    """The column of each label that names a class, exactly or else in any case."""
    by_exact_name = {name: column for column, name in enumerate(classes)}
    class_keys = [_normalize(name) for name in classes]
    by_any_case = {key: column for column, key in enumerate(class_keys) if class_keys.count(key) == 1}
    columns = {label: by_exact_name.get(name, by_any_case.get(_normalize(name))) for label, name in names.items()}
    return {label: column for label, column in columns.items() if column is not None}


def _are_indexes(numbers: set[str], classes: Sequence[str]) -> bool:
    """Whether the labels can be nothing but places in the list of classes."""
    indexes = {str(column) for column in range(len(classes))}
    class_keys = [_normalize(name) for name in classes]
    if not all(key.removeprefix("-").isdecimal() for key in class_keys):
        return numbers <= indexes
    # Beside classes that are numbers, another number is a missing class, unless only the start of the count differs.
    counts_from_one = class_keys == [str(column + 1) for column in range(len(classes))]
    return numbers == indexes and (counts_from_one or numbers.isdisjoint(class_keys))


def _mismatch_error(
    names: dict[str, str], counts: Counter[str], classes: Sequence[str], *, several: bool
) -> WhywordError:
    """Name and count the labels that are no class. The advice guesses no class for them."""
    matched = _columns_by_name(names, classes)
    unknown = [label for label, name in names.items() if name and label not in matched]
    shown = sorted(unknown, key=lambda label: -counts[label])[:_MAX_CLASSES_IN_MESSAGE]
    descriptions = []
    for label in shown:
        count = f"{counts[label]:,} text{'s' * (counts[label] > 1)}" if counts[label] else "outside the sample"
        origin = f" for {quoted_list([label])}" if names[label] != label else ""
        descriptions.append(f"{quoted_list([names[label]])}{origin} ({count})")
    more = f" and {len(unknown) - len(shown):,} more" if len(unknown) > len(shown) else ""
    example = {label[:_MAX_LABEL_IN_MESSAGE]: "CLASS" for label in shown}
    flag = ",".join(f"{label}=CLASS" for label in example)
    outcome = "that label is left out" if several else "those texts count as unlabelled"
    return WhywordError(
        f"The model has no class named {', '.join(descriptions)}{more}. The labels match its classes "
        f"({quoted_list(classes)}) neither all by name nor all by index (0 to {len(classes) - 1}). Say which class "
        f"each means, as in --label-map {shlex.quote(flag) if flag.isprintable() else repr(flag)}, or "
        f"label_map={example} from Python. Where the model lacks the class, leave CLASS empty, and {outcome}."
    )


def as_class_names(
    labels: Sequence[str | None], classes: Sequence[str], label_map: Mapping[str, str] | None, is_multilabel: bool
) -> list[str | None]:
    """Write each label with the classes' own names, such as "toxic, insult". A label of another class is an error."""
    matched = match_labels(labels, classes, label_map, several=is_multilabel)
    names = {one: ", ".join(classes[column] for column in one) or "no label" for one in set(matched) if one is not None}
    return [None if columns is None else names[columns] for columns in matched]
