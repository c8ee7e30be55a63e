"""What the desk has, what it has made today, and what needs a person."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from madaiops.access.roles import Role, requires
from madaiops.dashboard import positions
from madaiops.dashboard.live import region
from madaiops.dashboard.money import attention
from madaiops.dashboard.money.forms import CurrencyForm
from madaiops.dashboard.money.parts import Part, parts_of
from madaiops.reporting import curves, desk
from orders.ledger import reports
from orders.models import Strategy
from orders.rules.results import Books, Period, Result
from orders.store.snapshots import one_snapshot
from reconciliation.rules.feed import Feed
from reconciliation.status import Status


@requires(Role.VIEWER)
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    form = CurrencyForm(request.GET)
    if not form.is_valid():
        return render(request, "money/overview.html", {"form": form}, status=400)
    accounts = [each for each in form.accounts.values() if each.enabled]
    context = {
        "form": form,
        "currency": form.cleaned_data["currency"],
        "modes": desk.by_mode(accounts),
        "accounts": accounts,
        "spans": curves.SPANS,
    }
    return render(request, "money/overview.html", context)


@region("money/overview.html#live", topics=["status", "alerts"], gap_seconds=1)
@one_snapshot()
def standing(currency: str) -> dict[str, Any]:
    holdings = positions.holdings(can_act=False)["accounts"]
    statuses = {each["status"].account: each["status"] for each in holdings}
    watched = [account for account in statuses if account.enabled]
    parts = [each for each in parts_of(holdings) if each.account.enabled]
    totals = list(desk.totals(watched, *reports.today(), currency))
    periods = {account: period for each in totals for account, period in each.periods.items()}
    books = {each: reports.books_as_of(each, None, currency) for each in periods}
    stale = {each: books[each].stale(currency) for each in periods}
    return {
        # A price that was old only at midnight says nothing against the equity now.
        "totals": [(each, {a for one in each.periods for a in stale[one]}) for each in totals],
        "unsure": [each for each in periods if stale[each] or statuses[each].feed == Feed.STALE],
        "switched_off": [each for each in statuses if not (each.enabled or each.paper)],
        "needs": attention.needs([statuses[each] for each in watched], parts),
        "strategies": [
            row
            for account, period in periods.items()
            for row in _strategies(statuses[account], books[account], period, parts)
        ],
    }


def _strategies(
    status: Status, books: Books, today: Period, parts: list[Part]
) -> list[dict[str, Any]]:
    """Each that has traded, and last the unallocated rest if it has anything to show."""
    account, results = status.account, today.by_strategy()
    holders = {strategy for strategy, _ in books.positions}
    rows = []
    for each in sorted(Strategy.objects.filter(account=account), key=lambda each: not each.name):
        exposure = desk.exposure(books, each.name, today.currency)
        if each.name in results or exposure or (each.name and each.name in holders):
            own = [p for p in parts if (p.account, p.strategy) == (account, each.name)]
            rows.append(
                {
                    "account": account,
                    "strategy": each,
                    "result": results.get(each.name, Result()),
                    "exposure": exposure,
                    "protected": any(p.protection for p in own),
                    "unprotected": [p.instrument.symbol for p in own if p.is_unprotected],
                    "paused": any(p.strategy in ("", each.name) for p in status.pauses),
                }
            )
    return rows
