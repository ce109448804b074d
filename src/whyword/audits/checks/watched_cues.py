"""Cases for `check` on the cues that the next model may learn, whether or not this one uses them."""

from collections.abc import Iterator, Sequence

import numpy as np

from whyword.arrays import Ints
from whyword.audits.context import AuditContext, Check
from whyword.audits.cues.cue import LITTLE_SENSE, Cue
from whyword.audits.cues.misleading import mislead
from whyword.audits.cues.sense import why_senseless
from whyword.audits.guard.cases import CaseTest, MovedCue
from whyword.audits.records import CheckResult
from whyword.audits.wording import quoted
from whyword.patterns.pattern import Occurrence

# Many cues that mislead together leave few right decisions for one more to spoil, so this many get a test each.
_MOVED_ALONE = 12
# A model that learns a cue loses tens of points when it misleads. The least shows that, and the most is ample.
_TEXTS_PER_TEST = (20, 100)
# A cue that the texts no longer hold is put in as so many of its earlier texts spelled it.
_SPELLINGS_KEPT = 3


def watch_cues(context: AuditContext) -> CheckResult:
    study = context.cues
    earlier = dict(_earlier_cues(context))
    rejected = [cue for cue in study.cues if cue.judgement == "rejected"]
    giveaways = [cue for cue in study.giveaways if cue in study.doubtful or cue in study.leaks]
    by_name = {cue.pattern.name: cue for cue in (*rejected, *giveaways, *earlier, *study.doubtful)}
    # An earlier cue keeps its direction, which a mended model no longer shows.
    by_name |= {cue.pattern.name: cue for cue in earlier}
    is_shortcut = {cue: earlier.get(cue) or _is_shortcut(cue, context) for cue in by_name.values()}
    context.recorder.cues = [_as_record(cue, is_shortcut[cue], context) for cue in is_shortcut]
    result = CheckResult(title="Watched cues")
    if context.data.labels is None:
        return result

    tests = _plan_tests(is_shortcut, context)
    for place, (test, cues) in enumerate(tests):
        count = min(context.budget.remaining // (len(tests) - place), _TEXTS_PER_TEST[1])
        sample = _texts_to_mislead(cues, context)[:count]
        if len(sample):
            misled = mislead(study.tester, cues, sample, [context.data.texts[index] for index in sample])
            context.recorder.add_edited(test, misled.indices, misled.texts, misled.edits, misled.decided)
        elif not count:
            result.scope.append(f"No cases were kept for check on {test.name}, for lack of budget (--budget).")
    return result


def _plan_tests(is_shortcut: dict[Cue, bool], context: AuditContext) -> list[tuple[CaseTest, list[Cue]]]:
    """The first cues alone, and the rest in two groups, unless the audit has moved them together already."""
    in_use = context.cues.doubtful
    are_all_suspect = all(cue.is_suspect for cue in in_use)
    # Together with cues that nobody has judged, a known shortcut would be tested too leniently.
    moved = {cue for cue in is_shortcut if cue.pattern.name in _names(in_use) and is_shortcut[cue] == are_all_suspect}
    cues = [cue for cue in is_shortcut if len(in_use) > 1 or cue not in moved]
    # Two tests are kept back for the groups.
    alone_count = int(np.clip(context.budget.remaining // _TEXTS_PER_TEST[0] - 2, 0, _MOVED_ALONE))
    groups = {f"{quoted(cue.pattern.name)} moved": [cue] for cue in cues[:alone_count]}
    rest = [cue for cue in cues[alone_count:] if cue not in moved]
    groups["other shortcuts moved"] = [cue for cue in rest if is_shortcut[cue]]
    groups["other unjudged cues moved"] = [cue for cue in rest if not is_shortcut[cue]]
    return [
        (CaseTest(name, "shortcuts" if is_shortcut[group[0]] else "unjudged cues", _names(group)), group)
        for name, group in groups.items()
        if group
    ]


def _texts_to_mislead(cues: Sequence[Cue], context: AuditContext) -> Ints:
    """Those that a cue can be put into or taken out of, in the order of its trials, whose answers are known."""
    data = context.data
    order = context.cues.tester.order
    can_mislead = [np.isin(order, cue.holders) == data.truth[order, cue.outcome] for cue in cues]
    return order[np.any(can_mislead, axis=0) & data.has_truth[order]]


def _earlier_cues(context: AuditContext) -> Iterator[tuple[Cue, bool]]:
    """Those that the folder's last audit moved, each with whether it is known as a shortcut, unless now cleared."""
    data = context.data
    judgements = context.request.judgements
    accepted = {data.index.pattern_named(name) for name in judgements.accept}
    rejected = {data.index.pattern_named(name) for name in judgements.reject}
    sensible = {cue.pattern for cue in context.cues.used if (cue.sense or 0) >= LITTLE_SENSE} - rejected
    for record in context.request.earlier_cues:
        pattern = data.index.pattern_named(record.name)
        is_cleared = pattern in accepted or (pattern in sensible and not record.is_shortcut)
        if is_cleared or record.outcome not in data.outcomes.names:
            continue
        cue = context.cues.tester.new_cue(pattern, np.ones(len(data), bool))
        cue.outcome = data.outcomes.names.index(record.outcome)
        cue.occurrences = cue.occurrences or [Occurrence(*spelling) for spelling in record.spellings]
        is_suspect = any(other.pattern == pattern and other.is_suspect for other in context.cues.used)
        if cue.occurrences:
            yield cue, record.is_shortcut or is_suspect or pattern in rejected


def _is_shortcut(cue: Cue, context: AuditContext) -> bool:
    if cue.is_suspect or cue.judgement == "rejected":
        return True
    topics = context.request.class_keywords(context.data.outcomes)
    return bool(len(cue.holders)) and why_senseless(cue, context.data, topics) is not None


def _as_record(cue: Cue, is_shortcut: bool, context: AuditContext) -> MovedCue:
    # The spelling of a style is a whole text.
    occurrences = list(dict.fromkeys(cue.occurrences))[:_SPELLINGS_KEPT] if cue.pattern.is_written else []
    spellings = [(occurrence.spelling, occurrence.place) for occurrence in occurrences]
    return MovedCue(cue.pattern.name, context.data.outcomes.names[cue.outcome], is_shortcut, spellings)


def _names(cues: Sequence[Cue]) -> list[str]:
    return [cue.pattern.name for cue in cues]


CHECK = Check(watch_cues, budget_weight=1.5)
