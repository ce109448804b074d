"""The course of an audit: predict, screen, and spend the budget on tests."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whyword.arrays import Ints, Masks
from whyword.audits import mistakes
from whyword.audits.changes import Changes, changes
from whyword.audits.corpus import Corpus
from whyword.audits.mistakes import Culprit, Kind
from whyword.audits.reliance import Reliance, Tested, judge, leaks
from whyword.audits.screening import Candidate, screen
from whyword.audits.slices import Slice, slices
from whyword.audits.trials import SETTING_UP, Trials
from whyword.counterfactuals.api import Counterfactual
from whyword.display.progress import progress_bar
from whyword.errors import WhywordError
from whyword.patterns.index import Index
from whyword.patterns.pattern import Pattern, shapes
from whyword.querying.sides import Sides
from whyword.querying.subject import Subject
from whyword.text.units import Text

_SHARE_FOR_MISTAKES, _SHARE_FOR_REMEDIES = 0.2, 0.15


@dataclass(frozen=True, kw_only=True, eq=False)
class Inquiry:
    """All that an audit found, and what it tested."""

    models: Sequence[str]
    sides: Sides
    corpus: Corpus
    reliance: list[Reliance]
    leaks: list[Reliance]
    slices: list[Slice]
    kinds: list[Kind]
    # For the first kinds, the words that push, and the number of mistakes searched for them.
    culprits: list[tuple[list[Culprit], int]]
    remedies: dict[int, Counterfactual]
    changes: Changes | None
    tested: int
    # Next in line when the budget ended.
    untested: list[Candidate]
    texts_per_test: int
    neutral: str
    budget: int
    queries: int
    caveats: list[str]


def default_budget(texts: int) -> int:
    return int(np.clip(6 * texts, 2_000, 20_000))


def inquire(
    subjects: Sequence[Subject],
    texts: Sequence[Text],
    numbers: Ints,
    labels: Masks | None,
    patterns: Sequence[Pattern],
    budget: int,
    seed: int,
    masked_model: str | None,
    progress: bool,
) -> Inquiry:
    """The first subject is audited, and a second is what it is held against. Each has the budget."""
    subject = subjects[0]
    with progress_bar("Finding patterns", len(texts), shown=progress) as advance:
        index = Index(texts, [*patterns, *shapes()], advance)
    with progress_bar("Predicting", len(texts) * len(subjects), shown=progress) as advance:
        for each in subjects:
            each.learn(texts, advance)
            each.queries = 0
    if subject.sides.regression and labels is None:
        sides = subject.sides.centred(subject.ask(texts).values[:, : len(subject.sides.classes)])
        for each in subjects:
            each.sides = sides
    corpus = Corpus(texts, numbers, index, subject.ask(texts), labels)
    if (corpus.truth == corpus.truth[0]).all():
        raise WhywordError(
            "The model puts every text in one class, so no pattern can go with a class. Give labels, or other texts."
        )
    before = subjects[1].ask(texts) if len(subjects) > 1 else None

    kinds = [] if labels is None else mistakes.kinds(corpus, subject)
    searched = kinds[: mistakes.MOST_KINDS]
    culprits: list[tuple[list[Culprit], int]] = []
    share = int(budget * _SHARE_FOR_MISTAKES)
    with progress_bar("Looking at mistakes", share, shown=progress and bool(searched)) as advance:
        # The rarest first, so that what it leaves goes to the others.
        for left, kind in reversed(list(enumerate(searched, start=1))):
            own_share = (share - subject.queries) // left
            culprits.insert(0, mistakes.culprits(corpus, subject, kind, own_share, seed, advance))
        allowed = min(int(budget * _SHARE_FOR_REMEDIES), 1500)
        remedies = mistakes.remedies(corpus, subject, searched, allowed, seed, masked_model)

    # A larger budget buys both more patterns and more texts for each.
    room = budget - subject.queries - SETTING_UP
    count = int(np.clip(math.sqrt(room / 7), 5, 200))
    explained = [corpus.answers.logits, *([] if before is None else [corpus.answers.values - before.values])]
    candidates = screen(corpus, explained, room // (3 * count) + 1)
    trials = [Trials(each, corpus, count, seed) for each in subjects]
    tested = _test(trials, candidates, budget, progress)
    reliance = judge(corpus, tested[0])
    return Inquiry(
        models=[each.model.name for each in subjects],
        sides=subject.sides,
        corpus=corpus,
        reliance=reliance,
        leaks=leaks(corpus, reliance),
        slices=[] if labels is None else slices(corpus),
        kinds=kinds,
        culprits=culprits,
        remedies=remedies,
        changes=None if before is None else changes(corpus, before, tested[1], tested[0]),
        tested=len(tested[0]),
        untested=candidates[len(tested[0]) :],
        texts_per_test=count,
        neutral=trials[0].neutral,
        budget=budget,
        caveats=[caveat for each in subjects for caveat in each.caveats(texts)],
        queries=max(each.queries for each in subjects),
    )


def _test(trials: Sequence[Trials], candidates: Sequence[Candidate], budget: int, progress: bool) -> list[list[Tested]]:
    """For each model, the same candidates: as many as the budget surely covers."""
    tested: list[list[Tested]] = [[] for _ in trials]
    first = trials[0].subject
    with progress_bar("Testing patterns", budget, done=first.queries, shown=progress) as advance:
        for cue in candidates:
            if any(own.subject.queries + own.cost + SETTING_UP > budget for own in trials):
                break
            spent = first.queries
            for own, found in zip(trials, tested, strict=True):
                found.append(Tested(cue, own.removing(cue), own.inserting(cue)))
            advance(first.queries - spent)
    return tested
