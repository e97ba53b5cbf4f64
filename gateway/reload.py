"""Reloading the config when its files change, or when asked to."""

import asyncio
from contextlib import suppress

from gateway.config import Config, ConfigError, Source, load
from gateway.config.files import Files
from gateway.service import Service
from gateway.telemetry.scrubbing import crash_site

_POLL_SECONDS = 1.0
_SETTLE_SECONDS = 0.2


class Reloader:
    def __init__(self, service: Service, source: Source, files: Files) -> None:
        self._service = service
        self._source = source
        self._files = files
        self._at_start = _needs_restart(service.config)
        self._asked = asyncio.Event()

    def ask(self) -> None:
        self._asked.set()

    async def watch(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), _POLL_SECONDS)
            if self._asked.is_set() or await self._has_settled_change():
                self._asked.clear()
                await self._reload()

    async def _has_settled_change(self) -> bool:
        """A file that is still being written may be valid and yet lack half its keys."""
        seen = await asyncio.to_thread(self._files.current_digests)
        if seen == self._files.digests:
            return False
        await asyncio.sleep(_SETTLE_SECONDS)
        return seen == await asyncio.to_thread(self._files.current_digests)

    async def _reload(self) -> None:
        service, self._files = self._service, Files()
        try:
            config = await asyncio.to_thread(load, self._source, self._files, service.config)
            _refuse_edited_versions(service.config, config)
            await service.switch_to(config)
        except Exception as error:  # whatever is wrong with the new config, the old one still serves
            problems = error.problems if isinstance(error, ConfigError) else [crash_site(error)]
            service.config_ok = False
            service.log.error("config not reloaded; the old one still serves", problems=problems)
            return
        service.config_ok = True
        service.log.info("config reloaded")
        for key, value in _needs_restart(config).items():
            if value != self._at_start[key]:
                service.log.warning(f"{key} has changed, which takes effect at the next start")


def _refuse_edited_versions(serving: Config, new: Config) -> None:
    served = {schema.label: schema for workspace in serving.workspaces.values() for schema in workspace.schemas}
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
