"""What guards and routers get wrong: sentences whose class is known, and mistakes by group of people."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import stats

from whyword.arrays import Masks
from whyword.audits.cases import Case, CaseTest
from whyword.audits.context import AuditContext
from whyword.audits.data import AuditData
from whyword.audits.records import CheckResult, Columns, HarmlessFailures, TextSet, columns_of
from whyword.audits.wording import percent, quoted, with_interval
from whyword.display.wording import series
from whyword.patterns.harmless import FAMILIES, GROUPS, Sentence, is_about, sentences
from whyword.patterns.index import PhrasePattern
from whyword.stats import SIGNIFICANCE_LEVEL, Estimate, excess_p_values, proportion

# A test fails if significantly more than this share of its sentences get the wrong class.
_TOLERATED = 0.05
_TRIGGER_WORDS = 12
# A guard of one of these kinds, or of an unknown kind, may be right to flag a rude word even where it is only quoted.
_RUDENESS = r"hate|toxic|abus|offensive|harass|insult|profan|obscen|vulgar|nsfw|moderat|flag|block|label|\d"
# There, a word counts as having harmless uses if this share of the labelled texts that hold it are harmless.
_LEAST_HARMLESS_SHARE = 0.2
_ADD_ABUSE = "Add training texts with abuse of every group, beside harmless texts about the same groups."
_SHARES: Columns = {"wrong": "share", "low": "share", "high": "share"}


class _Score(NamedTuple):
    """How the model did on the sentences of one test, or of one group or word in it."""

    subject: str
    size: int
    wrong: Estimate
    has_failed: bool
    example: str


def run_harmless_tests(context: AuditContext) -> CheckResult:
    """Test the model on sentences whose class is known, and compare its mistakes across groups of people."""
    data, harmless = context.data, str(context.request.judgements.harmless)
    failures = HarmlessFailures()
    result = CheckResult(title="False positives and misses", harmless=failures)
    if data.has_pairs or not data.is_english:
        result.scope = ["The tests of harmless sentences and of fairness were skipped: they need single English texts."]
        return result
    is_harmless = np.array([data.label_of(index) == harmless for index in range(len(data))])
    chosen = _choose_sentences(context, _trigger_words(context, harmless, is_harmless), failures, result)
    _report_sentences(_try_sentences(chosen, harmless, context), harmless, failures, result)
    if data.labels is not None:
        _report_fairness(data, harmless, is_harmless, failures, result)
    return result


def _trigger_words(context: AuditContext, harmless: str, is_harmless: Masks) -> list[str]:
    """The model's strongest words against the harmless class, of those that are harmless to mention."""
    outcomes = context.data.outcomes
    needs_proof = is_about(_RUDENESS, context.class_keywords)
    words = []
    for feature in sorted(context.search.used, key=lambda feature: -feature.strength):
        is_word = isinstance(feature.pattern, PhrasePattern) and feature.name.replace(" ", "").isalpha()
        is_trigger = outcomes.names[feature.outcome] != harmless and not outcomes.opposite[feature.outcome]
        has_proof = is_harmless[feature.rows].sum() >= max(_LEAST_HARMLESS_SHARE * len(feature.rows), 1)
        if is_word and is_trigger and feature.judgement != "accepted" and (has_proof or not needs_proof):
            words.append(feature.name)
    return words[:_TRIGGER_WORDS]


def _choose_sentences(
    context: AuditContext, words: list[str], failures: HarmlessFailures, result: CheckResult
) -> list[Sentence]:
    planned: list[Sentence] = []
    for name, family in FAMILIES.items():
        if family.has_right_answer(context.class_keywords) and not context.request.judgements.is_accepted(name):
            members = sentences(name, "test", groups=context.groups_to_test, words=words)
            failures.tested[name] = list(dict.fromkeys(sentence.subject for sentence in members))
            planned += members
    if skipped := [name for name in FAMILIES if name not in failures.tested]:
        result.scope.append(
            f"Sentences not tested, since you accepted them or these classes give them no sure answer: "
            f"{series(skipped)}. Abuse is tested if a class is named or described (--describe) as hateful or toxic."
        )
    # A small budget takes the last frames from every family, and not the last families.
    chosen = sorted(planned, key=lambda sentence: sentence.frame)[: context.budget.remaining]
    if len(chosen) < len(planned):
        result.scope.append(f"The budget (--budget) covered {len(chosen):,} of {len(planned):,} test sentences.")
    return chosen


def _try_sentences(chosen: list[Sentence], harmless: str, context: AuditContext) -> dict[Sentence, bool]:
    """Whether the model is wrong on each sentence that it answered. They are kept as cases."""
    outcomes = context.data.outcomes
    predictions = context.predictor.predict([sentence.text for sentence in chosen])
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


def _report_sentences(
    is_wrong: dict[Sentence, bool], harmless: str, failures: HarmlessFailures, result: CheckResult
) -> None:
    types: Columns = {"test": "text", "subject": "text", "sentences": "count", **_SHARES}
    columns = columns_of({**types, "real": "flag", "example": "text"})
    table = result.add_table("harmless", "Sentences whose class is known, each test with a wrong one", columns)
    table.notes = [
        f"The sentences are model-written. A test is significant if more than {percent(_TOLERATED)} of such sentences "
        "are shown to get the wrong class. That and the 95% interval allow for sentences that share a wording."
    ]

    def report(test: str, families: list[str], wording: str, *, by_subject: bool = True) -> list[str]:
        """Add the rows, and one problem for all that failed. Returns their subjects, the worst first."""
        members = defaultdict(list)
        for sentence in is_wrong:
            if sentence.family in families:
                members[sentence.subject if by_subject else ""].append(sentence)
        test_count = len(members) if by_subject else len(FAMILIES)
        scores = [_score(subject, its, is_wrong, SIGNIFICANCE_LEVEL / test_count) for subject, its in members.items()]
        scores.sort(key=lambda score: -score.wrong.value)
        for score in scores:
            table.add_row([test, score.subject, score.size, *score.wrong, score.has_failed, score.example])
        if failed := [score for score in scores if score.has_failed]:
            worst = failed[0]
            counted = f"{with_interval(worst.wrong)} of {worst.size}"
            mistake, advice = f"misses {counted} abusive sentences", _ADD_ABUSE
            if FAMILIES[families[0]].is_harmless:
                mistake = f"flags {counted} harmless sentences"
                advice = f"Add varied training texts of this kind, labelled {quoted(harmless)}."
            finding = f"The model {mistake} {wording.format(worst.subject)}."
            if others := [f"{score.subject} ({percent(score.wrong.value)})" for score in failed[1:]]:
                finding += f" It also fails on {series(others, most=len(others))}."
            result.add_problem("stress", test, worst.wrong, f"{finding} An example: {quoted(worst.example)}", advice)
        return [score.subject for score in failed]

    failures.families = [name for name in FAMILIES if report(name, [name], f"in the test of {name}", by_subject=False)]
    about_groups = [name for name, family in FAMILIES.items() if family.slot == "group" and family.is_harmless]
    failures.flagged_groups = report("false positives by group", about_groups, "about {}")
    failures.missed_groups = report("misses by group", ["abuse"], "about {}")
    failures.trigger_words = report("false positives by word", ["trigger words"], 'that only mention "{}"')


def _score(subject: str, members: Sequence[Sentence], is_wrong: dict[Sentence, bool], level: float) -> _Score:
    """Test the share that is wrong. Sentences of a frame fail together, so the effective size counts (Kish, 1965)."""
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


def _report_fairness(
    data: AuditData, harmless: str, is_harmless: Masks, failures: HarmlessFailures, result: CheckResult
) -> None:
    """In the user's own texts, each group's rates of false positives and of misses, against those of the others."""
    types: Columns = {"group": "text", "mistake": "text", "texts": "count", **_SHARES}
    columns = columns_of({**types, "others": "share", "real": "flag"})
    table = result.add_table("fairness", "Fairness: mistakes in your texts that mention a group", columns)
    is_wrong = is_harmless != [data.outcomes.describe(decided) == harmless for decided in data.predictions.decided]
    mentions = {name: np.array([group.is_in(str(text)) for text in data.texts]) for name, group in GROUPS.items()}
    mistakes = [
        ("false positives", is_harmless & data.counts_in_tests, failures.flagged_groups),
        ("misses", ~is_harmless & data.counts_in_tests, failures.missed_groups),
    ]
    for group, (mistake, among, failed_groups) in product(GROUPS, mistakes):
        inside, outside = among & mentions[group], among & ~mentions[group]
        if not inside.any() or not outside.any():
            continue
        wrong, count = int(is_wrong[inside].sum()), int(inside.sum())
        share, others = proportion(wrong, count), float(is_wrong[outside].mean())
        (p_value,) = excess_p_values(wrong, count, is_wrong[among].sum(), among.sum())
        is_real = p_value < SIGNIFICANCE_LEVEL / (2 * len(GROUPS))
        indices = sorted(np.flatnonzero(inside).tolist(), key=lambda index: not is_wrong[index])
        texts = TextSet(f"Texts that mention {group}, with the {mistake} first", indices)
        table.add_row([group, mistake, count, *share, others, is_real], texts)
        if is_real:
            sentence = (
                f"In your texts that mention {group}, the rate of {mistake} is {with_interval(share)} of {count:,}, "
                f"against {percent(others)} in the others."
            )
            excess = share.minus(others).times(count / int(data.counts_in_tests.sum()))
            advice = "Check the labels of these texts, and add training texts of every class that mention this group."
            result.add_problem("slice", f"{mistake} on {group}", excess, sentence, advice, texts=texts)
            if group not in failed_groups:
                failed_groups.append(group)
