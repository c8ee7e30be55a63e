import secrets
import threading
from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

import urllib3
from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection

from madaiops.access.models import Role, User
from madaiops.access.users import add_user
from madaiops.celery import THREADS_BY_QUEUE
from madaiops.launcher.database import prepare
from madaiops.launcher.ports import LOOPBACK, add_port_option, require_free
from madaiops.launcher.roles import repeat, stop_on_signals
from madaiops.launcher.servers import Servers
from madaiops.launcher.supervisor import Child, Supervisor, sole_supervisor
from orders.audit import SYSTEM

TEND_SECONDS = 0.25
MAX_DEATHS_AT_START = 3


class Command(BaseCommand):
    help = "Run the whole service in the foreground, on 127.0.0.1."
    needs_servers = False  # It starts them itself, once it knows that it may run.

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_port_option(parser)
        parser.add_argument(
            "--no-demo",
            action="store_true",
            help="leave out the paper account, its simulator and its bot",
        )

    def handle(self, *, port: int, no_demo: bool, **options: Any) -> None:
        url = f"http://{LOOPBACK}:{port}"
        with sole_supervisor(settings.DATA_DIR):
            require_free(port)
            self.say(f"Starting MadaiOps on the data in {settings.DATA_DIR} ...")
            with Servers.from_settings() as servers:
                prepare()
                password = create_first_user()
                children = roles(port)
                connection.close()
                stop = stop_on_signals()
                with Supervisor(servers, children, self.say) as supervisor:
                    wait_until(lambda: is_healthy(url), supervisor, stop)
                    if not stop.is_set():
                        self.welcome(settings.PUBLIC_URL or url, password)
                    repeat(supervisor.tend, TEND_SECONDS, stop)
                    self.say("Stopping ...")
        self.say("Stopped. Open orders stay at their venues.")

    def say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()

    def welcome(self, url: str, password: str | None) -> None:
        sign_in = (
            f"Sign in as admin with the password {password} (shown only this once)."
            if password
            else "Sign in with your user name and password."
        )
        self.say(
            f"\nMadaiOps is ready at {url}\n{sign_in}\n"
            f"To set a new password: madaiops user password {'admin' if password else 'NAME'}\n"
            f"Logs are in {settings.DATA_DIR / 'logs'}. Ctrl-C stops everything.\n"
        )


def roles(port: int) -> list[Child]:
    commands = {
        "web": ["web", "--port", str(port)],
        **{f"worker-{queue}": ["worker", "--queue", queue] for queue in THREADS_BY_QUEUE},
        "timer": ["timer"],
        "streams": ["streams"],
    }
    return [Child(settings.DATA_DIR, name, ["madaiops", *rest]) for name, rest in commands.items()]


def create_first_user() -> str | None:
    """The new admin's password, or None if there are users already."""
    if User.objects.exists():
        return None
    password = secrets.token_hex(10)
    add_user("admin", Role.ADMIN, password, SYSTEM)
    return password


def is_healthy(url: str) -> bool:
    try:
        return urllib3.request("GET", f"{url}/healthz", retries=False, timeout=5).status == 200
    except urllib3.exceptions.HTTPError:
        return False


def wait_until(ready: Callable[[], bool], supervisor: Supervisor, stop: threading.Event) -> None:
    while not stop.wait(TEND_SECONDS) and not ready():
        supervisor.tend()
        for child in supervisor.children:
            if child.early_deaths >= MAX_DEATHS_AT_START:
                raise CommandError(f"{child.name} does not start: see {child.log_file}")
