import pytest


@pytest.fixture
def desk(local_desk):
    """In process, under Kraken's limits."""
    return local_desk("kraken")
