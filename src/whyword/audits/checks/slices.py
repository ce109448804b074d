"""The kinds of text on which the model is wrong more often."""

from typing import NamedTuple

import numpy as np

from whyword.arrays import Ints, Masks
from whyword.audits.context import AuditContext, Check, has_labels
from whyword.audits.data import AuditData
from whyword.audits.records import CheckResult, Column, Problem, Table, TextSet, as_indices
from whyword.audits.statistics import FALSE_ALARM_RATE, add_up, excess_test, proportion
from whyword.audits.wording import percent, quoted
from whyword.display.wording import plural
from whyword.patterns.phrases import Phrase
from whyword.patterns.styles import LongText

# The table lists this many slices by pattern, chosen among the clearest of the second number.
_PATTERNS_LISTED = 12
_PATTERNS_CONSIDERED = 240
# A slice is a variant of a clearer one that holds this share of its mistakes.
_SHARED_MISTAKES = 0.7
_SHORT_QUANTILES = (0.1, 0.25, 0.5)
_LONG_QUANTILES = (0.5, 0.75, 0.9)
COLUMNS = [
    Column("pattern", "text", "Texts with"),
    Column("texts", "count", "Texts"),
    Column("error_rate", "share", "Wrong"),
    Column("real", "flag", "Real"),
]


class Slice(NamedTuple):
    """Some texts, and the p-value of their excess of mistakes, corrected for all the slices that were tried."""

    name: str
    # How a sentence goes on after "the texts".
    description: str
    members: Masks
    p_value: float
    marks: tuple[str, ...] = ()

    @property
    def is_real(self) -> bool:
        return self.p_value < FALSE_ALARM_RATE


def find_slices(context: AuditContext) -> CheckResult:
    """The many words get half the allowance for false alarms, so that they do not drown the few other slices."""
    data = context.data
    length_bands = _length_bands(data)
    other_count = len(data.index.shapes) + sum(map(len, length_bands))
    slices = [
        *_pattern_slices(data, other_count),
        *(_clearest(bands, data, 2 * other_count) for bands in length_bands if bands),
    ]
    slices = sorted(
        (piece for piece in slices if (piece.members & data.has_truth).any()), key=lambda piece: piece.p_value
    )

    table = Table("slices", "Kinds of text with more mistakes", COLUMNS)
    table.notes = [
        f"Of all texts, {percent(data.is_wrong[data.has_truth].mean())} are wrong. Among "
        f"{plural(len(data.index), 'pattern')}, some have more mistakes by luck. A slice is real if its excess is too "
        f"large for that. Of the slices by pattern, the {_PATTERNS_LISTED} clearest are listed."
    ]
    for piece in slices:
        labelled = piece.members & data.has_truth
        table.add_row(
            [piece.name, labelled.sum(), data.is_wrong[labelled].mean(), piece.is_real], _texts_of(piece, data)
        )
    return CheckResult(
        title="Slices", problems=[_as_problem(piece, data) for piece in slices if piece.is_real], tables=[table]
    )


def _pattern_slices(data: AuditData, other_count: int) -> list[Slice]:
    index = data.index
    counted = data.counts_in_tests
    mistakes = data.is_wrong & counted
    p_values = excess_test(index.holds.T @ mistakes, index.holds.T @ counted, int(mistakes.sum()), int(counted.sum()))
    corrected = p_values * 2 * np.where(index.word_counts == 0, other_count, np.count_nonzero(index.word_counts))
    order = np.argsort(corrected, kind="stable")
    clearest = order[p_values[order] < FALSE_ALARM_RATE][:_PATTERNS_CONSIDERED].tolist()
    from_user = [column for column, shape in enumerate(index.shapes) if shape.from_user]

    slices: list[Slice] = []
    for column in dict.fromkeys([*clearest, *from_user]):
        pattern = index.pattern(column)
        members = _as_mask(index.rows(column), len(data))
        is_wanted = len(slices) < _PATTERNS_LISTED and not isinstance(pattern, LongText)
        if pattern.from_user or (is_wanted and not any(_is_variant(members, other, data) for other in slices)):
            marks = (pattern.label,) if isinstance(pattern, Phrase) else ()
            slices.append(Slice(pattern.name, f"with {quoted(pattern.name)}", members, corrected[column], marks))
    return slices


def _is_variant(members: Masks, clearer: Slice, data: AuditData) -> bool:
    mistakes = members & data.is_wrong
    return bool((mistakes & clearer.members).sum() >= _SHARED_MISTAKES * mistakes.sum())


def _length_bands(data: AuditData) -> list[list[Slice]]:
    """The shortest and the longest tenth, quarter and half, as far as they leave other texts. None is tested yet."""
    lengths = data.index.lengths
    labelled = lengths[data.has_truth]
    second_longest = labelled[labelled < labelled.max()].max(initial=-1)

    def edges(quantiles: tuple[float, ...]) -> list[int]:
        limits = np.minimum(np.quantile(labelled, quantiles, method="lower"), second_longest)
        return as_indices(np.unique(limits[limits >= 0]))

    short = [(f"at most {edge:,} words", lengths <= edge) for edge in edges(_SHORT_QUANTILES)]
    long = [(f"more than {edge:,} words", lengths > edge) for edge in edges(_LONG_QUANTILES)]
    return [[Slice(f"[{name}]", f"of {name}", members, 1.0) for name, members in bands] for bands in (short, long)]


def _clearest(slices: list[Slice], data: AuditData, correction: int) -> Slice:
    return min((_tested(piece, data, correction) for piece in slices), key=lambda piece: piece.p_value)


def _tested(piece: Slice, data: AuditData, correction: int) -> Slice:
    counted = data.counts_in_tests
    members = piece.members & counted
    mistakes = data.is_wrong & counted
    (p_value,) = excess_test((members & mistakes).sum(), members.sum(), int(mistakes.sum()), int(counted.sum()))
    return piece._replace(p_value=p_value * correction)


def _as_problem(piece: Slice, data: AuditData) -> Problem:
    """Its harm is its excess of mistakes, as a share of all texts."""
    inside = piece.members & data.has_truth
    outside = ~piece.members & data.has_truth
    inside_rate, outside_rate = (proportion(data.is_wrong[side].sum(), side.sum()) for side in (inside, outside))
    harm = add_up([inside_rate, outside_rate.negated()]).times(float(inside.sum() / data.has_truth.sum()))
    return Problem(
        kind="slice",
        subject=piece.name,
        harm=harm.value,
        low=harm.low,
        high=harm.high,
        sentence=f"The model is wrong on {percent(inside_rate.value)} of the {inside.sum():,} texts "
        f"{piece.description}, against {percent(outside_rate.value)} of the rest.",
        advice="Read these mistakes. If their labels are right, add more texts of this kind to the training data.",
        texts=_texts_of(piece, data),
    )


def _texts_of(piece: Slice, data: AuditData) -> TextSet:
    """The mistakes come first."""
    indices = np.flatnonzero(piece.members & data.has_truth)
    mistakes_first = indices[np.argsort(~data.is_wrong[indices], kind="stable")]
    return TextSet(f"Texts {piece.description}", as_indices(mistakes_first), list(piece.marks))


def _as_mask(indices: Ints, size: int) -> Masks:
    mask = np.zeros(size, bool)
    mask[indices] = True
    return mask


CHECK = Check(find_slices, tables=("slices",), applies=has_labels)
