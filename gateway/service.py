"""A running gateway: the pipeline with its stores, and the config that it serves now."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, get_args

from msgspec.structs import replace

from gateway.config import Config, ConfigError
from gateway.config.in_force import ConfigInForce
from gateway.config.storage import data_folder
from gateway.domain.errors import GatewayError
from gateway.domain.handoffs import HandoffEnd
from gateway.events.sender import WebhookSender
from gateway.pipeline.accounting import Accounting
from gateway.pipeline.cache import Cache
from gateway.pipeline.decide import Pipeline
from gateway.quality.watch import TargetWatch
from gateway.reviews.opening import HandoffOpener
from gateway.reviews.waiting import HandoffWaits
from gateway.store.change_feed import ChangeFeed
from gateway.store.jobs import Jobs
from gateway.store.key_spending import spending_of_keys
from gateway.store.key_use import KeyUse
from gateway.store.ledger import Ledger
from gateway.store.metrics import SpoolMetrics
from gateway.store.reading import queries, usage
from gateway.store.shared.memory import MemoryState
from gateway.store.spending_files import SpendingFiles
from gateway.telemetry.background import BackgroundTasks
from gateway.telemetry.log import Log
from gateway.telemetry.metrics import Metrics
from gateway.upstream.admission.wait_limits import WaitLimits
from gateway.upstream.connection import Connection
from gateway.upstream.dispatch import Dispatcher
from gateway.workspaces.budgets import Budgets, period_start
from gateway.workspaces.principal import Caller
from providers import SettingsError

if TYPE_CHECKING:
    from gateway.store.shared.redis import RedisState

_RECONCILE_EVERY = 5
_LAST_WRITE_SECONDS = 2
_RETIREMENT_MARGIN = 60  # seconds for a request that began on the old config to finish arriving


class Service:
    """Use `running` to make one."""

    def __init__(self, config: Config, log: Log) -> None:
        self.in_force = ConfigInForce(config)
        self.draining = False
        self.log = log
        self.metrics = Metrics()
        self.waiting = WaitLimits()
        self.ledger = Ledger(config.ledger_url, data_folder(), log)
        self.changes = ChangeFeed(self.ledger, self.in_force.take_changes, log)
        own_state = MemoryState(config.limits.cache_bytes)
        self.redis = _connect_redis(config.redis_url, own_state, log) if config.redis_url else None
        self.shared = shared = self.redis or own_state
        self._spending_files = SpendingFiles(self.ledger.spool.files)
        self.budgets = Budgets(shared, self._spending_files)
        cache = Cache(shared, Dispatcher(shared, self.waiting, self.metrics, log), self.waiting)
        self._accounting = Accounting(self.metrics, self.ledger.writer, log)
        self.pipeline = Pipeline(
            shared, self.budgets, cache, self._accounting, HandoffOpener(self.ledger, self.metrics)
        )
        self.handoffs = HandoffWaits(self.ledger, lambda: self.draining)
        self._started: set[Connection] = set()
        self._background = BackgroundTasks(log)
        self.jobs = Jobs(self.ledger, self._background)
        self.run_in_background = self._background.run_once
        self.keep_running = self._background.keep_running
        self.metrics.registry.register(self._background)
        self.metrics.registry.register(SpoolMetrics(self.ledger))
        self.webhooks = WebhookSender(self.ledger, self.in_force, self.run_in_background, log)
        self.metrics.registry.register(self.webhooks.outcomes)
        self.key_use = KeyUse(self.ledger, config.keyring.used)
        self.targets = TargetWatch(lambda: self.config.workspaces)
        self.metrics.registry.register(self.targets)

    @property
    def config(self) -> Config:
        return self.in_force.current

    def current(self, caller: Caller) -> Caller:
        """A command's caller, which was made from the files, with the thresholds and stops that are in force."""
        return replace(caller, workspace=self.config.workspaces[caller.workspace.name])

    @classmethod
    @asynccontextmanager
    async def running(cls, config: Config, log: Log) -> AsyncIterator["Service"]:
        service = cls(config, log)
        await service.ledger.start(service._background)
        try:
            await service._watch_redis()
            await service.changes.start()
            await service.switch_to(config)
            service.keep_running("changes", service.changes.run)
            service.keep_running("handoff_waits", service.handoffs.run)
            service.keep_running("budgets", service._keep_budgets_reconciled)
            yield service
        finally:
            await service._stop()

    async def switch_to(self, config: Config) -> None:
        """Serve a config from now on. Decisions in flight hold their workspace, and finish on the old one."""
        for connection in config.connections:
            if connection not in self._started:
                await self._start(connection)
        await self._reconcile_budgets(config)
        for warning in config.warnings + await self._edited_schemas(config):
            self.log.warning(warning)
        for workspace in config.workspaces.values():
            models = {connection.name: connection.provider.model for connection in workspace.all_connections}
            self.metrics.start_at_zero(workspace.name, models, workspace.schemas, workspace.escalation is not None)
            for schema in filter(workspace.handoff.covers, workspace.schemas) if workspace.handoff else ():
                for status in ("open", "refused", *get_args(HandoffEnd)):
                    self.metrics.count_handoffs(workspace.name, schema.label, status, 0)
        if self.redis:
            self.redis.workspace_count = max(1, len(config.workspaces))
        for connection in config.connections:
            users = sum(connection in workspace.all_connections for workspace in config.workspaces.values())
            connection.take_effect(shared=users > 1)
        old = self.config
        self.in_force.take_files(config)
        if retired := set(old.connections) - set(config.connections):
            longest = max(workspace.longest_decision for workspace in old.workspaces.values())
            self.run_in_background(self._retire(retired, longest + _RETIREMENT_MARGIN))

    async def _watch_redis(self) -> None:
        if self.redis:
            await self.redis.check()
            if self.redis.refusal:
                raise ConfigError([f"redis: {self.redis.refusal}"])
            self.keep_running("redis", self.redis.watch)

    async def _start(self, connection: Connection) -> None:
        try:
            await connection.provider.start()
        except SettingsError as error:
            raise ConfigError([f"connections.{connection.name}.{error.key}: {error.fix}"]) from None
        self._started.add(connection)
        if not await asyncio.to_thread(connection.prices.prices_default_model):
            self.log.warning(f"connections.{connection.name}: its price is unknown: give it a `price`")
        elif connection.prices.guesses_default_price():
            guess = f"it is priced as at {connection.provider.price_list}, which its host may not charge"
            self.log.warning(f"connections.{connection.name}: {guess}: give it a `price` or `options.price_list`")

    async def _retire(self, connections: set[Connection], after: float) -> None:
        await asyncio.sleep(after)
        for connection in connections:
            self._started.remove(connection)
            await connection.provider.close()

    async def _stop(self) -> None:
        await self.pipeline.drain()
        await self.jobs.release()
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_WRITE_SECONDS):
                await self.key_use.store()
        try:
            await self.ledger.close()
        finally:
            await self._accounting.close()
            await self._background.cancel_all()
            await self.webhooks.close()
            self._spending_files.close()
            for connection in self._started:
                await connection.provider.close()
            if self.redis:
                await self.redis.close()

    async def _keep_budgets_reconciled(self) -> None:
        """The ledger also holds what commands have spent, and replicas that Redis has not heard from."""
        while True:
            await asyncio.sleep(_RECONCILE_EVERY)
            await self._reconcile_budgets(self.config)

    async def _reconcile_budgets(self, config: Config) -> None:
        budgets = {workspace: workspace.budget for workspace in config.workspaces.values() if workspace.budget}
        if not self.ledger.writer.up:
            return
        with suppress(GatewayError):  # logged by the ledger; the next round tries again
            for since in {period_start(budget) for budget in budgets.values()}:
                spent = await self.ledger.read(usage.spending, since)
                for workspace, budget in budgets.items():
                    self.budgets.reconcile(workspace, budget, since, spent.get(workspace.name, 0))
            if config.keyring.has_budgets or self.config.keyring.has_budgets:
                self.budgets.reconcile_keys(await self.ledger.read(spending_of_keys))

    async def _edited_schemas(self, config: Config) -> list[str]:
        served = []
        if self.ledger.writer.up:
            with suppress(GatewayError):
                served = await self.ledger.read(queries.served_fingerprints, [*config.schemas])
        edited = {label for label, fingerprint in served if config.schemas[label].questions.fingerprint != fingerprint}
        advice = "has other questions than those it served before: put changes in a new version"
        return [f"{label} {advice}" for label in sorted(edited)]


def _connect_redis(url: str, own_state: MemoryState, log: Log) -> "RedisState":
    from gateway.store.shared.redis import RedisState  # needs the extra

    return RedisState(url, own_state, log)
