import signal

import pytest
from django.conf import settings

from madaiops.launcher.servers import Servers
from tests.support.installation import Installation

pytest_plugins = [
    "tests.support.bots",
    "tests.support.browser",
    "tests.support.inbox",
    "tests.support.simulator",
    "tests.support.world",
]


def pytest_configure():
    # Lets fixtures stop their processes when the run is ended from outside.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.fixture(scope="session")
def servers():
    """This test process's own PostgreSQL and Redis."""
    with Servers.from_settings() as running:
        yield running


@pytest.fixture(scope="session")
def django_db_modify_db_settings(servers):
    """Makes pytest-django start the servers before it creates the test database."""


@pytest.fixture(scope="session")
def redis_url(servers):
    return settings.REDIS_URL


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    """One running service for all tests. Each adds its own account, and leaves it all healthy."""
    with Installation(tmp_path_factory.mktemp("installation")) as running:
        yield running


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed:
        for running in Installation.in_use:
            report.sections.append((f"logs in {running.data}", running.logs()))
    return report
