import gc
from itertools import chain
from typing import Any

from django.core.management import BaseCommand, CommandError

from orders.ledger import verify
from orders.models import Order
from reconciliation.runs.verify import differences as against_venues

COLLECT_EVERY = 100_000  # Objects: about a slice of orders with their logs.


class Command(BaseCommand):
    help = "Replay every order's log against its row, and check positions, balances and the ledger."

    def handle(self, **options: Any) -> str:
        gc.freeze()  # Or the collector would walk all that is imported, slice after slice.
        gc.set_threshold(COLLECT_EVERY)
        self.total, self.done, differences = Order.objects.count(), 0, 0
        ours = verify.differences(self.show_progress, self.show_position)
        for difference in chain(ours, against_venues()):
            self.show("")
            self.stdout.write(difference)
            differences += 1
        self.show("")
        if differences:
            raise CommandError(f"Differences: {differences:,}. Orders replayed: {self.done:,}.")
        return f"No differences. Orders replayed: {self.done:,}."

    def show_progress(self, done: int) -> None:
        self.done = done
        finished = done >= self.total
        self.show("Rebuilding positions" if finished else f"{done:,} of {self.total:,} orders")

    def show_position(self, what: str) -> None:
        self.show(f"Rebuilding positions: {what}")

    def show(self, status: str) -> None:
        if self.stderr.isatty():
            self.stderr.write(f"\r\033[K{status}", style_func=str, ending="")
