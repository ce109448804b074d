"""Slices of the texts: making them from another column's values, and testing whether one has more mistakes."""

import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace

from whyword.arrays import Ints, Masks
from whyword.audits.data import AuditData
from whyword.audits.records import Problem, ProblemKind, TextSet
from whyword.audits.wording import percent, quoted
from whyword.stats import SIGNIFICANCE_LEVEL, excess_p_values, proportion, sum_of_shares
from whyword.text.inputs import to_label

EMPTY = "(empty)"
_RARE = "(rarer values)"
# A column with more values than this is cut into ranges, if its values have an order.
_MOST_ORDERED_VALUES = 12
_RANGES = 5
# Rarer categories are pooled, since so few texts can show nothing.
_FEWEST_TEXTS = 5
# Some cells of a real column are "n/a" or the like.
_LEAST_READABLE_SHARE = 0.9
_ID_NAME = re.compile(r"(?i)(^|[\W_])(id|index|uuid|guid|key|row|unnamed)([\W_]|$)|^column \d+$|(?-i:[a-z]Id$)")
_MONTH_NAME = re.compile(r"(?i)^(?=.*\d).*\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
_DAY_AND_MONTH = re.compile(r"(\d{1,2})[./-](\d{1,2})[./-](\d{4})\b.*")
# Longer than any date with its time.
_LONGEST_DATE = 40


class Slice(NamedTuple):
    """Some texts, and the p-value of their excess of mistakes, corrected for all the slices that were tried."""

    name: str
    # How a sentence goes on after "the texts".
    description: str
    members: Masks
    p_value: float = 1.0
    marks: tuple[str, ...] = ()
    # The file's column that defines it, if one does.
    column: str = ""

    @property
    def is_significant(self) -> bool:
        return self.p_value < SIGNIFICANCE_LEVEL

    def tested(self, data: AuditData, correction: float) -> "Slice":
        """Return the slice with its p-value: Fisher's test over distinct texts, multiplied by `correction`."""
        counted = data.counts_in_tests
        members = self.members & counted
        mistakes = data.is_wrong & counted
        (p_value,) = excess_p_values((members & mistakes).sum(), members.sum(), int(mistakes.sum()), int(counted.sum()))
        return self._replace(p_value=p_value * correction)

    def texts(self, data: AuditData) -> TextSet:
        """The slice's texts, with the mistakes first."""
        indices = np.flatnonzero(self.members & data.has_truth)
        mistakes_first = indices[np.argsort(~data.is_wrong[indices], kind="stable")]
        return TextSet(f"Texts {self.description}", mistakes_first.tolist(), list(self.marks))

    def as_problem(self, data: AuditData, **changes: Any) -> Problem:
        """Report the slice as a problem, whose harm is its excess of mistakes as a share of all texts."""
        inside = self.members & data.has_truth
        outside = ~self.members & data.has_truth
        inside_rate = proportion(data.is_wrong[inside].sum(), inside.sum())
        outside_rate = proportion(data.is_wrong[outside].sum(), outside.sum())
        harm = sum_of_shares([inside_rate, outside_rate.negated()]).times(float(inside.sum() / data.has_truth.sum()))
        sentence = (
            f"The model is wrong on {percent(inside_rate.value)} of the {inside.sum():,} texts {self.description}, "
            f"against {percent(outside_rate.value)} of the rest."
        )
        advice = "Read these mistakes. If their labels are right, add more texts of this kind to the training data."
        kind: ProblemKind = "column" if self.column else "slice"
        problem = Problem(kind, self.column or self.name, *harm, sentence, advice, texts=self.texts(data))
        return replace(problem, **changes)


class Grouping(NamedTuple):
    """The `names` of a column's groups, and each text's group as an index into them."""

    names: list[str]
    groups: Ints
    # Whether the names are words of our own, such as a range, which a sentence does not quote.
    is_described: bool
    # Where the names hide them, the values that the groups stand for.
    hidden_values: Sequence[str] = ()

    def hiding_values(self, place_of: Callable[[int], str]) -> "Grouping":
        """Return a copy that names each group after the place of its first text, and so shows no private value."""
        firsts = np.unique(self.groups, return_index=True)[1].tolist()
        names = [
            name if name in (EMPTY, _RARE) else f"{'near that' if self.is_described else 'as'} in {place_of(first)}"
            for name, first in zip(self.names, firsts, strict=True)
        ]
        return Grouping(names, self.groups, is_described=True, hidden_values=self.names)

    def in_words(self, group: int) -> str:
        """How a sentence goes on after "the column is"."""
        return self.names[group] if self.is_described else quoted(self.names[group])


class Unusable(Exception):
    """A column cannot be sliced by. The message ends the sentence "It was passed over, since ..."."""


def group_by(name: str, values: Sequence[object]) -> Grouping:
    labels = pd.Series([to_label(value) for value in values], dtype=object)
    present = labels.dropna()
    if labels.nunique(dropna=False) < 2:
        raise Unusable("it has one value")
    if present.nunique() > _MOST_ORDERED_VALUES:
        is_unique = present.nunique() == len(present)
        if is_unique and _ID_NAME.search(name):
            raise Unusable("it holds ids")
        for read in (_as_numbers, _as_dates):
            ordered = read(labels)
            if ordered.notna().sum() >= _LEAST_READABLE_SHARE * len(present):
                return _ranges(ordered)
    return _categories(labels)


def _as_numbers(labels: "pd.Series[Any]") -> "pd.Series[float]":
    numbers = pd.to_numeric(labels, errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def _as_dates(labels: "pd.Series[Any]") -> "pd.Series[pd.Timestamp]":
    """Read dates in ISO's form, with the month's name, or with day and month in an order that the column shows."""
    texts = labels.fillna("").astype(str).str.slice(0, _LONGEST_DATE)
    numbers = texts.str.extract(_DAY_AND_MONTH).astype(float)
    is_numeric = bool(numbers[0].notna().mean() > 0.5)
    day_first = bool((numbers[0] > 12).any())
    if is_numeric and day_first == (numbers[1] > 12).any():
        raise Unusable("its dates do not show whether the day or the month comes first")
    form = "mixed" if is_numeric or texts.str.contains(_MONTH_NAME).mean() > 0.5 else "ISO8601"
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(texts, format=form, dayfirst=is_numeric and day_first, errors="coerce", utc=True)


def _ranges(values: "pd.Series[float] | pd.Series[pd.Timestamp]") -> Grouping:
    """Ranges of about as many texts each. Equal values stay together."""
    bands = np.floor((values.rank(method="min") - 1) / values.count() * _RANGES)
    ranges = values.groupby(bands, dropna=False)
    ends = list(zip(ranges.min(), ranges.max(), strict=True))
    # A date names a range only if no other range has texts of that day.
    days = [day for pair in ends for day in {end.date() for end in pair if isinstance(end, pd.Timestamp)}]
    with_time = len(set(days)) < len(days)
    names = [" to ".join(dict.fromkeys(_format_value(end, with_time) for end in pair)) for pair in ends]
    return Grouping(names, np.asarray(ranges.ngroup(), np.int64), is_described=True)


def _format_value(value: object, with_time: bool) -> str:
    if isinstance(value, pd.Timestamp):
        return value.tz_localize(None).isoformat(" ") if with_time else value.date().isoformat()
    return f"{value:,.15g}" if isinstance(value, float) and not np.isnan(value) else EMPTY


def _categories(labels: "pd.Series[Any]") -> Grouping:
    labels = labels.fillna(EMPTY)
    is_common = labels.map(labels.value_counts()) >= _FEWEST_TEXTS
    is_present = labels != EMPTY
    if 2 * (is_common & is_present).sum() < is_present.sum():
        raise Unusable("it holds ids, free text, or numbers with units or separators")
    groups, names = pd.factorize(labels.where(is_common, _RARE))
    return Grouping([str(name) for name in names], groups.astype(np.int64), is_described=False)
