"""Charts of a run's metrics and of a data set. Each takes plain data and returns a matplotlib figure."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter
from numpy.typing import ArrayLike

from whyword.display.canvas import drawing, escape_label
from whyword.display.palette import INK, NEUTRAL, SERIES, MethodStyle

# Sizes are in inches. A panel stands in a row of charts that share one legend.
_PANEL_SIZE = (3.7, 2.8)
_STANDALONE_SIZE = (6.4, 3.6)
BAR_CHART_WIDTH = 5.6

# Longer texts are cut, in characters, so that they fit the figure.
MAX_TITLE_LENGTH = 64
_MAX_X_LABEL_LENGTH = 80
_MAX_LEGEND_LENGTH = 24

# Costs get a log scale when the highest is more than this many times the lowest.
_LOG_SCALE_RATIO = 10
# Below this ratio there are too few powers of ten to label a log scale, so their triples get ticks too.
_EXTRA_LOG_TICKS_RATIO = 200

# The height of a box in `switching_boxes`, where rows are 1 apart.
_BOX_HEIGHT = 0.56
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
        lines = {}
        for method, style in styles.items():
            method_rows = rows[rows.method == method]
            if not method_rows.empty:
                lines[method] = _draw_line_with_band(axes, method_rows, style)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        _label_axes(axes, title, "K, units removed", y_label)
        if not panel:
            _add_legend(figure, lines)
    return figure


def _draw_line_with_band(axes: Axes, rows: pd.DataFrame, style: MethodStyle) -> Artist:
    k, mean, low, high = (rows[column].to_numpy(float) for column in ("k", "mean", "low", "high"))
    if len(k) > 1:
        axes.fill_between(k, low, high, color=style.colour, alpha=0.11, linewidth=0)
    else:
        # A band over one K would have no width.
        axes.vlines(k, low, high, color=style.colour, alpha=0.4, linewidth=3)
    linestyle = "--" if style.dashed else "-"
    (line,) = axes.plot(k, mean, color=style.colour, marker=style.marker, linestyle=linestyle, markersize=4.5)
    return line


def against_cost(leaderboard: pd.DataFrame, styles: Mapping[str, MethodStyle], cost: str, *, panel: bool) -> Figure:
    """Area against "seconds" or "queries", from `Verdict.leaderboard`. The references are level lines."""
    width, height = _PANEL_SIZE if panel else _STANDALONE_SIZE
    with drawing(width, height, panel=panel) as (figure, axes):
        markers: dict[str, Artist] = {}
        costs = []
        for row in leaderboard.dropna(subset="area").to_dict("records"):
            style = styles[row["method"]]
            if row["role"] != "method":
                markers[row["method"]] = axes.axhline(row["area"], color=style.colour, linestyle="--", linewidth=1.3)
            elif not np.isnan(row[cost]):
                costs.append(row[cost])
                axes.vlines(row[cost], row["low"], row["high"], color=style.colour, alpha=0.55)
                (markers[row["method"]],) = axes.plot(
                    row[cost], row["area"], color=style.colour, marker=style.marker, linestyle="", markersize=8
                )
        axes.margins(y=0.12)
        _scale_cost_axis(axes, costs)
        x_label = f"{cost.capitalize()} per text"
        if axes.get_xscale() == "log":
            x_label += " (log scale)"
        _label_axes(axes, f"Faithfulness against {cost}", x_label, "Area")
        if not panel:
            _add_legend(figure, markers)
    return figure


def _scale_cost_axis(axes: Axes, costs: Sequence[float]) -> None:
    """Use a log scale where the costs lie far apart, and otherwise start at 0."""
    lowest = min(costs, default=0)
    highest = max(costs, default=0)
    if lowest > 0 and highest > lowest * _LOG_SCALE_RATIO:
        multiples = (1, 3) if highest < lowest * _EXTRA_LOG_TICKS_RATIO else (1,)
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=multiples, numticks=5))
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.set_xlim(0, 1.1 * highest if highest else 1)
        axes.locator_params("x", nbins=4)


def switching_boxes(points: Mapping[str, ArrayLike], styles: Mapping[str, MethodStyle], title: str) -> Figure:
    """A box per method: the quartiles, the mean as a dot, and whiskers from 5% to 95% of the texts."""
    with drawing(BAR_CHART_WIDTH, 1.0 + 0.28 * len(points)) as (figure, axes):
        for row, method in enumerate(points):
            _draw_box(axes, row, points[method], styles[method].colour)
        _name_rows(axes, list(points))
        axes.set_xlim(-0.02, 1.02)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        _label_axes(axes, title, "Units removed before the prediction changes", grid="x")
    return figure


def _draw_box(axes: Axes, row: int, points: ArrayLike, colour: str) -> None:
    values = np.asarray(points, float)
    values = values[~np.isnan(values)]
    if not len(values):
        return
    whisker_start, box_start, median, box_end, whisker_end = np.percentile(values, [5, 25, 50, 75, 95])
    axes.plot([whisker_start, whisker_end], [row, row], color=colour, linewidth=1.2)
    axes.barh(row, box_end - box_start, height=_BOX_HEIGHT, left=box_start, color=(colour, 0.45), edgecolor=colour)
    axes.plot([median, median], [row - _BOX_HEIGHT / 2, row + _BOX_HEIGHT / 2], color=INK, linewidth=1.8)
    axes.plot(values.mean(), row, "o", color=INK, markersize=3.5)


def length_histogram(lengths: Mapping[str, ArrayLike], *, title: str = "Text lengths") -> Figure:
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
        outlines: dict[str, Artist] = {}
        for (name, values), colour in zip(groups.items(), cycle(SERIES)):
            counts, _ = np.histogram(values.clip(max=limit), edges)
            axes.stairs(counts, edges, fill=True, color=colour, alpha=0.16)
            outlines[name] = axes.stairs(counts, edges, color=colour, linewidth=1.5)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(6, integer=True))
        _label_axes(axes, title, x_label, "Texts")
        if len(groups) > 1:
            _add_legend(figure, outlines)
    return figure


def speech_mix(shares: pd.DataFrame, *, title: str = "Parts of speech") -> Figure:
    """A stacked bar for each row. The first column names the row, and each of the rest holds a part's share."""
    with drawing(BAR_CHART_WIDTH, 1.5 + 0.32 * len(shares)) as (figure, axes):
        legend_bars: dict[str, Artist] = {}
        left = np.zeros(len(shares))
        for part, colour in zip(shares.columns[1:], cycle(SERIES)):
            widths = shares[part].to_numpy(float)
            bars = axes.barh(range(len(shares)), widths, height=0.66, left=left, color=colour)
            legend_bars[part] = bars[0]
            left = left + widths
        _name_rows(axes, list(shares.iloc[:, 0]))
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        _label_axes(axes, title, "Share of the words", grid="x")
        labels = [escape_label(part) for part in legend_bars]
        figure.legend(legend_bars.values(), labels, loc="outside lower center", ncols=4)
    return figure


def word_bars(
    words: Sequence[str],
    scores: ArrayLike,
    errors: ArrayLike | None = None,
    *,
    title: str = "",
    measure: str = "Score",
    colours: tuple[str, str] = (NEUTRAL, NEUTRAL),
) -> Figure:
    """A bar per word, from the top down. `colours` are those of scores above and below 0."""
    values = np.asarray(scores, float)
    positive_colour, negative_colour = colours
    bar_colours = [negative_colour if value < 0 else positive_colour for value in values]
    rows = range(len(words))
    with drawing(BAR_CHART_WIDTH, 1.1 + 0.26 * max(len(words), 1)) as (figure, axes):
        axes.barh(rows, values, height=0.68, color=bar_colours)
        if errors is not None:
            axes.errorbar(values, rows, xerr=errors, fmt="none", color=INK, linewidth=1, capsize=2)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.locator_params("x", nbins=6)
        _name_rows(axes, words)
        _label_axes(axes, title, measure, grid="x")
    return figure


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label the rows of horizontal bars, with the first at the top."""
    axes.set_yticks(range(len(names)), [escape_label(name) for name in names])
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)


def _label_axes(axes: Axes, title: str, x_label: str, y_label: str = "", grid: Literal["x", "y"] = "y") -> None:
    # A fixed height spares matplotlib measuring every label to place the title.
    axes.set_title(escape_label(title, MAX_TITLE_LENGTH), y=1.01)
    axes.set(xlabel=escape_label(x_label, _MAX_X_LABEL_LENGTH), ylabel=escape_label(y_label))
    axes.grid(axis=grid)
    if y_label and isinstance(axes.yaxis.get_major_locator(), MaxNLocator):
        axes.locator_params("y", nbins=5)


def _add_legend(figure: Figure, artists: Mapping[str, Artist]) -> None:
    if artists:
        labels = [escape_label(name, _MAX_LEGEND_LENGTH) for name in artists]
        figure.legend(artists.values(), labels, loc="outside right center")
