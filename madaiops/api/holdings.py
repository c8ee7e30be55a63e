"""An account's markets, positions and balances: now, or from the ledger as of a past moment."""

from collections import defaultdict
from dataclasses import asdict
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from django.db.models import F
from django.utils import timezone

from madaiops.api import outputs
from madaiops.parsing import moments
from orders.errors import Conflict, Invalid
from orders.ledger import reports
from orders.models import Account, Instrument, Position
from orders.rules.clock import is_recent
from orders.rules.results import STALE_AFTER, Books, Held
from orders.rules.terms import MOST_DECIMALS
from reconciliation.models import SyncState
from venues.types import POSITION_PREFIX, ZERO, position_key


def markets(account: Account) -> list[outputs.Market]:
    now = timezone.now()
    return [_market(each, now) for each in account.instruments.all()]


def positions(account: Account, as_of: date | None) -> list[outputs.Position]:
    if as_of:
        books = _books(account, as_of)
        return [
            _position(*key, held, _priced_in(books, key[1]))
            for key, held in books.positions.items()
        ]
    rows, now = list(account.positions.order_by("strategy", "symbol")), timezone.now()
    prices = {e.symbol: _priced(e.price, e.priced_at, now) for e in account.instruments.all()}
    unpriced = _priced(None, None, now)
    shown = [_position(e.strategy, e.symbol, e, prices.get(e.symbol, unpriced)) for e in rows]
    at_risk = _liquidations(account)
    for each in shown:
        size, price = at_risk.get(each.symbol, (ZERO, None))
        if size * each.quantity > 0:  # For the other side, that price would be a gain.
            each.liquidation_price = price
    return shown


def _liquidations(account: Account) -> dict[str, tuple[Decimal, Decimal]]:
    """The account's size and liquidation price by symbol, where it has not traded since the venue
    told them."""
    if not account.has_perpetuals:
        return {}
    told = SyncState.objects.get(pk=account.pk).position_details
    sizes = dict(account.balances.filter(ours=F("theirs")).values_list("asset", "ours"))
    return {
        symbol: (sizes[position_key(symbol)], Decimal(details["liquidation_price"]))
        for symbol, details in told.items()
        if details.get("liquidation_price") and position_key(symbol) in sizes
    }


def balances(account: Account, strategy: str, as_of: date | None) -> list[outputs.Balance]:
    if as_of:
        return [
            outputs.Balance(asset=asset, total=amount, free=None, locked=None, booked=amount)
            for asset, amount in _books(account, as_of).balances.items()
            if not asset.startswith(POSITION_PREFIX)
        ]
    others = _held_by_others(account, strategy) if strategy else None
    return [
        outputs.Balance(
            asset=each.asset,
            total=each.theirs,
            free=each.theirs - each.locked,
            locked=each.locked,
            booked=each.ours,
            held_by_others=None if others is None else others[each.asset],
        )
        for each in account.balances.exclude(asset__startswith=POSITION_PREFIX)
    ]


def _held_by_others(account: Account, strategy: str) -> dict[str, Decimal]:
    """A bot that cannot see their positions must still not take their coins for its own."""
    keys = {each.symbol: account.holding_key(each) for each in account.instruments.all()}
    held: dict[str, Decimal] = defaultdict(Decimal)
    for each in account.positions.filter(quantity__gt=0).exclude(strategy__in=("", strategy)):
        held[keys[each.symbol]] += each.quantity
    return held


def opening_time(account: Account) -> datetime:
    """Before it the books are empty, which must not pass for an empty account."""
    if not account.opened_at:
        raise Conflict(f"{account} has not been read at its venue yet", code="not_connected")
    return account.opened_at


def before_the_books(account: Account, field: str) -> Invalid:
    begin = opening_time(account).isoformat()
    return Invalid(f"the books of {account} begin at {begin}, when it was connected", field=field)


def _books(account: Account, as_of: date) -> Books:
    moment, opened_at = moments.last_moment(as_of), opening_time(account)
    if moment < opened_at:
        raise before_the_books(account, "as_of")
    return reports.books_as_of(account, moment)


def _market(instrument: Instrument, now: datetime) -> outputs.Market:
    rules = asdict(instrument.rules)
    # A zero switches a rule off, and must not be read as a maximum.
    unused = {name: None for name, value in rules.items() if value == 0 and value is not False}
    priced = _priced(instrument.price, instrument.priced_at, now)
    return outputs.Market.model_validate(rules | unused | priced | {"status": instrument.status})


def _position(
    strategy: str, symbol: str, held: Position | Held, priced: dict[str, Any]
) -> outputs.Position:
    unrealized = None if held.quantity else ZERO
    if held.quantity and (price := priced["last_price"]):
        unrealized = round(held.quantity * price - held.cost, MOST_DECIMALS)
    return outputs.Position(
        strategy=strategy,
        symbol=symbol,
        quantity=held.quantity,
        entry_price=held.entry_price,
        realized=held.realized,
        unrealized=unrealized,
        fees=held.fees,
        **priced,
    )


def _priced_in(books: Books, symbol: str) -> dict[str, Any]:
    """Where it is worked out from two prices, it is as old as the older."""
    market = books.markets[symbol]
    if not (price := books.price(market.holding, market.quote)):
        return _priced(None, None, books.time)
    used = {market.holding, market.quote} - {books.own_currency}
    at = min(books.time, *(books.quotes[asset].confirmed_at for asset in used))
    return _priced(round(price, MOST_DECIMALS), at, books.time)


def _priced(price: Decimal | None, at: datetime | None, now: datetime) -> dict[str, Any]:
    return {
        "last_price": price,
        "priced_at": at,
        "price_age_seconds": at and round(max((now - at).total_seconds(), 0), 3),
        "price_stale": not (price and is_recent(at, now, STALE_AFTER)),
    }
