"""Putting the stored cases and the required texts to a model."""

from collections.abc import Sequence
from typing import Any

from whyword.audits.cases import Header
from whyword.display.progress import progress_bar
from whyword.errors import WhywordError, warn
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.models.threshold import Threshold, describe_threshold
from whyword.querying.cuts import describe_cuts, visible_part
from whyword.querying.predictor import Predictor
from whyword.querying.querier import Querier
from whyword.text.units import Text


def ask(source: Any, texts: Sequence[Text], header: Header, progress: bool) -> tuple[Model, list[str]]:
    """The loaded model, and its answer to each text. Other classes, or a text without an answer, are an error.

    A model without a threshold takes the baseline's.
    """
    model = load(source)
    model.check_unchanged()
    if progress:
        model.announce(len(texts))
    model.expect_labels(header.to_outcomes().classes)
    querier = Querier(model)
    querier.discover_classes(texts)
    querier.adopt_threshold(header.threshold, texts)
    predictor = Predictor(querier, header.to_outcomes())
    with progress_bar("Replaying", len(texts), shown=progress) as advance:
        predictions = predictor.predict(texts, advance)
    if predictions.failed.any():
        raise WhywordError(
            f"The model gave no answer to {predictions.failed.sum():,} of the {len(texts):,} cases, so it can neither "
            f"pass nor be a baseline. Make it answer every text. {querier.failures[0]}"
        )
    cuts = describe_cuts(texts, [visible_part(model, text) for text in texts])
    for caveat in (*cuts, *querier.caveats(len(texts))):
        warn(caveat)
    return querier.model, [predictor.outcomes.describe(decided) for decided in predictions.decided]


def describe_thresholds(own: Threshold, baseline: Threshold | None) -> str:
    """A sentence for the report, if either model has a threshold."""
    if own == baseline:
        return f"The model ran at {describe_threshold(own)}, as the baseline did."
    if own or baseline:
        return f"The model ran at {describe_threshold(own)}, and the baseline at {describe_threshold(baseline)}."
    return ""
