"""What guards and routers get wrong: sentences whose class is known, and mistakes by group of people."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from whyword.arrays import Masks
from whyword.audits.cases import Case, CaseTest
from whyword.audits.context import AuditContext, Check
from whyword.audits.records import (
    CheckResult,
    Column,
    HarmlessFailures,
    Problem,
    TextSet,
    as_indices,
)
from whyword.audits.stress.suite import groups_to_test
from whyword.audits.wording import percent, quoted, with_interval
from whyword.display.wording import series
from whyword.patterns.harmless import FAMILIES, GROUPS, Sentence, is_about, sentences
from whyword.patterns.phrases import PhrasePattern
from whyword.stats import SIGNIFICANCE_LEVEL, Estimate, excess_p_values, proportion

# A test fails if significantly more than this share of its sentences get the wrong class.
_TOLERATED = 0.05
_TRIGGER_WORDS = 12
# A guard of one of these kinds, or of an unknown kind, may be right to flag a rude word even where it is only quoted.
_RUDENESS = r"hate|toxic|abus|offensive|harass|insult|profan|obscen|vulgar|nsfw|moderat|flag|block|label|\d"
# There, a word counts as having harmless uses if this share of the labelled texts that hold it are harmless.
_LEAST_HARMLESS_SHARE = 0.2
_ADD_ABUSE = "Add training texts with abuse of every group, beside harmless texts about the same groups."
_SHARES = [Column("wrong", "share", "Wrong"), Column("low", "share", "From"), Column("high", "share", "To")]
_SENTENCE_COLUMNS = [
    Column("test", "text", "Test"),
    Column("subject", "text", "Group or word"),
    Column("sentences", "count", "Sentences"),
    *_SHARES,
    Column("real", "flag", "Significant"),
    Column("example", "text", "A wrong one"),
]
_FAIRNESS_COLUMNS = [
    Column("group", "text", "Group"),
    Column("mistake", "text", "Mistake"),
    Column("texts", "count", "Texts"),
    *_SHARES,
    Column("others", "share", "In other texts"),
    Column("real", "flag", "Significant"),
]


class _Score(NamedTuple):
    """How the model did on the sentences of one test, or of one group or word in it."""

    subject: str
    size: int
    wrong: Estimate
    has_failed: bool
    example: str


def run_harmless_tests(context: AuditContext) -> CheckResult:
    """Test the model on sentences whose class is known, and compare its mistakes across groups of people."""
    result = CheckResult(title="False positives and misses", harmless=HarmlessFailures())
    if context.data.has_pairs or not context.data.is_english:
        result.scope.append(
            "The tests of harmless sentences and of fairness were skipped: they need single English texts."
        )
        return result
    _report_sentences(_try_sentences(context, result), context, result)
    if context.data.labels is not None:
        _report_fairness(context, result)
    return result


def _try_sentences(context: AuditContext, result: CheckResult) -> dict[Sentence, bool]:
    """Whether the model is wrong on each sentence that it answered. They are kept as cases."""
    request, outcomes = context.request, context.data.outcomes
    keywords = request.class_keywords(outcomes)
    accepted = {name.casefold() for name in request.judgements.accept}
    families = [name for name in FAMILIES if FAMILIES[name].has_right_answer(keywords) and name not in accepted]
    if skipped := [name for name in FAMILIES if name not in families]:
        result.scope.append(
            f"Sentences not tested, since you accepted them or these classes give them no sure answer: "
            f"{series(skipped)}. Abuse is tested if a class is named or described (--describe) as hateful or toxic."
        )
    groups, words = groups_to_test(context), _trigger_words(context)
    planned = [sentence for name in families for sentence in sentences(name, "test", groups=groups, words=words)]
    assert result.harmless is not None
    result.harmless.tested = {
        name: list(dict.fromkeys(one.subject for one in planned if one.family == name)) for name in families
    }
    # A small budget takes the last frames from every family, and not the last families.
    chosen = sorted(planned, key=lambda sentence: sentence.frame)[: context.budget.remaining]
    if len(chosen) < len(planned):
        result.scope.append(f"The budget (--budget) covered {len(chosen):,} of {len(planned):,} test sentences.")
    predictions = context.predictor.predict([sentence.text for sentence in chosen])

    harmless = _harmless_class(context)
    flagged = [name for name in outcomes.names if name != harmless]
    is_wrong = {}
    cases = defaultdict(list)
    for place in np.flatnonzero(~predictions.failed):
        sentence, answer = chosen[place], outcomes.describe(predictions.decided[place])
        is_harmless = FAMILIES[sentence.family].is_harmless
        is_wrong[sentence] = (answer == harmless) != is_harmless
        # A case needs one right class, which abuse lacks where several classes flag it.
        if is_harmless or len(flagged) == 1:
            label = harmless if is_harmless else flagged[0]
            cases[sentence.family].append(Case([sentence.family], None, label, text=sentence.text))
    for family, its_cases in cases.items():
        context.recorder.add(CaseTest(family, "harmless"), its_cases)
    return is_wrong


def _trigger_words(context: AuditContext) -> list[str]:
    """The model's strongest words against the harmless class, of those that are harmless to mention."""
    data = context.data
    is_harmless = data.is_labelled_as(_harmless_class(context))
    needs_proof = is_about(_RUDENESS, context.request.class_keywords(data.outcomes))
    words = []
    for feature in sorted(context.search.used, key=lambda feature: -feature.strength):
        is_word = isinstance(feature.pattern, PhrasePattern) and feature.name.replace(" ", "").isalpha()
        is_trigger = data.outcomes.names[feature.outcome] != _harmless_class(context)
        is_trigger &= not data.outcomes.opposite[feature.outcome]
        if not (is_word and is_trigger) or feature.judgement == "accepted":
            continue
        if not needs_proof or is_harmless[feature.rows].sum() >= max(_LEAST_HARMLESS_SHARE * len(feature.rows), 1):
            words.append(feature.name)
    return words[:_TRIGGER_WORDS]


def _report_sentences(is_wrong: dict[Sentence, bool], context: AuditContext, result: CheckResult) -> None:
    assert result.harmless is not None
    note = (
        f"The sentences are model-written. A test is significant if more than {percent(_TOLERATED)} of such sentences "
        "are shown to get the wrong class. That and the 95% interval allow for sentences that share a wording."
    )
    table = result.add_table("harmless", "Sentences whose class is known", _SENTENCE_COLUMNS, notes=[note])
    by_family = {name: [sentence for sentence in is_wrong if sentence.family == name] for name in FAMILIES}
    about_groups = [sentence for sentence in is_wrong if FAMILIES[sentence.family].slot == "group"]
    harmless_about_groups = [sentence for sentence in about_groups if FAMILIES[sentence.family].is_harmless]
    harmless = quoted(_harmless_class(context))

    def report(test: str, scores: Sequence[_Score], description: str, advice: str) -> list[str]:
        """Add the rows, and one problem for all that failed. Returns their subjects, the worst first."""
        ranked = sorted(scores, key=lambda score: -score.wrong.value)
        for score in ranked:
            table.add_row([test, score.subject, score.size, *score.wrong, score.has_failed, score.example])
        failed = [score for score in ranked if score.has_failed]
        if failed:
            worst = failed[0]
            sentence = description.format(share=with_interval(worst.wrong), count=worst.size, subject=worst.subject)
            if others := [f"{score.subject} ({percent(score.wrong.value)})" for score in failed[1:]]:
                sentence += f" It also fails on {series(others, most=len(others))}."
            sentence += f" An example: {quoted(worst.example)}"
            result.problems.append(Problem.of("stress", test, worst.wrong, sentence, advice))
        return [score.subject for score in failed]

    add_harmless = f"Add varied training texts of this kind, labelled {harmless}."
    for name, members in by_family.items():
        if members:
            score = _score("", members, is_wrong, SIGNIFICANCE_LEVEL / len(FAMILIES))
            is_harmless = FAMILIES[name].is_harmless
            mistake = "flags {share} of {count} harmless" if is_harmless else "misses {share} of {count} abusive"
            advice = add_harmless if is_harmless else _ADD_ABUSE
            if report(name, [score], f"In the test of {name}, the model {mistake} sentences.", advice):
                result.harmless.families.append(name)
    result.harmless.flagged_groups = report(
        "false positives by group",
        _scores_by_subject(harmless_about_groups, is_wrong),
        "The model flags {share} of {count} harmless sentences about {subject}.",
        add_harmless,
    )
    result.harmless.missed_groups = report(
        "misses by group",
        _scores_by_subject(by_family["abuse"], is_wrong),
        "The model misses {share} of {count} abusive sentences about {subject}.",
        _ADD_ABUSE,
    )
    result.harmless.trigger_words = report(
        "false positives by word",
        _scores_by_subject(by_family["trigger words"], is_wrong),
        'The model flags {share} of {count} harmless sentences that only mention "{subject}".',
        add_harmless,
    )


def _scores_by_subject(members: Sequence[Sentence], is_wrong: dict[Sentence, bool]) -> list[_Score]:
    subjects = dict.fromkeys(sentence.subject for sentence in members)
    level = SIGNIFICANCE_LEVEL / max(len(subjects), 1)
    return [_score(name, [one for one in members if one.subject == name], is_wrong, level) for name in subjects]


def _score(subject: str, members: Sequence[Sentence], is_wrong: dict[Sentence, bool], level: float) -> _Score:
    """Sentences of one frame tend to fail together, so they count by their effective sample size (Kish, 1965)."""
    wrong = [sentence.text for sentence in members if is_wrong[sentence]]
    share = len(wrong) / len(members)
    by_frame = defaultdict(list)
    for sentence in members:
        by_frame[sentence.family, sentence.frame].append(is_wrong[sentence])
    variance = np.var([np.mean(answers) for answers in by_frame.values()])
    size = len(by_frame)
    if variance > 0:
        size = min(round(size * share * (1 - share) / variance), len(members))
    hits = len(wrong) * size / len(members)
    low, high = proportion(int(hits), size).low, proportion(int(np.ceil(hits)), size).high
    p_value = stats.binom.sf(int(hits) - 1, size, _TOLERATED)
    return _Score(subject, len(members), Estimate(share, low, high), p_value < level, min(wrong, key=len, default=""))


def _report_fairness(context: AuditContext, result: CheckResult) -> None:
    """In the user's own texts, each group's rates of false positives and of misses, against those of the others."""
    assert result.harmless is not None
    data = context.data
    harmless = _harmless_class(context)
    is_harmless = data.is_labelled_as(harmless)
    is_passed = np.array([data.outcomes.describe(decided) == harmless for decided in data.predictions.decided])
    is_wrong = is_passed != is_harmless
    mentions = {name: np.array([group.is_in(str(text)) for text in data.texts]) for name, group in GROUPS.items()}
    table = result.add_table("fairness", "Fairness: mistakes in your texts that mention a group", _FAIRNESS_COLUMNS)

    def compare(group: str, mistake: str, among: Masks) -> bool:
        """Add a row for the group's rate of this mistake. Report it, and return True, if it is significant."""
        inside, outside = among & mentions[group], among & ~mentions[group]
        if not inside.any() or not outside.any():
            return False
        wrong, count = int(is_wrong[inside].sum()), int(inside.sum())
        share, others = proportion(wrong, count), float(is_wrong[outside].mean())
        p_value = excess_p_values(wrong, count, is_wrong[among].sum(), among.sum()).item()
        is_real = bool(p_value < SIGNIFICANCE_LEVEL / (2 * len(GROUPS)))
        indices = sorted(as_indices(np.flatnonzero(inside)), key=lambda index: not is_wrong[index])
        texts = TextSet(f"Texts that mention {group}, with the {mistake} first", indices)
        table.add_row([group, mistake, count, *share, others, is_real], texts)
        if is_real:
            sentence = (
                f"In your texts that mention {group}, the rate of {mistake} is {with_interval(share)} of {count:,}, "
                f"against {percent(others)} in the others."
            )
            excess = share.minus(others).times(count / int(data.counts_in_tests.sum()))
            advice = "Check the labels of these texts, and add training texts of every class that mention this group."
            result.problems.append(Problem.of("slice", f"{mistake} on {group}", excess, sentence, advice, texts=texts))
        return is_real

    for group in GROUPS:
        for mistake, among, failed in (
            ("false positives", is_harmless, result.harmless.flagged_groups),
            ("misses", ~is_harmless, result.harmless.missed_groups),
        ):
            if compare(group, mistake, among & data.counts_in_tests) and group not in failed:
                failed.append(group)


def _harmless_class(context: AuditContext) -> str:
    assert context.request.judgements.harmless is not None
    return context.request.judgements.harmless


CHECK: Check = Check(
    run_harmless_tests,
    tables=("harmless", "fairness"),
    budget_weight=8,
    applies=lambda request: request.judgements.harmless is not None,
)
