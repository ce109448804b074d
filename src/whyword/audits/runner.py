"""Running the checks, each on its portion of the budget, and putting their results together."""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from whyword.audits.checks import Check
from whyword.audits.context import AuditContext
from whyword.audits.findings import Findings, rank_problems
from whyword.audits.records import AuditedText, Cell, ModelRecord
from whyword.audits.wording import quoted
from whyword.display.progress import progress_if_slow
from whyword.display.wording import plural, series, without_folders
from whyword.patterns.shapes import flags_by_expression
from whyword.querying.cuts import describe_cuts
from whyword.querying.predictor import Predictions, Predictor
from whyword.text.inputs import to_label
from whyword.text.units import is_blank

# Outputs are rounded to this many decimals before their digest, so that the last bits of a sum do not change it.
_DIGEST_DECIMALS = 4


def run_checks(context: AuditContext, checks: Sequence[Check]) -> Findings:
    """Run each check on its share of the budget, and merge their problems, tables and notes."""
    request = context.request
    predictors = [predictor for predictor in (context.predictor, context.earlier_predictor) if predictor]
    # Taken now, since they are about the user's texts and not about edited ones.
    caveats = [caveat for predictor in predictors for caveat in predictor.querier.caveats(len(context.data))]
    unanswered = [note for predictor in predictors for note in predictor.querier.failure_notes()]
    first_pass = context.budget.spent
    failures_in_first_pass = len(context.predictor.querier.failures)

    schedule = sorted(checks, key=lambda check: not check.runs_first)
    results_by_check = {}
    with ExitStack() as stack:
        stack.enter_context(progress_if_slow("Testing the model", request.progress))
        for predictor in predictors:
            predictor.querier.trust_set_up()
            stack.enter_context(predictor.querier.limited_to(request.budget))
        for place, check in enumerate(schedule):
            # What a check leaves of its portion goes to those after it.
            share = check.budget_weight and check.budget_weight / sum(one.budget_weight for one in schedule[place:])
            with context.predictor.querier.limited_to(int(context.budget.remaining * share)):
                results_by_check[check] = check.run(context)

    if failures := context.predictor.querier.failures[failures_in_first_pass:]:
        unanswered.append(
            f"The model failed on {plural(len(failures), 'edited text')}, left out of the tests. {failures[0]}"
        )
    results = sorted((results_by_check[check] for check in checks), key=lambda result: not result.leads)
    if request.source and request.source.lines:
        line_of_row: dict[Cell, int] = dict(zip(request.source.rows, request.source.lines, strict=True))
        for table in (table for result in results for table in result.tables):
            table.add_lines(line_of_row)
    earlier = None
    if context.earlier_predictor is not None and context.data.earlier is not None:
        earlier = _describe_model(context.earlier_predictor, context.data.earlier)
    check_scope = [line for result in results for line in result.scope]
    check_warnings = [line for result in results for line in result.warnings]
    problems, lesser_problems = rank_problems(problem for result in results for problem in result.problems)
    if lesser_problems:
        subjects = series([quoted(problem.subject) for problem in lesser_problems])
        check_scope.insert(0, f"Also found, but left off the list to keep it short: {subjects}.")
    return Findings(
        model=_describe_model(context.predictor, context.data.predictions),
        against=earlier,
        data_name=without_folders(request.source.name) if request.source else None,
        problems=problems,
        lesser_problems=lesser_problems,
        checks=[replace(result, problems=[], scope=[], warnings=[]) for result in results],
        scope=[*check_scope, *_describe_cost(context, first_pass)],
        warnings=[*_input_warnings(context), *unanswered, *check_warnings, *caveats],
        judgements=request.judgements,
        expressions=flags_by_expression(request.patterns),
        label_map={str(old): to_label(new) or "" for old, new in (request.label_map or {}).items()},
    )


def record_texts(context: AuditContext) -> list[AuditedText]:
    """Return each audited text with its label and prediction, in the form that the folder stores."""
    data, source = context.data, context.request.source
    describe = data.outcomes.describe
    return [
        AuditedText(
            row=int(data.file_rows[index]),
            text=text,
            predicted=describe(data.predictions.decided[index]),
            probability=_probability(data.predictions, index),
            label=data.label_of(index),
            is_wrong=bool(data.is_wrong[index]),
            line=source.lines[data.given_places[index]] if source and source.lines else None,
            earlier=describe(data.earlier.decided[index]) if data.earlier else None,
        )
        for index, text in enumerate(data.whole_texts)
    ]


def _probability(predictions: Predictions, index: int) -> float:
    """The probability of a text's decision or, among independent labels, of the least sure part of it."""
    values = predictions.values[index, predictions.decided[index]]
    return round(float(values.min()), _DIGEST_DECIMALS) if len(values) else 0.0


def _describe_model(predictor: Predictor, predictions: Predictions) -> ModelRecord:
    model = predictor.model
    answers = hashlib.sha256(predictions.values.round(_DIGEST_DECIMALS).tobytes()).hexdigest()
    name = without_folders(model.name)
    threshold = dict(model.threshold) or None
    classes = list(predictor.outcomes.classes)
    return ModelRecord(name, classes, model.outputs.kind, model.fingerprint(), answers, threshold)


def _describe_cost(context: AuditContext, first_pass: int) -> list[str]:
    spent = context.budget.spent
    lines = [
        f"The audit took {spent:,} queries: {first_pass:,} to predict the texts, and {spent - first_pass:,} of a "
        f"budget of {context.request.budget:,} for the tests."
    ]
    if context.earlier_predictor:
        lines.append(f"The earlier model got {context.earlier_predictor.querier.budget.spent:,} queries besides.")
    return lines


def _input_warnings(context: AuditContext) -> list[str]:
    data = context.data
    given = context.request.texts
    warnings = []
    if blank_count := sum(map(is_blank, given)):
        warnings.append(f"{blank_count:,} of the {len(given):,} texts are blank, and are left out.")
    warnings += describe_cuts(data.whole_texts, data.texts)
    if context.predictor.querier.gives_only_labels():
        warnings.append(
            "The model gave only 0 and 1, so a feature shows an effect only where it flips the class, and none can be "
            "ruled out. If those are labels, return probabilities instead."
        )
    if (data.predictions.decided == data.predictions.decided[0]).all():
        warnings.append("The model puts every text in the same class.")
    return warnings
