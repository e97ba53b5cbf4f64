"""Charts over time, as SVG paths in a box that is one unit wide for each point and 100 high."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple

from gateway.console.formatting import NOTHING
from gateway.store.reading.traffic import Timeline


class Series(NamedTuple):
    name: str
    values: Sequence[float | None]  # None where there is nothing to measure
    tone: str = ""
    link: str | None = None


class Shape(NamedTuple):
    kind: str
    tone: str
    path: str


class TimeChart(NamedTuple):
    series: Sequence[Series]
    shapes: list[Shape]
    width: int
    x_ticks: list[datetime]
    y_ticks: list[str]  # from the top down
    readout: dict[str, Any]  # what the page's script shows for the point under the pointer


Format = Callable[[float], str]


def stacked_columns(timeline: Timeline, series: Sequence[Series], text: Format, least_top: float = 0) -> TimeChart:
    """`least_top` keeps the axis of a small count from showing fractions."""
    floors = [0.0] * len(timeline.points)
    heights = [sum(filter(None, values)) for values in zip(*(one.values for one in series), strict=True)]
    top = _axis_top(max(least_top, *heights))
    shapes = []
    for one in series:
        path = ""
        for index, value in enumerate(one.values):
            if value:
                path += f"M{index + 0.14:.2f} {_y(floors[index], top)}h.72V{_y(floors[index] + value, top)}h-.72z"
                floors[index] += value
        shapes.append(Shape("column", one.tone, path))
    return _chart(timeline, series, shapes, top, text)


def lines(timeline: Timeline, series: Sequence[Series], text: Format) -> TimeChart:
    """A line breaks where there is no value, and a value with no neighbour is a point."""
    top = _axis_top(max(value or 0 for one in series for value in one.values))
    shapes = []
    for one in series:
        places = [None if value is None else f"{x + 0.5} {_y(value, top)}" for x, value in enumerate(one.values)]
        stretches = [[*filter(None, group)] for is_known, group in groupby(places, bool) if is_known]
        shapes.append(Shape("line", one.tone, "".join(f"M{'L'.join(run)}" for run in stretches if len(run) > 1)))
        shapes.append(Shape("points", one.tone, "".join(f"M{run[0]}h.001" for run in stretches if len(run) == 1)))
    return _chart(timeline, series, shapes, top, text)


def _chart(timeline: Timeline, series: Sequence[Series], shapes: list[Shape], top: float, text: Format) -> TimeChart:
    first, last = timeline.points[0].start, timeline.points[-1].start
    readout = {
        "start": first.timestamp() * 1000,
        "step": timeline.step.total_seconds() * 1000,
        "style": "hour" if timeline.step < timedelta(days=1) else "day",
        "readings": [[NOTHING if value is None else text(value) for value in one.values] for one in series],
    }
    y_ticks = [text(top), text(top / 2), text(0)]
    return TimeChart(series, shapes, len(timeline.points), [first, last], y_ticks, readout)


def _axis_top(highest: float) -> float:
    """A round number whose half is round too."""
    if highest <= 0:
        return 1
    magnitude = 10.0 ** math.floor(math.log10(highest))
    return next(step * magnitude for step in (1, 2, 4, 6, 8, 10) if step * magnitude >= highest * (1 - 1e-9))


def _y(value: float, top: float) -> str:
    return f"{100 - 100 * value / top:.1f}"
