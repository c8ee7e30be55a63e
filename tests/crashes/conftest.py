import pytest

from tests.support.bots import Bot
from tests.support.installation import Installation
from tests.support.shell import Shell
from tests.support.simulator import SimulatorProcess


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    """Not the shared installation: these tests are rough with it."""
    with Installation(tmp_path_factory.mktemp("crashes")) as running:
        running.password = running.admin_password
        yield running


@pytest.fixture(scope="package")
def own_simulator():
    """The shared one would count other installations' requests against this one's budget."""
    with SimulatorProcess() as running:
        yield running


@pytest.fixture(scope="module")
def trader(service, own_simulator):
    with Shell(service) as shell:
        bot = Bot(service, shell, own_simulator).wait_until_live()
        yield bot
        bot.retire()
