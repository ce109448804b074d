"""Which cues the next model may learn, whether or not this one uses them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whyword.audits.context import AuditContext
from whyword.audits.cues.cue import LITTLE_SENSE, Cue
from whyword.audits.cues.sense import why_senseless
from whyword.audits.guard.cases import MovedCue
from whyword.patterns.pattern import SECOND_TEXT, Occurrence, Pattern

# A cue that the texts no longer hold is put in as so many of its earlier texts spelled it.
_SPELLINGS_KEPT = 3


class WatchedCue(NamedTuple):
    """It `has_direction` if the labels or a model have shown which outcome it points to."""

    cue: Cue
    is_shortcut: bool
    has_direction: bool = True

    @property
    def name(self) -> str:
        return self.cue.pattern.name

    def as_record(self, outcome_names: tuple[str, ...]) -> MovedCue:
        # The spelling of a style is a whole text.
        occurrences = list(dict.fromkeys(self.cue.occurrences)) if self.cue.pattern.is_written else []
        spellings = [(occurrence.spelling, occurrence.place) for occurrence in occurrences[:_SPELLINGS_KEPT]]
        return MovedCue(self.name, outcome_names[self.cue.outcome], self.is_shortcut, spellings)


def list_watched_cues(context: AuditContext) -> list[WatchedCue]:
    """The rejected cues come first, then those that give the label away, the last audit's, and those in use."""
    rejected = list(_rejected_cues(context))
    giveaways = list(_giveaways(context))
    earlier = list(_earlier_cues(context))
    in_use = [WatchedCue(cue, _is_shortcut(cue, context)) for cue in context.cues.doubtful]
    entries = [*rejected, *giveaways, *earlier, *in_use]
    shortcuts = {entry.name for entry in entries if entry.is_shortcut}
    # The last one of a name decides its direction. A mended model may well lean a little the other way.
    by_name = {entry.name: entry for entry in (*in_use, *rejected, *earlier, *giveaways)}
    names = dict.fromkeys(entry.name for entry in entries)
    return [by_name[name]._replace(is_shortcut=name in shortcuts) for name in names]


def _giveaways(context: AuditContext) -> Iterator[WatchedCue]:
    """Toward the class whose label they give away, since that is what the next model would learn."""
    study = context.cues
    for cue in study.giveaways:
        if cue in study.doubtful or cue in study.leaks or cue.judgement == "rejected":
            outcome = int(context.data.association_of(cue.holders).argmax())
            yield WatchedCue(replace(cue, outcome=outcome), _is_shortcut(cue, context))


def _rejected_cues(context: AuditContext) -> Iterator[WatchedCue]:
    tested = {cue.pattern: cue for cue in context.cues.cues}
    for name in context.request.judgements.reject:
        pattern = context.data.index.pattern_named(name)
        cue = tested.get(pattern) or _untested_cue(pattern, context)
        # A shape that no text holds has no spelling, but a phrase is spelled like its name.
        if not cue.occurrences and not name.startswith("["):
            cue.occurrences = [Occurrence(name.removesuffix(SECOND_TEXT), None)]
        has_direction = cue.is_used and context.data.association_of(cue.holders).argmax() == cue.outcome
        if cue.occurrences:
            yield WatchedCue(cue, is_shortcut=True, has_direction=bool(has_direction))


def _earlier_cues(context: AuditContext) -> Iterator[WatchedCue]:
    """Those that the folder's last audit moved, unless they have since been accepted or been found to make sense."""
    data = context.data
    accepted = {data.index.pattern_named(name) for name in context.request.judgements.accept}
    sensible = {cue.pattern for cue in context.cues.used if (cue.sense or 0) >= LITTLE_SENSE}
    for record in context.request.earlier_cues:
        pattern = data.index.pattern_named(record.name)
        is_cleared = pattern in accepted or (pattern in sensible and not record.is_shortcut)
        if is_cleared or record.outcome not in data.outcomes.names:
            continue
        cue = _untested_cue(pattern, context)
        cue.outcome = data.outcomes.names.index(record.outcome)
        cue.occurrences = cue.occurrences or [Occurrence(*spelling) for spelling in record.spellings]
        if cue.occurrences:
            yield WatchedCue(cue, record.is_shortcut)


def _untested_cue(pattern: Pattern, context: AuditContext) -> Cue:
    return context.cues.tester.new_cue(pattern, held_out=np.ones(len(context.data), bool))


def _is_shortcut(cue: Cue, context: AuditContext) -> bool:
    topics = context.request.class_keywords(context.data.outcomes)
    return cue.is_suspect or why_senseless(cue, context.data, topics) is not None
