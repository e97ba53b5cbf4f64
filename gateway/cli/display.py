"""Printing for a terminal. Whatever callers wrote is shown as text: never as markup, never as control codes."""

import sys
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import click
import msgspec
from rich import box
from rich.console import Console
from rich.table import Table

from gateway.domain.labels import label_text
from gateway.domain.records import AnswerMeta, DecisionAnswer
from gateway.store.reading.paging import Page
from gateway.store.rows.facts import flat_values

_BAR_WIDTH = 20
_MAX_BARS = 12


def note(text: str) -> None:
    click.echo(plain(text), err=True)


def print_json(content: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(content)))


def print_json_page(head: dict[str, object], name: str, pages: Iterable[Page[Any]]) -> None:
    """An object of `head`, every page's items under `name`, and `next`. Only one page is held at a time."""
    encode, separator, cursor = msgspec.json.encode, b"", None
    click.echo(encode(head | {name: []}).removesuffix(b"]}"))
    for page in pages:
        for item in page.items:
            click.echo(separator + msgspec.json.format(encode(item)), nl=False)
            separator = b",\n"
        cursor = page.next
    click.echo(b'\n],"next":%b}' % encode(cursor))


def print_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        table.add_column(plain(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    width = None if sys.stdout.isatty() else 250
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def plain(value: object) -> str:
    text = "" if value is None else label_text(value)
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def dollars(usd: float | None) -> str:
    return "unknown" if usd is None else f"${Decimal(repr(usd)).normalize():f}"


def bar(share: float) -> str:
    return f"{'█' * round(share * _BAR_WIDTH):·<{_BAR_WIDTH}} {share:.2f}"


def answers(answer: DecisionAnswer) -> dict[str, object]:
    """Each question's value, by its id."""
    return flat_values(answer.value, answer.meta or ())


def print_answers(answer: DecisionAnswer) -> None:
    values = answers(answer)
    for name, meta in (answer.meta or {}).items():
        confidence = "" if meta.confidence is None else f"  confidence {meta.confidence:.2f}"
        click.echo(f"  {plain(name)}: {plain(values[name])}{confidence}{'  UNSURE' * (name in answer.unsure)}")
        shares = _shares(meta)
        shown = sorted(shares, key=shares.__getitem__, reverse=True)[:_MAX_BARS]
        width = max((len(plain(option)) for option in shown), default=0)
        for option in filter(shown.__contains__, shares):
            click.echo(f"    {plain(option):<{width}}  {bar(shares[option])}")
        if len(shares) > len(shown):
            click.echo(f"    and {len(shares) - len(shown)} less likely options")
    for warning in answer.warnings:
        click.echo(f"  warning: {warning.message}")


def _shares(meta: AnswerMeta) -> dict[str, float]:
    return meta.probabilities or ({} if meta.probability is None else {"true": meta.probability})
