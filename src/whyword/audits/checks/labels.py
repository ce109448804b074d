"""Which labels may be wrong."""

import numpy as np

from whyword.arrays import Masks
from whyword.audits.context import AuditContext
from whyword.audits.data import AuditData
from whyword.audits.records import CheckResult, TextSet, as_indices, columns_of
from whyword.audits.wording import as_one_line, percent
from whyword.display.wording import plural
from whyword.stats import proportion

# A model that gives a class's texts less than this on average knows too little to doubt anybody's labels.
_LEAST_THRESHOLD = 0.7
# A model that is sure of a class on another's texts this often, as a share of how often on its own, mixes them up.
_MIXED_UP = 0.5
# The mean of equal probabilities can lie a rounding above them.
_ROUNDING = 1e-9
COLUMNS = columns_of(
    {"row": "row", "label": "text", "predicted": "text", "doubt": "number", "doubted": "flag", "text": "text"}
)


def doubt_labels(context: AuditContext) -> CheckResult:
    """Rank the labelled texts by how likely their labels are wrong, and estimate how many are."""
    data = context.data
    result = CheckResult(title="Labels to check")
    if data.outcomes.regression:
        return result
    # Of independent labels, the least likely one counts. Logits still tell rows apart where probabilities round to 0.
    label_logits = np.where(data.truth, data.predictions.logits, np.inf).min(axis=1)
    doubts = 1 - np.where(data.truth, data.predictions.values, 1).min(axis=1)
    says_how_sure = not context.predictor.querier.gives_only_labels()
    is_doubted = _confident_disagreements(data) & says_how_sure
    labelled = np.flatnonzero(data.has_truth)
    order = labelled[np.lexsort((label_logits[labelled], -doubts[labelled], ~is_doubted[labelled]))]
    table = result.add_table("labels", "", COLUMNS)
    for index in order:
        classes = (data.label_of(index), data.outcomes.describe(data.predictions.decided[index]))
        text = as_one_line(data.whole_texts[index]) if data.is_wrong[index] else None
        table.add_row([data.file_rows[index], *classes, doubts[index], is_doubted[index], text])
    if not says_how_sure:
        result.scope = ["Wrong labels were not estimated, since the model does not say how sure it is."]
        return result

    doubted = TextSet("Labels that may be wrong, the likeliest first", as_indices(order[is_doubted[order]]))
    result.text_sets = [doubted]
    result.paragraphs = [
        "A label is doubted if the model is as sure of another class as it is, on average, of that class's labelled "
        f"texts. That average must be {_LEAST_THRESHOLD} or more, and the model must tell the two classes apart. "
        "A sure model can be wrong too, so read before you relabel."
    ]
    if doubted.indices:
        share = proportion(len(doubted.indices), len(labelled))
        sentence = (
            f"About {plural(len(doubted.indices), 'label')} of {len(labelled):,} ({percent(share.value)}) may be "
            "wrong: the model is sure of another class there."
        )
        advice = "Read the doubted texts, which come first in labels.csv, and correct the labels that are wrong."
        result.add_problem("labels", "labels", share, sentence, advice, texts=doubted)
    return result


def _confident_disagreements(data: AuditData) -> Masks:
    """The rule of confident learning (Northcutt, Jiang and Chuang, 2021), for classes that the model tells apart."""
    probabilities = data.predictions.values
    label_counts = np.maximum(data.truth.sum(axis=0), 1)
    thresholds = (probabilities * data.truth).sum(axis=0) / label_counts
    is_sure = data.predictions.decided & (probabilities >= thresholds - _ROUNDING) & (thresholds >= _LEAST_THRESHOLD)
    # By label, the share of its texts on which the model is sure of each class.
    sure_shares = data.truth.T @ is_sure.astype(float) / label_counts[:, None]
    tells_apart = data.outcomes.rivals & (sure_shares < _MIXED_UP * sure_shares.diagonal())
    return np.asarray((is_sure & (data.truth @ tells_apart)).any(axis=1) & data.has_truth)
