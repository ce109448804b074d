"""How often the model is right: in all, on each class, at other thresholds, and against its own confidence."""

from collections import Counter

import numpy as np
from scipy import stats

from whyword.audits.context import AuditContext
from whyword.audits.data import AuditData, Confusion
from whyword.audits.records import CheckResult, KeyFigure, Point, Scatter, TextSet, columns_of
from whyword.audits.slicing import Slice
from whyword.audits.wording import as_one_line, percent, quoted, with_interval
from whyword.models.outputs import describe_threshold
from whyword.stats import SIGNIFICANCE_LEVEL, proportion
from whyword.text.labels import label_order_warnings

# No model is equally good at all classes. One is a problem if it has this many times the others' share of mistakes.
_WEAK_RATIO = 2
_THRESHOLDS = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)
_HANDED_SHARES = (0, 0.05, 0.1, 0.2, 0.3, 0.5)
# Finer toward 1, where most decisions lie.
_BIN_EDGES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
# Hardly any model is exactly calibrated. A smaller gap than this misleads nobody.
_NOTABLE_GAP = 0.05


def measure_accuracy(context: AuditContext) -> CheckResult:
    data = context.data
    result = CheckResult(title="Classes")
    _report_accuracy(data, result)
    _report_classes(context, result)
    _report_confusions(data, result)
    if not data.outcomes.has_opposites:
        labelled, predicted = (one[data.has_truth].argmax(axis=1) for one in (data.truth, data.predictions.decided))
        result.warnings += label_order_warnings(Counter(zip(labelled, predicted, strict=True)), data.outcomes.names)
    if context.predictor.model.labels_only:
        # A function that returns labels does not list its classes, so only this shows that it may lack one.
        result.warnings += [
            f"The model never answers {quoted(data.outcomes.names[outcome])}, so all texts with that label count as "
            "mistakes. If it has no such class, name its classes (--classes)."
            for outcome in np.flatnonzero(data.truth.any(axis=0) & ~data.predictions.decided.any(axis=0))
        ]
    return result


def _report_accuracy(data: AuditData, result: CheckResult) -> None:
    """The audit's opening: the accuracy, and the recall of the class that the model finds least often."""
    accuracy, low, high = data.accuracy
    result.figures.append(KeyFigure("Accuracy", accuracy, f"{percent(low)} to {percent(high)}"))
    result.summary.append(
        f"The model is {percent(accuracy)} accurate: wrong on {data.is_wrong.sum():,} of {data.has_truth.sum():,} "
        "labelled texts."
    )
    if data.is_wrong.any():
        counts = data.truth.sum(axis=0)
        recalls = list(map(proportion, (data.truth & data.predictions.decided).sum(axis=0), counts))
        # By the interval's upper end, so that a class of two texts does not win by luck.
        weakest = int(np.argmin([recall.high for recall in recalls]))
        name, recall, count = data.outcomes.in_words(weakest), recalls[weakest], counts[weakest]
        result.summary.append(f"It is weakest on {name}, where it finds {with_interval(recall)} of {count:,} texts.")
        result.figures.append(KeyFigure("Recall of the weakest class", recall.value, name))


def _report_classes(context: AuditContext, result: CheckResult) -> None:
    data, outcomes = context.data, context.data.outcomes
    # Of an independent label, only having it is listed.
    is_listed = (data.truth | data.predictions.decided).any(axis=0) & (~outcomes.opposite | outcomes.regression)
    slices = {
        outcome: Slice(outcomes.names[outcome], f"labelled {outcomes.in_words(outcome)}", data.truth[:, outcome])
        for outcome in np.flatnonzero(is_listed).tolist()
    }
    for piece in slices.values():
        context.recorder.add_slice(piece, is_picked=False)
        if piece.tested(data, len(slices)).is_significant:
            others = data.has_truth & ~piece.members
            if data.is_wrong[piece.members].mean() >= _WEAK_RATIO * data.is_wrong[others].mean():
                advice = "Add training texts of this class or give it more weight, and see what it is taken for."
                result.problems.append(piece.as_problem(data, advice=advice, class_name=piece.name))

    columns = columns_of({"class": "text", "texts": "count", "precision": "share", "recall": "share"})
    table = result.add_table("classes", "Each class, the lowest recall first", columns)
    table.notes = ["Precision is the share of its predictions that are right, and recall the share of its texts found."]
    predicted = data.predictions.decided & data.has_truth[:, None]
    hits, counts = (predicted & data.truth).sum(axis=0), data.truth.sum(axis=0)
    with np.errstate(invalid="ignore"):
        precisions, recalls = hits / predicted.sum(axis=0), hits / counts
    for outcome in sorted(slices, key=lambda outcome: np.nan_to_num(recalls[outcome], nan=2)):
        piece = slices[outcome]
        table.add_row([piece.name, counts[outcome], precisions[outcome], recalls[outcome]], piece.texts(data))


def _report_confusions(data: AuditData, result: CheckResult) -> None:
    names, predictions = data.outcomes.names, data.predictions
    columns = columns_of({"label": "text", "predicted": "text", "texts": "count"})
    table = result.add_table("confusion", "Texts by label and prediction, the commonest mistakes first", columns)
    is_right = data.truth & predictions.decided
    diagonal = [Confusion(outcome, outcome, np.flatnonzero(is_right[:, outcome])) for outcome in range(len(names))]
    for label, predicted, indices in (*data.confusions, *diagonal):
        if len(indices):
            texts = TextSet(f"Labelled {names[label]}, predicted {names[predicted]}", indices.tolist())
            table.add_row([names[label], names[predicted], len(indices)], texts)

    columns = columns_of({"row": "row", "label": "text", "predicted": "text", "probability": "number", "text": "text"})
    table = result.add_table("mistakes", "", columns)
    mistakes = [(index, label, predicted) for label, predicted, indices in data.confusions for index in indices]
    for index, label, predicted in sorted(mistakes, key=lambda one: -predictions.logits[one[0], one[2]]):
        probability, text = predictions.values[index, predicted], as_one_line(data.whole_texts[index])
        table.add_row([data.file_rows[index], names[label], names[predicted], probability, text])


def try_thresholds(context: AuditContext) -> CheckResult:
    outcomes, earlier = context.data.outcomes, context.earlier_predictor
    result = CheckResult(title="Thresholds")
    if outcomes.threshold:
        result.summary.append(f"The model was audited at {describe_threshold(outcomes.threshold)}.")
    if earlier and (outcomes.threshold or earlier.model.threshold):
        result.summary.append(f"The earlier model ran at {describe_threshold(earlier.model.threshold)}.")
    if context.data.labels is not None and _has_probabilities(context):
        is_two_way = outcomes.has_opposites or len(outcomes.classes) == 2
        (_report_rates if is_two_way else _report_handover)(context.data, result)
    return result


def check_calibration(context: AuditContext) -> CheckResult:
    """Compare the model's confidence with how often it is right. Each independent label is a decision."""
    data = context.data
    result = CheckResult(title="Calibration")
    indices, outcomes = np.nonzero(data.predictions.decided & data.counts_in_tests[:, None])
    if not len(indices) or not _has_probabilities(context):
        return result
    probabilities, is_right = data.predictions.values[indices, outcomes], data.truth[indices, outcomes]
    columns = columns_of({"probability": "share", "texts": "count", "accuracy": "share"})
    table = result.add_table("calibration", "Decisions by their mean probability", columns)
    points = []
    bins = np.digitize(probabilities, _BIN_EDGES)
    for members in (bins == number for number in np.unique(bins)):
        probability = float(probabilities[members].mean())
        accuracy = proportion(is_right[members].sum(), members.sum())
        texts = TextSet(f"Decisions at about {percent(probability)}", np.unique(indices[members]).tolist())
        table.add_row([probability, members.sum(), accuracy.value], texts)
        points.append(Point(probability, *accuracy, emphasised=True))
    caption = "A calibrated model lies on the dashed line, and one that is too sure below it. Bars are 95% intervals."
    result.charts = [Scatter(caption, "The probability of the decision", "Decisions that are right", points)]

    promised = float(probabilities.mean())
    accuracy = proportion(is_right.sum(), len(is_right))
    figures = f"gives its decisions {percent(promised)} on average, and {percent(accuracy.value)} of them are right"
    result.paragraphs = [f"The model {figures}."]
    # Decisions with unequal probabilities vary less than a binomial's, so this test errs on the safe side.
    p_value = stats.binom.cdf(is_right.sum(), len(is_right), promised)
    if promised - accuracy.value >= _NOTABLE_GAP and p_value < SIGNIFICANCE_LEVEL / 5:
        sure_mistakes = indices[~is_right][np.argsort(-probabilities[~is_right], kind="stable")]
        texts = TextSet("Mistakes, the surest first", list(dict.fromkeys(sure_mistakes.tolist())))
        harm = accuracy.minus(promised).negated()
        advice = "Before you set a threshold on its probabilities, calibrate them on held-out texts."
        result.add_problem("slice", "calibration", harm, f"The model is too sure: it {figures}.", advice, texts=texts)
    return result


def _has_probabilities(context: AuditContext) -> bool:
    return not (context.data.outcomes.regression or context.predictor.querier.gives_only_labels())


def _positive_classes(data: AuditData) -> list[int]:
    """Each independent label. Of two classes, the one with a threshold, or else the rarer, or else the second."""
    classes = data.outcomes.classes
    if data.outcomes.has_opposites:
        return list(range(len(classes)))
    return [classes.index(name) for name in data.outcomes.threshold] or [min((1, 0), key=data.truth.sum(axis=0).item)]


def _report_rates(data: AuditData, result: CheckResult) -> None:
    columns = columns_of(
        {"class": "text", "threshold": "number", "precision": "share", "recall": "share"},
        {"false_positive_rate": "share", "accuracy": "share", "deployed": "flag"},
    )
    table = result.add_table("thresholds", "Precision, recall and false positives by threshold", columns)
    predictions = data.predictions[data.has_truth]
    for column in _positive_classes(data):
        name, truth = data.outcomes.classes[column], data.truth[data.has_truth, column]
        values, decided = predictions.values[:, column], predictions.decided[:, column]
        # A rule of the model's own, such as a tuned estimator's, has a threshold that is not known.
        is_plain = (decided == (values > 0.5))[values != 0.5].all()
        deployed = data.outcomes.threshold.get(name, 0.5 if is_plain else None)
        by_threshold = {cut: values >= cut for cut in _THRESHOLDS} | {deployed: decided}
        for cut in sorted(by_threshold, key=lambda cut: np.inf if cut is None else cut):
            flagged = by_threshold[cut]
            answers = (truth[flagged], flagged[truth], flagged[~truth], flagged == truth)
            table.add_row([name, cut, *(one.mean() if len(one) else None for one in answers), cut == deployed])


def _report_handover(data: AuditData, result: CheckResult) -> None:
    columns = columns_of({"handed_over": "share", "threshold": "number", "accuracy": "share"})
    table = result.add_table("thresholds", "Accuracy on the rest, if texts under a threshold go to a person", columns)
    labelled = np.flatnonzero(data.has_truth)
    sureness = (data.predictions.values * data.predictions.decided)[labelled].max(axis=1)
    # No threshold can part texts of equal probability, so a share may fall short of the one aimed at.
    for cut in np.unique(np.quantile(sureness, _HANDED_SHARES, method="higher")):
        is_handed = sureness < cut
        texts = TextSet("Texts handed to a person", labelled[is_handed].tolist()) if is_handed.any() else None
        table.add_row([is_handed.mean(), cut, 1 - data.is_wrong[labelled[~is_handed]].mean()], texts)
