"""The evidence, beyond a look-up by id, on whether an unanswered attempt reached the venue."""

from datetime import datetime, timedelta
from decimal import Decimal
from enum import Enum

from django.db.models import Q

from orders.models import Account, Order
from orders.rules.terms import look_alike
from reconciliation.models import Finding, SyncState
from reconciliation.rules.alert_kinds import AlertKind
from reconciliation.rules.balances import LATEST_LIST
from reconciliation.rules.pass_state import PassState, Snapshot
from reconciliation.rules.resend import provable_from
from reconciliation.runs import books
from reconciliation.runs.reading import CLOCK_MARGIN, VenueReader
from venues.interface import REQUEST_LIFETIME, Venue
from venues.types import ZERO, ExecutionReport, Holdings, Side

SIGNING_MARGIN = timedelta(seconds=2)
MOST_OF_IT = Decimal("0.99")


class Obstacle(Enum):
    LOOK_ALIKE = "But another order there has its terms."
    STRAY_TRADES = "But it lists trades of an order that it does not show."
    BALANCES = "But the balances have changed in a way that nothing explains."
    LOCKED_FUNDS = "But funds are locked as if it were open."


def obstacle(account: Account, venue: Venue, order: Order) -> Obstacle | None:
    """What keeps the attempt from being proven absent, if anything. VenueError if unknown.

    Whatever the venue's lists show is booked on the way, so the order may be found here too.
    """
    pass_state = PassState.model_validate(SyncState.objects.get(account=account).pass_state)
    capabilities = account.capabilities_of(order.symbol).for_type(order.terms.type)
    since = provable_from(capabilities, order.order_state)
    matched = bool(since and pass_state.matched_until and pass_state.matched_until > since)
    differed = order.log.filter(
        recorded_at__gte=order.attempted_at, data__obstacle=Obstacle.BALANCES.name
    )
    if not matched and differed.exists():
        return Obstacle.BALANCES  # Reading every list again would spend the budget of the passes.
    reader = VenueReader(account, venue)
    holdings, snapshot = books.take_snapshot(venue)
    reader.open_orders([order.symbol])
    reader.history(order.symbol, _sent_at(order), venue.now() + CLOCK_MARGIN)
    adopted = account.orders.filter(
        created_at__gte=order.attempted_at, symbol=order.symbol, origin=Order.Origin.FOREIGN
    )
    others = [each.terms for each in reader.unattributed] + [each.terms for each in adopted]
    if any(look_alike(order.terms, terms) for terms in others):
        return Obstacle.LOOK_ALIKE
    if reader.unplaced_fills:
        return Obstacle.STRAY_TRADES
    if _has_adopted_a_difference(account, order) or _differs(
        account, snapshot, pass_state, matched
    ):
        return Obstacle.BALANCES
    if _seems_to_lock_funds(account, order, holdings, pass_state):
        return Obstacle.LOCKED_FUNDS
    return None


def ended_unfilled(account: Account, venue: Venue, order: Order) -> bool:
    """Whether all else agrees that an order which the venue no longer shows has left no trace.

    New fills are booked on the way: this order's, and others' that would blur the balance.
    """
    if any(
        each.venue_order_id == order.venue_order_id for each in venue.open_orders([order.symbol])
    ):
        return False
    _, snapshot = books.take_snapshot(venue)
    VenueReader(account, venue).fills(order.symbol, snapshot.venue_time - LATEST_LIST)
    holding = account.holding_key(account.instruments.get(symbol=order.symbol))
    return holding not in books.to_compare_with(account, [snapshot]).difference(snapshot)


def _has_adopted_a_difference(account: Account, order: Order) -> bool:
    """One in the order's own assets counts however small it is."""
    instrument = account.instruments.get(symbol=order.symbol)
    assets = [account.holding_key(instrument), instrument.rules.quote]
    unexplained = Q(kind=Finding.Kind.UNEXPLAINED, suspense__has_any_keys=assets)
    broken = Q(kind=Finding.Kind.BREAK, cause=AlertKind.BALANCE_MISMATCH, suspense__isnull=False)
    return account.findings.filter(unexplained | broken, found_at__gte=order.attempted_at).exists()


def _differs(account: Account, snapshot: Snapshot, pass_state: PassState, matched: bool) -> bool:
    """On a busy account a fresh snapshot is often a fill ahead, so a pass's match may stand in for
    it. That does not go for a difference which has stood still since a later pass."""
    ours = books.to_compare_with(account, [snapshot])
    gaps = ours.difference(snapshot)
    return bool(gaps) and (not matched or gaps in map(ours.difference, pass_state.unexplained))


def left_no_trace(account: Account, venue: Venue, order: Order) -> bool:
    """Of an order on a delisted symbol, where only the balances can still tell of a fill."""
    _, snapshot = books.take_snapshot(venue)
    holding = account.holding_key(account.instruments.get(symbol=order.symbol))
    differs = holding in books.to_compare_with(account, [snapshot]).difference(snapshot)
    has_differed = account.findings.filter(
        suspense__has_key=holding, found_at__gte=order.created_at
    ).exists()
    return order.price_complete and not (differs or has_differed)


def look_alikes(account: Account, venue: Venue, order: Order) -> list[ExecutionReport]:
    """The venue's orders with this one's terms, made since it was sent, that no other row has."""
    listed = venue.orders(order.symbol, _sent_at(order), venue.now() + CLOCK_MARGIN)
    alike = {each.venue_order_id: each for each in listed if look_alike(order.terms, each.terms)}
    known = account.orders.filter(symbol=order.symbol, venue_order_id__in=alike)
    taken = set(known.exclude(venue_order_id="").values_list("venue_order_id", flat=True))
    return [report for venue_id, report in alike.items() if venue_id not in taken]


def _sent_at(order: Order) -> datetime:
    signed_at = order.deadline - REQUEST_LIFETIME if order.deadline else order.created_at
    return signed_at - SIGNING_MARGIN


def _seems_to_lock_funds(
    account: Account, order: Order, holdings: Holdings, pass_state: PassState
) -> bool:
    price = order.price or order.stop_price
    if not (account.capabilities_of(order.symbol).locks_funds and price):
        return False
    instruments = {each.symbol: each for each in account.instruments.all()}
    asset = books.lock_of(instruments[order.symbol], order.side)
    spare = books.spare_locks(account, instruments, holdings).get(asset, ZERO)
    needs = order.quantity * (price if order.side == Side.BUY else 1)
    return spare - pass_state.usual_spare_locks.get(asset, ZERO) >= needs * MOST_OF_IT
