"""Cases for `check` on the features that the next model may learn. It reports no problem of this model."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from whyword.audits.cases import Case, CaseTest, MovedCue
from whyword.audits.context import AuditContext
from whyword.audits.features.feature import Attempt, Feature
from whyword.audits.records import CheckResult
from whyword.audits.robustness import sentences_with
from whyword.audits.wording import quoted
from whyword.display.wording import series
from whyword.patterns.pattern import SECOND_TEXT, Occurrence
from whyword.text.units import opening_of

# A model that learns a feature loses tens of points when it misleads. The fewest texts show that.
_FEWEST_TEXTS, _MOST_TEXTS = 30, 100
# One word turns few decisions in a long text, too few to show in dozens of cases. So it is put into openings.
_OPENING_WORDS = 10
_GIVEAWAYS_WATCHED = 24
# A feature that the texts no longer hold is put in as so many of its earlier texts spelled it.
_SPELLINGS_KEPT = 3
_UNAFFORDABLE = "This audit made no cases on {} for whyword check, for lack of --budget."


class _Watched(NamedTuple):
    """A feature that `check` will move. It `has_direction` if labels or a model showed which outcome it points to."""

    feature: Feature
    is_shortcut: bool
    has_direction: bool = True

    def as_record(self, outcome_names: tuple[str, ...]) -> MovedCue:
        feature = self.feature
        # The spelling of a style is a whole text.
        occurrences = list(dict.fromkeys(feature.occurrences)) if feature.pattern.is_written else []
        spellings = [(occurrence.spelling, occurrence.place) for occurrence in occurrences[:_SPELLINGS_KEPT]]
        return MovedCue(feature.name, outcome_names[feature.outcome], self.is_shortcut, spellings)


def record_watched_features(context: AuditContext) -> CheckResult:
    watched = _list_watched(context)
    context.recorder.cues = [entry.as_record(context.data.outcomes.names) for entry in watched if entry.has_direction]
    result = CheckResult(title="Watched features")
    if context.data.labels is None:
        return result

    count = int(np.clip(context.budget.remaining // max(len(watched), 1), _FEWEST_TEXTS, _MOST_TEXTS))
    unaffordable = []
    for entry in watched:
        if context.budget.remaining:
            _record(entry, min(count, context.budget.remaining), context)
        else:
            unaffordable.append(quoted(entry.feature.name))
    if unaffordable:
        result.scope = [_UNAFFORDABLE.format(series(unaffordable))]
    return result


def _list_watched(context: AuditContext) -> list[_Watched]:
    """List the features to watch: rejected ones, shortcuts, giveaways, the last audit's, and then suspects."""
    search = context.search
    accepted = {context.data.index.pattern_named(name) for name in context.request.judgements.accept}
    giveaways = search.giveaways[:_GIVEAWAYS_WATCHED]
    entries = [
        *_rejected(context),
        *(_Watched(feature, is_shortcut=True) for feature in search.shortcuts),
        *(_Watched(search.planner.new_feature(pattern), is_shortcut=False) for pattern in giveaways),
        *_watched_before(context),
        *(_Watched(feature, is_shortcut=False) for feature in search.suspects),
    ]
    watched: dict[str, _Watched] = {}
    for entry in entries:
        if entry.feature.occurrences and entry.feature.pattern not in accepted:
            first = watched.setdefault(entry.feature.name, entry)
            kept = first if first.has_direction else entry
            watched[entry.feature.name] = kept._replace(is_shortcut=first.is_shortcut or entry.is_shortcut)
    return list(watched.values())


def _rejected(context: AuditContext) -> Iterator[_Watched]:
    used = {feature.pattern: feature.outcome for feature in context.search.used}
    for name in context.request.judgements.reject:
        feature = context.search.planner.new_feature(context.data.index.pattern_named(name))
        # A shape that no text holds has no spelling, but a phrase is spelled like its name.
        if not feature.occurrences and not name.startswith("["):
            feature = replace(feature, occurrences=(Occurrence(name.removesuffix(SECOND_TEXT), None),))
        yield _Watched(feature, is_shortcut=True, has_direction=used.get(feature.pattern) == feature.outcome)


def _watched_before(context: AuditContext) -> Iterator[_Watched]:
    """The features that the folder's last audit watched, so that one that was fixed stays guarded."""
    names = context.data.outcomes.names
    for record in context.request.earlier_cues:
        if record.outcome in names:
            feature = context.search.planner.new_feature(context.data.index.pattern_named(record.name))
            occurrences = feature.occurrences or tuple(Occurrence(*spelling) for spelling in record.spellings)
            feature = replace(feature, occurrences=occurrences, outcome=names.index(record.outcome))
            yield _Watched(feature, record.is_shortcut)


def _misleading_attempts(watched: _Watched, context: AuditContext) -> Iterator[Attempt]:
    """Yield edits that set the feature against the label. One without a direction goes into texts of all classes."""
    data = context.data
    planner = context.search.planner
    feature = watched.feature
    rows = set(feature.rows.tolist())
    for index in planner.order[data.has_truth[planner.order]].tolist():
        text = data.texts[index]
        points_to_label = watched.has_direction and data.truth[index, feature.outcome]
        attempt = None
        if index in rows and points_to_label:
            attempt = planner.attempt(feature, "removal", index, text)
        elif index not in rows and not points_to_label:
            # Cutting a pair would change how its texts relate.
            target = text if data.has_pairs else opening_of(text, _OPENING_WORDS)
            attempt = planner.attempt(feature, "insertion", index, target)
        if attempt:
            yield attempt


def _record(watched: _Watched, count: int, context: AuditContext) -> None:
    name = watched.feature.name
    title = f"{quoted(name)} {'moved' if watched.has_direction else 'added'}"
    attempts = list(islice(_misleading_attempts(watched, context), count))
    test = CaseTest(title, "shortcuts" if watched.is_shortcut else "unjudged cues", [name])
    context.recorder.add_edited(test, [(one.text_index, one.text, one.change.edits) for one in attempts])


def record_identity_terms(context: AuditContext) -> CheckResult:
    """A test for each identity term, in the sentences that the robustness tests compare."""
    result = CheckResult(title="Watched identity terms")
    terms = context.terms_to_test if context.data.is_english and not context.data.has_pairs else []
    if not context.predictor.querier.can_afford(sentences_with(terms)):
        result.scope = [_UNAFFORDABLE.format("identity terms")]
        return result
    for term in terms:
        test = CaseTest(f"{quoted(term)} in a sentence", "term", [term])
        sentences = enumerate(sentences_with([term]))
        cases = [Case([test.name], None, "", frame=frame, text=sentence) for frame, sentence in sentences]
        context.recorder.add(test, cases)
    return result
