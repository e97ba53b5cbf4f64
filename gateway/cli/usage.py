import sys

import click
from sqlalchemy import Connection

from gateway.cli.display import dollars, print_json, print_table
from gateway.cli.ledger_options import ledger_options, print_more, window_options
from gateway.store.reading import usage as totals
from gateway.store.reading.paging import Window
from gateway.store.reading.usage_csv import write_usage_csv


@click.command()
@ledger_options
@window_options(100_000)
@click.option(
    "--by",
    multiple=True,
    default=["workspace"],
    show_default=True,
    help=f"Any of {', '.join(totals.GROUPINGS)}: repeated, or with commas between.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def usage(
    ledger: Connection, workspace: str | None, window: Window, by: tuple[str, ...], as_json: bool, as_csv: bool
) -> None:
    """Total the decisions and their cost."""
    grouping = totals.read_grouping(by, workspace)
    page = totals.usage(ledger, workspace, grouping, window)
    if as_json:
        print_json(page)
        return
    if as_csv:
        write_usage_csv(sys.stdout, by, workspace, page.items)
    else:
        rows = [
            (
                *(item[name] for name in grouping),
                item["decisions"],
                dollars(item["costUsd"]),
                dollars(item["savedUsd"]),
                item["unpriced"],
            )
            for item in page.items
        ]
        print_table((*grouping, "decisions", "cost", "saved", "unpriced"), rows)
    print_more(page.next)
