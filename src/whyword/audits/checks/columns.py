"""What the file's other columns show: one that gives the label away, and a word whose meaning changes with one."""

import numpy as np
from scipy import stats

from whyword.arrays import Masks
from whyword.audits.context import AuditContext
from whyword.audits.data import AuditData
from whyword.audits.grouping import Grouping
from whyword.audits.records import CheckResult, Problem, TextSet, as_indices, columns_of
from whyword.audits.slicing import Slice
from whyword.audits.wording import percent, quoted
from whyword.display.wording import series
from whyword.stats import SIGNIFICANCE_LEVEL, Estimate, excess_p_values

# The slices by column have most of the significance level, and each test here has this much.
_LEVEL = SIGNIFICANCE_LEVEL / 10
# A column gives the label away if knowing it spares this share of the mistakes of always guessing the majority class.
_GIVEAWAY_GAIN = 0.6
# Words are compared between the largest groups, and those that seem to differ most get an exact test.
_GROUPS_COMPARED = 8
_WORDS_TESTED = 20
_WORDS_REPORTED = 3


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
    return [Problem.of("column", name, Estimate(0.0, 0.0, 0.0), sentence, advice)]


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
    texts = TextSet(f"Texts with {quoted(word)} in those groups", as_indices(indices), [word])
    piece = Slice(word, f"with {quoted(word)}", worse, column=column)
    name = data.outcomes.names[outcome]
    return piece.as_problem(data, sentence=sentence, advice=advice, class_name=name, texts=texts)
