import pytest

from tests.support.bots import Bot
from tests.support.installation import Installation
from tests.support.shell import Shell


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    """Not the shared installation: these tests are rough with it."""
    with Installation(tmp_path_factory.mktemp("crashes")) as running:
        running.password = running.admin_password
        yield running


@pytest.fixture(scope="module")
def trader(service, simulator):
    with Shell(service) as shell:
        bot = Bot(service, shell, simulator).wait_until_live()
        yield bot
        bot.retire()
