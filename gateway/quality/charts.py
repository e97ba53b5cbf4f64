"""Charts as inline SVG, for the eval report and the console.

They are drawn in `currentColor` and hold no `style`, so that a page under a strict content security policy can
colour them by class: `grid`, `guide` (a target), `data`, `band` (an interval), `dot`, `chosen` and `broken`.
"""

from collections.abc import Sequence
from datetime import datetime

from gateway.quality.evidence import Bin
from gateway.quality.history import Automation, Snapshot
from gateway.quality.thresholds import Cut

Point = tuple[float, float]  # from (0, 0) at the bottom left to (1, 1)

_LEFT, _TOP, _WIDTH, _HEIGHT = 56, 12, 340, 220
_QUARTERS = (0, 0.25, 0.5, 0.75, 1)
_PERCENT_TICKS = {step: f"{step:.0%}" for step in _QUARTERS}
_LINE_LOOKS = {"data": 'stroke-width="1.5"', "grid": 'stroke-opacity=".15"', "guide": 'stroke-dasharray="4 4"'}


def reliability_chart(bins: list[Bin]) -> str:
    largest = max(group.answers for group in bins)
    marks = _line([(0, 0), (1, 1)], "guide") + _line([(group.certainty, group.accuracy) for group in bins], "data")
    for answers, certainty, accuracy in bins:
        title = f"{answers} answers, {certainty:.0%} sure, {accuracy:.0%} right"
        marks += _dot((certainty, accuracy), 3 + 8 * (answers / largest) ** 0.5, "dot", title)
    return _chart("how sure", "how often right", _PERCENT_TICKS, 1.0, marks)


def coverage_chart(cuts: list[Cut], max_error: float | None, threshold: float | None) -> str:
    """The error among accepted answers against the share accepted, with `threshold` marked."""
    total = cuts[-1].accepted
    top = _axis_top(max([cut.error for cut in cuts] + [max_error or 0]))
    chosen = max((cut.accepted for cut in cuts if threshold is not None and cut.threshold >= threshold), default=None)
    marks = _line([(cut.accepted / total, cut.error / top) for cut in cuts], "data") + _target_line(max_error, top)
    for cut in {cut.accepted: cut for cut in cuts}.values():
        radius, kind = (6, "chosen") if cut.accepted == chosen else (2, "dot")
        title = f"threshold {cut.threshold:g}: {cut.errors} of {cut.accepted} wrong"
        marks += _dot((cut.accepted / total, cut.error / top), radius, kind, title)
    return _chart("share of cases accepted", "error among them", _PERCENT_TICKS, top, marks)


def history_chart(history: Sequence[Snapshot], max_error: float | None) -> str:
    """The interval of the error over time, against its target. `history` must not be empty."""
    first, last = history[0].time, history[-1].time
    # The first few labels give very wide intervals, which are cut off so that they do not flatten the rest.
    top = _axis_top(max([snapshot.error_high for snapshot in history[len(history) // 5 :]] + [2 * (max_error or 0)]))
    places = _places([snapshot.time for snapshot in history])
    highs = [(x, min(1.0, snapshot.error_high / top)) for x, snapshot in zip(places, history, strict=True)]
    lows = [(x, min(1.0, snapshot.error_low / top)) for x, snapshot in zip(places, history, strict=True)]
    marks = f'<polygon class="band" fill-opacity=".15" points="{_points(highs + lows[::-1])}"/>'
    marks += _line(highs, "data") + _target_line(max_error, top)
    for point, (time, labelled, low, high, status) in zip(highs, history, strict=True):
        title = f"{time:%Y-%m-%d %H:%M} UTC, {labelled} labels: {low:.1%} to {high:.1%}, {status}"
        radius, kind = (3, "broken") if status == "broken" else (1.5, "dot")
        marks += _dot(point, radius, kind, title)
    return _chart("time of the decision (UTC)", "recent error", {}, top, marks + _time_ticks(first, last))


def automation_chart(history: Sequence[Automation]) -> str:
    """The share automated and the threshold over time. `history` must not be empty."""
    placed = [*zip(_places([point.time for point in history]), history, strict=True)]
    marks = _line([(x, point.threshold) for x, point in placed], "guide")
    marks += _line([(x, point.automated) for x, point in placed], "data")
    for x, (time, automated, threshold) in placed:
        title = f"{time:%Y-%m-%d %H:%M} UTC: {automated:.0%} automated, at a threshold of {threshold:g}"
        marks += _dot((x, automated), 1.5, "dot", title)
    marks += _time_ticks(history[0].time, history[-1].time)
    return _chart("time of the decision (UTC)", "share automated", {}, 1.0, marks)


def _places(times: list[datetime]) -> list[float]:
    span = times[-1] - times[0]
    return [(time - times[0]) / span if span else 1.0 for time in times]


def _time_ticks(first: datetime, last: datetime) -> str:
    """`data-instant` lets a page show the times in its reader's zone."""
    span = last - first
    form = "%d %b" if span.days >= 2 else "%H:%M" if span.total_seconds() >= 300 else "%H:%M:%S"
    times = {step: first + span * step for step in (0, 0.5, 1)}
    return "".join(
        _text(_x(step), _y(0) + 20, f"{time:{form}}", attribute=f'data-instant="{time.isoformat()}" ')
        for step, time in times.items()
    )


def _axis_top(highest: float) -> float:
    return next((top for top in (0.004, 0.02, 0.04, 0.08, 0.2, 0.4, 0.8) if top >= highest), 1.0)


def _chart(x_label: str, y_label: str, x_ticks: dict[float, str], top: float, marks: str) -> str:
    axes = [_line([(0, step), (1, step)], "grid") for step in _QUARTERS]
    axes += [_text(_LEFT - 8, _y(step) + 4, f"{step * top * 100:g}%", "end") for step in _QUARTERS]
    axes += [_text(_x(step), _y(0) + 20, tick) for step, tick in x_ticks.items()]
    axes.append(_text(_x(0.5), _y(0) + 40, x_label, attribute='class="x-label" '))
    axes.append(f'<text transform="translate(12 {_y(0.5)}) rotate(-90)" text-anchor="middle">{y_label}</text>')
    return (
        '<svg class="chart" viewBox="0 0 420 280" fill="currentColor" font-size="11" role="img" '
        f'aria-label="{y_label} by {x_label}">{"".join(axes)}{marks}</svg>'
    )


def _target_line(max_error: float | None, top: float) -> str:
    return "" if max_error is None else _line([(0, max_error / top), (1, max_error / top)], "guide")


def _line(points: list[Point], kind: str) -> str:
    looks = f'fill="none" stroke="currentColor" {_LINE_LOOKS[kind]}'
    return f'<polyline class="{kind}" {looks} points="{_points(points)}"/>'


def _dot(point: Point, radius: float, kind: str, title: str) -> str:
    place = f'cx="{_x(point[0])}" cy="{_y(point[1])}" r="{radius:.1f}"'
    return f'<circle class="{kind}" {place}><title>{title}</title></circle>'


def _text(x: float, y: float, text: str, anchor: str = "middle", attribute: str = "") -> str:
    return f'<text {attribute}x="{x}" y="{y}" text-anchor="{anchor}">{text}</text>'


def _points(points: list[Point]) -> str:
    return " ".join(f"{_x(x)},{_y(y)}" for x, y in points)


def _x(share: float) -> float:
    return round(_LEFT + share * _WIDTH, 1)


def _y(share: float) -> float:
    return round(_TOP + (1 - share) * _HEIGHT, 1)
