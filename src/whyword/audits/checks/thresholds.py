"""What other thresholds would do: precision against recall, or accuracy against the share handed to a person."""

import numpy as np

from whyword.audits.context import AuditContext, Check
from whyword.audits.data import AuditData
from whyword.audits.records import CheckResult, Column, ResultTable, TextSet, as_indices
from whyword.models.threshold import describe_threshold

_THRESHOLDS = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)
_HANDED_SHARES = (0, 0.05, 0.1, 0.2, 0.3, 0.5)
_RATE_COLUMNS = [
    Column("class", "text", "Class"),
    Column("threshold", "number", "Predicted from"),
    Column("precision", "share", "Precision"),
    Column("recall", "share", "Recall"),
    Column("false_positive_rate", "share", "False positive rate"),
    Column("accuracy", "share", "Accuracy"),
    Column("deployed", "flag", "Deployed"),
]
_HANDOVER_COLUMNS = [
    Column("handed_over", "share", "Handed to a person"),
    Column("threshold", "number", "If the probability is under"),
    Column("accuracy", "share", "Accuracy on the rest"),
]


def try_thresholds(context: AuditContext) -> CheckResult:
    data = context.data
    result = CheckResult(title="Thresholds")
    own = data.outcomes.threshold
    if own:
        result.summary.append(f"The model was audited at {describe_threshold(own)}.")
    if context.earlier_predictor and (own or context.earlier_predictor.model.threshold):
        result.summary.append(
            f"The earlier model ran at {describe_threshold(context.earlier_predictor.model.threshold)}."
        )
    if data.labels is None or data.outcomes.regression or context.predictor.querier.gives_only_labels():
        return result
    is_two_way = data.outcomes.has_opposites or len(data.outcomes.classes) == 2
    result.tables = [_rates_by_threshold(data) if is_two_way else _accuracy_by_handover(data)]
    return result


def _positive_classes(data: AuditData) -> list[int]:
    """Each independent label. Of two classes, the one with a threshold, or else the rarer, or else the second."""
    classes = data.outcomes.classes
    if data.outcomes.has_opposites:
        return list(range(len(classes)))
    return [classes.index(name) for name in data.outcomes.threshold] or [min((1, 0), key=data.truth.sum(axis=0).item)]


def _rates_by_threshold(data: AuditData) -> ResultTable:
    from sklearn.metrics import precision_score, recall_score

    table = ResultTable("thresholds", "Precision, recall and false positives by threshold", _RATE_COLUMNS)
    predictions = data.predictions[data.has_truth]
    for column in _positive_classes(data):
        name = data.outcomes.classes[column]
        values, decided = predictions.values[:, column], predictions.decided[:, column]
        # A rule of the model's own, such as a tuned estimator's, has a threshold that is not known.
        is_plain = (decided == (values > 0.5))[values != 0.5].all()
        deployed = data.outcomes.threshold.get(name, 0.5 if is_plain else None)
        by_threshold = {cut: values >= cut for cut in _THRESHOLDS} | {deployed: decided}
        cuts = sorted(by_threshold, key=lambda cut: np.inf if cut is None else cut)

        # With a column for each threshold.
        flagged = np.column_stack([by_threshold[cut] for cut in cuts])
        truth = np.broadcast_to(data.truth[data.has_truth][:, [column]], flagged.shape)
        precisions = precision_score(truth, flagged, average=None, zero_division=np.nan)
        recalls = recall_score(truth, flagged, average=None, zero_division=np.nan)
        false_positive_rates = recall_score(~truth, flagged, average=None, zero_division=np.nan)
        accuracies = (truth == flagged).mean(axis=0)
        for cut, *rates in zip(cuts, precisions, recalls, false_positive_rates, accuracies, strict=True):
            table.add_row([name, cut, *rates, cut == deployed])
    return table


def _accuracy_by_handover(data: AuditData) -> ResultTable:
    table = ResultTable("thresholds", "Accuracy when the least sure texts go to a person", _HANDOVER_COLUMNS)
    labelled = np.flatnonzero(data.has_truth)
    sureness = (data.predictions.values * data.predictions.decided)[labelled].max(axis=1)
    # No threshold can part texts of equal probability, so a share may fall short of the one aimed at.
    for cut in np.unique(np.quantile(sureness, _HANDED_SHARES, method="higher")):
        is_handed = sureness < cut
        texts = TextSet("Texts handed to a person", as_indices(labelled[is_handed])) if is_handed.any() else None
        table.add_row([is_handed.mean(), cut, 1 - data.is_wrong[labelled[~is_handed]].mean()], texts)
    return table


CHECK: Check = Check(try_thresholds, tables=("thresholds",))
