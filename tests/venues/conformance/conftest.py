"""Every adapter against its dialect, over real HTTP and WebSocket.

A venue with spot and perpetuals in one account takes each test once for each. A test that needs a
feature carries a mark from `needs`.
"""

from functools import partial

import pytest

from venues.registry import CAPABILITIES


def markets():
    for name, capabilities in CAPABILITIES.items():
        yield capabilities, pytest.param(name, False, id=name)
        if capabilities.perpetuals:
            yield capabilities.perpetuals, pytest.param(name, True, id=f"{name}-perpetuals")


def pytest_generate_tests(metafunc):
    marks = metafunc.definition.iter_markers("needs")
    tests = [mark.kwargs["contract_test"] for mark in marks]
    fitting = [each for capabilities, each in markets() if all(t(capabilities) for t in tests)]
    metafunc.parametrize(("venue_name", "perpetual"), fitting)


@pytest.fixture
def open_desk(open_desk, perpetual):
    return partial(open_desk, perpetual=perpetual)


@pytest.fixture
def local_desk(local_desk, perpetual):
    return partial(local_desk, perpetual=perpetual)


@pytest.fixture
def desk(open_desk, venue_name):
    return open_desk(venue_name)
