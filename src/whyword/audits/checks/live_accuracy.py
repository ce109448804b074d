"""How often the model is right on live texts, or else the request to label some."""

from whyword.audits.context import AuditContext, Check, has_live
from whyword.audits.live.accuracy import LiveAccuracy, live_accuracy
from whyword.audits.records import CheckResult, Column, KeyFigure, Problem
from whyword.audits.wording import percent, with_interval
from whyword.display.wording import plural
from whyword.stats import proportion, sum_of_shares

_COLUMNS = [
    Column("class", "text", "Label"),
    Column("accuracy", "share", "Accuracy"),
    Column("low", "share", "From"),
    Column("high", "share", "To"),
]
_LABEL_FIRST = (
    "Start by labelling live texts: fill in to-label.csv from the top, or use whyword explore. Then audit again, to "
    "see how good the model is on them."
)
_ASSUMED = "That holds only if the labelled texts were picked at random, as those in to-label.csv are from the top."
_BIASED = (
    "They are no random pick, since the model treats them unlike the others, so they say nothing of all live texts."
)
_HELD_OUT = "Only the held-out texts count, since the model may have been trained on the others."


def measure_live_accuracy(context: AuditContext) -> CheckResult:
    live = context.live
    assert live is not None and context.request.live is not None
    result = CheckResult(title="Live accuracy")
    source = " of the last audit in this folder" if context.request.live.is_kept else ""
    part = "" if len(live.texts) == live.total else f"a random {len(live.texts):,} of "
    result.scope.append(f"It predicted {part}the {plural(live.total, 'live text')}{source}.")
    audited = set(context.data.whole_texts)
    if 2 * (repeats := sum(text in audited for text in live.texts)) > len(live.texts):
        result.warnings.append(f"{repeats:,} of {len(live.texts):,} live texts are audited ones, and show nothing new.")

    accuracy = live_accuracy(live.records)
    if (accuracy is None or accuracy.is_biased) and live.records.to_label:
        result.first_step = _LABEL_FIRST
    if accuracy is None:
        return result
    result.live_measures = accuracy.measures
    overall = accuracy.overall
    labels = plural(accuracy.label_count, "label")
    if accuracy.is_biased:
        result.summary = [f"It is right on {percent(overall.value)} of the live texts that have a label. {_BIASED}"]
        return result

    result.leads = True
    result.figures = [KeyFigure("Live accuracy", overall.value, f"{percent(overall.low)} to {percent(overall.high)}")]
    sentences = [f"On live texts, the model is {with_interval(overall)} accurate, by {labels}."]
    sentences += [_ASSUMED] * accuracy.is_assumed_random + [_HELD_OUT] * accuracy.is_held_out_only
    if live.records.to_label:
        sentences.append(f"About {accuracy.labels_to_halve:,} more labels would halve that interval.")
    result.summary = [" ".join(sentences)]
    result.paragraphs = [
        '"None of these" counts as a mistake. A skipped text may be either, so it widens the interval.'
    ]
    table = result.add_table("live_classes", "Live accuracy by class", _COLUMNS)
    for name, share in accuracy.by_class.items():
        table.add_row([name, *share])
    result.problems = _fall(accuracy, context)
    return result


def _fall(accuracy: LiveAccuracy, context: AuditContext) -> list[Problem]:
    """A problem if the model is significantly less accurate on live texts than on the audited ones."""
    data = context.data
    labelled = int(data.has_truth.sum())
    audited = proportion(labelled - int(data.is_wrong.sum()), labelled)
    fall = sum_of_shares([audited, accuracy.overall.negated()])
    if data.labels is None or fall.low <= 0:
        return []
    by_class = accuracy.by_class
    sentence = f"Accuracy falls from {percent(audited.value)} to {with_interval(accuracy.overall)} on live texts."
    if weakest := min(by_class, key=lambda name: by_class[name].high, default=None):
        sentence += f" Of those labelled {weakest}, it gets {with_interval(by_class[weakest])} right."
    advice = "Add live texts to the training data with whyword repair, and train again."
    return [Problem.of("drift", "live accuracy", fall, sentence, advice)]


CHECK: Check = Check(measure_live_accuracy, tables=("live", "live_classes"), applies=has_live)
