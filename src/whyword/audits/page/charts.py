"""Drawing a check's scatter chart."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from whyword.audits.records import Point, Scatter
from whyword.display.canvas import drawing, escape_label
from whyword.display.palette import INK, NEUTRAL, SERIES

_SIZE = (7.2, 3.6)
_EMPHASIS = SERIES[3]
# Labels stand in a column at the left, each this share of the chart's height below the last.
_LABEL_STEP = 0.075
_LABEL_CHARACTERS = 20
# The axis reaches at least this share, even if no point does.
_LOWEST_TOP = 0.01


def draw_scatter(chart: Scatter) -> Figure:
    emphasised = [point for point in chart.points if point.emphasised]
    others = [point for point in chart.points if not point.emphasised]
    heights = [*(point.high for point in emphasised), *(point.y for point in others)]
    top = 1.0 if chart.x_limit is None else max(*heights, _LOWEST_TOP)
    with drawing(*_SIZE) as (figure, axes):
        axes.scatter([point.x for point in others], [point.y for point in others], s=14, color=NEUTRAL, zorder=2)
        xs = [point.x for point in emphasised]
        axes.scatter(xs, [point.y for point in emphasised], s=30, color=_EMPHASIS, zorder=3)
        lows, highs = [point.low for point in emphasised], [point.high for point in emphasised]
        axes.vlines(xs, lows, highs, color=_EMPHASIS, alpha=0.5, linewidth=1)
        if chart.x_limit is None:
            axes.plot([0, 1], [0, 1], color=NEUTRAL, linestyle="--", linewidth=1)
        else:
            axes.axvline(chart.x_limit, color=NEUTRAL, linestyle="--", linewidth=1)
        labelled = [point for point in emphasised if point.label]
        _label(axes, labelled, top)
        axes.set(
            xlim=(-0.36 if labelled else -0.02, 1.02), ylim=(-0.02 * top, 1.02 * top), xticks=[0, 0.25, 0.5, 0.75, 1]
        )
        axes.set(xlabel=chart.x_title, ylabel=chart.y_title)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
    return figure


def _label(axes: Axes, points: Sequence[Point], top: float) -> None:
    """Each label stands as near its point's height as the labels above it, and the room below, allow."""
    step = _LABEL_STEP * top
    ceiling = top
    for labels_below, point in reversed(list(enumerate(sorted(points, key=lambda point: point.y)))):
        height = max(min(point.y, ceiling), labels_below * step)
        ceiling = height - step
        axes.annotate(
            escape_label(point.label, _LABEL_CHARACTERS),
            (point.x, point.y),
            xytext=(-0.04, height),
            color=INK,
            horizontalalignment="right",
            verticalalignment="center",
            arrowprops={"arrowstyle": "-", "color": NEUTRAL, "linewidth": 0.5, "relpos": (1, 0.5)},
        )
