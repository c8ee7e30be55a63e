import secrets
import threading
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

import urllib3
from django.conf import settings
from django.core.management import BaseCommand
from django.db import connection

from madaiops.access.models import Role, User
from madaiops.access.users import FIRST_ADMIN, add_user, first_password_file
from madaiops.celery import THREADS_BY_QUEUE
from madaiops.demo import paper
from madaiops.demo.running import keep_trading, open_venue
from madaiops.launcher.database import prepare
from madaiops.launcher.environment import write_private
from madaiops.launcher.ports import LOOPBACK, add_port_option, require_free
from madaiops.launcher.roles import repeat, stop_on_signals
from madaiops.launcher.servers import Servers
from madaiops.launcher.supervisor import TEND_SECONDS, Child, Supervisor, sole_supervisor
from orders.audit import SYSTEM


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
        with sole_supervisor(settings.DATA_DIR):
            require_free(port)
            self.say(f"Starting MadaiOps on the data in {settings.DATA_DIR} ...")
            with Servers.from_settings() as servers:
                prepare()
                with Supervisor(servers, stop_on_signals(), self.say) as supervisor:
                    self.serve(supervisor, port, with_demo=not no_demo)
                    self.say("Stopping ...")
        self.say("Stopped. Open orders stay at their venues.")

    def serve(self, supervisor: Supervisor, port: int, with_demo: bool) -> None:
        url, bot = f"http://{LOOPBACK}:{port}", None
        if not with_demo:
            paper.switch_off()
        elif paper.name_is_taken():
            self.say(f"The demo is left out: an account of yours is named {paper.NAME}.")
        else:
            bot = open_venue(supervisor, url)
        sign_in = create_first_user(self.stdout.isatty())
        connection.close()
        for name, arguments in role_commands(port).items():
            supervisor.add(Child(settings.DATA_DIR, name, ["madaiops", *arguments]))
        if not supervisor.wait_until(lambda: is_healthy(url)):
            return
        self.welcome(settings.PUBLIC_URL or url, sign_in, with_demo=bot is not None)
        if bot:
            threading.Thread(target=keep_trading, args=(bot, supervisor.stop), daemon=True).start()
        repeat(supervisor.tend, TEND_SECONDS, supervisor.stop)

    def say(self, text: str) -> None:
        with suppress(OSError):  # A closed terminal must not keep us from stopping in order.
            self.stdout.write(text)
            self.stdout.flush()

    def welcome(self, url: str, sign_in: str, with_demo: bool) -> None:
        demo = (
            f"A demo bot trades simulated money on the account {paper.NAME}: see /overview/.\n"
            f"For a token of your own:\n  madaiops token add mybot --account {paper.NAME}\n"
        )
        self.say(
            f"\nMadaiOps is ready at {url}\n{sign_in}\n"
            f"{demo if with_demo else ''}"
            f"Logs are in {settings.DATA_DIR / 'logs'}. Ctrl-C stops everything.\n"
        )


def role_commands(port: int) -> dict[str, list[str]]:
    return {
        "web": ["web", "--port", str(port)],
        **{f"worker-{queue}": ["worker", "--queue", queue] for queue in THREADS_BY_QUEUE},
        "timer": ["timer"],
        "streams": ["streams"],
    }


def create_first_user(on_terminal: bool) -> str:
    """Add the admin unless there are users, and say how to sign in."""
    file, advice = first_password_file(), "To set a new password: madaiops user password"
    if not User.objects.exists():
        password = secrets.token_hex(10)
        file.unlink(missing_ok=True)
        if not on_terminal:  # Any other output may be a log.
            write_private(file, f"{password}\n")
        add_user(FIRST_ADMIN, Role.ADMIN, password, SYSTEM)
        if on_terminal:
            how = f"with the password {password} (shown only this once)"
            return f"Sign in as {FIRST_ADMIN} {how}.\n{advice} {FIRST_ADMIN}"
    if file.exists():
        return f"Sign in as {FIRST_ADMIN}. The password is in {file}\n{advice} {FIRST_ADMIN}"
    return f"Sign in with your user name and password.\n{advice} NAME"


def is_healthy(url: str) -> bool:
    try:
        return urllib3.request("GET", f"{url}/healthz", retries=False, timeout=5).status == 200
    except urllib3.exceptions.HTTPError:
        return False
