import logging
import sys

import click
import msgspec
import uvloop

from gateway.api.formats.route import route_answer
from gateway.cli.display import dollars, note, plain, print_answers, print_json
from gateway.cli.options import json_option, operator, source_options, workspace_option
from gateway.config import Config, ConfigSource, load
from gateway.domain.conversation import Message, router_state
from gateway.domain.json_text import compact_state
from gateway.pipeline.ask import Arrival, Ask
from gateway.pipeline.decision import Decision
from gateway.service import Service
from gateway.telemetry.log import make_log
from gateway.workspaces.principal import Caller


@click.command(short_help="Make one decision, with no server.")
@click.argument("schema")
@click.argument("state", default="-")
@source_options
@workspace_option
@click.option("--json-state", is_flag=True, help="STATE is JSON, not text.")
@json_option
def ask(schema: str, state: str, source: ConfigSource, workspace: str | None, json_state: bool, as_json: bool) -> None:
    """Ask a pinned SCHEMA about STATE, which is read from standard input if left out. No server is needed."""
    config = load(source)
    caller = operator(config, workspace, schema)
    if not config.schemas:
        raise click.UsageError("No schemas were found: give their folder with --schemas, or a --config.")
    pinned = caller.workspace.schema(schema)
    given = sys.stdin.buffer.read() if state == "-" else state.encode(errors="surrogateescape")
    text = _text_of(given).strip()
    if json_state:
        encoded = compact_state(text.encode())
    else:
        encoded = router_state([Message("user", text)]) if pinned.routing else msgspec.json.encode(text)
    decision = uvloop.run(_decide(config, caller, Ask(state=encoded, schema=pinned, version_is_open="@" not in schema)))
    if decision.error:
        raise decision.error
    answer = decision.answer()
    if as_json:
        return print_json(route_answer(decision) if pinned.routing else answer)
    click.echo(plain(f"{answer.schema} by {answer.model} on {answer.connection}, for {dollars(answer.cost_usd)}"))
    if second := answer.escalated_to:
        click.echo(plain(f"  escalated to {second.model} on {second.connection}: {', '.join(answer.escalated)}"))
    print_answers(answer)
    if decision.handoff:
        click.echo(f"  handed to a person: {decision.handoff.id} is {decision.handoff.status}")
    if decision.route:
        click.echo(plain(f"  {decision.route.status}: {decision.route.branch or 'a person chooses'}"))
    return None


def _text_of(given: bytes) -> str:
    try:
        return given.decode("utf-8-sig")
    except UnicodeDecodeError:
        note("STATE is not UTF-8, so the model is asked about a damaged text: save it as UTF-8.")
        return given.decode("utf-8-sig", "replace")


async def _decide(config: Config, caller: Caller, ask: Ask) -> Decision:
    async with Service.running(config, make_log(logging.ERROR)) as service:
        return await service.pipeline.decide_detached(Arrival.of("cli", service.current(caller), ask))
