"""What the command line tells someone who is new to it."""

import tomllib

import pytest
from click.testing import CliRunner

from gateway.cli import main
from providers import local
from tests.support.needs import ROOT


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


@pytest.mark.parametrize(
    ("extra", "module"),
    [
        ("local", "providers/local/__init__.py"),
        ("postgres", "gateway/config/storage.py"),
        ("redis", "gateway/config/storage.py"),
        ("otel", "gateway/pipeline/tracing.py"),
        ("xlsx", "gateway/batch/files/xlsx_files.py"),
    ],
)
def test_the_advice_for_a_missing_extra_names_the_packages_that_it_has(extra, module):
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"][extra]
    assert " ".join(f'"{package}"' for package in packages) in (ROOT / module).read_text()


def test_with_no_model_every_way_to_get_one_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(local, "is_installed", lambda: False)
    said = CliRunner().invoke(main, ["check"], env={"TYPESAFE_API_KEY": None, "OPENROUTER_API_KEY": None}).stderr
    assert all(fix in said for fix in ("TYPESAFE_API_KEY", "onnxruntime", "serve --fake"))


def test_with_nothing_to_choose_from_a_missing_name_still_has_a_fix(tmp_path):
    def said(config, *command):
        (tmp_path / "gateway.yaml").write_text(config)
        return CliRunner().invoke(main, [*command, "--config", str(tmp_path / "gateway.yaml")]).stderr

    checked = said("workspaces: {a: {connections: [main], schemas: [next-step@1]}, b: {}}", "check")
    assert "next-step@1 is not defined: no schema was found, so save it as schemas/next-step.v1.yaml" in checked
    assert "main is not defined: add it under `connections`" in checked
    assert "b.connections: list at least one: first add it under `connections`" in checked
    (tmp_path / "schemas").mkdir()
    (tmp_path / "schemas" / "desk.v1.yaml").write_text("{branches: [billing, other], default: other}")
    asked = said("{connections: {main: {provider: fake}}, workspaces: {a: {connections: [main]}}}", "ask", "desk", "x")
    assert "This workspace has none: list one under its `schemas`" in asked


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_ask_says_when_it_could_not_read_all_of_a_state(site, encoding):
    command = ["ask", "next-step", "--config", str(site.configure({"main": {"provider": "fake"}}).config)]
    asked = CliRunner().invoke(main, command, input="Café \ufffd".encode(encoding, "ignore"), env=site.environment)
    assert asked.exit_code == 0 and ("is not UTF-8" in asked.stderr) == (encoding != "utf-8-sig")
