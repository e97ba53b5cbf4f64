"""Deciding a batch with the pipeline in this process."""

import dataclasses
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import replace

from gateway.batch.outcome import Decider, RowOutcome, RowRequest, outcome_of
from gateway.config import Config
from gateway.domain.schemas import Schema
from gateway.pipeline.ask import Arrival, Ask
from gateway.pipeline.context import Context
from gateway.service import Service
from gateway.telemetry.log import make_log
from gateway.workspaces.principal import Caller

_CACHE_BYTES = 4 * 2**20  # enough for states that are often repeated, without memory growing with the file


@asynccontextmanager
async def local_decider(config: Config, caller: Caller, schema: Schema, tag: str) -> AsyncIterator[Decider]:
    workspace = caller.workspace
    limits = replace(config.limits, cache_bytes=min(config.limits.cache_bytes, _CACHE_BYTES))
    async with Service.running(dataclasses.replace(config, limits=limits), make_log(logging.ERROR)) as service:

        async def decide(request: RowRequest, use_cache: bool) -> RowOutcome:
            context = Context(subject=request.subject, tags={"batch": tag}, purpose="batch")
            ask = Ask(state=request.state, schema=schema, cache="use" if use_cache else "refresh")
            return outcome_of(await service.pipeline.decide(Arrival.of("cli", service.current(caller), ask, context)))

        fakes = sorted(connection.name for connection in workspace.all_connections if connection.provider.is_fake)
        yield Decider(schema, decide, workspace.name, fakes)
