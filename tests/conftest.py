from contextlib import closing

import pytest

from tests.support import servers
from tests.support.site import Site
from tests.support.upstream import Upstream


@pytest.fixture
def upstream():
    with closing(Upstream()) as fake:
        yield fake


@pytest.fixture
def fallback():
    with closing(Upstream()) as fake:
        yield fake


@pytest.fixture
def site(tmp_path, upstream):
    with closing(Site(tmp_path, upstream)) as made:
        yield made


@pytest.fixture
def gateway(site):
    return site.serve()


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    with closing(Upstream()) as fake, closing(Site(tmp_path_factory.mktemp("site"), fake)) as made:
        yield made


@pytest.fixture(scope="module")
def shared_gateway(shared_site):
    """For tests that leave its connection healthy. Its cache is off, so that they do not meet each other."""
    return shared_site.serve(cache={"ttl": 0}, others={"pinned": {"allow_questions": False}})


@pytest.fixture
def shared_upstream(shared_site):
    shared_site.upstream.calls.clear()
    shared_site.upstream.script.clear()
    return shared_site.upstream


@pytest.fixture
def redis():
    with closing(servers.Redis()) as server:
        yield server


@pytest.fixture
def postgres():
    with closing(servers.Postgres()) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def either_ledger(request, site):
    """The URL of the ledger that `site` will use."""
    if request.param == "sqlite":
        return f"sqlite:///{site.folder}/data/ledger.sqlite"
    site.keep_ledger_in(url := request.getfixturevalue("postgres").url)
    return url
