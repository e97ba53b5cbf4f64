"""What the command line tells someone who is new to it."""

import pytest
from click.testing import CliRunner

from gateway.cli import main


def test_rollouts_are_read_without_any_key(site):
    site.configure(rollouts={"next-step": {"mode": "shadow", "share": 1, "model": "jev-1.13.0"}})
    del site.environment["PROVIDER_KEY"]
    (site.folder / "support.key").unlink()
    shown = site.run("rollouts")
    assert shown.code == 0 and "next-step in support: a shadow" in shown.stdout, shown.stderr


@pytest.mark.parametrize(
    ("flags", "is_told"), [((), True), (("--config", "gateway.yaml"), False), (("--schemas", "schemas"), False)]
)
def test_a_config_that_is_passed_over_is_pointed_out(site, monkeypatch, flags, is_told):
    monkeypatch.chdir(site.configure().folder)
    ran = CliRunner().invoke(main, ["types", "--lang", "ts", *flags])
    assert ran.exit_code == 0 and "gateway.yaml" not in ran.stdout
    assert ("add --config gateway.yaml" in ran.stderr) == is_told


def test_the_list_of_commands_cuts_no_sentence_short():
    commands = CliRunner().invoke(main, ["--help"], terminal_width=78).stdout.partition("Commands:")[2]
    assert "calibrate" in commands and "..." not in commands


@pytest.mark.parametrize("console", [True, False])
def test_the_start_names_the_console_if_there_is_one(site, console):
    assert ("/console" in site.serve(top={"console": console}).stdout) == console
