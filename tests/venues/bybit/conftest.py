import pytest


@pytest.fixture
def spot(local_desk):
    return local_desk("bybit")


@pytest.fixture
def perpetual(local_desk):
    return local_desk("bybit", perpetual=True)
