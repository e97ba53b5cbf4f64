"""What the Quality and Rollouts pages offer to copy, saved as it is and loaded."""

import pytest

from gateway.config import ConfigSource
from gateway.config.load import load
from gateway.console.config_lines import canary_edit, publishing_edits, threshold_edit
from tests.console.reading import Reader, code_in, key_entry
from tests.quality.team import FAKE, STEP, Team
from tests.support import needs

SCHEMA = """\
# Reviewed by the support team.
min_confidence: 0.7
max_error: 0.05
questions:
  step: &step
    type: choice
    instructions: Which?   # keep it short
    min_confidence: 0.8
    options: {007: A spy, 1.10: A version, no: "A refusal"}
  again: *step
"""
CONFIG = """\
connections:
  cheap: {provider: fake}
  dear: {provider: fake, model: big}
workspaces:
  support: &usual
    connections: [cheap]  # the usual one
    schemas: [SCHEMAS]
    rollouts:
      step: {mode: shadow, share: 0.2, guard: true, CANDIDATE}
"""


class Folder:
    def __init__(self, path, candidate, schemas="step@1", more=""):
        self.path = path
        (path / "schemas").mkdir()
        for name in ("step.v1", "step.v2", "other.v1"):
            (path / "schemas" / f"{name}.yaml").write_text(SCHEMA)
        (path / "gateway.yaml").write_text(CONFIG.replace("CANDIDATE", candidate).replace("SCHEMAS", schemas) + more)
        self.config = self.save()

    def save(self, *edits):
        for edit in edits:
            (self.path / ("gateway.yaml" if edit.file == "the config" else f"schemas/{edit.file}")).write_text(
                edit.text
            )
        self.config = load(ConfigSource(self.path / "gateway.yaml"), strict=True)
        return self.config

    def offered(self, edit, is_admin=True):
        support = self.config.workspaces["support"]
        return edit(self.config, support, support.rollouts["step"], is_admin=is_admin)


def test_a_threshold_changes_one_question_and_nothing_else(tmp_path):
    folder = Folder(tmp_path, "version: 2")
    before = folder.config.schemas["step@1"]
    after = folder.save(threshold_edit(before, "step", 0.9)).schemas["step@1"]
    assert (
        after.thresholds == {"step": 0.9, "again": 0.8} and after.questions.fingerprint == before.questions.fingerprint
    )
    assert "# Reviewed by" in after.file_text and "# keep it short" in after.file_text


@pytest.mark.parametrize("other", ["  forum: *usual\n", "  forum:\n    <<: *usual\n    timeout: 3\n"])
def test_a_rollout_moves_on_in_one_workspace_only(tmp_path, other):
    folder = Folder(tmp_path, "version: 2", more=other)
    assert folder.offered(canary_edit, is_admin=False).text is None
    rollout = folder.save(folder.offered(canary_edit)).workspaces["support"].rollouts["step"]
    assert (rollout.mode, rollout.share, rollout.guard, rollout.candidate.version) == ("canary", 0.1, True, 2)
    support, forum = folder.save(*folder.offered(publishing_edits)).workspaces.values()
    assert (support.schema("step").version, support.rollouts) == (2, {})
    assert (forum.schema("step").version, forum.rollouts["step"].mode) == (1, "shadow")


def test_publishing_a_connection_moves_no_other_schema(tmp_path):
    folder = Folder(tmp_path, "version: 2, connection: dear", "step@1, other@1")
    support = folder.save(*folder.offered(publishing_edits)).workspaces["support"]
    rollout = support.rollouts["step"]
    assert [connection.name for connection in support.connections] == ["cheap"]
    assert (rollout.mode, rollout.share, rollout.connection.name, rollout.baseline.version) == ("canary", 1, "dear", 2)
    assert folder.offered(publishing_edits) == []


def test_a_workspaces_only_schema_is_published_outright(tmp_path):
    folder = Folder(tmp_path, "connection: dear, model: bigger")
    support = folder.save(*folder.offered(publishing_edits)).workspaces["support"]
    assert [connection.name for connection in support.connections] == ["dear", "cheap"]
    assert (support.rollouts, support.schema("step").model) == ({}, "bigger")


def test_the_pages_offer_whole_files_that_pass_check(site):
    needs.slow("it starts a gateway of its own")
    schema = site.schemas / "fixed.v1.yaml"
    schema.write_text(f"max_error: 0.3\n{STEP}")
    settings = {"audit": {"rate": 1}, "rollouts": {"fixed": {"mode": "shadow", "share": 1, "model": "big"}}}
    gateway = site.serve({"main": FAKE}, top={"admins": [key_entry("root")]}, schemas=["fixed@1"], **settings)
    Team(site, gateway).decide("sure", "fixed", step="refund")
    admin = Reader(gateway, "root")
    assert code_in(Reader(gateway, "key-of-support").get("/console/rollouts"))[0].startswith("max_error")
    canary = code_in(admin.get("/console/rollouts"))[0]
    (automatic,) = code_in(admin.get("/console/quality/question?in=support&schema=fixed@1&question=step&model=small"))
    site.config.write_text(canary)
    schema.write_text(automatic)
    assert site.run("check").code == 0
    support = load(ConfigSource(site.config)).workspaces["support"]
    assert (support.rollouts["fixed"].mode, support.schema("fixed").automatic) == ("canary", {"step"})
