"""Pictures of one explanation, from `Explanation.to_dict()`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure

from whyword.display.canvas import drawing, label
from whyword.display.charts import word_bars
from whyword.display.colours import colours_of, to_hex
from whyword.display.wording import method_of

# Beyond this many units, only each phrase of the last row is named.
_MOST_NAMED = 40


def top_words_chart(explanation: Mapping[str, Any], top: int) -> Figure:
    """The units with the largest scores of either sign, from the most supporting down."""
    scores, words, errors = np.array(explanation["scores"]), explanation["words"], explanation["errors"]
    largest = np.argsort(-abs(scores), kind="stable")[:top]
    chosen = largest[np.argsort(-scores[largest], kind="stable")]
    return word_bars(
        [f"{words[at]} (unit {at + 1})" if words.count(words[at]) > 1 else words[at] for at in chosen],
        scores[chosen],
        None if errors is None else np.array(errors)[chosen],
        title=_title(explanation),
        measure="Score" if errors is None else "Score, with one standard error",
        colours=_colours(explanation),
    )


def hierarchy_chart(explanation: Mapping[str, Any]) -> Figure:
    """A row per cut, with each phrase that stands after it shaded by its score."""
    words, phrases = explanation["words"], explanation["phrases"]
    steps = sorted({phrase["step"] for phrase in phrases})
    reach = max(abs(phrase["score"]) for phrase in phrases) or 1
    supporting, opposing = _colours(explanation)
    shades = LinearSegmentedColormap.from_list("whyword", [opposing, "#eceef1", supporting])
    colours = ScalarMappable(Normalize(-reach, reach), shades)
    width = np.clip(2.2 + 0.42 * len(words), 5.6, 12)
    with drawing(width, min(2.2 + 0.26 * len(steps), 12)) as (figure, axes):
        standing: dict[int, Mapping[str, Any]] = {}
        for step in steps:
            # A cut's left half starts where its parent did, and so takes its place.
            standing |= {phrase["start"]: phrase for phrase in phrases if phrase["step"] == step}
            starts, ends, scores = (
                np.array([phrase[name] for phrase in standing.values()]) for name in ("start", "end", "score")
            )
            axes.barh(step, ends - starts, 0.82, starts, color=colours.to_rgba(scores), edgecolor="white")
        named = [(at, at + 1) for at in range(len(words))]
        if len(words) > _MOST_NAMED:
            named = [(start, standing[start]["end"]) for start in sorted(standing)]
        axes.set_xticks(
            [(start + end) / 2 for start, end in named],
            [label(" ".join(words[start:end]), 22) for start, end in named],
            rotation=45,
            ha="right",
            rotation_mode="anchor",
        )
        axes.set_yticks(steps[:: len(steps) // 20 + 1])
        axes.set(xlim=(0, len(words)), ylim=(steps[-1] + 0.6, -0.6), ylabel="Cuts made")
        axes.set_title(label(_title(explanation), 64))
        figure.colorbar(colours, ax=axes, label="Score of the phrase alone")
    return figure


def _colours(explanation: Mapping[str, Any]) -> tuple[str, str]:
    sides = colours_of([explanation]).by_target[explanation["target"]]
    supporting = sides.supporting if explanation["details"].get("signed", True) else None
    return to_hex(supporting), to_hex(sides.opposing)


def _title(explanation: Mapping[str, Any]) -> str:
    signed = explanation["details"].get("signed", True)
    shown = f"evidence for {explanation['target']}" if signed else "what matters, either way"
    return f"{method_of(explanation)}: {shown}"
