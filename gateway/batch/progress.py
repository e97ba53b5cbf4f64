"""How far a run has come, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from gateway.batch.outcome import RowOutcome
from gateway.domain.money import PICO

_SECONDS_BETWEEN_LINES = 10


class Meter:
    """The rows done, the rate, the time left and the cost so far."""

    def __init__(self, total: int, done: int) -> None:
        self.done = self._done_before = done
        self._total = total
        self._started = monotonic()
        self._cost = self._unpriced = self._failed = 0

    def add(self, outcome: RowOutcome) -> None:
        self.done += 1
        self._cost += outcome.cost or 0
        self._unpriced += outcome.cost is None
        self._failed += outcome.error is not None

    def __str__(self) -> str:
        parts = [f"{self.done:,}/{self._total:,}"]
        if rate := (self.done - self._done_before) / (monotonic() - self._started):
            parts += [f"{rate:,.1f} a second", f"{timedelta(seconds=round((self._total - self.done) / rate))} left"]
        parts.append(f"${self._cost / PICO:,.6f} so far")
        parts += [
            f"{count} {kind}" for count, kind in ((self._unpriced, "unpriced"), (self._failed, "failed")) if count
        ]
        return ", ".join(parts)


@contextmanager
def showing(label: str, total: int, done: int) -> Iterator[Callable[[RowOutcome], None]]:
    """Gives the function to tell of each outcome. A terminal gets a bar, and a log a line now and then."""
    console, meter = Console(stderr=True, markup=False, highlight=False), Meter(total, done)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(20), TextColumn("{task.fields[meter]}"))
    printed_at = monotonic()

    def print_line() -> None:
        if not console.is_terminal:
            console.print(f"{label}: {meter}", soft_wrap=True)

    def advance(outcome: RowOutcome) -> None:
        nonlocal printed_at
        meter.add(outcome)
        progress.update(bar, completed=meter.done)
        if monotonic() - printed_at > _SECONDS_BETWEEN_LINES:
            printed_at = monotonic()
            print_line()

    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        bar = progress.add_task(label, total=total, completed=done, meter=meter)
        yield advance
    print_line()
