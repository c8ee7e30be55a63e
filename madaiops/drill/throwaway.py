"""An installation and a simulator that exist for one drill."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from django.core.management import CommandError

from madaiops.access import tokens
from madaiops.demo.api_client import ApiClient
from madaiops.drill.judging import wait
from madaiops.drill.stage import Stage
from madaiops.launcher.binaries import programs
from madaiops.launcher.ports import LOOPBACK, free_port
from madaiops.launcher.servers import POSTGRES_MAJOR
from madaiops.launcher.supervisor import Child
from orders.audit import SYSTEM
from orders.connectivity import accounts
from venues.simulator.control import Control
from venues.simulator.core import first_markets
from venues.simulator.records import Market

START_SECONDS = 300
STOP_SECONDS = 60
DOWNLOAD_SETTINGS = ("MADAIOPS_CACHE_DIR", "MADAIOPS_CONDA_CHANNEL")


@contextmanager
def stages(venue: str, markets: Sequence[Market]) -> Iterator[list[Stage]]:
    """One for each of these markets."""
    programs(POSTGRES_MAJOR)  # A first download shows its progress here.
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="madaiops-drill-")))
        data = folder / "data"
        environment = {**_without_our_settings(), "MADAIOPS_DATA_DIR": str(data)}

        def start(name: str, arguments: list[str], ready: str) -> str:
            child, port = Child(folder, name, arguments, environment), free_port()
            child.command += ["--port", str(port)]
            child.launch()
            stack.callback(child.stop, signal.SIGTERM, STOP_SECONDS)
            said = child.log_file.read_text
            wait(lambda: ready in said() or not child.is_running(), START_SECONDS)
            if ready not in said():
                raise CommandError(f"The drill's own {name} did not start: {said()}")
            return f"http://{LOOPBACK}:{port}"

        simulator = ["venues.simulator", "--venue", venue, "--still", "--no-limits"]
        venue_url = start("simulator", simulator, ready="http://")
        url = start("service", ["madaiops", "up", "--no-demo"], ready="is ready")
        code = f"import {__name__} as it; it.add_accounts({venue!r}, {venue_url!r}, {len(markets)})"
        command = [sys.executable, "-P", "-m", "madaiops", "shell", "--no-imports", "-c", code]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise CommandError(f"The drill's accounts could not be added: {done.stderr}")
        added = map(json.loads, done.stdout.splitlines())
        yield [
            Stage(data, ApiClient(url, token), name, venue, market, Control(venue_url), key)
            for market, (name, key, token) in zip(markets, added, strict=True)
        ]


def add_accounts(venue: str, url: str, count: int) -> None:
    """Runs inside the throwaway installation, and prints each account's name, key and token."""
    symbols = [each.rules.symbol for each in first_markets(venue)]
    for number in range(count):
        keys = Control(url).add_account()
        account, _ = accounts.add_account(
            f"drill-{number}", venue, symbols, **keys, actor=SYSTEM, base_url=url
        )
        print(json.dumps([account.name, keys["key"], tokens.issue("drill", account, SYSTEM)]))


def _without_our_settings() -> dict[str, str]:
    """Above all, the drill must not reach the user's own database."""
    return {
        name: value
        for name, value in os.environ.items()
        if name in DOWNLOAD_SETTINGS
        or not name.startswith(("MADAIOPS_", "DATABASE_URL", "REDIS_URL", "PG"))
    }
