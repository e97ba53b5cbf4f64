"""`decide-gateway` as a real process. Each is forked from one that has done the imports, to save seconds."""

import json
import multiprocessing
import os
import re
import signal
import sys
import time
import uuid

import httpx
from prometheus_client.parser import text_string_to_metric_families

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.support.preload", __name__])
# The real ones must never leak in from the developer's shell.
_UNSET = ("TYPESAFE_API_KEY", "OPENROUTER_API_KEY", "OPENAI_API_KEY", "DECIDE_API_KEY")


def without_keys():
    return {name: value for name, value in os.environ.items() if name not in _UNSET}


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def _main(arguments, environment, out, err):
    from gateway.cli import main

    for name in _UNSET:
        os.environ.pop(name, None)
    os.environ.update(environment)
    sys.path += environment.get("PYTHONPATH", "").split()
    for descriptor, path in ((1, out), (2, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    main(arguments, "decide-gateway")


class Command:
    def __init__(self, folder, arguments, environment):
        self._out, self._err = (folder / f"{uuid.uuid4().hex}.{kind}" for kind in ("out", "err"))
        self._out.touch()
        self._err.touch()
        self.process = _FORKS.Process(target=_main, args=([*map(str, arguments)], environment, self._out, self._err))
        self.process.start()

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    @property
    def code(self):
        return self.process.exitcode

    def json(self):
        assert self.code == 0, self.stderr
        return json.loads(self.stdout)

    def signal(self, number):
        os.kill(self.process.pid, number)

    def wait(self, seconds=120):
        self.process.join(seconds)
        assert self.code is not None, "the command did not end"
        return self

    def kill(self):
        self.process.kill()
        self.process.join()


class Gateway(Command):
    def __init__(self, folder, arguments, environment, key):
        super().__init__(folder, ["serve", "--port", "0", *arguments], environment)
        found = eventually(lambda: re.search(r"listening on (\S+),", self.stdout) or self.code is not None, 600)
        assert self.code is None, self.stderr
        self.url, self.key = found[1], key
        headers = {"authorization": f"Bearer {key}"} if key else {}
        # It speaks plain HTTP, and loading certificates would take longer than most tests.
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=30, trust_env=False, verify=False)
        self.get, self.post = self.http.get, self.http.post

    def decide(self, state="hello", schema="next-step", *, key=None, headers=None, **fields):
        headers = (headers or {}) | ({"authorization": f"Bearer {key}"} if key else {})
        path = "/v1/decide" if "questions" in fields and schema == "next-step" else f"/v1/decide/{schema}"
        return self.post(path, json={"state": state, **fields}, headers=headers)

    def records(self, key=None, **filters):
        headers = {"authorization": f"Bearer {key}"} if key else {}
        records, cursor = [], ""
        while cursor is not None:
            page = self.get(
                "/v1/decisions", params={"limit": 1000, "cursor": cursor, **filters}, headers=headers
            ).json()
            records, cursor = records + page["items"], page["next"]
        return records

    def samples(self):
        return [it for family in text_string_to_metric_families(self.get("/metrics").text) for it in family.samples]

    def metric(self, name, **labels):
        """The sum of the matching series, of which there must be some."""
        matching = [it.value for it in self.samples() if it.name == name and labels.items() <= it.labels.items()]
        assert matching, f"no series {name} {labels}"
        return sum(matching)

    def log(self, event=None):
        self.get("/healthz")  # lines are flushed just after their response
        lines = [json.loads(line) for line in self.stderr.splitlines() if line.startswith("{") and line.endswith("}")]
        return [line for line in lines if event is None or event in line["event"]]
