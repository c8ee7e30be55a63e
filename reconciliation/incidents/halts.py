"""Reading symbols' rules again, and telling of a halt, a delisting, a reopening or new rules."""

from collections.abc import Collection

from django.utils import timezone

from orders import audit
from orders.audit import SYSTEM
from orders.connectivity import instruments
from orders.models import Account, Instrument
from orders.rules.terms import is_dust
from orders.signals import notify
from orders.store import book_queries
from orders.store.journal import open_journal
from reconciliation.incidents import alerts, stakes
from reconciliation.models import Cursor
from reconciliation.rules.alert_kinds import AlertKind, Severity
from venues.interface import Venue
from venues.types import ZERO


def follow(account: Account, venue: Venue, symbols: Collection[str]) -> None:
    listing = venue.listing(list(symbols))
    with open_journal(account.pk) as journal:
        before = [journal.instruments[symbol] for symbol in symbols]
        instruments.renew(journal.account, before, listing)
        after = account.instruments.in_bulk([each.pk for each in before])
        for old in before:
            _tell(account, old, after[old.pk])
        stopped = [
            each.symbol for each in before if after[each.pk].status not in ("trading", each.status)
        ]
        # The venue may have ended them, and its lists may no longer tell.
        for order in journal.track(account.orders.open().filter(symbol__in=stopped)):
            if order.venue_order_id:
                order.next_query_at = journal.now
                journal.touch(order)


def _tell(account: Account, old: Instrument, new: Instrument) -> None:
    if new.status != old.status:
        news = f"{new.symbol} is {new.status}{' again' if new.rules.trading else ''}."
    elif changes := _changed_rules(old, new):
        news = f"{new.symbol} has new rules: {changes}."
    else:
        return
    audit.record(SYSTEM, "instrument changed", account, new.symbol, description=news)
    notify(account.pk, "status")
    if new.rules.trading:
        Cursor.objects.filter(instrument=new).exclude(problem="").update(retry_at=timezone.now())
        alerts.clear(account.alerts.filter(kind=AlertKind.SYMBOL_HALTED, cause=new.symbol))
    elif new.status != old.status:
        _alert(account, new, news)


def _changed_rules(old: Instrument, new: Instrument) -> str:
    was = old.stored_rules
    return ", ".join(
        f"{name.replace('_', ' ')} {value}, from {was[name]}"
        for name, value in sorted(new.stored_rules.items())
        if was.get(name, value) != value
    )


def _alert(account: Account, instrument: Instrument, news: str) -> None:
    key, rules = account.holding_key(instrument), instrument.rules
    held = account.positions.filter(symbol=instrument.symbol).exclude(quantity=0)
    size = sum((abs(each.quantity) for each in held), ZERO)
    if is_trapped := size > 0 and not is_dust(size, None, rules):
        holders = ", ".join(sorted(each.strategy or "the unallocated rest" for each in held))
        news += f" These cannot close their positions: {holders}."
    size = size if is_trapped else book_queries.booked_balance(account.pk, key)
    stake = stakes.of_holdings({key: size} if size else {}, account, [instrument])
    severity = Severity.CRITICAL if is_trapped else Severity.WARNING
    alerts.raise_alert(
        account, AlertKind.SYMBOL_HALTED, instrument.symbol, news, stake=stake, severity=severity
    )
