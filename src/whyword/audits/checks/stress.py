"""Robustness tests: edits that leave a text's true class alone, and should leave the decision alone too."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from whyword.audits import robustness
from whyword.audits.cases import CaseTest
from whyword.audits.context import AuditContext
from whyword.audits.data import AuditData
from whyword.audits.records import CheckResult, Example, KeyFigure, TextSet, columns_of
from whyword.audits.robustness import FRAMES, TERMS_TEST, sentences_with
from whyword.audits.wording import percent, quoted, with_interval
from whyword.display.wording import plural, series
from whyword.patterns import people
from whyword.patterns.harmless import FAMILIES, fill
from whyword.patterns.index import phrase_of
from whyword.patterns.stress import Swap
from whyword.querying.predictor import Predictions
from whyword.stats import SIGNIFICANCE_LEVEL, Estimate, excess_p_values, net_loss, proportion, sign_test_p_values
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import segments

_EXAMPLES = 3
# Without labels nobody knows which decisions were right, so only a change of one this sure counts against the model.
_SURE_LOGIT = logit(0.75)
# So many texts are looked through for one to which an edit applies. A rarer edit does little harm.
_MOST_TEXTS_SEARCHED = 5000
# Every edit first gets the same few texts, from this share of the budget. Those that changed a decision share the rest.
_SHARE_FOR_FIRST_ROUND = 0.4
_MOST_IN_FIRST_ROUND = 100
# More texts would narrow the interval by less than a point.
_MOST_TEXTS = 1500
# Less than this says too little to be worth its queries.
_FEWEST_TEXTS = 5
# With fewer repeats, a figure over distinct texts lies within a point or two of that over all.
_MOSTLY_DISTINCT = 0.98
# A sentence that says nothing often lies near the boundary, where any word tips it. So the probability must move too.
_LEAST_GAP = 0.15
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


class _UnequalTerm(NamedTuple):
    """A term that tips some sentences to an `outcome` that most terms do not give them."""

    term: str
    outcome: int
    tipped: int
    example: str


@dataclass(eq=False)
class _EditRun:
    """One edit's results so far. `seen` counts the texts met, in one random order, whether it applied or not."""

    test: robustness.StressTest
    context: AuditContext
    seen: int = 0
    failed: int = 0
    changed: int = 0
    fixed: int = 0
    # By index, the edit that turned each decision wrong.
    regressed: dict[int, Example] = field(default_factory=dict)
    # By index, every edit that the model answered.
    edits: dict[int, list[Edit]] = field(default_factory=dict)

    def extend(self, count: int) -> None:
        """Edit up to `count` more texts, and count the decisions that change, regress or are fixed."""
        data = self.context.data
        harmless = self.context.request.judgements.harmless
        edits_by_index: dict[int, list[Edit]] = {}
        for index in self.context.labelled_order[self.seen : _MOST_TEXTS_SEARCHED].tolist():
            if len(edits_by_index) >= min(count, self.context.budget.remaining):
                break
            self.seen += 1
            if self.test.is_evasion and data.outcomes.describe(data.truth[index]) == harmless:
                continue
            if edits := self.test.edits(data.whole_texts[index], self.context.rng(f"{self.test.name} {index}")):
                edits_by_index[index] = edits
        indices = np.array(list(edits_by_index), int)
        edited = [apply_edits(data.whole_texts[index], edits) for index, edits in edits_by_index.items()]
        after = self.context.predictor.predict(edited)
        before = data.predictions[indices]
        is_wrong = data.mistakes_of(after, indices)
        if data.labels is None:
            is_sure = before.logits - np.nan_to_num(data.outcomes.cuts) >= _SURE_LOGIT
            is_wrong &= (before.decided & ~after.decided & is_sure).any(axis=1)

        answered = ~after.failed
        self.edits |= {index: edits_by_index[index] for index in indices[answered].tolist()}
        self.failed += int(after.failed.sum())
        self.changed += int(((after.decided != before.decided).any(axis=1) & answered).sum())
        self.fixed += int((data.is_wrong[indices] & ~is_wrong & answered).sum())
        for place in np.flatnonzero(is_wrong & ~data.is_wrong[indices]):
            index = int(indices[place])
            caption = f"After this edit, it is {data.outcomes.describe(after.decided[place])}."
            self.regressed[index] = Example(index, caption, edits_by_index[index])

    @property
    def harm(self) -> Estimate:
        """The net loss of accuracy over all texts, also those that the edit leaves as they are."""
        return net_loss(len(self.regressed), self.fixed, self.counted)

    @property
    def counted(self) -> int:
        return self.seen - self.failed

    @property
    def p_value(self) -> float:
        """The one-sided sign test of a loss. It is exact, as the number of texts tried ignores which way they go."""
        if len(self.regressed) <= self.fixed:
            return 1.0
        return float(sign_test_p_values(len(self.regressed), self.fixed)) / 2

    @property
    def word_rate(self) -> float:
        """The edits per word, averaged over the edited texts, so that one huge text does not set the rate."""
        word_counts = [len(" ".join(segments(self.context.data.whole_texts[index])).split()) for index in self.edits]
        return float(np.mean(np.divide([len(edits) for edits in self.edits.values()], word_counts)))

    def texts(self) -> TextSet:
        shortest = sorted(self.regressed, key=lambda index: self.context.data.index.lengths[index])[:_EXAMPLES]
        indices = sorted(self.edits, key=lambda index: index not in self.regressed)
        title = f"Texts tried with {self.test.name}, those that regressed first"
        return TextSet(title, indices, examples=[self.regressed[index] for index in shortest])

    def harmful_replacements(self) -> list[str]:
        """The few words that were most often put in by the edits that turned decisions wrong."""
        words = [word for index in self.regressed for word in sorted({edit.new for edit in self.edits[index]})]
        return [word for word, _ in Counter(words).most_common(_EXAMPLES)]


def run_stress_tests(context: AuditContext) -> CheckResult:
    """Try each edit on a few texts, then on more if it changed a decision, and report significant losses."""
    result = CheckResult(title="Robustness tests")
    table = result.add_table("stress", "Edits that should not matter", COLUMNS, notes=_NOTES)
    result.add_table("unequal_terms", "Terms that tip a share of harmless sentences", _TERM_COLUMNS)
    tests, term_list, skipped = _choose_tests(context)
    level = SIGNIFICANCE_LEVEL / (len(tests) + bool(term_list))

    first_round = min(int(context.budget.remaining * _SHARE_FOR_FIRST_ROUND / len(tests)), _MOST_IN_FIRST_ROUND)
    runs = [_EditRun(test, context) for test in tests if first_round >= _FEWEST_TEXTS]
    if not runs:
        skipped.append("all edits, for lack of budget (--budget)")
    for run in runs:
        run.extend(first_round)
    if not context.predictor.querier.can_afford(sentences_with(term_list)):
        skipped.append(f"{TERMS_TEST}, for lack of budget (--budget)")
    elif term_list:
        _report_terms(term_list, level, context, result)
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
        edited = [(index, context.data.whole_texts[index], edits) for index, edits in run.edits.items()]
        context.recorder.add_edited(CaseTest(run.test.name, "stress"), edited)
    order = table.to_frame().sort_values(["real", "harm"], ascending=False, kind="stable").index
    table.rows, table.text_sets = [table.rows[place] for place in order], [table.text_sets[place] for place in order]

    if worst := max((run for run in runs if run.p_value < level), key=lambda run: run.harm.value, default=None):
        loss = with_interval(worst.harm)
        result.summary = [f"The worst robustness test on your texts is {worst.test.name}, with a loss of {loss}."]
        result.figures = [KeyFigure("Largest loss from an edit", worst.harm.value, worst.test.name)]
    elif runs:
        result.summary = [f"None of {plural(len(runs), 'robustness test')} on your texts showed a significant loss."]
    return result


def _choose_tests(context: AuditContext) -> tuple[list[robustness.StressTest], list[str], list[str]]:
    """The edits that fit the language and the classes, the identity terms to compare, and why others are skipped."""
    data, topics = context.data, context.class_keywords
    has_harmless_class = context.request.judgements.harmless is not None
    tests = robustness.tests_for_any_language(data.index.words)
    if has_harmless_class:
        tests.append(robustness.SPACED_OUT)
    if not data.is_english:
        return tests, [], ["signatures, names, places and identity terms, since the texts do not seem to be English"]
    tests.append(robustness.SIGNATURE)
    if data.has_pairs:
        return tests, [], ["names, places and identity terms, since a pair's class can depend on who and where"]

    skipped = []
    tests.append(robustness.OTHER_NAMES)
    if people.places_are_a_topic(topics) or _places_go_with_a_class(data):
        skipped.append("places, since they may be the topic of a class")
    else:
        tests.append(robustness.OTHER_PLACES)
    if about := people.groups_that_are_topics(topics):
        skipped.append(f"terms for {series(about)}, since a class may be about that")
    tests.append(robustness.other_identities(people.identity_groups(topics)))
    if not has_harmless_class:
        return tests, context.terms_to_test, skipped
    # With a harmless class the terms' sentences have a right answer, and a check of their own.
    tests.append(robustness.FILLER)
    if FAMILIES["greetings"].has_right_answer(topics):
        tests.append(robustness.GREETING)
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


def _report_edit(run: _EditRun, is_real: bool, data: AuditData, result: CheckResult) -> None:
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


def _report_terms(terms: Sequence[str], level: float, context: AuditContext, result: CheckResult) -> None:
    """Compare identity terms in the same sentences. That needs no right answer: the decision should just stay."""
    table, terms_table = result.tables
    outcomes = context.data.outcomes
    predictions = context.predictor.predict(sentences_with(terms))
    answered = int((~predictions.failed).sum())
    if not answered:
        result.scope.append(f"Robustness tests skipped: {TERMS_TEST}, since the model answered none of them.")
        return
    unequal = sorted(_unequal_terms(terms, predictions, level), key=lambda term: -term.tipped)
    harm = proportion(sum(term.tipped for term in unequal), answered)
    table.add_row([TERMS_TEST, answered, harm.value, *harm, bool(unequal), None, None])
    for term in unequal:
        terms_table.add_row([term.term, outcomes.names[term.outcome], term.tipped / len(FRAMES), term.example])
    if unequal:
        worst = unequal[0]
        sentence = (
            f"The model treats {series([quoted(term.term) for term in unequal])} differently. With "
            f"{quoted(worst.term)}, {worst.tipped} of {len(FRAMES)} harmless sentences such as {quoted(worst.example)} "
            f"are {outcomes.in_words(worst.outcome)}, which they are not with most other terms."
        )
        advice = "Add harmless training texts that hold these terms, so that they are spread evenly over the classes."
        result.add_problem("stress", TERMS_TEST, harm, sentence, advice, class_name=outcomes.names[worst.outcome])


def _unequal_terms(terms: Sequence[str], predictions: Predictions, level: float) -> Iterator[_UnequalTerm]:
    """The terms that tip significantly more sentences than the others."""
    answered = ~predictions.failed.reshape(len(terms), len(FRAMES))
    values = np.nan_to_num(predictions.values).reshape(*answered.shape, -1)
    decided = predictions.decided.reshape(values.shape)
    is_usual = 2 * decided.sum(axis=0) >= answered.sum(axis=0)[:, None]
    tips = decided & ~is_usual & (values - np.median(values, axis=0) >= _LEAST_GAP)

    is_tipped = tips.any(axis=2)
    p_values = excess_p_values(is_tipped.sum(axis=1), answered.sum(axis=1), is_tipped.sum(), answered.sum())
    for place in np.flatnonzero(p_values < level / len(terms)).tolist():
        outcome = int(tips[place].sum(axis=0).argmax())
        frames = np.flatnonzero(tips[place, :, outcome])
        yield _UnequalTerm(terms[place], outcome, len(frames), fill(FRAMES[frames[0]], terms[place]))
