"""An account's ledger entries in the order of time, a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from orders.models import Account, LedgerEntry

BATCH = 2000


@dataclass(frozen=True)
class Entries:
    """Those that had been booked when this was made, so no transaction need stay open. Entries
    of amount zero, which only restate a cost, are left out."""

    in_span: QuerySet[LedgerEntry]
    newest: int

    @classmethod
    def of(cls, account: Account, since: datetime | None, until: datetime | None) -> Entries:
        own = LedgerEntry.objects.filter(account=account)
        # As a range, or the planner may walk back through every other account's entries.
        by_account = LedgerEntry.objects.filter(account__lte=account.pk)
        last = by_account.order_by("-account_id", "-pk").values_list("pk", flat=True).first()
        span = {"time__gte": since, "time__lt": until}
        return cls(own.filter(**{name: each for name, each in span.items() if each}), last or 0)

    def count(self) -> int:
        return self.in_span.filter(pk__lte=self.newest).exclude(amount=0).count()

    def batches(self) -> Iterator[list[int]]:
        rest = in_order = self.in_span.order_by("time", "pk")
        while found := list(rest.values_list("time", "pk", "amount")[:BATCH]):
            yield [pk for _, pk, amount in found if amount and pk <= self.newest]
            time, last, _ = found[-1]
            rest = in_order.filter(time__gte=time).exclude(time=time, pk__lte=last)
