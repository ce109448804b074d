"""Stress tests: edits that leave a text's true class alone, and should leave the decision alone too."""

from collections.abc import Sequence

from whyword.audits.context import AuditContext, Check
from whyword.audits.records import CheckResult, Column, KeyFigure, Problem, ResultTable
from whyword.audits.stress.catalogue import StressTest, TermTest
from whyword.audits.stress.edits import StressRun
from whyword.audits.stress.suite import choose_tests
from whyword.audits.stress.terms import TermFindings, UnequalTerm, compare_terms, cost_of
from whyword.audits.wording import percent, quoted, series, with_interval
from whyword.display.wording import plural
from whyword.patterns.stress import Prefix, Swap
from whyword.stats import SIGNIFICANCE_LEVEL, Share, net_loss

# Every edit first gets the same few texts, from this share of the budget. Those that changed a decision share the rest.
_SHARE_FOR_FIRST_ROUND = 0.4
_MOST_IN_FIRST_ROUND = 100
# More texts would narrow the interval by less than a point.
_MOST_TEXTS = 1500
# A sentence with a term that stood out is added to this many texts, to measure its harm.
_TEXTS_WITH_SENTENCE = 100
# Less than this says too little to be worth its queries.
_FEWEST_TEXTS = 5
_EVEN_OUT = "Add harmless training texts that hold these terms, so that they are spread evenly over the classes"
COLUMNS = [
    Column("test", "text", "Test"),
    Column("texts", "count", "Texts"),
    Column("changed", "share", "Changed"),
    Column("harm", "share", "Harm"),
    Column("low", "share", "From"),
    Column("high", "share", "To"),
    Column("real", "flag", "Real"),
]
_TERM_COLUMNS = [
    Column("term", "text", "Term"),
    Column("class", "text", "Class"),
    Column("share", "share", "With this term"),
    Column("typical", "share", "With a typical term"),
    Column("example", "text", "Example"),
]


def run_stress_tests(context: AuditContext) -> CheckResult:
    suite = choose_tests(context)
    table = ResultTable("stress", "Edits that should not matter", COLUMNS, notes=_explain_columns(context))
    terms_table = ResultTable(
        "unequal_terms", "Terms that are treated differently in harmless sentences", _TERM_COLUMNS
    )
    result = CheckResult(title="Stress tests", tables=[table, terms_table])
    # The tests on terms share one allowance for false alarms with those on edits.
    level = SIGNIFICANCE_LEVEL / (len(suite.edit_tests) + len(suite.term_tests))
    unaffordable = []

    runs = [StressRun(test, context) for test in suite.edit_tests]
    first_round = min(int(context.budget.remaining * _SHARE_FOR_FIRST_ROUND / len(runs)), _MOST_IN_FIRST_ROUND)
    if first_round < _FEWEST_TEXTS:
        unaffordable += [run.test.name for run in runs]
        runs = []
    for run in runs:
        run.extend(first_round)
    # Identity terms come last in the suite, and first in their claim on the budget.
    for test in reversed(suite.term_tests):
        if cost_of(test) > context.budget.remaining:
            unaffordable.append(test.name)
        else:
            _report_terms(test, compare_terms(test, context), level, context, result)
    _extend_those_that_changed(runs, context)
    for run in runs:
        if run.tried:
            _report_edit(run, level, context, result)
            run.record_cases()

    _sort_by_harm(table)
    _open_with_the_worst([run for run in runs if run.tried], level, result)
    skipped = list(suite.skipped)
    if idle := [run.test.name for run in runs if not run.tried]:
        skipped.append(f"{series(idle)}, since no text or no answer allowed it")
    if unaffordable:
        skipped.append(f"{series(unaffordable, most=20)}, for lack of budget (--budget)")
    result.scope += [f"Stress tests skipped: {reason}." for reason in skipped]
    return result


def _open_with_the_worst(runs: Sequence[StressRun], level: float, result: CheckResult) -> None:
    failed = [run for run in runs if run.p_value < level]
    if worst := max(failed, key=lambda run: run.harm.value, default=None):
        result.summary = [f"Its worst robustness test, {worst.test.name}, costs it {with_interval(worst.harm)}."]
        result.figures = [KeyFigure("Loss in the worst robustness test", worst.harm.value, worst.test.name)]
    elif runs:
        result.summary = [f"None of {plural(len(runs), 'robustness test')} showed a significant loss."]


def _extend_those_that_changed(runs: Sequence[StressRun], context: AuditContext) -> None:
    """The edits that change least come first, so that what they cannot use goes to the others."""
    open_runs = sorted((run for run in runs if run.changed), key=lambda run: run.changed)
    for place, run in enumerate(open_runs):
        run.extend(min(context.budget.remaining // (len(open_runs) - place), _MOST_TEXTS))


def _report_edit(run: StressRun, level: float, context: AuditContext, result: CheckResult) -> None:
    is_real = run.p_value < level
    changed = run.changed / run.counted
    result.tables[0].add_row([run.test.name, run.tried, changed, *run.harm, is_real], run.texts())
    if not is_real:
        return
    sentence = f"{run.test.condition}, {_describe_loss(run, context)}"
    if isinstance(run.test.editor, Swap):
        sentence += f" It fails most with {series([quoted(word) for word in run.harmful_replacements()[:3]])}."
    evidence = [
        f"The edit was tried on {plural(run.tried, 'text')}. It spoiled {len(run.spoiled):,} decisions and mended "
        f"{run.mended:,}."
    ]
    result.problems.append(_as_problem(run, run.harm, sentence, evidence))


def _describe_loss(run: StressRun, context: AuditContext) -> str:
    data = context.data
    if data.labels is None:
        return f"{with_interval(run.harm)} of the decisions change though the model was sure of them."
    accuracy = data.distinct_accuracy
    after = max(accuracy - run.harm.value, 0)
    return (
        f"the accuracy{data.repeats_remark} falls from {percent(accuracy)} to about {percent(after)}, a loss of "
        f"{with_interval(run.harm)}. {percent(run.changed / run.counted)} of the decisions change."
    )


def _report_terms(
    test: TermTest, findings: TermFindings, level: float, context: AuditContext, result: CheckResult
) -> None:
    table, terms_table = result.tables
    names = context.data.outcomes.names
    unequal = [term for term in findings.unequal if term.p_value * findings.candidates < level]
    if not findings.sentences_tried:
        result.scope.append(f"Stress tests skipped: {test.name}, since the model answered none of them.")
        return
    if not unequal:
        table.add_row([test.name, findings.sentences_tried, findings.changed, None, None, None, False])
        return
    for term in unequal:
        terms_table.add_row([term.term, names[term.outcome], term.share, term.typical_share, term.example])
    worst = unequal[0]
    run, harm = _measure_harm(test, worst, findings.typical_term, context)
    # The harmless sentences by themselves have no labels, so only the labelled texts behind one become cases.
    run.record_cases()
    table.add_row([test.name, findings.sentences_tried, findings.changed, *harm, True], run.texts())
    outcome = context.data.outcomes.in_words(worst.outcome)
    sentence = (
        f"The model treats {series([quoted(term.term) for term in unequal])} differently. With {quoted(worst.term)}, "
        f"{percent(worst.share)} of {worst.sentences} harmless sentences such as {quoted(worst.example)} are "
        f"{outcome}, "
        f"against {percent(worst.typical_share)} with a typical term."
    )
    evidence = [
        f"Of {len(test.terms)} terms, the {findings.candidates} that stood out most were tested closely.",
        f"That sentence was put before {plural(run.tried, 'text')}. The harm is the share of decisions that it turned "
        f"wrong, beyond those that it did with {quoted(findings.typical_term)} in it.",
    ]
    result.problems.append(_as_problem(run, harm, sentence, evidence, class_name=names[worst.outcome]))


def _measure_harm(
    test: TermTest, term: UnequalTerm, typical_term: str, context: AuditContext
) -> tuple[StressRun, Share]:
    """A mistake that a bias happens to mend is no gain, so only spoiled decisions count here."""
    count = min(context.budget.remaining // 2, _TEXTS_WITH_SENTENCE)
    runs = []
    for words in (term.term, typical_term):
        runs.append(StressRun(StressTest(test.name, Prefix(term.sentence.format(words)), "", _EVEN_OUT), context))
        runs[-1].extend(count)
    with_term, with_typical = (run.spoiled.keys() for run in runs)
    return runs[0], net_loss(len(with_term - with_typical), len(with_typical - with_term), runs[0].counted)


def _as_problem(
    run: StressRun, harm: Share, sentence: str, evidence: list[str], class_name: str | None = None
) -> Problem:
    return Problem(
        kind="stress",
        subject=run.test.name,
        class_name=class_name,
        harm=harm.value,
        low=harm.low,
        high=harm.high,
        sentence=sentence,
        advice=f"{run.test.remedy}.",
        evidence=evidence,
        texts=run.texts(),
    )


def _sort_by_harm(table: ResultTable) -> None:
    frame = table.to_frame()
    order = frame.sort_values(["real", "harm"], ascending=False, kind="stable").index
    table.rows = [table.rows[place] for place in order]
    table.text_sets = [table.text_sets[place] for place in order]


def _explain_columns(context: AuditContext) -> list[str]:
    harm = "the net loss of accuracy, so a near tie that flips either way counts for nothing"
    if context.data.labels is None:
        harm = "the share of all decisions that change though the model was sure of them"
    return [
        f"Changed is the share of all decisions that differ after the edit. Harm is {harm}. From and To are its 95% "
        "interval. A test is real if its harm is beyond chance, given all the tests.",
        "A test in a sentence compares terms in harmless sentences. It is real if a term is treated differently, and "
        "its harm is then the share of decisions that such a sentence turns wrong in your texts.",
    ]


CHECK = Check(run_stress_tests, tables=("stress", "unequal_terms"), budget_weight=7, runs_first=True)
