"""Watching the daily loss limits. One that is reached stays so until the day ends or it is changed.

It sends no order. `orders.risk.limits` then refuses whatever adds risk.
"""

from contextlib import suppress
from decimal import Decimal

from orders.ledger import marks, reports
from orders.models import Account, Limits
from orders.risk.limit_use import net_of
from orders.rules.results import Money, Period
from orders.signals import notify
from orders.store import account_queries, book_queries
from orders.store.journal import open_journal
from reconciliation.incidents import stakes
from reconciliation.incidents.alerts import clear, raise_alert
from reconciliation.rules.alert_kinds import AlertKind
from reconciliation.rules.balances import subtract
from venues.interface import Venue, VenueError
from venues.types import POSITION_PREFIX, ZERO, plain

KINDS = (AlertKind.LOSS_LIMIT, AlertKind.STRATEGY_LOSS_LIMIT)


def watched(account: Account) -> list[Limits]:
    limits = account_queries.limits(account.pk)
    return [each for each in limits if each.max_daily_loss and not each.is_at_its_loss_limit]


def check(account: Account, venue: Venue) -> None:
    if not (limits := watched(account)):
        return
    today = reports.period(account, reports.today()[0])
    if any(_excess(each, today) >= 0 for each in limits) and _price_hedged_coins(account, venue):
        today = reports.period(account, reports.today()[0])
    for each in limits:
        over = _excess(each, today)
        if over >= 0 and over >= _unbooked_shares(account, venue):
            _reach(each, net_of(today, each.strategy))


def end_alerts(account: Account) -> None:
    """Of the limits that have been raised or removed, or whose day is over."""
    reached = [e.strategy for e in account_queries.limits(account.pk) if e.is_at_its_loss_limit]
    clear(account.alerts.filter(kind__in=KINDS).exclude(cause__in=reached))


def _excess(limits: Limits, today: Period) -> Decimal:
    return -net_of(today, limits.strategy).known - (limits.max_daily_loss or 0)


def _price_hedged_coins(account: Account, venue: Venue) -> bool:
    """Says whether there were any. A coin that is followed only through its perpetual has a price
    up to a minute older than that, so a short against it can look like a loss."""
    followed = account_queries.instruments(account.pk)
    coins = {each.rules.base for each in followed if each.rules.perpetual}
    coins -= {account.holding_key(each) for each in followed}
    coins.intersection_update(book_queries.held_assets(account.pk))
    if coins:
        with suppress(VenueError):  # The limit must hold also when the venue cannot be asked.
            prices = venue.usd_prices(sorted({*coins, account.currency}))
            marks.record(account, marks.from_usd(account, prices), venue.now())
    return bool(coins)


def _unbooked_shares(account: Account, venue: Venue) -> Decimal:
    """Their value. Until a split is booked, its lower price looks like a loss."""
    if not account.holds_shares:
        return ZERO
    books = reports.books_as_of(account)
    try:
        gaps = subtract(venue.holdings().totals, books.balances)
    except VenueError:
        return ZERO  # The limit must hold also when the broker cannot be asked.
    awaited = account.findings.unresolved_breaks().filter(suspense__isnull=False)
    more = (each for amounts in (gaps, *(e.awaited for e in awaited)) for each in amounts.items())
    shares = ((key, n) for key, n in more if key.startswith(POSITION_PREFIX) and n > 0)
    return sum((books.worth(n, key, account.currency).known for key, n in shares), ZERO)


def _reach(limits: Limits, net: Money) -> None:
    with open_journal(limits.account_id) as journal:
        account, most = journal.account, limits.max_daily_loss
        unchanged = Limits.objects.filter(pk=limits.pk, max_daily_loss=most)
        if not (most and unchanged.update(loss_reached_until=reports.today()[1])):
            return
        stake = stakes.of_money(-net.known, account)
        who = f"Strategy {limits.strategy}" if limits.strategy else f"Account {account}"
        message = f"{who} has lost {stake} today, and its limit is {plain(most)}."
        kind = AlertKind.STRATEGY_LOSS_LIMIT if limits.strategy else AlertKind.LOSS_LIMIT
        raise_alert(account, kind, limits.strategy, message, stake=stake)
        notify(account.pk, "status")
