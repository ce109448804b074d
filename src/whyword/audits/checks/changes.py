"""What differs between the model and the earlier one that it is held against."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy import stats

from whyword.audits.cases import LABELLED, Case, answer_cases
from whyword.audits.comparison import Comparison, by_change, compare, headline
from whyword.audits.context import AuditContext
from whyword.audits.data import AuditData
from whyword.audits.features.feature import TELLING_GAIN, Feature, Trial, TrialKind, mean_gain, run_trials
from whyword.audits.records import CheckResult, TextSet, columns_of
from whyword.audits.wording import amount, as_one_line, percent, quoted
from whyword.display.wording import without_folders
from whyword.errors import WhywordError, quoted_list
from whyword.querying.predictor import Predictions, Predictor
from whyword.stats import SIGNIFICANCE_LEVEL, sign_test_p_values

# Both models get at most this many trials for each feature, which is enough for an exact test among hundreds.
_MOST_TRIALS = 24
# A change counts if it is this share of the earlier effect on the logit.
_LEAST_CHANGE = 0.1
# And only if the probability moves this much.
_LEAST_GAIN = 0.005
EFFECT_COLUMNS = columns_of(
    {"pattern": "text", "before": "number", "after": "number", "real": "flag", "class": "text", "test": "text"}
)
_TEST_COLUMNS = columns_of({"test": "text", "cases": "count", "before": "share", "after": "share", "verdict": "text"})
_CLASS_COLUMNS = columns_of({"class": "text", "texts": "count", "before": "share", "after": "share", "real": "flag"})
_DISAGREEMENT_COLUMNS = columns_of(
    {"row": "row", "before": "text", "after": "text", "label": "text", "mistake": "text", "text": "text"}
)


class _EffectChange(NamedTuple):
    """The same trials of a feature on both models."""

    feature: Feature
    kind: TrialKind
    before: list[Trial]
    after: list[Trial]
    # Over the trials of both kinds.
    p_value: float

    @property
    def gains(self) -> tuple[float, float]:
        return mean_gain(self.before, self.feature.outcome), mean_gain(self.after, self.feature.outcome)

    @property
    def size(self) -> float:
        """How far the gain moved, or 0 unless the odds moved that way too: a surer model's probability moves less."""
        gain_before, gain_after = self.gains
        logit_before, logit_after = (
            np.mean([trial.effect[self.feature.outcome] for trial in trials]) for trials in (self.before, self.after)
        )
        agrees = np.sign(gain_after - gain_before) * (logit_after - logit_before) > _LEAST_CHANGE * abs(logit_before)
        return abs(gain_after - gain_before) if agrees else 0.0

    def texts(self, data: AuditData) -> TextSet:
        """The feature's texts, after the trial on which the models differ most."""
        outcome = self.feature.outcome
        pairs = zip(self.before, self.after, strict=True)
        before, after = max(pairs, key=lambda pair: abs(pair[1].gain[outcome] - pair[0].gain[outcome]))
        examples = [before.as_example(outcome, data, "Before. "), after.as_example(outcome, data, "Now. ")]
        return replace(self.feature.texts(data), examples=examples)


def compare_models(context: AuditContext) -> CheckResult:
    earlier = context.data.earlier
    assert earlier is not None and context.earlier_predictor is not None
    result = CheckResult(title="What changed", leads=True)
    result.paragraphs = [
        f"Before is {without_folders(context.earlier_predictor.model.name)}. Both models got the same texts, and "
        "the same edits. The other sections are about this model alone."
    ]
    _compare_decisions(context, earlier, result)
    if new_classes := context.earlier_predictor.lacking_classes:
        result.summary.append(
            f"The earlier model lacks {quoted_list(new_classes)}. The tests are of the other classes only, "
            "so that a gain on a new one hides no loss."
        )
    _compare_effects(context, context.earlier_predictor, result)
    _report_disagreements(context.data, earlier, result)
    return result


def _compare_decisions(context: AuditContext, earlier: Predictions, result: CheckResult) -> None:
    data = context.data
    differing = (earlier.decided != data.predictions.decided).any(axis=1)
    disagreement = (
        f"The two models disagree on {differing.sum():,} of {len(data):,} texts ({percent(differing.mean())})."
    )
    result.text_sets = [TextSet("Texts on which they disagree", np.flatnonzero(differing).tolist())]
    if data.labels is None:
        result.summary = [disagreement]
        return
    was_wrong = data.mistakes_of(earlier)
    added, fixed = data.is_wrong & ~was_wrong, was_wrong & ~data.is_wrong
    result.text_sets += [
        TextSet("Mistakes added", np.flatnonzero(added).tolist()),
        TextSet("Mistakes fixed", np.flatnonzero(fixed).tolist()),
    ]
    comparisons = _replay_cases(context, result)
    before, now = (1 - wrong[data.has_truth].mean() for wrong in (was_wrong, data.is_wrong))
    result.summary = [
        f"Against the earlier model: {headline(comparisons)}",
        f"This model is {now:.1%} accurate, and the earlier one {before:.1%}.",
        f"{disagreement} This one fixes {fixed.sum():,} of the other's mistakes and adds {added.sum():,}.",
    ]
    _report_tests(comparisons, context, result)


def _replay_cases(context: AuditContext, result: CheckResult) -> list[Comparison]:
    """What `check` would find on this audit's cases, with the earlier model as its baseline."""
    assert context.earlier_predictor is not None
    case_set = context.recorder.finish().with_live(context.live.texts if context.live else ())
    outcomes, new_classes = context.data.outcomes, context.earlier_predictor.lacking_classes
    if outcomes.has_opposites:
        cases = [_without_labels(case, new_classes) for case in case_set.cases]
    else:
        cases = [case for case in case_set.cases if case.label not in new_classes]
    if not any(LABELLED in case.tests for case in cases):
        raise WhywordError("The earlier model lacks the class of every text. Add texts of the classes that it has.")
    new_outcomes = [place for place, column in enumerate(outcomes.columns) if outcomes.classes[column] in new_classes]
    new_tests = [f"texts labelled {outcomes.in_words(place)}" for place in new_outcomes]
    tests = [test for test in case_set.tests if test.name not in new_tests]
    earlier = answer_cases(cases, context.earlier_predictor)
    if unanswered := earlier.count(None):
        result.warnings.append(f"The earlier model gave no answer to {unanswered:,} cases, which are not compared.")
    return compare(tests, list(filter(None, earlier)), list(compress(cases, earlier)))


def _without_labels(case: Case, names: Sequence[str]) -> Case:
    """A text with a new independent label still tests its other labels."""
    label, answer = (
        ", ".join(name for name in listing.split(", ") if name not in names) for listing in (case.label, case.answer)
    )
    return replace(case, label=label or "no label", answer=answer or "no label")


def _report_tests(comparisons: Sequence[Comparison], context: AuditContext, result: CheckResult) -> None:
    """A table of all tests, one of the classes alone, and a problem for each test that failed."""
    data = context.data
    index_of_row = {row: index for index, row in enumerate(data.file_rows.tolist())}
    classes = {
        f"texts labelled {data.outcomes.in_words(place)}": name for place, name in enumerate(data.outcomes.names)
    }
    tests = result.add_table("test_changes", "The share right in each test that changed, failures first", _TEST_COLUMNS)
    by_class = result.add_table("class_changes", "", _CLASS_COLUMNS)
    for one in by_change(comparisons):
        name, count, is_real = one.test.name, int(one.counts.sum()), bool(one.failure) or one.verdict == "better"
        rows = [case.row for case in compress(one.cases, one.new < one.old) if case.row is not None]
        texts = TextSet(f"Regressed in {name}", [index_of_row[row] for row in rows]) if rows else None
        if one.after != one.before or one.is_whole:
            tests.add_row([name, count, one.before, one.after, one.verdict], texts)
        if name in classes:
            by_class.add_row([classes[name], count, one.before, one.after, is_real])
        if one.failure:
            share_of_texts = count / data.has_truth.sum() if one.test.type.endswith("slice") else 1
            result.add_problem(
                "change",
                "accuracy" if one is comparisons[0] else classes.get(name, name),
                one.change.negated().times(float(share_of_texts)),
                f"The model got worse on {one.describe()}.",
                "Read the added mistakes, and what changed in the training data, before you replace the earlier model.",
                class_name=classes.get(name),
                texts=texts,
            )


def _compare_effects(context: AuditContext, earlier: Predictor, result: CheckResult) -> None:
    outcomes = context.data.outcomes
    features = [
        feature
        for feature in context.search.features
        if outcomes.classes[outcomes.columns[feature.outcome]] not in earlier.lacking_classes
    ]
    changes = [change for feature in features if (change := _replay(feature, context, earlier))]
    adjusted = stats.false_discovery_control([change.p_value for change in changes])
    judged = [
        (bool(p_value < SIGNIFICANCE_LEVEL and change.size >= _LEAST_GAIN), change)
        for p_value, change in zip(adjusted, changes, strict=True)
    ]
    judged.sort(key=lambda pair: (not pair[0], -pair[1].size))

    table = result.add_table("changes", "What each pattern adds to its class, the real changes first", EFFECT_COLUMNS)
    table.notes = [
        "Each row is the test in which the models differ more. It is marked if it is significant, and the "
        "odds moved too."
    ]
    for is_real, change in judged:
        class_name = context.data.outcomes.names[change.feature.outcome]
        cells = [change.feature.name, *change.gains, is_real, class_name, change.kind]
        table.add_row(cells, change.texts(context.data))
    if judged and judged[0][0] and judged[0][1].size >= TELLING_GAIN:
        _report_largest(judged[0][1], context, result)


def _report_largest(change: _EffectChange, context: AuditContext, result: CheckResult) -> None:
    """Report the largest change: as a problem if the model leans more on a doubtful feature, and else as news."""
    feature = change.feature
    before, now = change.gains
    sentence = (
        f"The effect of {quoted(feature.name)} changed most, of the significant changes. It added {amount(before)} to "
        f"{context.data.outcomes.describe_output(feature.outcome)} before, and adds {amount(now)} now."
    )
    if not ((feature.is_shortcut or feature.needs_review) and feature.harm and now > before):
        result.summary.append(sentence)
        return
    advice = "If it should not matter, find what in the new training data or prompt teaches it."
    class_name = context.data.outcomes.names[feature.outcome]
    texts = change.texts(context.data)
    result.add_problem("change", feature.name, feature.harm.share, sentence, advice, class_name=class_name, texts=texts)


def _replay(feature: Feature, context: AuditContext, earlier: Predictor) -> _EffectChange | None:
    """Try a feature alike on both models, as far as their budgets reach. Report the kind of trial that differs more."""
    trials = [trial for trial in feature.trials if trial.attempt.kind in ("removal", "insertion")][:_MOST_TRIALS]
    before = run_trials([trial.attempt for trial in trials], context.data, earlier)
    after = run_trials([trial.attempt for trial in before], context.data, context.predictor)
    differences = np.array([(new.effect - old.effect)[feature.outcome] for old, new in zip(before, after, strict=True)])
    p_value = float(sign_test_p_values((differences > 1e-6).sum(), (differences < -1e-6).sum()))
    changes = [
        _EffectChange(feature, kind, _of_kind(before, kind), _of_kind(after, kind), p_value)
        for kind in dict.fromkeys(trial.attempt.kind for trial in before)
    ]
    return max(changes, key=lambda change: change.size, default=None)


def _of_kind(trials: list[Trial], kind: TrialKind) -> list[Trial]:
    return [trial for trial in trials if trial.attempt.kind == kind]


def _report_disagreements(data: AuditData, earlier: Predictions, result: CheckResult) -> None:
    """List the texts on which the two models disagree, the largest difference first."""
    describe = data.outcomes.describe
    was_wrong = data.mistakes_of(earlier)
    table = result.add_table("disagreements", "", _DISAGREEMENT_COLUMNS)
    for index in np.argsort(-abs(data.predictions.values - earlier.values).max(axis=1), kind="stable"):
        before, after = earlier.decided[index], data.predictions.decided[index]
        if (before == after).all():
            continue
        label, mistake = data.label_of(index), None
        if was_wrong[index] != data.is_wrong[index] and data.labels is not None:
            mistake = "fixed" if was_wrong[index] else "added"
        text = as_one_line(data.whole_texts[index])
        table.add_row([data.file_rows[index], describe(before), describe(after), label, mistake, text])
