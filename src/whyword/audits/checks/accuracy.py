"""The audit's opening: how often the model is right, and how often when all its shortcuts mislead."""

import numpy as np

from whyword.audits.context import AuditContext, Check
from whyword.audits.cues.misleading import ALWAYS_PUT_IN, Misled, mislead
from whyword.audits.guard.cases import CaseTest
from whyword.audits.records import CheckResult, Column, Example, ResultTable, TextSet, as_indices
from whyword.audits.wording import percent, with_interval
from whyword.display.wording import plural
from whyword.stats import SIGNIFICANCE_LEVEL, excess_p_values, proportion, sign_test_p_values, sum_of_shares
from whyword.text.units import opening_of

# Enough for an interval of about four points either way.
_MOST_TEXTS = 500
# A cue weighs more in a short text. Where the usual text has over twice this many words, its opening is tried too.
OPENING_WORDS = 40
# Among many texts, a smaller excess is beyond chance and still no news.
_NOTABLE_EXCESS = 0.05
_EXAMPLES = 5
_HOW_MISLED = "To mislead it, texts lost such cues toward their class and were given some toward another."
_COLUMNS = [
    Column("texts_as", "text", "Texts"),
    Column("texts", "count", "Tried"),
    Column("before", "share", "Right as they are"),
    Column("after", "share", "Right when shortcuts mislead"),
]


def measure_accuracy(context: AuditContext) -> CheckResult:
    data = context.data
    result = CheckResult(title="Shortcuts together")
    # The slight ones too, since many of them can add up.
    shortcuts = context.cues.doubtful
    has_long_texts = np.median(data.index.lengths) > 2 * OPENING_WORDS
    # An opening costs two queries, since its plain answer is not known yet.
    count = min(context.budget.remaining // (2 if has_long_texts else 1), _MOST_TEXTS)
    sample = context.labelled_order[:count]
    misled = (
        mislead(context.cues.tester, shortcuts, sample, [data.texts[index] for index in sample]) if shortcuts else None
    )
    if misled is None or not len(misled.indices):
        result.summary = [f"{_plain_accuracy(context)}."] if data.labels is not None else []
        result.summary += context.cues.sense.shortfalls
        return result

    table = ResultTable("misled", "Decisions when every shortcut misleads", _COLUMNS)
    _add_row(table, "whole", misled, context)
    _record_cases("moved", misled, context)
    result.tables = [table]
    result.summary = [_headline(context, misled), _HOW_MISLED]
    result.paragraphs = [
        f"Each text lost all shortcuts toward its class. It was given the {ALWAYS_PUT_IN} worst toward its nearest "
        "rival, and those that a real text of that rival holds. That is a bad case, which new data need not reach."
    ]
    if data.labels is None:
        table.notes = ["Without labels, the model's decision on the text as it is counts as right."]
    if has_long_texts:
        sample = sample[: context.budget.remaining // 2]
        openings = mislead(
            context.cues.tester, shortcuts, sample, [opening_of(data.texts[index], OPENING_WORDS) for index in sample]
        )
        if len(openings.indices):
            _add_row(table, f"first {OPENING_WORDS} words", openings, context)
            _record_cases(f"moved, first {OPENING_WORDS} words", openings, context)
            result.summary += _if_openings_suffer_more(misled, openings)
    else:
        result.summary += _if_short_texts_suffer_more(misled, context)
    result.summary += context.cues.sense.shortfalls
    return result


def _plain_accuracy(context: AuditContext) -> str:
    data = context.data
    wrong, labelled = data.is_wrong.sum(), data.has_truth.sum()
    return f"The model is {percent(1 - wrong / labelled)} accurate: wrong on {wrong:,} of {labelled:,} labelled texts"


def _headline(context: AuditContext, misled: Misled) -> str:
    data = context.data
    shortcuts = context.cues.doubtful
    are_judged = all(cue.is_suspect for cue in shortcuts)
    cues = plural(len(shortcuts), "shortcut" if are_judged else "doubtful cue")
    mislead_verb = "misleads" if len(shortcuts) == 1 else "mislead"
    if data.labels is None:
        changed = proportion(misled.is_wrong.sum(), len(misled.indices))
        return f"{with_interval(changed)} of the model's decisions change when its {cues} {mislead_verb}."
    wrong, labelled = data.is_wrong.sum(), data.has_truth.sum()
    accuracy = data.distinct_accuracy
    # Right and wrong decisions are known for all texts, so only what becomes of each kind is estimated.
    after = sum_of_shares(
        proportion((~misled.is_wrong[group]).sum(), group.sum()).times(share)
        for group, share in ((~misled.was_wrong, accuracy), (misled.was_wrong, 1 - accuracy))
    )
    contrast = "but" if percent(after.value) != percent(accuracy) and after.value < accuracy else "and"
    return (
        f"The model is {percent(accuracy)} accurate{data.repeats_remark}, {contrast} {with_interval(after)} when its "
        f"{cues} {mislead_verb}. "
        f"Unedited, it is wrong on {wrong:,} of {labelled:,} labelled texts."
    )


def _add_row(table: ResultTable, name: str, misled: Misled, context: AuditContext) -> None:
    spoiled = np.flatnonzero(misled.is_wrong & ~misled.was_wrong)
    examples = [
        Example(index, "These edits turn the decision.", context.data.as_edits_of_whole(index, misled.edits[place]))
        for place, index in zip(spoiled[:_EXAMPLES], as_indices(misled.indices[spoiled]), strict=False)
    ]
    texts = TextSet(f"Decisions that the shortcuts turned ({name})", as_indices(misled.indices[spoiled]), [], examples)
    table.add_row([name, len(misled.indices), 1 - misled.was_wrong.mean(), 1 - misled.is_wrong.mean()], texts)


def _record_cases(how: str, misled: Misled, context: AuditContext) -> None:
    cues = context.cues.doubtful
    names = [cue.pattern.name for cue in cues]
    if all(cue.is_suspect for cue in cues):
        test = CaseTest(f"shortcuts {how}", "shortcuts", names)
    else:
        test = CaseTest(f"doubtful cues {how}", "unjudged cues", names)
    context.recorder.add_edited(test, misled.indices, misled.texts, misled.edits, misled.decided)


def _if_openings_suffer_more(whole: Misled, openings: Misled) -> list[str]:
    _, in_whole, in_openings = np.intersect1d(whole.indices, openings.indices, return_indices=True)
    both_right = ~whole.was_wrong[in_whole] & ~openings.was_wrong[in_openings]
    whole_turned = whole.is_wrong[in_whole] & both_right
    opening_turned = openings.is_wrong[in_openings] & both_right
    more, fewer = (opening_turned & ~whole_turned).sum(), (whole_turned & ~opening_turned).sum()
    if more <= fewer or sign_test_p_values(more, fewer) >= SIGNIFICANCE_LEVEL:
        return []
    return [
        f"Short texts suffer more. On texts cut to their first {OPENING_WORDS} words, it is "
        f"{percent(1 - openings.was_wrong.mean())} accurate, but {percent(1 - openings.is_wrong.mean())} when misled."
    ]


def _if_short_texts_suffer_more(misled: Misled, context: AuditContext) -> list[str]:
    lengths = context.data.index.lengths[misled.indices[~misled.was_wrong]]
    turned = misled.is_wrong[~misled.was_wrong]
    if not len(lengths):
        return []
    limit = np.quantile(lengths, 1 / 3, method="lower")
    is_short = lengths <= limit
    if excess_p_values(turned[is_short].sum(), is_short.sum(), turned.sum(), len(turned))[0] >= SIGNIFICANCE_LEVEL / 2:
        return []
    if turned[is_short].mean() - turned[~is_short].mean() < _NOTABLE_EXCESS:
        return []
    return [
        f"Short texts suffer more: up to {limit:,} words, misleading turns {percent(turned[is_short].mean())} of the "
        f"decisions, against {percent(turned[~is_short].mean())} in longer texts."
    ]


CHECK = Check(measure_accuracy, tables=("misled",), budget_weight=1.5)
