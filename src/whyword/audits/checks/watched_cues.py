"""Cases for `check` on the cues that the next model may learn. It reports no problem of this model."""

from collections.abc import Iterator, Sequence
from itertools import compress, islice

import numpy as np

from whyword.audits.context import AuditContext, Check
from whyword.audits.cues.cue import Attempt, Cue
from whyword.audits.cues.misleading import mislead
from whyword.audits.guard.cases import CaseTest
from whyword.audits.guard.watchlist import WatchedCue, list_watched_cues
from whyword.audits.records import CheckResult
from whyword.audits.wording import quoted, series
from whyword.text.units import opening_of

# Many cues that mislead together leave few right decisions for one more to spoil, so this many get a test each.
_MOVED_ALONE = 8
# A model that learns a cue loses tens of points when it misleads. The fewest texts show that, and the most are ample.
_FEWEST_TEXTS = 20
_MOST_TEXTS = 100
# One word turns few decisions in a long text, too few to show in dozens of cases. So a cue alone is put into openings.
_OPENING_WORDS = 10


def record_watched_cues(context: AuditContext) -> CheckResult:
    watched = list_watched_cues(context)
    context.recorder.cues = [entry.as_record(context.data.outcomes.names) for entry in watched if entry.has_direction]
    result = CheckResult(title="Watched cues")
    if context.data.labels is None:
        return result

    groups = _group_into_tests(watched, context)
    unaffordable = []
    for place, (name, group) in enumerate(groups.items()):
        count = min(context.budget.remaining // (len(groups) - place), _MOST_TEXTS)
        test = CaseTest(name, "shortcuts" if group[0].is_shortcut else "unjudged cues", [entry.name for entry in group])
        if not count:
            unaffordable.append(name)
        elif len(group) == 1:
            _record_alone(test, group[0], count, context)
        else:
            _record_together(test, [entry.cue for entry in group], count, context)
    if unaffordable:
        result.scope = [f"No cases were kept on {series(unaffordable)}, for lack of budget (--budget)."]
    return result


def _group_into_tests(watched: Sequence[WatchedCue], context: AuditContext) -> dict[str, list[WatchedCue]]:
    """The first cues alone, and the rest in two groups, unless the audit has moved them together already."""
    in_use = {cue.pattern.name: cue.outcome for cue in context.cues.doubtful}
    are_all_suspect = all(cue.is_suspect for cue in context.cues.doubtful)
    # Together with cues that nobody has judged, a known shortcut is tested too leniently.
    moved = {
        entry.name
        for entry in watched
        if entry.has_direction and in_use.get(entry.name) == entry.cue.outcome and entry.is_shortcut == are_all_suspect
    }
    if len(in_use) == 1:
        watched = [entry for entry in watched if entry.name not in moved]
    # Two tests are kept back for the groups.
    alone_count = int(np.clip(context.budget.remaining // _FEWEST_TEXTS - 2, 1, _MOVED_ALONE))
    groups = {}
    for entry in watched[:alone_count]:
        groups[f"{quoted(entry.name)} {'moved' if entry.has_direction else 'added'}"] = [entry]
    rest = [entry for entry in watched[alone_count:] if entry.name not in moved]
    groups["other shortcuts moved"] = [entry for entry in rest if entry.is_shortcut]
    groups["other unjudged cues moved"] = [entry for entry in rest if not entry.is_shortcut]
    return {name: group for name, group in groups.items() if group}


def _record_together(test: CaseTest, cues: Sequence[Cue], count: int, context: AuditContext) -> None:
    data = context.data
    order = context.labelled_order
    can_mislead = [np.isin(order, cue.holders) == data.truth[order, cue.outcome] for cue in cues]
    sample = order[np.any(can_mislead, axis=0)][:count]
    if len(sample):
        misled = mislead(context.cues.tester, cues, sample, [data.texts[index] for index in sample])
        context.recorder.add_edited(test, misled.indices, misled.texts, misled.edits, misled.decided)


def _misleading_attempts(watched: WatchedCue, context: AuditContext) -> Iterator[Attempt]:
    """A cue without a direction may be learnt for any class, so it is put into texts of all."""
    data = context.data
    tester = context.cues.tester
    cue = watched.cue
    holders = set(cue.holders.tolist())
    for index in tester.order[data.has_truth[tester.order]].tolist():
        points_to_label = watched.has_direction and data.truth[index, cue.outcome]
        attempt = None
        if index in holders and points_to_label:
            attempt = tester.plan_attempt(cue, "removal", index)
        elif index not in holders and not points_to_label:
            # Cutting a pair would change how its texts relate.
            host = data.texts[index] if data.has_pairs else opening_of(data.texts[index], _OPENING_WORDS)
            attempt = tester.plan_attempt(cue, "insertion", index, host)
        if attempt:
            yield attempt


def _record_alone(test: CaseTest, watched: WatchedCue, count: int, context: AuditContext) -> None:
    attempts = list(islice(_misleading_attempts(watched, context), count))
    predictions = context.predictor.predict([attempt.edited_text for attempt in attempts])
    answered = list(compress(attempts, ~predictions.failed))
    context.recorder.add_edited(
        test,
        np.array([attempt.text_index for attempt in answered], int),
        [attempt.text for attempt in answered],
        [attempt.change.edits for attempt in answered],
        predictions.decided[~predictions.failed],
    )


CHECK = Check(record_watched_cues, budget_weight=1.5)
