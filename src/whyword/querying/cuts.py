"""What a model sees of a text that passes its length limit, and how a command says so."""

from collections.abc import Sequence

from whyword.models.contract import Model
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Span, Text, as_one_unit, segments

WINDOWS_ADVICE = "To have long texts read whole, load the model with windows=True (--windows)."


def visible_part(model: Model, text: Text) -> Text:
    """The text without what lies past the model's length limit, which a removal would pull into view."""
    unseen = model.read(text, as_one_unit).unseen
    return apply_edits(text, [Edit(span.start, span.end, "", "", span.segment) for span in unseen])


def describe_cut(text: Text, unseen: Sequence[Span]) -> list[str]:
    """Give a warning if these spans of one text lie past the model's length limit."""
    cut = sum(span.end - span.start for span in unseen)
    extent = f"{cut:,} of its {_characters([text]):,} characters are not seen"
    return [f"The text was cut at the model's length limit: {extent}. {WINDOWS_ADVICE}"] if unseen else []


def describe_cuts(texts: Sequence[Text], visible_parts: Sequence[Text]) -> list[str]:
    """Return a warning if the model's length limit cuts any text."""
    count = sum(text != visible for text, visible in zip(texts, visible_parts, strict=True))
    if not count:
        return []
    unseen_share = 1 - _characters(visible_parts) / _characters(texts)
    return [
        f"{count:,} of the {len(texts):,} texts are cut at the model's length limit. The model never sees "
        f"{unseen_share:.1%} of the characters, and nothing there was tested. {WINDOWS_ADVICE}"
    ]


def _characters(texts: Sequence[Text]) -> int:
    return sum(len(part) for text in texts for part in segments(text))
