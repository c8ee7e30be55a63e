import pytest

from tests.support.bots import Bot


@pytest.fixture(scope="module")
def idle_bot(installation, shell, simulator):
    """Shared by a file's tests, which record no order."""
    bot = Bot(installation, shell, simulator)
    yield bot
    bot.retire()
