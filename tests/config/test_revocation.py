"""Which keys still work after an edit that is refused as a whole."""

from datetime import date

import pytest

from gateway.config import ConfigSource, load
from gateway.config.files import Files
from gateway.config.revocation import without_revoked_keys
from gateway.workspaces.keys import key_digest

ADMIN = "  - {name: root, key_env: ROOT_KEY}\n"
IN_VARIABLE = "      - {name: app, key_env: SUPPORT, scopes: [decide, records]}\n"
IN_FILE = "      - {name: job, key_file: job.key}\n"
HASHED = f"      - {{name: shop, sha256: {key_digest(b'shop').upper()}}}\n"
SALES = f"  sales:\n    connections: [main]\n    keys:\n{HASHED}"
CONFIG = f"""\
connections:
  main: {{provider: fake}}
admins:
{ADMIN}workspaces:
  support:
    connections: [main]
    keys:
{IN_VARIABLE}{IN_FILE}{SALES}metrics_key_file: metrics.key
"""
ALL = {"admin:root", "app", "job", "shop"}
MISTAKES = {
    "a mistake elsewhere": lambda text: text.replace("[main]", "[mian]"),
    "an unknown key": lambda text: text + "limts: {}\n",
    "a wrong type": lambda text: text.replace("    keys:", "    timeout: soon\n    keys:"),
    "a file that does not parse": lambda text: text.replace("[main]", "[main"),
    "a repeated key": lambda text: text + "connections: {}\n",
    "a misspelt `workspaces`": lambda text: text.replace("workspaces:", "workspace:"),
    "a misspelt `keys`": lambda text: text.replace("keys:", "kyes:"),
}


class Edits:
    def __init__(self, folder):
        self.folder, self.source = folder, ConfigSource(folder / "gateway.yaml")
        for name, text in {"gateway.yaml": CONFIG, "job.key": "job", "metrics.key": "metrics"}.items():
            (folder / name).write_text(text)
        self.accepted = self.serving = load(self.source)

    def save(self, text):
        """The grants that are left, by name."""
        self.source.file.write_text(text)
        self.serving = without_revoked_keys(self.accepted, self.serving, self.source, Files())
        return {grant.name: grant for grant in self.serving.keyring.grants.values()}


@pytest.fixture
def edits(tmp_path, monkeypatch):
    monkeypatch.setenv("ROOT_KEY", "root")
    monkeypatch.setenv("SUPPORT", "app")
    return Edits(tmp_path)


@pytest.mark.parametrize("spoil", MISTAKES.values(), ids=MISTAKES)
def test_a_removal_applies_beside_any_mistake_and_nobody_else_is_locked_out(edits, spoil):
    for lines, name in ((ADMIN, "admin:root"), (IN_VARIABLE, "app"), (IN_FILE, "job"), (SALES, "shop")):
        commented_out = "".join(f"# {line}" for line in lines.splitlines(keepends=True))
        for replacement in ("", commented_out):
            assert edits.save(spoil(CONFIG.replace(lines, replacement))).keys() == ALL - {name}
            assert edits.save(CONFIG).keys() == ALL
    assert edits.save(spoil(CONFIG)).keys() == ALL
    (edits.folder / "job.key").unlink()
    assert edits.save(spoil(CONFIG)).keys() == ALL - {"job"}


@pytest.mark.parametrize("text", ["", "<html>502 Bad Gateway</html>", CONFIG[: CONFIG.index("key_env: SUPPORT")]])
def test_a_file_that_is_emptied_replaced_or_cut_short_revokes_nothing(edits, text):
    assert edits.save(text).keys() == ALL


def test_a_revoked_key_stays_revoked_through_a_later_mistake(edits):
    edits.save(CONFIG.replace(IN_FILE, ""))
    assert edits.save("").keys() == ALL - {"job"}


def test_removing_every_workspace_revokes_their_keys(edits):
    assert edits.save(CONFIG.partition("workspaces:")[0]).keys() == {"admin:root"}


def test_refused_files_grant_nothing(edits):
    (edits.folder / "job.key").write_text("rotated")
    moved = CONFIG.replace(IN_VARIABLE, "").replace(HASHED, IN_VARIABLE + HASHED.replace("}", ", scopes: [records]}"))
    left = edits.save(moved)
    assert left.keys() == {"admin:root", "shop"} and left["shop"].scopes == set()


def test_fewer_scopes_and_an_expiry_apply_but_a_misspelt_scope_does_not(edits):
    narrowed = edits.save(CONFIG.replace("[decide, records]", "[feedback], expires: 2020-01-01"))["app"]
    assert (narrowed.scopes, narrowed.expires) == ({"feedback"}, date(2020, 1, 1))
    for slip in ("scopes: [decid, records]", "scope: [decide, records]"):
        assert edits.save(CONFIG.replace("scopes: [decide, records]", slip))["app"].scopes >= {"decide", "records"}


def test_a_deleted_metrics_key_closes_the_metrics(edits):
    (edits.folder / "metrics.key").unlink()
    edits.save(CONFIG)
    assert edits.serving.metrics_key_digest not in (None, key_digest(b"metrics"), key_digest(b""))
