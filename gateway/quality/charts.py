"""The report's two charts, as inline SVG."""

from gateway.quality.evidence import Bin
from gateway.quality.thresholds import Cut

_LEFT, _TOP, _WIDTH, _HEIGHT = 56, 12, 340, 220


def reliability_chart(bins: list[Bin]) -> str:
    largest = max(it.answers for it in bins)
    dots = "".join(
        f'<circle cx="{_x(it.certainty)}" cy="{_y(it.accuracy)}" r="{3 + 8 * (it.answers / largest) ** 0.5:.1f}">'
        f"<title>{it.answers} answers, {it.certainty:.0%} sure, {it.accuracy:.0%} right</title></circle>"
        for it in bins
    )
    curve = _line([(it.certainty, it.accuracy) for it in bins], "data")
    return _chart("how sure", "how often right", 1.0, _line([(0, 0), (1, 1)], "guide") + curve + dots)


def coverage_chart(cuts: list[Cut], max_error: float | None, threshold: float | None) -> str:
    total = cuts[-1].accepted
    highest = max([cut.error for cut in cuts] + [max_error or 0])
    top = next(it for it in (0.04, 0.08, 0.2, 0.4, 0.8, 1.0) if it >= highest)
    marks = _line([(cut.accepted / total, cut.error / top) for cut in cuts], "data")
    if max_error is not None:
        marks += _line([(0, max_error / top), (1, max_error / top)], "guide")
    for cut in {cut.accepted: cut for cut in cuts}.values():
        marks += (
            f'<circle cx="{_x(cut.accepted / total)}" cy="{_y(cut.error / top)}" '
            + (
                'r="6" class="chosen">'
                if any(it.threshold == threshold for it in cuts if it[1:] == cut[1:])
                else 'r="2">'
            )
            + f"<title>threshold {cut.threshold:g}: {cut.errors} of {cut.accepted} wrong</title></circle>"
        )
    return _chart("share of cases accepted", "error among them", top, marks)


def _chart(x_label: str, y_label: str, top: float, marks: str) -> str:
    grid = "".join(
        _line([(0, step), (1, step)], "grid")
        + f'<text x="{_LEFT - 8}" y="{_y(step) + 4}" text-anchor="end">{step * top:.0%}</text>'
        + f'<text x="{_x(step)}" y="{_y(0) + 20}" text-anchor="middle">{step:.0%}</text>'
        for step in (0, 0.25, 0.5, 0.75, 1)
    )
    labels = (
        f'<text x="{_x(0.5)}" y="{_y(0) + 40}" text-anchor="middle">{x_label}</text>'
        f'<text transform="translate(12 {_y(0.5)}) rotate(-90)" text-anchor="middle">{y_label}</text>'
    )
    return f'<svg viewBox="0 0 420 280" role="img" aria-label="{y_label} by {x_label}">{grid}{labels}{marks}</svg>'


def _line(points: list[tuple[float, float]], kind: str) -> str:
    return f'<polyline class="{kind}" points="{" ".join(f"{_x(x)},{_y(y)}" for x, y in points)}"/>'


def _x(share: float) -> float:
    return round(_LEFT + share * _WIDTH, 1)


def _y(share: float) -> float:
    return round(_TOP + (1 - share) * _HEIGHT, 1)
