"""Starting this gateway and its peers, each on loopback in an empty folder, and reading what they use."""

import asyncio
import hashlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

from benchmarks import workload
from benchmarks.callers import KEY, Caller, key_of
from benchmarks.upstream import Upstream

ROOT = Path(__file__).parents[1]
PEERS = ROOT / ".peers"

Launch = tuple[list[Any], dict[str, str]]  # a command, and the variables that it needs
Recipe = Callable[[Path, int], Launch]  # given a folder and a port


@dataclass
class Running:
    pid: int
    port: int
    folder: Path
    start_seconds: float  # until its first answer

    def cpu_seconds(self) -> float:
        return sum(int(fields[11]) + int(fields[12]) for fields in self._processes()) / os.sysconf("SC_CLK_TCK")

    def memory_mb(self) -> float:
        return sum(int(fields[21]) for fields in self._processes()) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def peak_memory_mb(self) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def _processes(self) -> list[list[str]]:
        """The status fields of every process in its group, as a peer may have children."""
        found = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                found.append(path.read_text().rpartition(") ")[2].split())
        return [fields for fields in found if int(fields[2]) == self.pid]


@asynccontextmanager
async def running(recipe: Recipe) -> AsyncIterator[Running]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as name, Path(name, "log").open("w+b") as log:  # noqa: ASYNC230
        command, variables = recipe(Path(name), port)
        environment, started = {"PATH": os.environ["PATH"], "HOME": name, **variables}, monotonic()
        process = await asyncio.create_subprocess_exec(
            *map(str, command), cwd=name, env=environment, stdout=log, stderr=subprocess.STDOUT, preexec_fn=os.setpgrp
        )
        try:
            while not await _answers(port):
                if process.returncode is not None or monotonic() > started + 120:
                    log.seek(0)
                    raise SystemExit(f"{command[0]} does not answer:\n{log.read()[-2000:].decode(errors='replace')}")
                await asyncio.sleep(0.02)
            yield Running(process.pid, port, Path(name), monotonic() - started)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()


async def _answers(port: int) -> bool:
    try:
        caller = await Caller.connect(port)
    except OSError:
        return False
    status = await caller.send(workload.request_body("Is anyone there?"))
    caller.transport.close()
    if status != 200:
        raise SystemExit(f"The first request got {status}: {caller.body!r}")
    return True


def connection(upstream: Upstream, **settings: Any) -> dict[str, Any]:
    return {"provider": "typesafe", "base_url": upstream.url, "api_key_env": "PROVIDER_KEY", **settings}


def ours(
    *connections: dict[str, Any],
    workspaces: int = 1,
    ledger: str = "",
    variables: dict[str, str] | None = None,
    settings: dict[str, Any] | None = None,
    neighbour: dict[str, Any] | None = None,
    schemas: dict[str, Any] | None = None,
    released: bool = False,
) -> Recipe:
    """As it is deployed: keys, answer checks, cache, cost, metrics, the log and the SQLite ledger are all on.

    `settings` are added to each workspace, and `neighbour` to all but the first. `schemas` are files by name.
    `released` runs release 1.1 instead.
    """
    named = {f"connection-{number}": entry for number, entry in enumerate(connections)}

    def workspace(number: int) -> dict[str, Any]:
        digest = hashlib.sha256(key_of(number).encode()).hexdigest()
        key = {"name": "app", "sha256": digest, "scopes": ["decide", "records"]}
        own = (settings or {}) | (neighbour if neighbour and number else {})
        return {"keys": [key], "connections": [*named], "allow_questions": True, **own}

    def launch(folder: Path, port: int) -> Launch:
        config = {"connections": named, "workspaces": {f"team-{n}": workspace(n) for n in range(workspaces)}}
        (folder / "gateway.yaml").write_text(json.dumps(config | ({"ledger": {"url_env": "LEDGER"}} if ledger else {})))
        (folder / "schemas").mkdir()
        for name, schema in (schemas or {}).items():
            (folder / "schemas" / name).write_text(json.dumps(schema))
        python, source = (PEERS / "release/bin/python", "") if released else (sys.executable, str(ROOT))
        command = [python, "-m", "gateway", "serve", "--config", "gateway.yaml", "--port", port]
        own = {"PROVIDER_KEY": KEY, "DECIDE_DATA_DIR": str(folder), "LEDGER": ledger, "PYTHONPATH": source}
        return command, (variables or {}) | own

    return launch


def rlcd_gateway(upstream: Upstream) -> Recipe:
    url = upstream.url

    def launch(folder: Path, port: int) -> Launch:
        config = {
            "listen": f"127.0.0.1:{port}",
            "active_route": "mock",
            "log_bodies": False,
            "passthrough_base_url": url,
            "routes": {"mock": {"kind": "anthropic", "base_url": url, "auth": "passthrough"}},
            "selector": {"backend": "jev", "base_url": url, "token": KEY, "token_env": "", "model": "jev-latest"},
            "sections": {
                "resilience": {"openrouter_catalog": False},  # or it would fetch one
                "adapters": {"openai_base_url": f"{url}/v1", "chatgpt_base_url": url},
                "decisions": {
                    "default_backend": "jev",
                    "backends": {"jev": {"base_url": url, "auth": "key", "token": KEY}},
                },
            },
        }
        (folder / "config.json").write_text(json.dumps(config))
        return [PEERS / "rlcd-gateway/bin/rlcd-gateway"], {"RLCD_GATEWAY_HOME": str(folder)}

    return launch


def jev_fuse(upstream: Upstream) -> Recipe:
    def launch(folder: Path, port: int) -> Launch:
        command = [PEERS / "jev-fuse/bin/jevfuse", "serve", "--host", "127.0.0.1", "--port", port]
        return command, {"TYPESAFE_BASE_URL": upstream.url, "TYPESAFE_API_KEY": KEY}

    return launch


def litellm(upstream: Upstream) -> Recipe:
    fetched = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
    offline = {"LITELLM_TELEMETRY_DISABLED": "true"} | {f"LITELLM_LOCAL_{name}": "True" for name in fetched}

    def launch(folder: Path, port: int) -> Launch:
        model = {"model": "typesafe/jev-latest", "api_base": upstream.url, "api_key": KEY}
        config = {
            "model_list": [{"model_name": "jev-latest", "litellm_params": model}],
            "general_settings": {"master_key": KEY},
        }
        (folder / "litellm.yaml").write_text(json.dumps(config))
        command = [PEERS / "litellm/bin/litellm", "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", port]
        return command, offline

    return launch
