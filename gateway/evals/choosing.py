"""Which models an eval asks, and on which connections. Doubtful choices are refused before anything is paid for."""

from collections.abc import Callable

from msgspec.structs import replace

from gateway.domain.errors import malformed
from gateway.domain.schemas import DEFAULT_THRESHOLD, ROUTER_THRESHOLD, Schema
from gateway.evals.trials import Trial
from gateway.upstream.connection import Connection


def choose_trials(
    schemas: list[Schema],
    connections: list[Connection],
    models: list[str],
    note: Callable[[str], None],
    *,
    connections_are_named: bool,
) -> list[list[Trial]]:
    """For each schema its trials, which pair up with the other schemas' by position."""
    if models:
        pairs = [(model, own) for model in models for own in _serving(model, connections, connections_are_named)]
        return [[Trial(replace(schema, model=model), own) for model, own in pairs] for schema in schemas]
    for schema in schemas:
        connections = _able_to_serve(schema, connections, connections_are_named, note)
    return [[Trial(schema, connection) for connection in connections] for schema in schemas]


def with_fixed_thresholds(schema: Schema) -> Schema:
    """An automatic threshold accepts nothing until live traffic has tuned it, so a router would pause on every case."""
    usual = dict.fromkeys(schema.automatic, ROUTER_THRESHOLD if schema.routing else DEFAULT_THRESHOLD)
    return replace(schema, thresholds=schema.thresholds | usual, automatic=frozenset())


def _serving(model: str, connections: list[Connection], are_named: bool) -> list[Connection]:
    """Unless connections are compared too, one is enough, and one that has this model as its own is best."""
    able = [connection for connection in connections if connection.provider.model_for(model)]
    if not able:
        names = ", ".join(connection.name for connection in connections)
        raise malformed(f"No connection serves {model} (tried {names}): name one that does with --connection.")
    return able if are_named else [max(able, key=lambda connection: _is_own_model(connection, model))]


def _able_to_serve(
    schema: Schema, connections: list[Connection], are_named: bool, note: Callable[[str], None]
) -> list[Connection]:
    model = schema.model
    if model is None:
        return connections
    able = [connection for connection in connections if connection.provider.model_for(model)]
    if not able or (are_named and able != connections):
        fix = "leave those connections out, or ask other models with --model"
        raise malformed(f"{schema.label} names {model}, which not every connection serves: {fix}.")
    for connection in able:
        provider = connection.provider
        if _is_own_model(connection, model):
            continue
        problem = f"{schema.label} names {model}, so {connection.name} would be asked for that, not {provider.model}"
        if provider.model != provider.default_model and (are_named or len(able) > 1):
            fix = f"To compare the models, give --model {model} --model {provider.model}"
            raise malformed(f"{problem}. {fix}. To compare connections, give --model {model} and each --connection.")
        note(f"{problem}. Use --model to try another.")
    return able


def _is_own_model(connection: Connection, model: str) -> bool:
    return connection.provider.canonical(connection.provider.model) == connection.provider.canonical(model)
