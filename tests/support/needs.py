"""Things that some tests need. Without one they skip, saying why; in CI, which has them all, they fail."""

import glob
import importlib
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def missing(why):
    if os.environ.get("DECIDE_TEST_EVERYTHING"):
        pytest.fail(f"{why}, and DECIDE_TEST_EVERYTHING forbids skipping")
    pytest.skip(why)


def slow(why):
    if not os.environ.get("DECIDE_TEST_EVERYTHING"):
        pytest.skip(f"{why}: set DECIDE_TEST_EVERYTHING to run it")


def program(name):
    debian_postgres = sorted(glob.glob(f"/usr/lib/postgresql/*/bin/{name}"))
    return (debian_postgres and debian_postgres[-1]) or shutil.which(name) or missing(f"{name} is not installed")


def module(name):
    if importlib.util.find_spec(name.partition(".")[0]) is None:
        missing(f"{name} is not installed: it is in the dependency group `sdks`")
    return importlib.import_module(name)


def data(name):
    """Other people's data, which is read where it lies and is not part of this repository."""
    path = Path(os.environ.get("DECIDE_TEST_DATA", "/nonexistent")) / name
    return path if path.exists() else missing(f"third-party data is absent: DECIDE_TEST_DATA has no {name}")


def node_script(name):
    folder = ROOT / "tests" / "node"
    node = program("node")
    if not (folder / "node_modules").is_dir():
        missing("the npm clients are not installed: run `npm ci` in tests/node")
    return [node, str(folder / name)]
