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
    "a misspelt `keys`": lambda text: text.replace(" keys:", " kyes:"),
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


@pytest.mark.parametrize("spoil", MISTAKES.values(), ids=MISTAKES)
def test_renaming_a_key_its_variable_or_its_file_revokes_nothing_beside_a_mistake(edits, spoil, monkeypatch):
    named_alike = CONFIG.replace("ROOT_KEY", "ROOT").replace("SUPPORT", "APP").replace("job.key", "job")
    monkeypatch.setenv("ROOT", "root")
    monkeypatch.setenv("APP", "app")
    (edits.folder / "job").write_text("job")
    assert edits.save(spoil(named_alike)).keys() == ALL
    edits.save(named_alike)
    edits.accepted = edits.serving = load(edits.source)
    assert edits.save(spoil(named_alike.replace("name: ", "name: new-"))).keys() == ALL


PEOPLE = [
    "      - {group: Support Team, scopes: [review, usage]}\n",
    "      - {email: Lead@example.com, scopes: [manage]}\n",
]
PLATFORM = "  - {group: platform}\n"
WITH_PEOPLE = (
    CONFIG.replace(ADMIN, ADMIN + PLATFORM).replace(
        "  support:\n", f"  support:\n    issue_keys: true\n    people:\n{''.join(PEOPLE)}"
    )
    + "public_url: http://127.0.0.1\nsign_in: {issuer: 'http://127.0.0.1:1', client_id: decide}\n"
)


@pytest.mark.parametrize("spoil", MISTAKES.values(), ids=MISTAKES)
def test_people_and_issued_keys_lose_access_beside_any_mistake_and_only_if_that_is_meant(edits, spoil):
    def left(text):
        edits.save(WITH_PEOPLE)
        edits.save(spoil(text))
        return {members.value for members in edits.serving.keyring.roles} | edits.serving.keyring.issuing

    edits.save(WITH_PEOPLE)
    edits.accepted = edits.serving = load(edits.source)
    lines = {"Support Team": PEOPLE[0], "lead@example.com": PEOPLE[1], "platform": PLATFORM}
    everyone = {*lines, "support"}
    for value, line in lines.items():
        assert left(WITH_PEOPLE.replace(line, "")) == everyone - {value}
    assert left(WITH_PEOPLE.replace("issue_keys: true", "issue_keys: false")) == everyone - {"support"}
    for word, slip in (("people", "poeple"), ("group:", "gruop:"), ("issue_keys", "issue_kyes"), ("true", "ture")):
        assert left(WITH_PEOPLE.replace(word, slip)) == everyone, slip


def test_a_deleted_metrics_key_closes_the_metrics(edits):
    (edits.folder / "metrics.key").unlink()
    edits.save(CONFIG)
    assert edits.serving.metrics_key_digest not in (None, key_digest(b"metrics"), key_digest(b""))
