"""From a connection's entry to its adapter, found through the entry points that plugins use too."""

import hashlib
from importlib.metadata import entry_points
from pathlib import Path

import msgspec
from msgspec import Struct

from gateway.config.file_format import ConnectionEntry, PriceEntry, checked_amount
from gateway.config.problems import Place, suggestion
from gateway.config.reader import read
from gateway.config.secrets import Secrets
from gateway.upstream.admission.gate import Gate
from gateway.upstream.connection import Connection
from gateway.upstream.prices import Prices, Rate
from providers import Provider, Settings, SettingsError

ENTRY_POINT_GROUP = "decide_gateway.providers"


class ConfiguredConnection(Struct, frozen=True):
    """Kept so that a reload can tell an unchanged connection, and keep its sockets and its health."""

    entry: ConnectionEntry
    connection: Connection


def load_connection(
    name: str, entry: ConnectionEntry, place: Place, secrets: Secrets, folder: Path, before: ConfiguredConnection | None
) -> ConfiguredConnection | None:
    adapter = _adapter(entry.provider.casefold(), place / "provider")
    if adapter is None:
        return None
    variable = entry.api_key_env or (None if entry.api_key_file else adapter.key_variable)
    api_key = secrets.read("api_key", variable, entry.api_key_file, place)
    if before and before.entry == entry and before.connection.provider.settings.api_key == api_key:
        return before
    options = read(entry.options, adapter.Options, place / "options")
    rate = _rate(entry.price, place / "price") if entry.price else None
    if options is None:
        return None
    try:
        provider = adapter(
            Settings(api_key=api_key, base_url=entry.base_url, model=entry.model, options=options, folder=folder)
        )
    except SettingsError as error:
        (place / error.key).problem(error.fix)
        return None
    max_concurrency = entry.max_concurrency or adapter.max_concurrency
    connection = Connection(
        name=name,
        provider=provider,
        provider_name=entry.provider.casefold(),
        identity=hashlib.sha256(msgspec.json.encode([name, entry.provider, entry.base_url, options])).hexdigest()[:16],
        retries=entry.retries,
        attempt_timeout=entry.timeout,
        max_concurrency=max_concurrency,
        requests_per_second=entry.requests_per_second,
        gate=Gate(name, max_concurrency, entry.requests_per_second),
        prices=Prices(provider, rate),
    )
    if before:
        _carry_over(before.connection, connection)
    return ConfiguredConnection(entry, connection)


def _carry_over(old: Connection, new: Connection) -> None:
    """Keep what was learnt about an edited connection, as far as it still holds."""
    if _account(old.provider) == _account(new.provider):
        new.gate, new.health = old.gate, old.health
    if old.identity == new.identity:  # its cache entries are still served, and this says which are out of date
        new.answering = old.answering


def _account(provider: Provider) -> tuple[object, ...]:
    return type(provider), provider.settings.base_url, provider.settings.api_key


def _rate(price: PriceEntry, place: Place) -> Rate:
    return Rate(checked_amount(price.input_per_million, place), checked_amount(price.output_per_million, place))


def _adapter(name: str, place: Place) -> type[Provider] | None:
    installed = {point.name.casefold(): point for point in entry_points(group=ENTRY_POINT_GROUP)}
    if name not in installed:
        place.problem(f"{name} is not an installed provider: {suggestion(name, sorted(installed))}")
        return None
    try:
        adapter: type[Provider] = installed[name].load()
    except Exception as error:
        place.problem(f"the plugin {name} fails to load ({type(error).__name__}: {error}): reinstall it")
        return None
    return adapter
