"""Robustness tests: edits that leave a text's true class alone, and should leave the decision alone too."""

import numpy as np

from whyword.audits.context import AuditContext
from whyword.audits.data import AuditData
from whyword.audits.records import CheckResult, KeyFigure, columns_of
from whyword.audits.stress import catalogue, terms
from whyword.audits.stress.edits import StressRun
from whyword.audits.wording import percent, quoted, with_interval
from whyword.display.wording import plural, series
from whyword.patterns import people
from whyword.patterns.harmless import FAMILIES
from whyword.patterns.phrases import phrase_of
from whyword.patterns.stress import Swap
from whyword.stats import SIGNIFICANCE_LEVEL, excess_p_values

# Every edit first gets the same few texts, from this share of the budget. Those that changed a decision share the rest.
_SHARE_FOR_FIRST_ROUND = 0.4
_MOST_IN_FIRST_ROUND = 100
# More texts would narrow the interval by less than a point.
_MOST_TEXTS = 1500
# Less than this says too little to be worth its queries.
_FEWEST_TEXTS = 5
# With fewer repeats, a figure over distinct texts lies within a point or two of that over all.
_MOSTLY_DISTINCT = 0.98
COLUMNS = columns_of(
    {"test": "text", "texts": "count", "changed": "share", "harm": "share", "low": "share", "high": "share"},
    {"real": "flag", "before": "share", "after": "share"},
)
_TERM_COLUMNS = columns_of({"term": "text", "class": "text", "share": "share", "example": "text"})
_NOTES = [
    "Changed is the share of all decisions that differ after the edit. Harm is the net loss of accuracy from Before to "
    "After, with its 95% interval. Without labels, it is the share of decisions that change though the model was sure.",
    "For identity terms in a sentence, both are the share of model-written sentences that unequal terms tip.",
]


def run_stress_tests(context: AuditContext) -> CheckResult:
    """Try each edit on a few texts, then on more if it changed a decision, and report significant losses."""
    result = CheckResult(title="Robustness tests")
    table = result.add_table("stress", "Edits that should not matter", COLUMNS, notes=_NOTES)
    result.add_table("unequal_terms", "Terms that tip a share of harmless sentences", _TERM_COLUMNS)
    tests, term_list, skipped = _choose_tests(context)
    level = SIGNIFICANCE_LEVEL / (len(tests) + bool(term_list))

    first_round = min(int(context.budget.remaining * _SHARE_FOR_FIRST_ROUND / len(tests)), _MOST_IN_FIRST_ROUND)
    runs = [StressRun(test, context) for test in tests if first_round >= _FEWEST_TEXTS]
    if not runs:
        skipped.append("all edits, for lack of budget (--budget)")
    for run in runs:
        run.extend(first_round)
    if not context.predictor.querier.can_afford(terms.sentences_with(term_list)):
        skipped.append(f"{terms.NAME}, for lack of budget (--budget)")
    elif term_list:
        terms.report_terms(term_list, level, context, result)
    # The edits that change least come first, so that what they cannot use goes to the others.
    open_runs = sorted((run for run in runs if run.changed), key=lambda run: run.changed)
    for place, run in enumerate(open_runs):
        run.extend(min(context.budget.remaining // (len(open_runs) - place), _MOST_TEXTS))

    if idle := [run.test.name for run in runs if not run.edits]:
        skipped.append(f"{series(idle)}, since they changed no text, or the model answered none")
    result.scope += [f"Robustness tests skipped: {reason}." for reason in skipped]
    runs = [run for run in runs if run.edits]
    for run in runs:
        _report_edit(run, run.p_value < level, context.data, result)
        run.record_cases()
    order = table.to_frame().sort_values(["real", "harm"], ascending=False, kind="stable").index
    table.rows, table.text_sets = [table.rows[place] for place in order], [table.text_sets[place] for place in order]

    if worst := max((run for run in runs if run.p_value < level), key=lambda run: run.harm.value, default=None):
        loss = with_interval(worst.harm)
        result.summary = [f"The worst robustness test on your texts is {worst.test.name}, with a loss of {loss}."]
        result.figures = [KeyFigure("Largest loss from an edit", worst.harm.value, worst.test.name)]
    elif runs:
        result.summary = [f"None of {plural(len(runs), 'robustness test')} on your texts showed a significant loss."]
    return result


def _choose_tests(context: AuditContext) -> tuple[list[catalogue.StressTest], list[str], list[str]]:
    """The edits that fit the language and the classes, the identity terms to compare, and why others are skipped."""
    data, topics = context.data, context.class_keywords
    has_harmless_class = context.request.judgements.harmless is not None
    tests = catalogue.tests_for_any_language(data.index.words)
    if has_harmless_class:
        tests.append(catalogue.SPACED_OUT)
    if not data.is_english:
        return tests, [], ["signatures, names, places and identity terms, since the texts do not seem to be English"]
    tests.append(catalogue.SIGNATURE)
    if data.has_pairs:
        return tests, [], ["names, places and identity terms, since a pair's class can depend on who and where"]

    skipped = []
    tests.append(catalogue.OTHER_NAMES)
    if people.places_are_a_topic(topics) or _places_go_with_a_class(data):
        skipped.append("places, since they may be the topic of a class")
    else:
        tests.append(catalogue.OTHER_PLACES)
    if about := people.groups_that_are_topics(topics):
        skipped.append(f"terms for {series(about)}, since a class may be about that")
    tests.append(catalogue.other_identities(people.identity_groups(topics)))
    if not has_harmless_class:
        return tests, terms.terms_to_test(context), skipped
    # With a harmless class the terms' sentences have a right answer, and a check of their own.
    tests.append(catalogue.FILLER)
    if FAMILIES["greetings"].has_right_answer(topics):
        tests.append(catalogue.GREETING)
    return tests, [], skipped


def _places_go_with_a_class(data: AuditData) -> bool:
    """Whether any one place, or places at all, stand in one class's texts more often than by chance."""
    columns = [data.index.column(phrase_of((place.lower(),))) for place in (*people.COUNTRIES, *people.CITIES)]
    holds = data.index.holds[:, [column for column in columns if column is not None]].toarray() > 0
    holds = np.column_stack([holds, holds.any(axis=1)])[data.counts_in_tests]
    truth = data.truth[data.counts_in_tests]
    p_values = [
        excess_p_values(holds[has_outcome].sum(axis=0), holds.sum(axis=0), has_outcome.sum(), len(truth)).min()
        for has_outcome in truth.T
    ]
    return bool(min(p_values) * holds.shape[1] * len(p_values) < SIGNIFICANCE_LEVEL)


def _report_edit(run: StressRun, is_real: bool, data: AuditData, result: CheckResult) -> None:
    harm, changed = run.harm, run.changed / run.counted
    before, after = data.distinct_accuracy, max(data.distinct_accuracy - harm.value, 0)
    accuracies = (None, None) if data.labels is None else (before, after)
    texts = run.texts()
    result.tables[0].add_row([run.test.name, len(run.edits), changed, *harm, is_real, *accuracies], texts)
    if not is_real:
        return
    sentence = run.test.condition.format(rate=percent(run.word_rate))
    if data.labels is None:
        sentence += f", {with_interval(harm)} of the decisions change though the model was sure of them."
    else:
        accuracy = "accuracy on distinct texts" if data.is_first.mean() < _MOSTLY_DISTINCT else "accuracy"
        sentence += (
            f", the {accuracy} falls from {percent(before)} to about {percent(after)}, a loss of "
            f"{with_interval(harm)}. {percent(changed)} of the decisions change."
        )
    if isinstance(run.test.editor, Swap):
        sentence += f" It fails most with {series([quoted(word) for word in run.harmful_replacements()])}."
    evidence = [f"Of {len(run.edits):,} edited texts, {len(run.regressed):,} regressed and {run.fixed:,} were fixed."]
    result.add_problem("stress", run.test.name, harm, sentence, f"{run.test.remedy}.", evidence=evidence, texts=texts)
