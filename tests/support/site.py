"""A folder with a config and schemas, and the gateways and commands that run on it."""

import json
import shutil

from tests.support import upstream as fake
from tests.support.needs import ROOT
from tests.support.process import Command, Gateway

KEY = "key-of-support"
SCHEMAS = ["next-step@1", "triage@1", "support-desk@1"]
DOLLAR_A_CALL = {"price": {"input_per_million": 0, "output_per_million": 50_000}}  # every reply has 20 output tokens


def connection(upstream, provider="typesafe", **settings):
    return {"provider": provider, "base_url": upstream.url, "api_key_env": "PROVIDER_KEY", **settings}


def outcome(response):
    body = response.json() if hasattr(response, "json") else response.body
    return getattr(response, "status_code", None) or response.status, body.get("code"), body.get("reason")


class Site:
    def __init__(self, folder, upstream):
        self.folder, self.upstream = folder, upstream
        self.config, self.schemas = folder / "gateway.yaml", folder / "schemas"
        self.environment = {"PROVIDER_KEY": fake.KEY, "DECIDE_DATA_DIR": str(folder / "data")}
        self._started, self._stores = [], {}
        shutil.copytree(ROOT / "config" / "schemas", self.schemas)

    def configure(self, connections=None, *, others=None, top=None, **support):
        """One workspace, `support`, with these settings, and `others` by name. Each has the key key-of-<name>."""
        connections = connections or {"main": connection(self.upstream)}
        workspaces = {}
        for name, settings in {"support": support, **(others or {})}.items():
            (self.folder / f"{name}.key").write_text(f"key-of-{name}\n")
            keys = [{"name": "app", "key_file": f"{name}.key", "scopes": ["decide", "records"]}]
            usual = {"keys": keys, "connections": [*connections], "schemas": SCHEMAS, "allow_questions": True}
            workspaces[name] = usual | settings
        file = {"connections": connections, "workspaces": workspaces, **self._stores, **(top or {})}
        self.config.write_text(json.dumps(file))
        return self

    def keep_ledger_in(self, url):
        self.environment["LEDGER_URL"], self._stores["ledger"] = url, {"url_env": "LEDGER_URL"}

    def share_state_in(self, url):
        self.environment["REDIS_URL"], self._stores["redis"] = url, {"url_env": "REDIS_URL"}

    def serve(self, *arguments, **settings):
        return self.configure(*arguments, **settings).start()

    def start(self, *arguments, key=KEY):
        gateway = Gateway(self.folder, arguments or ["--config", self.config], self.environment, key)
        self._started.append(gateway)
        return gateway

    def launch(self, *arguments):
        self._started.append(Command(self.folder, arguments, self.environment))
        return self._started[-1]

    def run(self, *arguments):
        return self.launch(*arguments, "--config", self.config).wait()

    def close(self):
        for command in self._started:
            command.kill()
