"""Charts of a run's metrics, of a data set and of one explanation. Each is made from plain data."""

from collections.abc import Mapping, Sequence
from itertools import cycle, pairwise
from typing import Any, Final, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from whyword.display.canvas import drawing, escape_label
from whyword.display.colours import colours_of, to_hex
from whyword.display.palette import GRID, INK, SERIES, MethodStyle
from whyword.display.wording import is_signed, method_of

# Sizes are in inches. A panel stands in a row of charts that share one legend.
_PANEL_SIZE = (3.7, 2.8)
_STANDALONE_SIZE = (6.4, 3.6)
_BAR_CHART_WIDTH = 5.6
_MAX_INCHES = 12
_BESIDE: Final = "outside right center"

# Longer texts are cut, in characters, so that they fit the figure.
_MAX_TITLE_LENGTH = 64
_MAX_X_LABEL_LENGTH = 80
_MAX_NAME_LENGTH = 24

# Costs get a log scale when the highest is more than this many times the lowest.
_LOG_SCALE_RATIO = 10
# Beyond this many units, a hierarchy names only each phrase of its last row.
_MAX_NAMED_UNITS = 40
_MAX_HISTOGRAM_BINS = 40
# Longer texts than this percentile go into the last bin, so that a few outliers do not squeeze the rest.
_HISTOGRAM_PERCENTILE = 99


def against_k(
    summary: pd.DataFrame,
    styles: Mapping[str, MethodStyle],
    metric: str,
    evidence: str,
    y_label: str,
    title: str,
    panel: bool,
) -> Figure:
    """A metric against K with its interval bands, from `Run.summary()`. A panel is small and has no legend."""
    selected = (summary.metric == metric) & (summary.evidence == evidence) & (summary.subset == "all")
    rows = summary[selected].dropna(subset="mean").sort_values("k", kind="stable")
    width, height = _PANEL_SIZE if panel else _STANDALONE_SIZE
    with drawing(width, height, panel=panel) as (figure, axes):
        for method, style in styles.items():
            k, mean, low, high = rows.loc[rows.method == method, ["k", "mean", "low", "high"]].to_numpy(float).T
            if not len(k):
                continue
            # A band over one K would have no width, so its edge is drawn instead.
            axes.fill_between(k, low, high, color=style.colour, alpha=0.11, linewidth=0 if len(k) > 1 else 6)
            line = "--" if style.dashed else "-"
            axes.plot(k, mean, line, color=style.colour, marker=style.marker, markersize=4.5, label=_name(method))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        _label_axes(axes, title, "K, units removed", y_label)
        if not panel and axes.lines:
            figure.legend(loc=_BESIDE)
    return figure


def against_cost(leaderboard: pd.DataFrame, styles: Mapping[str, MethodStyle], cost: str, *, panel: bool) -> Figure:
    """Area against "seconds" or "queries", from `Verdict.leaderboard`. The references are level lines."""
    width, height = _PANEL_SIZE if panel else _STANDALONE_SIZE
    with drawing(width, height, panel=panel) as (figure, axes):
        costs = []
        for row in leaderboard.dropna(subset="area").to_dict("records"):
            style, name = styles[row["method"]], _name(row["method"])
            if row["role"] != "method":
                axes.axhline(row["area"], color=style.colour, linestyle="--", linewidth=1.3, label=name)
            elif not np.isnan(row[cost]):
                costs.append(row[cost])
                axes.vlines(row[cost], row["low"], row["high"], color=style.colour, alpha=0.55)
                axes.plot(row[cost], row["area"], style.marker, color=style.colour, markersize=8, label=name)
        axes.margins(y=0.12)
        _scale_cost_axis(axes, costs)
        x_label = f"{cost.capitalize()} per text"
        if axes.get_xscale() == "log":
            x_label += " (log scale)"
        _label_axes(axes, f"Faithfulness against {cost}", x_label, "Area")
        if not panel and axes.lines:
            figure.legend(loc=_BESIDE)
    return figure


def _scale_cost_axis(axes: Axes, costs: Sequence[float]) -> None:
    """Use a log scale where the costs lie far apart, and otherwise start at 0."""
    if costs and 0 < min(costs) * _LOG_SCALE_RATIO < max(costs):
        # Whole powers of ten at both ends, so that there are ticks to read.
        limits = (10 ** np.floor(np.log10(min(costs))), 10 ** np.ceil(np.log10(max(costs))))
        axes.set(xscale="log", xlim=(limits[0] / 1.3, limits[1] * 1.3))
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.minorticks_off()
        axes.locator_params("x", numticks=5)
    else:
        axes.set_xlim(0, 1.1 * max(costs, default=0) or 1)
        axes.locator_params("x", nbins=4)


def switching_boxes(points: Mapping[str, ArrayLike], styles: Mapping[str, MethodStyle], title: str) -> Figure:
    """A box per method: the quartiles, the mean as a dot, and whiskers from 5% to 95% of the texts."""
    with drawing(_BAR_CHART_WIDTH, 1.0 + 0.28 * len(points)) as (figure, axes):
        for row, method in enumerate(points):
            values, colour = np.asarray(points[method], float), styles[method].colour
            if np.isnan(values).all():
                continue
            start, box_start, median, box_end, end = np.nanpercentile(values, [5, 25, 50, 75, 95])
            axes.hlines(row, start, end, color=colour, linewidth=1.2)
            axes.barh(row, box_end - box_start, height=0.56, left=box_start, color=(colour, 0.45), edgecolor=colour)
            axes.vlines(median, row - 0.28, row + 0.28, color=INK, linewidth=1.8)
            axes.plot(np.nanmean(values), row, "o", color=INK, markersize=3.5)
        _name_rows(axes, list(points))
        axes.set_xlim(-0.02, 1.02)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        _label_axes(axes, title, "Units removed before the prediction changes", grid="x")
    return figure


def length_histogram(lengths: Mapping[str, ArrayLike]) -> Figure:
    """An outline per class or data set. The last bin also holds the longest 1% of all texts."""
    groups = {name: np.asarray(values, float) for name, values in lengths.items()}
    # The 0 keeps the percentile defined where there is no text.
    all_lengths = np.concatenate([*groups.values(), [0]])
    limit = int(np.percentile(all_lengths, _HISTOGRAM_PERCENTILE, method="higher"))
    bin_width = limit // _MAX_HISTOGRAM_BINS + 1
    # Lengths are whole numbers, so the edges lie between them.
    edges = np.arange(0, limit + bin_width + 1, bin_width) - 0.5
    x_label = "Words per text"
    if all_lengths.max() > edges[-1]:
        x_label += f" (the last bin runs to {all_lengths.max():,.0f})"
    with drawing(*_STANDALONE_SIZE) as (figure, axes):
        for (name, values), colour in zip(groups.items(), cycle(SERIES)):
            counts, _ = np.histogram(values.clip(max=limit), edges)
            axes.stairs(counts, edges, fill=True, color=colour, alpha=0.16)
            axes.stairs(counts, edges, color=colour, linewidth=1.5, label=_name(name))
        axes.locator_params(nbins=6, integer=True)
        _label_axes(axes, "Text lengths", x_label, "Texts")
        if len(groups) > 1:
            figure.legend(loc=_BESIDE)
    return figure


def speech_mix(shares: pd.DataFrame) -> Figure:
    """A stacked bar for each row. The first column names the row, and each of the rest holds a part's share."""
    parts = shares.iloc[:, 1:].astype(float)
    starts = parts.cumsum(axis=1) - parts
    with drawing(_BAR_CHART_WIDTH, 1.5 + 0.32 * len(shares)) as (figure, axes):
        for part, colour in zip(parts, cycle(SERIES)):
            axes.barh(range(len(shares)), parts[part], height=0.66, left=starts[part], color=colour, label=part)
        _name_rows(axes, list(shares.iloc[:, 0]))
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        _label_axes(axes, "Parts of speech", "Share of the words", grid="x")
        figure.legend(loc="outside lower center", ncols=4)
    return figure


def top_words_chart(explanation: Mapping[str, Any], top: int) -> Figure:
    """A bar for each of the units with the largest scores of either sign, from `Explanation.to_dict()`."""
    words, scores, errors = explanation["words"], np.array(explanation["scores"]), explanation["errors"]
    largest = np.argsort(-abs(scores), kind="stable")[:top]
    units = largest[np.argsort(-scores[largest], kind="stable")]
    # A word that occurs more than once is named with its place in the text.
    names = [f"{words[unit]} (unit {unit + 1})" if words.count(words[unit]) > 1 else words[unit] for unit in units]
    supporting, opposing = _score_colours(explanation)
    rows = range(len(units))
    with drawing(_BAR_CHART_WIDTH, 1.1 + 0.26 * max(len(units), 1)) as (figure, axes):
        axes.barh(rows, scores[units], height=0.68, color=np.where(scores[units] < 0, opposing, supporting))
        if errors is not None:
            axes.errorbar(scores[units], rows, xerr=np.array(errors)[units], fmt="none", color=INK, capsize=2)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.locator_params("x", nbins=6)
        _name_rows(axes, names)
        _label_axes(
            axes, _title(explanation), "Score" if errors is None else "Score, with one standard error", grid="x"
        )
    return figure


def hierarchy_chart(explanation: Mapping[str, Any]) -> Figure:
    """HEDGE's hierarchy, with a row of phrases for each cut and each phrase shaded by its score."""
    words, phrases = explanation["words"], pd.DataFrame(explanation["phrases"]).sort_values("step", kind="stable")
    largest = phrases.score.abs().max() or 1
    supporting, opposing = _score_colours(explanation)
    colour_map = LinearSegmentedColormap.from_list("whyword", [opposing, GRID, supporting])
    scale = ScalarMappable(Normalize(-largest, largest), colour_map)
    steps = phrases.step.unique()
    width = np.clip(2.2 + 0.42 * len(words), _BAR_CHART_WIDTH, _MAX_INCHES)
    with drawing(width, min(2.2 + 0.26 * len(steps), _MAX_INCHES)) as (figure, axes):
        for step in steps:
            # A cut's left half starts where its parent did, and so takes its place.
            row = phrases[phrases.step <= step].drop_duplicates("start", keep="last")
            colours = scale.to_rgba(row.score.to_numpy())
            axes.barh(step, row.end - row.start, height=0.82, left=row.start, color=colours, edgecolor="white")
        starts = sorted(row.start) if len(words) > _MAX_NAMED_UNITS else range(len(words))
        spans = list(pairwise([*starts, len(words)]))
        names = [escape_label(" ".join(words[start:end]), _MAX_NAME_LENGTH) for start, end in spans]
        axes.set_xticks(np.mean(spans, axis=1), names, rotation=45, ha="right", rotation_mode="anchor")
        axes.locator_params("y", integer=True, min_n_ticks=1)
        axes.set(xlim=(0, len(words)), ylim=(steps[-1] + 0.6, -0.6), ylabel="Cuts made")
        axes.set_title(escape_label(_title(explanation), _MAX_TITLE_LENGTH))
        figure.colorbar(scale, ax=axes, label="Score of the phrase alone")
    return figure


def _score_colours(explanation: Mapping[str, Any]) -> tuple[str, str]:
    """The colours of scores above and below 0. An unsigned score supports no class, so it is grey."""
    colours = colours_of([explanation]).by_target[explanation["target"]]
    supporting = colours.supporting if is_signed(explanation) else None
    return to_hex(supporting), to_hex(colours.opposing)


def _title(explanation: Mapping[str, Any]) -> str:
    subject = f"evidence for {explanation['target']}" if is_signed(explanation) else "what matters, either way"
    return f"{method_of(explanation)}: {subject}"


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label the rows of horizontal bars, with the first at the top."""
    axes.set_yticks(range(len(names)), [escape_label(name) for name in names])
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)


def _label_axes(axes: Axes, title: str, x_label: str, y_label: str = "", grid: Literal["x", "y"] = "y") -> None:
    # A fixed height spares matplotlib measuring every label to place the title.
    axes.set_title(escape_label(title, _MAX_TITLE_LENGTH), y=1.01)
    axes.set(xlabel=escape_label(x_label, _MAX_X_LABEL_LENGTH), ylabel=escape_label(y_label))
    axes.grid(axis=grid)
    if y_label and isinstance(axes.yaxis.get_major_locator(), MaxNLocator):
        axes.locator_params("y", nbins=5)


def _name(name: str) -> str:
    """A name for the legend, which would leave out one that starts with an underscore."""
    return f" {escape_label(name, _MAX_NAME_LENGTH)}"
