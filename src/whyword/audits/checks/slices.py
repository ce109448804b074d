"""Weak spots: kinds of text with more mistakes, what the other columns show, and pairs solved from one text."""

import numpy as np
from scipy import stats

from whyword.arrays import Masks
from whyword.audits.context import AuditContext
from whyword.audits.data import AuditData
from whyword.audits.records import CheckResult, Problem, TextSet, columns_of
from whyword.audits.slicing import Grouping, Slice
from whyword.audits.wording import percent, quoted, with_interval
from whyword.display.wording import plural, series
from whyword.patterns.index import PhrasePattern
from whyword.patterns.pattern import part_of
from whyword.patterns.shapes import LongText
from whyword.stats import SIGNIFICANCE_LEVEL, excess_p_values, proportion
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
_HALVES = ("first text alone", "second text alone")
_HALF_COLUMNS = columns_of({"part": "text", "texts": "count", "accuracy": "share", "baseline": "share"})
# The slices by column have most of the significance level, and each test here has this much.
_LEVEL = SIGNIFICANCE_LEVEL / 10
# A column gives the label away if knowing it spares this share of the mistakes of always guessing the majority class.
_GIVEAWAY_GAIN = 0.6
# Words are compared between the largest groups, and those that seem to differ most get an exact test.
_GROUPS_COMPARED = 8
_WORDS_TESTED = 20
_WORDS_REPORTED = 3


def find_slices(context: AuditContext) -> CheckResult:
    """Find kinds of text with more mistakes. The many words get half the significance level, to spare the others."""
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
        return sorted({int(limit) for limit in limits if limit >= 0})

    short = [(f"at most {edge:,} words", lengths <= edge) for edge in edges(_SHORT_QUANTILES)]
    long = [(f"more than {edge:,} words", lengths > edge) for edge in edges(_LONG_QUANTILES)]
    return [[Slice(f"[{name}]", f"of {name}", members) for name, members in bands] for bands in (short, long)]


def try_each_text_alone(context: AuditContext) -> CheckResult:
    """The partial-input baseline: predict each pair from one of its texts, and hold that against the majority."""
    data = context.data
    result = CheckResult(title="Pairs")
    table = result.add_table("halves", "Decisions on one text of a pair, against the majority baseline", _HALF_COLUMNS)
    sample = context.labelled_order[: context.budget.remaining // 2]
    _, label_counts = np.unique(data.truth[data.counts_in_tests], axis=0, return_counts=True)
    baseline = float(label_counts.max() / label_counts.sum())
    for segment, name in enumerate(_HALVES):
        parts = [part_of(data.whole_texts[index], segment) for index in sample.tolist()]
        predictions = context.predictor.predict([("", part) if segment else (part, "") for part in parts])
        answered = int((~predictions.failed).sum())
        if not answered:
            result.scope.append(f"The {name} was not tried, for lack of budget or of answers.")
            continue
        right = sample[~data.mistakes_of(predictions, sample) & ~predictions.failed]
        accuracy = proportion(len(right), answered)
        texts = TextSet(f"Pairs that are right from the {name}", right.tolist())
        table.add_row([name, answered, accuracy.value, baseline], texts)
        if stats.binom.sf(len(right) - 1, answered, baseline) < SIGNIFICANCE_LEVEL / len(_HALVES):
            sentence = (
                f"From the {name}, the model gets {with_interval(accuracy)} of the pairs right, against "
                f"{percent(baseline)} for the majority class. With both it gets {percent(data.distinct_accuracy)}."
            )
            advice = "If the class should depend on both texts, add pairs in which the same text has each class."
            result.add_problem("slice", name, accuracy.minus(baseline), sentence, advice, texts=texts)
    return result


def look_at_columns(context: AuditContext) -> CheckResult:
    """Report each column that gives the label away, and each word whose class changes with a column."""
    result = CheckResult(title="Other columns")
    groupings, passed_over = context.groupings
    if context.data.labels is None:
        result.scope = ["The other columns were not looked at, since that needs labels."]
        return result
    for name, grouping in groupings.items():
        result.problems += _giveaway(name, grouping, context.data, _LEVEL / len(groupings))
        result.problems += _changing_words(name, grouping, context.data, _LEVEL / len(groupings))
    if groupings:
        result.scope.append(f"The texts were sliced by {series([quoted(name) for name in groupings], most=20)}.")
    result.scope += [f"The column {quoted(name)} was passed over, since {why}." for name, why in passed_over.items()]
    if any(grouping.hidden_values for grouping in groupings.values()):
        columns = columns_of({"column": "text", "group": "text", "value": "text"}, private=["value"])
        table = result.add_table("groups", "The value that each group stands for", columns)
        for column, grouping in groupings.items():
            for name, value in zip(grouping.names, grouping.hidden_values, strict=True):
                table.add_row([column, name, value])
        result.scope.append(
            "Without --by, a column's values stay out of the files to commit. The page and groups.csv list them."
        )
    return result


def _giveaway(name: str, grouping: Grouping, data: AuditData, level: float) -> list[Problem]:
    counted = data.counts_in_tests
    # A text with several labels has their combination as its label.
    _, labels = np.unique(data.truth[counted], axis=0, return_inverse=True)
    groups = grouping.groups[counted]
    table = np.zeros((len(grouping.names), labels.max() + 1), int)
    np.add.at(table, (groups, labels), 1)
    # Each text is guessed from the others of its group, so that a tiny group does not seem to know its label.
    others = table[groups] - np.eye(table.shape[1], dtype=int)[labels]
    right = int(((others.argmax(axis=1) == labels) & others.any(axis=1)).sum())
    baseline = table.sum(axis=0).max() / len(labels)
    gain = (right / len(labels) - baseline) / max(1 - baseline, 1e-9)
    if gain < _GIVEAWAY_GAIN or stats.binom.sf(right - 1, len(labels), baseline) >= level:
        return []
    sentence = (
        f"The column {quoted(name)} gives the label away: it alone gets {percent(right / len(labels))} of the labels "
        f"right, against {percent(baseline)} for the majority class."
    )
    advice = (
        "Unless it is a copy of the label, the classes come from different sources, and the model can learn the source "
        "instead. Test on texts of every class from one source."
    )
    return [Problem("column", name, 0.0, 0.0, 0.0, sentence, advice)]


def _changing_words(name: str, grouping: Grouping, data: AuditData, level: float) -> list[Problem]:
    """Words that go with an outcome in one group, and against it in another, each significantly."""
    sizes = np.bincount(grouping.groups[data.counts_in_tests], minlength=len(grouping.names))
    compared = np.argsort(-sizes, kind="stable")[:_GROUPS_COMPARED].tolist()
    members = [(grouping.groups == group) & data.counts_in_tests for group in compared]
    words = np.flatnonzero(data.index.phrase_lengths == 1)
    truth = data.truth.astype(np.float64)
    # With shape (groups, words, outcomes), in standard errors.
    scores = np.array([data.correlations(truth, among)[words] * np.sqrt(among.sum()) for among in members])
    reversals = np.minimum(scores.max(axis=0), -scores.min(axis=0))
    test_count = reversals.size * len(members)

    problems = []
    for word in np.argsort(-reversals.max(axis=1), kind="stable")[:_WORDS_TESTED].tolist():
        outcome = int(reversals[word].argmax())
        high, low = int(scores[:, word, outcome].argmax()), int(scores[:, word, outcome].argmin())
        holds = data.mask_of(data.index.rows(words[word]))
        has_outcome = data.truth[:, outcome]
        p_value = max(_goes_with(holds, has_outcome, members[high]), _goes_with(holds, ~has_outcome, members[low]))
        if p_value * test_count < level:
            sides = {grouping.in_words(compared[side]): holds & members[side] for side in (high, low)}
            problems.append(_changing_word_problem(name, data.index.pattern(words[word]).name, outcome, sides, data))
    return problems[:_WORDS_REPORTED]


def _goes_with(holds: Masks, has_outcome: Masks, among: Masks) -> float:
    hits = (holds & has_outcome & among).sum()
    return float(excess_p_values(hits, (holds & among).sum(), int((has_outcome & among).sum()), int(among.sum()))[0])


def _changing_word_problem(column: str, word: str, outcome: int, sides: dict[str, Masks], data: AuditData) -> Problem:
    """`sides` has the word's texts in each of two groups. Its harm is the excess of mistakes in the worse one."""
    shares = [f"{percent(data.truth[rows, outcome].mean())} where {column} is {name}" for name, rows in sides.items()]
    worse = max(sides.values(), key=lambda rows: data.is_wrong[rows].mean())
    sentence = (
        f"The meaning of {quoted(word)} changes with the column {quoted(column)}. Of its texts, the share labelled "
        f"{data.outcomes.in_words(outcome)} is {series(shares)}."
    )
    advice = "Check that both sources were labelled by the same rules. If so, tell the model the source."
    indices = np.flatnonzero(np.any(list(sides.values()), axis=0))
    texts = TextSet(f"Texts with {quoted(word)} in those groups", indices.tolist(), [word])
    piece = Slice(word, f"with {quoted(word)}", worse, column=column)
    name = data.outcomes.names[outcome]
    return piece.as_problem(data, sentence=sentence, advice=advice, class_name=name, texts=texts)
