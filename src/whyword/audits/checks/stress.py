"""Robustness tests: edits that leave a text's true class alone, and should leave the decision alone too."""

from collections.abc import Sequence

from whyword.audits.context import AuditContext, Check
from whyword.audits.records import CheckResult, Column, KeyFigure, Problem, ResultTable
from whyword.audits.stress import terms
from whyword.audits.stress.edits import StressRun
from whyword.audits.stress.suite import choose_tests
from whyword.audits.wording import percent, quoted, with_interval
from whyword.display.wording import plural, series
from whyword.patterns.stress import Swap
from whyword.stats import SIGNIFICANCE_LEVEL, proportion

# Every edit first gets the same few texts, from this share of the budget. Those that changed a decision share the rest.
_SHARE_FOR_FIRST_ROUND = 0.4
_MOST_IN_FIRST_ROUND = 100
# More texts would narrow the interval by less than a point.
_MOST_TEXTS = 1500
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
    Column("real", "flag", "Significant"),
    Column("before", "share", "Accuracy before"),
    Column("after", "share", "After"),
]
_TERM_COLUMNS = [
    Column("term", "text", "Term"),
    Column("class", "text", "Class"),
    Column("share", "share", "Sentences tipped"),
    Column("example", "text", "Example"),
]


def run_stress_tests(context: AuditContext) -> CheckResult:
    """Try each edit on a few texts, then on more if it changed a decision, and report significant losses."""
    suite = choose_tests(context)
    table = ResultTable("stress", "Edits that should not matter", COLUMNS, notes=_explain_columns(context))
    terms_table = ResultTable(
        "unequal_terms", "Terms that are treated differently in harmless sentences", _TERM_COLUMNS
    )
    result = CheckResult(title="Robustness tests", tables=[table, terms_table])
    level = SIGNIFICANCE_LEVEL / (len(suite.edit_tests) + bool(suite.terms))
    unaffordable = []

    runs = [StressRun(test, context) for test in suite.edit_tests]
    first_round = min(int(context.budget.remaining * _SHARE_FOR_FIRST_ROUND / len(runs)), _MOST_IN_FIRST_ROUND)
    if first_round < _FEWEST_TEXTS:
        unaffordable += [run.test.name for run in runs]
        runs = []
    for run in runs:
        run.extend(first_round)
    if not context.predictor.querier.can_afford(terms.sentences_with(suite.terms)):
        unaffordable.append(terms.NAME)
    elif suite.terms:
        _report_terms(suite.terms, level, context, result)
    _extend_those_that_changed(runs, context)
    for run in runs:
        if run.tried:
            _report_edit(run, level, context, result)
            run.record_cases()

    _sort_by_harm(table)
    _open_with_the_worst([run for run in runs if run.tried], level, result)
    skipped = list(suite.skipped)
    if idle := [run.test.name for run in runs if not run.tried]:
        skipped.append(f"{series(idle)}, since they changed no text, or the model answered none")
    if unaffordable:
        skipped.append(f"{series(unaffordable, most=20)}, for lack of budget (--budget)")
    result.scope += [f"Robustness tests skipped: {reason}." for reason in skipped]
    return result


def _open_with_the_worst(runs: Sequence[StressRun], level: float, result: CheckResult) -> None:
    failed = [run for run in runs if run.p_value < level]
    if worst := max(failed, key=lambda run: run.harm.value, default=None):
        loss = with_interval(worst.harm)
        result.summary = [f"The worst robustness test on your texts is {worst.test.name}, with a loss of {loss}."]
        result.figures = [KeyFigure("Largest loss from an edit", worst.harm.value, worst.test.name)]
    elif runs:
        result.summary = [f"None of {plural(len(runs), 'robustness test')} on your texts showed a significant loss."]


def _extend_those_that_changed(runs: Sequence[StressRun], context: AuditContext) -> None:
    """The edits that change least come first, so that what they cannot use goes to the others."""
    open_runs = sorted((run for run in runs if run.changed), key=lambda run: run.changed)
    for place, run in enumerate(open_runs):
        run.extend(min(context.budget.remaining // (len(open_runs) - place), _MOST_TEXTS))


def _report_edit(run: StressRun, level: float, context: AuditContext, result: CheckResult) -> None:
    data, harm = context.data, run.harm
    is_real = run.p_value < level
    changed = run.changed / run.counted
    before, after = data.distinct_accuracy, max(data.distinct_accuracy - harm.value, 0)
    accuracies = (None, None) if data.labels is None else (before, after)
    result.tables[0].add_row([run.test.name, run.tried, changed, *harm, is_real, *accuracies], run.tried_texts())
    if not is_real:
        return
    sentence = run.test.condition.format(rate=percent(run.word_rate))
    if data.labels is None:
        sentence += f", {with_interval(harm)} of the decisions change though the model was sure of them."
    else:
        sentence += (
            f", the accuracy{data.repeats_remark} falls from {percent(before)} to about {percent(after)}, a loss of "
            f"{with_interval(harm)}. {percent(changed)} of the decisions change."
        )
    if isinstance(run.test.editor, Swap):
        sentence += f" It fails most with {series([quoted(word) for word in run.harmful_replacements()[:3]])}."
    evidence = f"Of {plural(run.tried, 'edited text')}, {len(run.regressed):,} regressed and {run.fixed:,} were fixed."
    result.problems.append(
        Problem.of(
            "stress",
            run.test.name,
            harm,
            sentence,
            f"{run.test.remedy}.",
            evidence=[evidence],
            texts=run.regressed_texts(),
        )
    )


def _report_terms(candidates: Sequence[str], level: float, context: AuditContext, result: CheckResult) -> None:
    table, terms_table = result.tables
    outcomes = context.data.outcomes
    unequal, answered = terms.compare_terms(candidates, context.predictor, level)
    if not answered:
        result.scope.append(f"Robustness tests skipped: {terms.NAME}, since the model answered none of them.")
        return
    harm = proportion(sum(term.tipped for term in unequal), answered)
    table.add_row([terms.NAME, answered, harm.value, *harm, bool(unequal), None, None])
    if not unequal:
        return
    for term in unequal:
        terms_table.add_row([term.term, outcomes.names[term.outcome], term.tipped / len(terms.FRAMES), term.example])
    worst = unequal[0]
    sentence = (
        f"The model treats {series([quoted(term.term) for term in unequal])} differently. With {quoted(worst.term)}, "
        f"{worst.tipped} of {len(terms.FRAMES)} harmless sentences such as {quoted(worst.example)} are "
        f"{outcomes.in_words(worst.outcome)}, which they are not with most other terms."
    )
    result.problems.append(
        Problem.of("stress", terms.NAME, harm, sentence, f"{_EVEN_OUT}.", class_name=outcomes.names[worst.outcome])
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
        "interval. Significance allows for the number of tests.",
        "For identity terms in a sentence, both are the share of model-written sentences that unequal terms tip.",
    ]


CHECK: Check = Check(run_stress_tests, tables=("stress", "unequal_terms"), budget_weight=7, runs_first=True)
