"""The kinds of text on which the model is wrong more often."""

import numpy as np

from whyword.audits.context import AuditContext
from whyword.audits.data import AuditData
from whyword.audits.records import CheckResult, as_indices, columns_of
from whyword.audits.slicing import Slice
from whyword.audits.wording import percent, quoted
from whyword.display.wording import plural
from whyword.patterns.phrases import PhrasePattern
from whyword.patterns.styles import LongText
from whyword.stats import SIGNIFICANCE_LEVEL, excess_p_values
from whyword.text.language import NEGATION
from whyword.text.units import segments

# The table lists this many slices by pattern, chosen among the clearest of the second number.
_PATTERNS_LISTED = 12
_PATTERNS_CONSIDERED = 240
# A slice is a variant of a clearer one that holds this share of its mistakes.
_SHARED_MISTAKES = 0.7
# The share of the significance level for slices by column. The other tests on columns have the rest.
_SHARE_FOR_COLUMNS = 0.6
_SHORT_QUANTILES = (0.1, 0.25, 0.5)
_LONG_QUANTILES = (0.5, 0.75, 0.9)
COLUMNS = columns_of({"pattern": "text", "texts": "count", "error_rate": "share", "real": "flag", "column": "text"})


def find_slices(context: AuditContext) -> CheckResult:
    """The many words share half the significance level, so that they do not drown the few other slices."""
    data = context.data
    families = _length_bands(data)
    if data.is_english:
        is_negated = np.array([any(map(NEGATION.search, segments(text))) for text in data.texts])
        negation = Slice("[negation]", "with a negation", is_negated)
        context.recorder.add_slice(negation, is_picked=False)
        families.append([negation])
    other_count = len(data.index.shapes) + sum(map(len, families))
    slices = _pattern_slices(data, other_count)
    for family in filter(None, families):
        slices.append(min((piece.tested(data, 2 * other_count) for piece in family), key=lambda piece: piece.p_value))
    slices += _column_slices(context)

    result = CheckResult(title="Slices")
    table = result.add_table("slices", "Kinds of text with more mistakes", COLUMNS)
    table.notes = [
        f"Of all texts, {percent(data.is_wrong[data.has_truth].mean())} are wrong. Among "
        f"{plural(len(data.index), 'pattern')}, some have more mistakes by chance, and the test of significance allows "
        f"for that. Of the slices by pattern, the {_PATTERNS_LISTED} clearest are listed."
    ]
    for piece in sorted(slices, key=lambda piece: piece.p_value):
        wrong = data.is_wrong[piece.members & data.has_truth]
        if len(wrong):
            table.add_row([piece.name, len(wrong), wrong.mean(), piece.is_significant, piece.column], piece.texts(data))
        if piece.is_significant:
            context.recorder.add_slice(piece, is_picked=True)
            result.problems.append(piece.as_problem(data))
    return result


def _column_slices(context: AuditContext) -> list[Slice]:
    groupings, _ = context.groupings
    slices = []
    for column, grouping in groupings.items():
        correction = len(groupings) * len(grouping.names) / _SHARE_FOR_COLUMNS
        for group, name in enumerate(grouping.names):
            description = f"whose {column} is {grouping.in_words(group)}"
            piece = Slice(name, description, grouping.groups == group, column=column)
            slices.append(piece.tested(context.data, correction))
            if not grouping.hidden_values:
                context.recorder.add_slice(piece, is_picked=False)
    return slices


def _pattern_slices(data: AuditData, other_count: int) -> list[Slice]:
    index = data.index
    counted = data.counts_in_tests
    mistakes = data.is_wrong & counted
    hits, sizes = index.holds.T @ mistakes, index.holds.T @ counted
    p_values = excess_p_values(hits, sizes, int(mistakes.sum()), int(counted.sum()))
    corrected = p_values * 2 * np.where(index.phrase_lengths == 0, other_count, np.count_nonzero(index.phrase_lengths))
    order = np.argsort(corrected, kind="stable")
    clearest = order[p_values[order] < SIGNIFICANCE_LEVEL][:_PATTERNS_CONSIDERED].tolist()
    from_user = [column for column, shape in enumerate(index.shapes) if shape.from_user]

    slices: list[Slice] = []
    for column in dict.fromkeys([*clearest, *from_user]):
        pattern = index.pattern(column)
        members = data.mask_of(index.rows(column))
        wrong = members & data.is_wrong
        is_variant = any(clearer.members[wrong].sum() >= _SHARED_MISTAKES * wrong.sum() for clearer in slices)
        is_wanted = len(slices) < _PATTERNS_LISTED and not isinstance(pattern, LongText)
        if pattern.from_user or (is_wanted and not is_variant):
            marks = (pattern.label,) if isinstance(pattern, PhrasePattern) else ()
            slices.append(Slice(pattern.name, f"with {quoted(pattern.name)}", members, corrected[column], marks))
    return slices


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
    return [[Slice(f"[{name}]", f"of {name}", members) for name, members in bands] for bands in (short, long)]
