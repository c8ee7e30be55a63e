import time
from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError
from django.urls import reverse

from madaiops.access.roles import shell_actor
from madaiops.launcher.address import link
from madaiops.management.scopes import add_scope_options, scope_of
from madaiops.management.terminal import ServiceCommand
from orders.entry import kills


class Command(ServiceCommand):
    help = "Pause and cancel every open order: of everything, one account or one strategy."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_scope_options(parser)
        parser.add_argument(
            "--keep-stops", action="store_true", help="spare the stops that protect a position"
        )
        parser.add_argument(
            "--wait",
            type=int,
            default=30,
            metavar="SECONDS",
            help="how long to wait for the venue's confirmations; default: %(default)s",
        )

    def handle(self, **options: Any) -> None:
        scope = scope_of(options)
        entry = kills.kill(
            scope.account,
            shell_actor(),
            options["reason"],
            scope.strategy,
            keep_stops=options["keep_stops"],
        )
        tally = kills.tally(entry)
        self.stdout.write(f"Paused {scope}. Positions stay. Orders to cancel: {tally.total}.")
        self.stdout.write(f"Its tally: {link(reverse('tally', args=[entry.pk]))}")
        self.stdout.flush()
        scope.check_spelling()
        give_up_at = time.monotonic() + options["wait"]
        while not tally.is_done and time.monotonic() < give_up_at:
            time.sleep(0.1)
            tally = kills.tally(entry)
        self.stdout.write(str(tally))
        for name in tally.unreached_accounts:
            self.stdout.write(f"Not reached: {name}. Something holds its lock in the database.")
        if not tally.is_done:
            raise CommandError(
                "Some orders can still fill. The workers of a running MadaiOps keep trying; "
                "if the orders must go now, cancel them at the venue."
            )
