"""Reloading the config when its files change, or when asked to."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from gateway.config import Config, ConfigError, ConfigSource, load
from gateway.config.files import Files
from gateway.config.problems import RefusedReload
from gateway.config.revocation import without_revoked_keys
from gateway.service import Service
from gateway.telemetry.scrubbing import crash_site

_POLL_SECONDS = 1.0
_SETTLE_SECONDS = 0.2


class Reloader:
    """Serves the files' new config if it is sound. Keys that they no longer grant are revoked in any case."""

    def __init__(
        self, service: Service, source: ConfigSource, files: Files, poll_seconds: float = _POLL_SECONDS
    ) -> None:
        self._service = service
        self._source = source
        self._files = self._key_files = files
        self._poll_seconds = poll_seconds
        self._accepted = service.in_force.from_files
        self._at_start = _needs_restart(self._accepted)
        self._asked = asyncio.Event()
        self._revoking = asyncio.Lock()

    def ask(self) -> None:
        self._asked.set()

    async def watch(self) -> None:
        await self._revoke_keys()  # also finds which files hold keys
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._watch_all_files())
            tasks.create_task(self._watch_keys())

    async def _watch_all_files(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._poll_seconds):
                    await self._asked.wait()
            if self._asked.is_set() or await _has_settled_change(self._files, _SETTLE_SECONDS):
                self._asked.clear()
                await self._reload()

    async def _watch_keys(self) -> None:
        """Runs apart, as a reload can take minutes (to download a model) or wait for a file that keeps changing."""
        while True:
            await asyncio.sleep(self._poll_seconds)
            # The longer wait lets an ordinary reload go first, so that a key that only moves is never refused.
            if await _has_settled_change(self._key_files, self._poll_seconds + _SETTLE_SECONDS):
                await self._revoke_keys()

    async def _reload(self) -> None:
        service, in_force, self._files = self._service, self._service.in_force, Files()
        try:
            config = await asyncio.to_thread(load, self._source, self._files, in_force.from_files)
            _refuse_edited_versions(in_force.from_files, config)
            before = in_force.from_files
            await service.switch_to(config)
        except Exception as error:  # whatever is wrong with the new config, the old one still serves
            problems = error.problems if isinstance(error, ConfigError) else [crash_site(error)]
            in_force.take_files(replace(in_force.from_files, refused_reload=RefusedReload(datetime.now(UTC), problems)))
            await self._revoke_keys()
            service.log.error("config not reloaded; the old one still serves", problems=problems)
            return
        self._accepted = config
        self._log_revoked(before, config)
        service.log.info("config reloaded")
        for key, value in _needs_restart(config).items():
            if value != self._at_start[key]:
                service.log.warning(f"{key} has changed, which takes effect at the next start")
        await self._revoke_keys()  # the files may have changed again during a slow reload

    async def _revoke_keys(self) -> None:
        async with self._revoking:
            in_force, accepted, files = self._service.in_force, self._accepted, Files()
            serving = in_force.from_files
            config = await asyncio.to_thread(without_revoked_keys, accepted, serving, self._source, files)
            if in_force.from_files is not serving:  # a reload has ended meanwhile, and calls this again
                return
            in_force.take_files(config)
            self._key_files = files
        self._log_revoked(serving, config)

    def _log_revoked(self, old: Config, new: Config) -> None:
        for digest, grant in old.keyring.grants.items():
            if digest not in new.keyring.grants:
                self._service.log.warning("key revoked", workspace=grant.workspace, key=grant.name)


async def _has_settled_change(files: Files, settle_seconds: float) -> bool:
    """A file that is still being written may be valid and yet lack half its keys."""
    seen = await asyncio.to_thread(files.current_digests)
    if seen == files.digests:
        return False
    await asyncio.sleep(settle_seconds)
    return seen == await asyncio.to_thread(files.current_digests)


def _refuse_edited_versions(serving: Config, new: Config) -> None:
    served = {
        schema.label: schema
        for workspace in serving.workspaces.values()
        for schema in (*workspace.schemas, *(rollout.candidate for rollout in workspace.rollouts.values()))
    }
    edited = [
        f"{label}: its questions have changed while it is being served: put the change in a new version"
        for label, schema in new.schemas.items()
        if label in served and served[label].questions.fingerprint != schema.questions.fingerprint
    ]
    if edited:
        raise ConfigError(edited)


def _needs_restart(config: Config) -> dict[str, object]:
    return {
        "ledger": (config.ledger_url, config.retention_days),
        "redis": config.redis_url,
        "limits.cache_bytes": config.limits.cache_bytes,
    }
