from contextlib import closing

import pytest

from tests.support.receiver import Receiver


@pytest.fixture
def receiver():
    with closing(Receiver()) as made:
        yield made


@pytest.fixture
def other_receiver():
    with closing(Receiver()) as made:
        yield made
