"""Booking what the venue's own records explain: transfers, fees, funding, splits and busts."""

from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from typing import Any

from orders import audit
from orders.audit import SYSTEM
from orders.execution.booking import Booking
from orders.ledger import adjustments
from orders.models import Account, Balance
from orders.models.base import amounts_to_json
from orders.rules.events import Event, Kind, Source
from orders.rules.terms import MOST_DECIMALS
from orders.signals import notify
from orders.store.journal import Journal, open_journal
from reconciliation.incidents import announcements, stakes
from reconciliation.incidents.alerts import raise_alert
from reconciliation.incidents.unexplained import Cause
from reconciliation.models import Finding
from reconciliation.rules.alert_kinds import AlertKind
from reconciliation.rules.balances import Amounts
from reconciliation.rules.pass_state import PassState
from reconciliation.rules.tolerance import MOST, as_announced, losses_in, overlap
from reconciliation.runs import pricing, suspense
from venues.interface import Venue, VenueError
from venues.types import ZERO, Activity, ActivityKind, position_key

COARSEST_TIME = timedelta(seconds=1)


def read(account: Account, venue: Venue, pass_state: PassState, gaps: Amounts) -> int:
    """Says how many records were new. `gaps` is the difference that is waiting to be explained."""
    assert account.opened_at
    until, earliest = venue.now(), account.opened_at - COARSEST_TIME
    lateness = account.capabilities.latest_record
    since = max(earliest, (pass_state.activities_until or earliest) - lateness)
    found = {f"{each.kind}:{each.id}": each for each in venue.activities(since, gaps=gaps)}
    booked = set(account.adjustments.filter(key__in=found).values_list("key", flat=True))
    moved = {asset for key in found.keys() - booked for asset in found[key].movements}
    if moved - {account.currency}:
        with suppress(VenueError):  # Its value is then shown as missing.
            pricing.read_assets(account, venue, moved)
    new = 0
    for key, activity in found.items():
        # Of a record from the second of the opening, only the balances tell on which side it lies.
        is_missed = activity.time > earliest and gaps and activity.movements == gaps
        if key not in booked and (activity.time > account.opened_at or is_missed):
            with open_journal(account.pk) as journal:
                new += _book(journal, key, activity)
    pass_state.activities_until = until
    return new


def _book(journal: Journal, key: str, activity: Activity) -> bool:
    account = journal.account
    is_bust = activity.kind == ActivityKind.BUST
    if is_bust and not Booking(journal, Source.REST).bust(activity):
        return False
    held = dict(Balance.objects.filter(account=account).values_list("asset", "ours"))
    details: dict[str, Any] = {"kind": activity.kind, "description": activity.description}
    details["symbol"] = activity.symbol
    if not adjustments.adjust(
        journal, key, activity.movements, venue_time=activity.time, **details
    ):
        return False
    if activity.kind == ActivityKind.SPLIT and activity.symbol in journal.instruments:
        _split(journal, key, activity, held.get(position_key(activity.symbol), ZERO))
    if activity.kind == ActivityKind.TRANSFER:
        _check_announced(journal, activity)
    if not is_bust:
        before = {asset: held.get(asset, ZERO) for asset in activity.movements}
        after = {asset: before[asset] + change for asset, change in activity.movements.items()}
        account.findings.create(
            kind=Finding.Kind.EXPLAINED,
            cause=activity.kind,
            summary=activity.description,
            ours=amounts_to_json(before),
            theirs=amounts_to_json(after),
            venue_time=activity.time,
        )
    notify(account.pk, "status")
    return True


def _check_announced(journal: Journal, transfer: Activity) -> None:
    """A record uses up its announcement too, or that could cover a second move."""
    account = journal.account
    left = losses_in({a: _unannounced(account, a, n) for a, n in transfer.movements.items()})
    stake = stakes.of_holdings(left, account, journal.instruments.values())
    is_a_fee = left != losses_in(transfer.movements) and stake.usd and stake.usd <= MOST
    if left and not is_a_fee:
        told = {"description": transfer.description, "at_stake": stake.text}
        audit.record(SYSTEM, "money left unannounced", account, **told)


def _unannounced(account: Account, asset: str, moved: Decimal) -> Decimal:
    for entry in suspense.entries(account).filter(cause=Cause.ANNOUNCED):  # Ahead of its record.
        if covered := as_announced(moved, entry.awaited.get(asset, ZERO)):
            return moved - covered
    return moved - announcements.use_for(account, asset, moved)[0]


def _split(journal: Journal, key: str, activity: Activity, held: Decimal) -> None:
    account, symbol = journal.account, activity.symbol
    left = change = activity.movements.get(position_key(symbol), ZERO)
    sizes = dict(account.positions.filter(symbol=symbol).values_list("strategy", "quantity"))
    # If its record is late, the new shares are already booked as unexplained, and are not split.
    for entry in suspense.entries(account).filter(venue_time__gte=activity.time):
        early = overlap(entry.awaited, activity.movements).get(position_key(symbol), ZERO)
        held, sizes[""] = held - early, sizes.get("", ZERO) - early
    holders = sorted(name for name, size in sizes.items() if size and held)
    for holder in holders:
        exact = round(change * sizes[holder] / held, MOST_DECIMALS)
        share = left if holder == holders[-1] else exact
        left -= share
        adjustments.adjust(
            journal,
            f"{key}:{holder}",
            {},
            kind=activity.kind,
            description=activity.description,
            strategy=holder,
            dated=activity.time,
            symbol=symbol,
            position_change=share,
        )
    open_orders = journal.track(account.orders.open().filter(symbol=symbol))
    for order in open_orders:
        data = {"reason": f"Review its price and quantity: {activity.description}"}
        journal.log(order, Event(Kind.FLAGGED, Source.REST, data, activity.time))
    message = f"{symbol}: {activity.description} Open orders to review: {len(open_orders)}."
    raise_alert(account, AlertKind.SPLIT, key, message)
