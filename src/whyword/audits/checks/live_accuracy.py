"""How often the model is right on live texts, from the labels given so far.

The labels at the start of the random order are a simple random sample. Others, such as those that came with the file,
may be the texts that somebody complained of, so they stand only for themselves and the drawn ones for all the rest.
"""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from scipy import stats

from whyword.arrays import Floats, Masks
from whyword.audits.context import AuditContext
from whyword.audits.live.records import HELD_OUT_ONE_IN, NONE_OF_THESE, SKIP, LiveSet, LiveText, distinct
from whyword.audits.records import CheckResult, KeyFigure, ResultTable, columns_of
from whyword.audits.wording import percent, with_interval
from whyword.display.wording import plural
from whyword.stats import SIGNIFICANCE_LEVEL, Estimate, estimate_share, proportion, sum_of_shares

# Fewer drawn labels say too little of the rest to be weighed as a part of their own.
_FEWEST_DRAWN = 30
COLUMNS = columns_of({"measure": "text", "value": "number", "low": "number", "high": "number"})
_CLASS_COLUMNS = columns_of({"class": "text", "accuracy": "share", "low": "share", "high": "share"})
_LABEL_FIRST = (
    "Start by labelling live texts: fill in to-label.csv from the top, or use whyword explore. Then audit again, to "
    "see how good the model is on them."
)
_ASSUMED = "That holds only if the labelled texts were picked at random, as those in to-label.csv are from the top."
_BIASED = (
    "They are no random pick, since the model treats them unlike the others, so they say nothing of all live texts."
)
_HELD_OUT = "Only the held-out texts count, since the model may have been trained on the others."


@dataclass(frozen=True, eq=False)
class LiveAccuracy:
    """The answered texts that count, each with the weight of those that it stands for."""

    records: list[LiveText]
    weights: Floats
    # Whether the estimate assumes that the labelled texts were picked at random, and whether they were shown not to be.
    is_assumed_random: bool = False
    is_biased: bool = False
    is_held_out_only: bool = False

    @property
    def label_count(self) -> int:
        return len(distinct(record for record in self.records if record.no_class != SKIP))

    @property
    def overall(self) -> Estimate:
        """The accuracy. A text of no class is a mistake, and a skipped one only widens the interval."""
        is_right = np.array([record.label == record.predicted for record in self.records])
        is_skipped = np.array([record.no_class == SKIP for record in self.records])
        value = float(np.average(is_right[~is_skipped], weights=self.weights[~is_skipped]))
        return Estimate(value, self._share(is_right).low, self._share(is_right | is_skipped).high)

    @property
    def labels_to_halve(self) -> int:
        """How many more labels would halve the part of the interval that comes from chance."""
        accuracy, count = self.overall.value, round(self.weights.sum() ** 2 / (self.weights**2).sum())

        def width(size: int) -> float:
            interval = proportion(round(accuracy * size), size)
            return interval.high - interval.low

        more = bisect_left(range(count, 10 * count), True, key=lambda size: width(size) <= width(count) / 2)
        return more * HELD_OUT_ONE_IN if self.is_held_out_only else more

    @property
    def by_class(self) -> dict[str, Estimate]:
        """Among the texts that have a label, the share that the model gives it."""
        labels = np.array([record.label or "" for record in self.records])
        is_right = np.array([record.label == record.predicted for record in self.records])
        return {name: self._share(is_right, labels == name) for name in sorted(set(labels.tolist()) - {""})}

    @property
    def table(self) -> ResultTable:
        table = ResultTable("live", "", COLUMNS)
        table.add_row(["accuracy", *self.overall])
        for name, share in self.by_class.items():
            table.add_row([f"accuracy on {name}", *share])
        for name, answer in (("none of these", NONE_OF_THESE), ("skipped", SKIP)):
            if any(has_answer := [record.no_class == answer for record in self.records]):
                table.add_row([name, *self._share(np.array(has_answer))])
        table.add_row(["labels", self.label_count, None, None])
        table.add_row(["more labels to halve the interval", self.labels_to_halve, None, None])
        return table

    def _share(self, hits: Masks, among: Masks | slice = slice(None)) -> Estimate:
        share = estimate_share(hits[among].astype(float), self.weights[among])
        return share._replace(low=0.0, high=1.0) if self.is_biased else share


def live_accuracy(live: LiveSet) -> LiveAccuracy | None:
    """Estimate the accuracy on the live texts that the model was not trained on. None while none has a label."""
    is_repaired = any(record.training == "learned" and record.origin != "earlier" for record in live.current)

    def counting(records: list[LiveText]) -> list[LiveText]:
        return [one for one in records if one.training != "learned" and (one.is_held_out or not is_repaired)]

    sample, current = counting(live.sample), counting(live.current)
    if all(record.no_class == SKIP for record in current if record.answer):
        return None
    start = list(takewhile(lambda record: record.answer, sample))
    answered = [record for record in current if record.answer]
    if len(start) == len(sample) > 0 or {record.text for record in answered} <= {record.text for record in start}:
        return LiveAccuracy(start, np.ones(len(start)), is_held_out_only=is_repaired)

    from_file = [record for record in answered if record.origin == "file"]
    earlier = [record for record in answered if record.origin == "earlier"]
    drawn, passed_over = _drawn_part(sample)
    picked = [*from_file, *distinct(earlier)]
    unanswered = [record for record in sample if not record.answer]
    if not drawn or (len(drawn) < _FEWEST_DRAWN and picked and not _differ(picked, unanswered)):
        pooled = [*picked, *drawn]
        return LiveAccuracy(pooled, np.ones(len(pooled)), True, _differ(pooled, unanswered), is_repaired)

    file_share = live.header.labelled_total / live.header.total
    earlier_share = len(earlier) / len(sample)
    rest_share = max(1 - file_share - earlier_share, len(drawn) / live.header.total)
    parts = [(from_file, file_share), (earlier, earlier_share), (drawn, rest_share)]
    weights = np.array([share / len(part) for part, share in parts for _ in part])
    records = [record for part, _ in parts for record in part]
    return LiveAccuracy(records, weights, bool(passed_over), _differ(drawn, passed_over), is_repaired)


def _drawn_part(sample: list[LiveText]) -> tuple[list[LiveText], list[LiveText]]:
    """The texts with and without an answer, as far as the labelling has come. Later repeats would count too often."""
    firsts: dict[object, int] = {}
    for place, record in enumerate(sample):
        if record.origin == "drawn":
            firsts.setdefault(record.text, place)
    reached = sample[: max(firsts.values(), default=-1) + 1]
    return [record for record in reached if record.origin == "drawn"], [one for one in reached if not one.answer]


def _differ(labelled: list[LiveText], others: list[LiveText]) -> bool:
    """Whether the model's classes or its confidence show that the labelled texts are no random pick."""
    if not others:
        return False
    groups = (labelled, others)
    sides = [side for side, group in enumerate(groups) for _ in group]
    counts = stats.contingency.crosstab(sides, [record.predicted for record in (*labelled, *others)]).count
    first, second = ([max(record.probabilities) for record in group] for group in groups)
    p_values = stats.chi2_contingency(counts).pvalue, stats.ks_2samp(first, second, method="asymp").pvalue
    # A false alarm takes the interval away, so both tests together get a fifth of the usual level.
    return bool(min(p_values) < SIGNIFICANCE_LEVEL / 10)


def measure_live_accuracy(context: AuditContext) -> CheckResult:
    live = context.live
    assert live is not None
    result = CheckResult(title="Live accuracy")
    part = "" if len(live.sample) == live.header.total else f"a random {len(live.sample):,} of "
    result.scope = [f"It predicted {part}the {plural(live.header.total, 'live text')}."]
    audited = set(context.data.whole_texts)
    if 2 * (repeats := sum(record.text in audited for record in live.sample)) > len(live.sample):
        result.warnings = [f"{repeats:,} of {len(live.sample):,} live texts are audited ones, and show nothing new."]

    accuracy = live_accuracy(live)
    if (accuracy is None or accuracy.is_biased) and live.to_label:
        result.first_step = _LABEL_FIRST
    if accuracy is None:
        return result
    result.tables = [accuracy.table]
    overall = accuracy.overall
    labels = plural(accuracy.label_count, "label")
    if accuracy.is_biased:
        result.summary = [f"It is right on {percent(overall.value)} of the live texts that have a label. {_BIASED}"]
        return result

    result.leads = True
    result.figures = [KeyFigure("Live accuracy", overall.value, f"{percent(overall.low)} to {percent(overall.high)}")]
    sentences = [f"On live texts, the model is {with_interval(overall)} accurate, by {labels}."]
    sentences += [_ASSUMED] * accuracy.is_assumed_random + [_HELD_OUT] * accuracy.is_held_out_only
    if live.to_label:
        sentences.append(f"About {accuracy.labels_to_halve:,} more labels would halve that interval.")
    result.summary = [" ".join(sentences)]
    table = result.add_table("live_classes", "Live accuracy by class", _CLASS_COLUMNS)
    table.notes = ['"None of these" counts as a mistake. A skipped text may be either, so it widens the interval.']
    by_class = accuracy.by_class
    for name, share in by_class.items():
        table.add_row([name, *share])

    before = context.data.accuracy
    fall = sum_of_shares([before, overall.negated()])
    if context.data.labels is not None and fall.low > 0:
        sentence = f"Accuracy falls from {percent(before.value)} to {with_interval(overall)} on live texts."
        if weakest := min(by_class, key=lambda name: by_class[name].high, default=None):
            sentence += f" Of those labelled {weakest}, it gets {with_interval(by_class[weakest])} right."
        advice = "Add live texts to the training data with whyword repair, and train again."
        result.add_problem("drift", "live accuracy", fall, sentence, advice)
        # Real texts come before test sentences, whatever harm those show.
        result.first_step = f"Start with the fall on live texts. {advice}"
    return result
