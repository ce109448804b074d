"""Charts of a run's figures and of a data set. Each takes plain data and returns a matplotlib figure."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter
from numpy.typing import ArrayLike

from whyword.display.canvas import drawing, label
from whyword.display.palette import INK, MATTERS, SERIES, MethodStyle

_PANEL = (3.7, 2.8)
_ALONE = (6.4, 3.6)


def against_k(
    summary: pd.DataFrame,
    look: Mapping[str, MethodStyle],
    metric: str,
    evidence: str,
    name: str,
    title: str,
    panel: bool,
) -> Figure:
    """A metric against K with its interval bands, from `Run.summary()`. A panel is small and has no legend."""
    chosen = (summary.metric == metric) & (summary.evidence == evidence) & (summary.subset == "all")
    rows = summary[chosen].dropna(subset="mean").sort_values("k", kind="stable")
    with drawing(*(_PANEL if panel else _ALONE), panel=panel) as (figure, axes):
        lines: dict[str, Artist] = {}
        for method in (name for name in look if name in set(rows.method)):
            own = rows[rows.method == method]
            k, mean, low, high = (own[name].to_numpy(float) for name in ("k", "mean", "low", "high"))
            if len(k) > 1:
                axes.fill_between(k, low, high, color=look[method].colour, alpha=0.11, linewidth=0)
            else:
                axes.vlines(k, low, high, color=look[method].colour, alpha=0.4, linewidth=3)
            (lines[method],) = axes.plot(k, mean, **_line(look[method]))
        ks = np.unique(rows.k.to_numpy(int))
        if len(ks) < 2 or np.diff(ks).min() * 20 >= np.ptp(ks):
            axes.set_xticks(ks)
        else:
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        _finish(axes, title, "K, units removed", name)
        if not panel:
            _legend(figure, lines)
    return figure


def against_cost(leaderboard: pd.DataFrame, look: Mapping[str, MethodStyle], cost: str, *, panel: bool) -> Figure:
    """Area against "seconds" or "queries", from `Verdict.leaderboard`. The references are level lines."""
    with drawing(*((4.8, 3.0) if panel else _ALONE), panel=panel) as (figure, axes):
        marks: dict[str, Artist] = {}
        costs = []
        for row in leaderboard.dropna(subset="area").to_dict("records"):
            method, colour = row["method"], look[row["method"]].colour
            if row["role"] != "method":
                axes.axhline(row["area"], color=colour, linestyle="--", linewidth=1.3)
                name = label(method) + ": best order found" * (row["role"] == "search")
                # One above its line and one below, since the two lines may meet.
                place = (0.02, row["area"]), (0, 3 if row["role"] == "search" else -10), axes.get_yaxis_transform()
                axes.annotate(name, *place, "offset points", fontsize=8)
            elif not np.isnan(row[cost]):
                costs.append(row[cost])
                axes.vlines(row[cost], row["low"], row["high"], color=colour, alpha=0.55)
                style: dict[str, Any] = _line(look[method]) | {"linestyle": "", "markersize": 8}
                (marks[method],) = axes.plot(row[cost], row["area"], **style)
        axes.margins(y=0.12)
        wide = bool(costs) and 0 < min(costs) * 10 < max(costs)
        if wide:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if max(costs) < min(costs) * 200 else (1,), numticks=7))
            axes.xaxis.set_major_formatter("{x:,g}")
            axes.xaxis.set_minor_locator(NullLocator())
        else:
            axes.set_xlim(0, 1.1 * max(costs, default=0) or 1)
            axes.locator_params("x", nbins=5)
        name = f"{cost.capitalize()} per text{' (log scale)' * wide}"
        _finish(axes, f"Faithfulness against {cost}", name, "Area")
        if panel:
            axes.set_position((0.15, 0.16, 0.82, 0.74))
        else:
            _legend(figure, marks)
    return figure


def switching_boxes(points: Mapping[str, ArrayLike], looks: Mapping[str, MethodStyle], title: str) -> Figure:
    """A box per method: the quartiles, the mean as a dot, and whiskers from 5% to 95% of the texts."""
    with drawing(5.6, 1.0 + 0.28 * len(points)) as (figure, axes):
        for place, method in enumerate(points):
            values, look = np.asarray(points[method], float), looks[method]
            if len(values := values[~np.isnan(values)]):
                least, lower, median, upper, most = np.percentile(values, [5, 25, 50, 75, 95])
                axes.plot([least, most], [place, place], color=look.colour, linewidth=1.2)
                axes.barh(place, upper - lower, 0.56, lower, color=(look.colour, 0.45), edgecolor=look.colour)
                axes.plot([median, median], [place - 0.28, place + 0.28], color=INK, linewidth=1.8)
                axes.plot(values.mean(), place, "o", color=INK, markersize=3.5)
        _rows(axes, list(points))
        axes.set_xlim(-0.02, 1.02)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        _finish(axes, title, "Units removed before the prediction changes", grid="x")
    return figure


def length_histogram(lengths: Mapping[str, ArrayLike], *, title: str = "Text lengths") -> Figure:
    """An outline per class or data set. The last bin also holds the longest 1% of all texts."""
    groups = {name: np.asarray(values, float) for name, values in lengths.items()}
    everything = np.concatenate([*groups.values(), [0]])
    limit = int(np.percentile(everything, 99, method="higher"))
    step = limit // 40 + 1
    edges = np.arange(0, limit + step + 1, step) - 0.5
    with drawing(*_ALONE) as (figure, axes):
        outlines: dict[str, Artist] = {}
        for (name, values), colour in zip(groups.items(), cycle(SERIES)):
            counts = np.histogram(values.clip(max=limit), edges)[0]
            axes.stairs(counts, edges, fill=True, color=colour, alpha=0.16)
            outlines[name] = axes.stairs(counts, edges, color=colour, linewidth=1.5)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(6, integer=True))
        tail = f" (the last bin runs to {everything.max():,.0f})" if everything.max() > edges[-1] else ""
        _finish(axes, title, f"Words per text{tail}", "Texts")
        if len(groups) > 1:
            _legend(figure, outlines)
    return figure


def speech_mix(shares: pd.DataFrame, *, title: str = "Parts of speech") -> Figure:
    """A stacked bar for each row. The first column names the row, and each other holds a part's share."""
    with drawing(5.6, 1.5 + 0.32 * len(shares)) as (figure, axes):
        bars: dict[str, Artist] = {}
        left = np.zeros(len(shares))
        for part, colour in zip(shares.columns[1:], cycle(SERIES)):
            widths = shares[part].to_numpy(float)
            bars[part] = axes.barh(range(len(shares)), widths, 0.66, left, color=colour)[0]
            left = left + widths
        _rows(axes, list(shares.iloc[:, 0]))
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        _finish(axes, title, "Share of the words", grid="x")
        figure.legend(bars.values(), [label(part) for part in bars], loc="outside lower center", ncols=4)
    return figure


def word_bars(
    words: Sequence[str],
    scores: ArrayLike,
    errors: ArrayLike | None = None,
    *,
    title: str = "",
    measure: str = "Score",
    colours: tuple[str, str] = (MATTERS, MATTERS),
) -> Figure:
    """A bar per word, in the order given. `colours` are those of scores above and below 0."""
    values = np.asarray(scores, float)
    with drawing(5.6, 1.1 + 0.26 * max(len(words), 1)) as (figure, axes):
        axes.barh(range(len(words)), values, 0.68, color=[colours[int(value < 0)] for value in values])
        if errors is not None:
            axes.errorbar(values, range(len(words)), xerr=errors, fmt="none", color=INK, linewidth=1, capsize=2)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.locator_params("x", nbins=6)
        _rows(axes, words)
        _finish(axes, title, measure, grid="x")
    return figure


def _line(look: MethodStyle) -> dict[str, Any]:
    dashes = "--" if look.dashed else "-"
    return {"color": look.colour, "marker": look.marker, "linestyle": dashes, "markersize": 4.5}


def _rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [label(name) for name in names])
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)


def _finish(axes: Axes, title: str, across: str, up: str = "", grid: Any = "y") -> None:
    # A given height spares matplotlib measuring every label to place the title.
    axes.set_title(label(title, 64), y=1.01)
    axes.set(xlabel=label(across, 80), ylabel=label(up))
    axes.grid(axis=grid)
    if up and isinstance(axes.yaxis.get_major_locator(), MaxNLocator):
        axes.locator_params("y", nbins=5)


def _legend(figure: Figure, marks: Mapping[str, Artist]) -> None:
    if marks:
        figure.legend(marks.values(), [label(name, 24) for name in marks], loc="outside right center")
