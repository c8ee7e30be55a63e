"""Which tests a run takes, and how it shares them between processes."""

import os
from pathlib import Path

import pytest

from tests.support.tools import CHECKOUT

# Each slow suite's mark, and the folder whose tests all have it.
SLOW_SUITES = {
    "crash": CHECKOUT / "tests/crashes",
    "production": CHECKOUT / "tests/production",
    "simulation": CHECKOUT / "tests/simulation",
}
THOROUGH = "thorough"  # Ordinary tests that only the slow run has time for.
COSTLY_FIXTURES = {"db", "installation", "simulator_for"}
MOST_WORKERS = 6


def pytest_addoption(parser):
    parser.addoption(
        "--slow",
        action="store_true",
        help="run the slow suites and the thorough cases",
    )


def pytest_xdist_auto_num_workers(config):
    """None for one file or under `-s`: workers are slow to start, and swallow what is printed."""
    paths = named_paths(config)
    if config.option.capture == "no" or (len(set(paths)) == 1 and paths[0].is_file()):
        return 0
    # In the quick run, one worker mostly waits for the installation. In the slow one each has an
    # installation of its own, and more than one to a core would starve them.
    return min(os.process_cpu_count() + (not config.option.slow), MOST_WORKERS)


def named_paths(config):
    here = config.invocation_params.dir
    return [Path(here, each.partition("::")[0]).resolve() for each in config.args]


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    choose(config, items)  # Before `-m` and xdist read the marks.
    yield
    items.sort(key=turn_of)  # After pytest-django has put its own tests first.


def choose(config, items):
    named, taken, left = named_paths(config), [], []
    mark_further_cases(items)
    for item in items:
        is_named = item.path in named
        for suite, folder in SLOW_SUITES.items():
            if item.path.is_relative_to(folder):
                item.add_marker(suite)
                is_named |= folder in named
        is_slow = any(item.get_closest_marker(suite) for suite in SLOW_SUITES)
        if not is_slow and item.get_closest_marker(THOROUGH):
            is_slow, is_named = True, config.args != config.getini("testpaths")
        is_wanted = is_slow if config.option.slow else is_named or not is_slow
        (taken if is_wanted else left).append(item)
        if group := group_of(item):
            item.add_marker(pytest.mark.xdist_group(group))
    config.hook.pytest_deselected(items=left)
    items[:] = taken


def mark_further_cases(items):
    """The quick run takes the first case of a costly test, such as that of its first venue."""
    seen = set()
    for item in items:
        if not COSTLY_FIXTURES.isdisjoint(item.fixturenames):
            if item.function in seen:
                item.add_marker(THOROUGH)
            seen.add(item.function)


def group_of(item):
    """Tests that share running processes go to one worker, which then starts them once."""
    if item.get_closest_marker("xdist_group"):
        return None
    if item.path.is_relative_to(SLOW_SUITES["crash"]):
        return "crashes"
    if "postgres" in item.fixturenames:
        return "hosts"
    if "installation" in item.fixturenames:
        # The slow suites have enough of each kind to pay for a second installation.
        in_browser = item.config.option.slow and "browser" in item.fixturenames
        return "console" if in_browser else "service"
    if "simulator_for" in item.fixturenames:
        return "venues"
    return None


def turn_of(item):
    """Groups first, so that single tests fill the gaps at the end."""
    group = item.get_closest_marker("xdist_group")
    return (0, group.args[0]) if group else (1, "")
