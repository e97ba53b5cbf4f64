from collections.abc import Callable

import click

from gateway.cli.display import dollars, plain, print_json, print_table
from gateway.cli.ledger_options import reading
from gateway.cli.options import json_option, source_options
from gateway.cli.quality import config_in_force
from gateway.config import ConfigSource
from gateway.config.load import load, load_ledger_url
from gateway.config.problems import suggestion
from gateway.quality.rollout_reports import RolloutReport, rollout_reports
from gateway.quality.rollout_sides import Estimate, Side
from gateway.store.reading.paging import Page


@click.command()
@source_options
@click.option("--workspace", help="Only this workspace. All by default.")
@click.option("--ended", is_flag=True, help="The latest rollouts that have left the config.")
@json_option
def rollouts(source: ConfigSource, workspace: str | None, ended: bool, as_json: bool) -> None:
    """Compare each shadow's or canary's candidate with its baseline."""
    config = load(source, read_secrets=False)
    if workspace is not None and workspace not in (known := config.workspaces):
        raise click.UsageError(f"There is no workspace {workspace}: {suggestion(workspace, known)}")
    with reading(load_ledger_url(source)) as ledger:
        reports = rollout_reports(ledger, config_in_force(ledger, config), workspace, ended=ended)
    if as_json:
        print_json(Page(reports, None))
        return
    for report in reports:
        _print_report(report)
    if not reports:
        click.echo(
            "No rollout has ended." if ended else "There are no rollouts: add one under a workspace's `rollouts`."
        )


def _print_report(report: RolloutReport) -> None:
    click.echo(plain(f"{report.schema} in {report.workspace}: a {report.mode} on {report.share * 100:g}% of decisions"))
    baseline, candidate = _figures(report.baseline), _figures(report.candidate)
    print_table(("", "baseline", "candidate"), [(name, baseline[name], candidate[name]) for name in baseline])
    if report.mode == "shadow" and report.baseline.escalated:
        click.echo("A shadow is never escalated, so only the baseline's total cost includes its escalations.")
    for question, share in (report.agreement or {}).items():
        click.echo(f"The two agree on {plain(question)} in {share:.1%} of decisions.")
    click.echo(f"Verdict on the candidate, from audits alone: {report.verdict}.")
    if stop := report.stopped:
        click.echo(
            plain(f"Stopped at {stop.at:%Y-%m-%d %H:%M} UTC by {stop.by or 'the gateway'}. Cause: {stop.cause}.")
        )
    click.echo("In brackets: 95% intervals.\n")


def _figures(side: Side) -> dict[str, object]:
    percent = "{:.1%}".format
    return {
        "schema": side.schema,
        "model": side.model or "no data",
        "decisions": side.decisions,
        "failed": _with_interval(side.failure_share, percent),
        "unsure": _with_interval(side.unsure_share, percent),
        "escalated": side.escalated,
        "total cost": dollars(side.cost_usd) + f" and {side.unpriced} unpriced" * bool(side.unpriced),
        "cost of one": _with_interval(side.cost_per_decision_usd, lambda usd: dollars(float(f"{usd:.2g}"))),
        "median latency": _with_interval(side.latency_ms, "{:.0f} ms".format),
        "audited answers": side.audited,
        "wrong": _with_interval(side.error, percent),
        "other labels": f"{side.wrong - side.audited_wrong} wrong of {side.labelled - side.audited}",
    }


def _with_interval(estimate: Estimate | None, text: Callable[[float], str]) -> str:
    return f"{text(estimate.value)} ({text(estimate.low)} to {text(estimate.high)})" if estimate else "no data"
