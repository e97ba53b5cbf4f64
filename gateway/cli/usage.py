import csv
import sys
from typing import get_args

import click
from sqlalchemy import Connection

from gateway.cli.display import dollars, print_json, print_table
from gateway.cli.ledger_options import ledger_options, print_more, window_options
from gateway.store.ledger import usage as totals
from gateway.store.ledger.queries import Window


@click.command()
@ledger_options
@window_options(100_000)
@click.option("--by", default="workspace", show_default=True, type=click.Choice(get_args(totals.Grouping)))
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def usage(
    ledger: Connection, workspace: str | None, window: Window, by: totals.Grouping, as_json: bool, as_csv: bool
) -> None:
    """Total the decisions and their cost."""
    page = totals.usage(ledger, workspace, by, window)
    if as_json:
        print_json(page)
        return
    rows = [
        (it[by], it["decisions"], dollars(it["costUsd"]), dollars(it["savedUsd"]), it["unpriced"]) for it in page.items
    ]
    if as_csv:
        writer = csv.writer(sys.stdout)
        writer.writerow((by, "decisions", "costUsd", "savedUsd", "unpriced"))
        writer.writerows((_inert(name), count, cost[1:], saved[1:], rest) for name, count, cost, saved, rest in rows)
    else:
        print_table((by, "decisions", "cost", "saved", "unpriced"), rows)
    print_more(page.next)


def _inert(text: str | None) -> str:
    """A spreadsheet would run a cell that opens like a formula."""
    return f"'{text}" if text and text.lstrip().startswith(("=", "+", "-", "@")) else text or ""
