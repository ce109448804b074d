"""Charts of one explanation, from `Explanation.to_dict()`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure

from whyword.display.canvas import drawing, escape_label
from whyword.display.charts import BAR_CHART_WIDTH, MAX_TITLE_LENGTH, word_bars
from whyword.display.colours import colours_of, to_hex
from whyword.display.wording import is_signed, method_of

# Beyond this many units, only each phrase of the last row is named.
_MAX_NAMED_UNITS = 40
# These keep the hierarchy readable, however long the text.
_MAX_PHRASE_LENGTH = 22
_MAX_STEP_TICKS = 20
_MAX_INCHES = 12
_ZERO_SCORE_COLOUR = "#eceef1"


def top_words_chart(explanation: Mapping[str, Any], top: int) -> Figure:
    """Draw a bar for each of the units with the largest scores of either sign, from the most supporting down."""
    scores = np.array(explanation["scores"])
    errors = explanation["errors"]
    largest = np.argsort(-abs(scores), kind="stable")[:top]
    units = largest[np.argsort(-scores[largest], kind="stable")]
    return word_bars(
        [_name_unit(explanation["words"], unit) for unit in units],
        scores[units],
        None if errors is None else np.array(errors)[units],
        title=_title(explanation),
        measure="Score" if errors is None else "Score, with one standard error",
        colours=_score_colours(explanation),
    )


def _name_unit(words: Sequence[str], unit: int) -> str:
    """The unit's word, with its place in the text if the word occurs more than once."""
    word = words[unit]
    return f"{word} (unit {unit + 1})" if words.count(word) > 1 else word


def hierarchy_chart(explanation: Mapping[str, Any]) -> Figure:
    """Draw HEDGE's hierarchy, with a row of phrases for each cut and each phrase shaded by its score."""
    words = explanation["words"]
    phrases = explanation["phrases"]
    steps = sorted({phrase["step"] for phrase in phrases})
    colour_scale = _colour_scale(explanation)
    width = np.clip(2.2 + 0.42 * len(words), BAR_CHART_WIDTH, _MAX_INCHES)
    height = min(2.2 + 0.26 * len(steps), _MAX_INCHES)
    with drawing(width, height) as (figure, axes):
        phrase_by_start: dict[int, Mapping[str, Any]] = {}
        for step in steps:
            # A cut's left half starts where its parent did, and so takes its place.
            phrase_by_start |= {phrase["start"]: phrase for phrase in phrases if phrase["step"] == step}
            _draw_phrases(axes, step, list(phrase_by_start.values()), colour_scale)
        if len(words) > _MAX_NAMED_UNITS:
            spans = [(start, phrase_by_start[start]["end"]) for start in sorted(phrase_by_start)]
        else:
            spans = [(unit, unit + 1) for unit in range(len(words))]
        axes.set_xticks(
            [(start + end) / 2 for start, end in spans],
            [escape_label(" ".join(words[start:end]), _MAX_PHRASE_LENGTH) for start, end in spans],
            rotation=45,
            ha="right",
            rotation_mode="anchor",
        )
        tick_stride = len(steps) // _MAX_STEP_TICKS + 1
        axes.set_yticks(steps[::tick_stride])
        axes.set(xlim=(0, len(words)), ylim=(steps[-1] + 0.6, -0.6), ylabel="Cuts made")
        axes.set_title(escape_label(_title(explanation), MAX_TITLE_LENGTH))
        figure.colorbar(colour_scale, ax=axes, label="Score of the phrase alone")
    return figure


def _draw_phrases(axes: Axes, step: int, phrases: Sequence[Mapping[str, Any]], colour_scale: ScalarMappable) -> None:
    starts = np.array([phrase["start"] for phrase in phrases])
    ends = np.array([phrase["end"] for phrase in phrases])
    scores = np.array([phrase["score"] for phrase in phrases])
    axes.barh(step, ends - starts, height=0.82, left=starts, color=colour_scale.to_rgba(scores), edgecolor="white")


def _colour_scale(explanation: Mapping[str, Any]) -> ScalarMappable:
    """From a phrase's score to its colour, symmetric about 0."""
    largest = max(abs(phrase["score"]) for phrase in explanation["phrases"]) or 1
    supporting, opposing = _score_colours(explanation)
    colour_map = LinearSegmentedColormap.from_list("whyword", [opposing, _ZERO_SCORE_COLOUR, supporting])
    return ScalarMappable(Normalize(-largest, largest), colour_map)


def _score_colours(explanation: Mapping[str, Any]) -> tuple[str, str]:
    """The colours of scores above and below 0. An unsigned score supports no class, so it is grey."""
    colours = colours_of([explanation]).by_target[explanation["target"]]
    supporting = colours.supporting if is_signed(explanation) else None
    return to_hex(supporting), to_hex(colours.opposing)


def _title(explanation: Mapping[str, Any]) -> str:
    subject = f"evidence for {explanation['target']}" if is_signed(explanation) else "what matters, either way"
    return f"{method_of(explanation)}: {subject}"
