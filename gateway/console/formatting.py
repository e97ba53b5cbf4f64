"""Numbers, money and times as people read them."""

from datetime import UTC, datetime
from decimal import Decimal

from markupsafe import Markup, escape

NOTHING = "\N{EN DASH}"

_UTC_FORMATS = {
    "full": "%d %b %Y, %H:%M:%S UTC",
    "short": "%d %b %H:%M:%S UTC",
    "hour": "%d %b %H:%M UTC",
    "day": "%d %b",
}


def count(number: float) -> str:
    return f"{number:,.0f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def money(usd: float | None) -> str:
    """Cents from a dollar up, and three significant digits below, so that a millionth of a dollar is not $0.00."""
    if usd is None:
        return "unknown"
    if usd == 0:
        return "$0"
    rounded = Decimal(f"{usd:.3g}")
    return f"${usd:,.2f}" if rounded >= 1 else f"${rounded:.{max(2, -int(rounded.as_tuple().exponent))}f}"


def known_money(usd: float, unpriced: int) -> str:
    """A total that leaves out `unpriced` calls, whose price is unknown."""
    return money(usd) if not unpriced else f"at least {money(usd)}" if usd else money(None)


def exact_money(usd: float | None) -> str:
    return "unknown" if usd is None else f"${Decimal(repr(usd)).normalize():f}"


def percent(share: float | None) -> str:
    """A share that is not quite none or all is never shown as such."""
    if share is None:
        return NOTHING
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{round(share * 100, 1):g}%"


def share_of(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return NOTHING
    if milliseconds >= 120_000:
        return f"{milliseconds / 60_000:,.0f} min"
    rounded = float(f"{round(milliseconds, 1):.3g}")
    return f"{rounded / 1000:g} s" if rounded >= 1000 else f"{rounded:g} ms"


def moment(time: datetime, style: str = "short") -> Markup:
    """In UTC. The page's script rewrites it in the reader's zone."""
    time = time.astimezone(UTC)
    element = Markup('<time datetime="{}" data-style="{}">{}</time>')
    return element.format(time.isoformat(timespec="milliseconds"), style, time.strftime(_UTC_FORMATS[style]))


def with_code(message: str) -> Markup:
    """A message in which `backticks` mark code."""
    parts = message.split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if n % 2 else escape(part) for n, part in enumerate(parts)
    )


FILTERS = (count, counted, money, known_money, exact_money, percent, share_of, duration, moment, with_code)
