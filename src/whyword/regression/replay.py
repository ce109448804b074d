"""Putting the stored cases and the required texts to a model."""

from collections.abc import Sequence
from typing import Any

from whyword.audits.cases import Header
from whyword.display.progress import progress_bar
from whyword.display.wording import without_folders
from whyword.errors import WhywordError, warn
from whyword.models.loading import load
from whyword.querying.cuts import describe_cuts, visible_part
from whyword.querying.predictor import Predictor
from whyword.querying.querier import Querier
from whyword.text.units import Text


def ask(source: Any, texts: Sequence[Text], header: Header, progress: bool) -> tuple[str, list[str]]:
    """The model's name, and its answer to each text. Other classes, or a text without an answer, are an error."""
    model = load(source)
    model.check_unchanged()
    if progress:
        model.announce(len(texts))
    model.expect_labels(header.to_outcomes().classes)
    querier = Querier(model)
    querier.discover_classes(texts)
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
    return without_folders(model.name), [predictor.outcomes.describe(decided) for decided in predictions.decided]
