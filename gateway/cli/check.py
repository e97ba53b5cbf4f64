import dataclasses
import logging

import click
import uvloop
from sqlalchemy.exc import DBAPIError

from gateway.cli.display import dollars
from gateway.cli.options import source_options
from gateway.config import Config, ConfigSource, load
from gateway.config.load import load_schemas_alone
from gateway.console.claims import SignInFailed
from gateway.domain.questions import QuestionSet
from gateway.events.posting import new_client, post, probe_event
from gateway.pipeline.ask import Arrival, Ask
from gateway.pipeline.decision import Decision
from gateway.service import Service
from gateway.store.database import cause, open_database
from gateway.telemetry.log import make_log
from gateway.upstream.connection import Connection
from gateway.workspaces.principal import Caller
from providers import YesNo


@click.command()
@source_options
@click.option(
    "--probe", is_flag=True, help="Also try each connection with one real call, and the databases, webhooks and issuer."
)
@click.option("--no-secrets", is_flag=True, help="Read no key or URL, as in a pull request's CI.")
def check(source: ConfigSource, probe: bool, no_secrets: bool) -> None:
    """Check the config and the schemas."""
    if no_secrets and probe:
        raise click.UsageError("--probe needs the providers' keys: leave out --no-secrets.")
    if no_secrets and source.file is None:
        schemas, _ = load_schemas_alone(source, None)
        click.echo(f"The schemas are sound ({len(schemas)}). No config file was read: name one with --config.")
        return
    config = load(source, strict=True, read_secrets=not no_secrets)
    for warning in config.warnings:
        click.echo(f"Warning: {warning}")
    counts = f"connections: {len(config.connections)}, workspaces: {len(config.workspaces)}"
    click.echo(f"The config is sound ({counts}, schemas: {len(config.schemas)}).")
    if source.file is None:
        click.echo("No config file was read: name one with --config.")
    if not probe:
        return
    if not _probe_ledger(config):
        raise click.ClickException("No connection was tried, as the cost of its call could not be recorded.")
    passed = [uvloop.run(attempt(config)) for attempt in (_probe_all, _probe_webhooks, _probe_issuer)]
    if not all(passed):
        raise SystemExit(1)


def _probe_ledger(config: Config) -> bool:
    if config.ledger_url.get_backend_name() == "sqlite":
        return True
    try:
        open_database(config.ledger_url).connect().invalidate()
    except DBAPIError as error:
        return _report("ledger", cause(error))
    return _report("ledger", None)


async def _probe_all(config: Config) -> bool:
    all_answered = True
    async with Service.running(config, make_log(logging.ERROR)) as service:
        for connection in config.connections:
            decision = await _probe(service, connection)
            if decision.result is not None:
                facts = f"{decision.result.model}, {decision.seconds * 1000:.0f} ms, {dollars(decision.bill.cost_usd)}"
                click.echo(f"{connection.name}: ok ({facts})")
                if not connection.provider.answers_for(connection.provider.model, decision.result.model):
                    problem = f"it answers under another name than {connection.provider.model}"
                    advice = connection.provider.wrong_model_advice
                    click.echo(f"Warning: {problem}, so a call that names its model will fail. {advice}".strip())
            else:
                all_answered = False
                replies = [attempt.provider_said for attempt in decision.bill.attempts]
                said = "".join(f" It said: {words!r}" for words in replies if words)
                click.echo(f"{connection.name}: failed. {decision.error}{said}")
        if service.redis:
            all_answered &= _report("redis", service.redis.problem)
    return all_answered


async def _probe_webhooks(config: Config) -> bool:
    if not config.webhooks:
        return True
    all_took_it = True
    async with new_client() as client:
        for webhook in config.webhooks.values():
            problem = await post(client, webhook, probe_event(webhook), config.public_url)
            owner = f" of {webhook.workspace}" if webhook.workspace else ""
            all_took_it &= _report(f"webhook {webhook.name}{owner}", problem)
    return all_took_it


async def _probe_issuer(config: Config) -> bool:
    if config.sign_in is None:
        return True
    from gateway.console.issuer import Issuer  # needs the extra

    try:
        await Issuer(config.sign_in).begin(config.public_url or "", wants_groups=False)
    except SignInFailed as failure:
        return _report("issuer", failure.message)
    return _report("issuer", None)


def _report(name: str, problem: str | None) -> bool:
    click.echo(f"{name}: {f'failed. {problem}' if problem else 'ok'}")
    return problem is None


async def _probe(service: Service, connection: Connection) -> Decision:
    """A probe is paid for, so it is recorded under a workspace that uses the connection."""
    workspaces = list(service.config.workspaces.values())
    owner = next((workspace for workspace in workspaces if connection in workspace.all_connections), workspaces[0])
    once = dataclasses.replace(connection, retries=0)
    workspace = dataclasses.replace(
        owner, connections=[once], allow_questions=True, rate_limit=None, budget=None, escalation=None
    )
    ask = Ask(state=b'"Hello"', questions=QuestionSet({"greeting": YesNo("This is a greeting")}), cache="skip")
    return await service.pipeline.decide(Arrival.of("cli", Caller(workspace, None, frozenset()), ask))
