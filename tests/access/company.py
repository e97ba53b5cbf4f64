"""A gateway whose people sign in through npm's `oidc-provider`."""

import json
import signal
import subprocess

from tests.console.reading import SIGN_IN, Reader, key_entry
from tests.support import needs
from tests.support.process import eventually
from tests.support.servers import free_port

PEOPLE = [
    {"group": "reviewers", "scopes": ["review"]},
    {"group": "finance", "scopes": ["usage"]},
    {"group": "callers", "scopes": ["decide"]},
    {"email": "Lead@example.com", "scopes": ["decide", "records", "manage"]},
]


def account(name, *groups, **claims):
    token = {"email": f"{name}@example.com", "email_verified": True, "groups": groups, **claims}
    return {"sub": name, "token": token}


class Company:
    def __init__(self, site, path=""):
        port, self.site = free_port(), site
        self.url = f"http://127.0.0.1:{port}{path}"
        command = [*needs.node_script("issuer.js"), f"{self.url}{SIGN_IN}/callback"]
        self.issuer = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.issuer_url = next(line for line in self.issuer.stdout if line.startswith("issuer ")).split()[1]
        site.environment["OIDC_SECRET"] = "a+secret/of=ours"
        self.gateway = self._configure().start("--config", site.config, "--port", port, key="root")

    def _configure(self, people=PEOPLE, **sign_in):
        top = {
            "public_url": self.url,
            "sign_in": {"issuer": self.issuer_url, "client_id": "decide", "client_secret_env": "OIDC_SECRET"} | sign_in,
            "admins": [key_entry("root"), {"group": "platform"}],
        }
        others = {"sales": {"people": [{"group": "sellers", "scopes": ["records", "manage"]}]}}
        return self.site.configure(top=top, others=others, people=people, issue_keys=True, audit={"rate": 1})

    def reconfigure(self, **settings):
        reloads = len(self.gateway.log("config reloaded"))
        self._configure(**settings)
        self.gateway.signal(signal.SIGHUP)
        eventually(lambda: len(self.gateway.log("config reloaded")) > reloads)

    def callback_for(self, reader, account, **query):
        """The address to which the issuer sends this browser back."""
        page = reader.get(f"{SIGN_IN}/oidc", params=query)
        reply = reader.get(page.url, params={"account": json.dumps(account)}, follow_redirects=False)
        return reader.get(reply.next_request.url, follow_redirects=False).next_request.url

    def sign_in(self, account, **query):
        """The browser, and the page on which it lands."""
        reader = Reader(self.gateway)
        return reader, reader.get(self.callback_for(reader, account, **query))

    def events(self, pattern):
        return self.gateway.get("/v1/events", params={"type": pattern, "limit": 1000}).json()["items"]

    def close(self):
        self.issuer.kill()
        self.issuer.communicate()
