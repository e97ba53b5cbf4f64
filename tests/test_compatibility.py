"""A program written against a release keeps working: all that each release offered is still there."""

import json
from importlib.metadata import entry_points

import click
import pytest
from msgspec.inspect import type_info

from gateway.cli import main
from gateway.config.file_format import ConfigFile
from gateway.config.schema_files import _SchemaFile
from tests.support import surface
from tests.support.needs import ROOT
from tests.support.site import connection

RELEASES = sorted((ROOT / "tests" / "formats").glob("surface-*.json"))
BUILT_IN_PROVIDERS = [point for point in entry_points(group="decide_gateway.providers") if "providers." in point.value]


@pytest.fixture(scope="module")
def offered(shared_site):
    connections = {"main": connection(shared_site.upstream)}
    gateway = shared_site.serve(connections, budget={"usd": 1, "per": "day"})
    gateway.decide().raise_for_status()
    document = gateway.get("/openapi.json").json()
    files = {"config": ConfigFile, "schema": _SchemaFile} | {it.name: it.load().Options for it in BUILT_IN_PROVIDERS}
    names = {
        "routes": surface.routes(document),
        "fields": surface.fields(document),
        "metrics": surface.metrics(gateway.samples()),
        "commands": surface.commands(main, click.Context(main)),
        "providers": [point.name for point in BUILT_IN_PROVIDERS],
        "keys": [key for name, kind in files.items() for key in surface.file_keys(type_info(kind), name)],
        "exports": surface.exports(),
    }
    return {kind: sorted(set(found)) for kind, found in names.items()}


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_all_that_a_release_offered_is_still_there(offered, release):
    gone = {kind: sorted(set(names) - set(offered[kind])) for kind, names in json.loads(release.read_text()).items()}
    assert {kind: names for kind, names in gone.items() if names} == {}
