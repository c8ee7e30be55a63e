"""The ledger's entries for a fill or an adjustment.

An entry with a symbol, in the asset that the symbol's position is, belongs to that strategy's
position. All other entries are the account's cash and loose holdings. A value is in the account's
currency at the entry's time, and None where no price was known.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import StrEnum

from orders.rules.terms import MOST_DECIMALS
from venues.types import POSITION_PREFIX, ZERO

type Prices = Callable[[str], Decimal | None]  # Of an asset, in the account's currency.


class EntryKind(StrEnum):
    OPENING = "opening"
    FILL = "fill"
    FEE = "fee"
    SETTLEMENT = (
        "settlement"  # What the venue pays for closing a perpetual, by its own entry price.
    )
    FUNDING = "funding"
    DIVIDEND = "dividend"
    REWARD = "reward"
    TRANSFER = "transfer"
    CONVERSION = "conversion"
    ADJUSTMENT = "adjustment"  # A difference that has no record, or the venue's rounding.
    SPLIT = "split"
    ALLOCATION = "allocation"  # Into or out of a position, with no trade.
    RESTATEMENT = "restatement"  # Of a position's cost, after one of its fills has changed.


@dataclass(frozen=True, slots=True)
class Market:
    symbol: str
    holding: str
    quote: str
    is_perpetual: bool


@dataclass(frozen=True, slots=True)
class Trade:
    """A fill, as far as the ledger needs it. A bust has the signs turned."""

    position_change: Decimal
    price: Decimal
    fee: Decimal
    fee_asset: str
    movements: Mapping[str, Decimal]

    def reversed(self) -> Trade:
        undone = {asset: -amount for asset, amount in self.movements.items()}
        return replace(self, position_change=-self.position_change, fee=-self.fee, movements=undone)


@dataclass(slots=True)
class Posting:
    kind: str
    strategy: str
    symbol: str
    asset: str
    amount: Decimal
    value: Decimal | None
    # What it did to its position, in the quote asset.
    cost: Decimal = ZERO
    realized: Decimal = ZERO
    realized_value: Decimal = ZERO
    slippage: Decimal | None = ZERO  # A value: what the price gained on the one at the decision.


def cost_of(quantity: Decimal, entry_price: Decimal) -> Decimal:
    return round(quantity * entry_price, MOST_DECIMALS)


def of_trade(
    trade: Trade,
    strategy: str,
    market: Market,
    cost: Decimal,
    prices: Prices,
    decision_price: Decimal | None = None,
) -> list[Posting]:
    """`cost` is by how much it has changed the position's cost."""
    if not trade.movements:  # It is part of the opening state.
        return []
    rate, fee_in_coin = prices(market.quote), trade.fee_asset == market.holding
    traded = trade.position_change + (trade.fee if fee_in_coin else ZERO)
    leg = _into_position(EntryKind.FILL, strategy, market, traded, trade.price, rate)
    _take_cost(leg, cost, trade.position_change * trade.price, rate)
    leg.slippage = _at((decision_price - trade.price) * traded, rate) if decision_price else None
    postings = [leg]

    def post(kind: EntryKind, asset: str, amount: Decimal, price: Decimal | None) -> None:
        postings.append(Posting(kind, strategy, market.symbol, asset, amount, _at(amount, price)))

    if not market.is_perpetual:
        post(EntryKind.FILL, market.quote, -traded * trade.price, rate)
    if trade.fee:
        price = _at(trade.price, rate) if fee_in_coin else prices(trade.fee_asset)
        post(EntryKind.FEE, trade.fee_asset, -trade.fee, price)
    rest = dict(trade.movements)
    for each in postings:
        rest[each.asset] = rest.get(each.asset, ZERO) - each.amount
    rest_kind = EntryKind.SETTLEMENT if market.is_perpetual else EntryKind.ADJUSTMENT
    for asset, amount in rest.items():
        if amount:
            post(rest_kind, asset, amount, prices(asset))
    return postings


def of_allocation(
    strategy: str,
    market: Market,
    change: Decimal,
    price: Decimal | None,
    cost: Decimal,
    prices: Prices,
) -> list[Posting]:
    """From the loose holdings into a position. With no price, as in a split, it costs nothing."""
    rate, price = prices(market.quote), price or ZERO
    taken = _into_position(EntryKind.ALLOCATION, strategy, market, change, price, rate)
    _take_cost(taken, cost, change * price, rate)
    given = Posting(taken.kind, "", "", market.holding, -change, _at(-change * price, rate))
    return [taken, given]


def of_restatement(strategy: str, market: Market, cost: Decimal, prices: Prices) -> list[Posting]:
    rate = prices(market.quote)
    entry = _into_position(EntryKind.RESTATEMENT, strategy, market, ZERO, ZERO, rate)
    _take_cost(entry, cost, ZERO, rate)
    return [entry] if cost else []


def of_movements(
    kind: EntryKind,
    movements: Mapping[str, Decimal],
    prices: Prices,
    market: Market | None = None,
    holders: Mapping[str, Decimal] = {},
) -> list[Posting]:
    """What a symbol earns or costs is shared by size among its `holders`."""
    postings = []
    for asset, amount in movements.items():
        if kind == EntryKind.SPLIT and asset.startswith(POSITION_PREFIX):
            postings.append(Posting(kind, "", "", asset, amount, ZERO))
            continue
        paid_as = EntryKind.DIVIDEND if kind == EntryKind.SPLIT else kind
        symbol = market.symbol if market and asset != market.holding else ""
        postings += [
            Posting(paid_as, strategy, symbol, asset, share, _at(share, prices(asset)))
            for strategy, share in _shares(amount, holders if symbol else {}).items()
            if share
        ]
    return postings


def _shares(amount: Decimal, holders: Mapping[str, Decimal]) -> dict[str, Decimal]:
    """A strategy on the other side from the account is paid what the account pays."""
    if not (total := sum(holders.values())):
        return {"": amount}
    *others, last = sorted(holders, key=lambda name: abs(holders[name]))
    shares = {name: round(amount * holders[name] / total, MOST_DECIMALS) for name in others}
    return shares | {last: amount - sum(shares.values())}


def _into_position(
    kind: str, strategy: str, market: Market, amount: Decimal, price: Decimal, rate: Decimal | None
) -> Posting:
    return Posting(kind, strategy, market.symbol, market.holding, amount, _at(amount * price, rate))


def _take_cost(entry: Posting, cost: Decimal, paid: Decimal, rate: Decimal | None) -> None:
    """Whatever was paid and did not go into the cost is realized."""
    entry.cost, entry.realized = cost, cost - paid
    entry.realized_value = entry.realized * (rate or ZERO)


def _at(amount: Decimal, price: Decimal | None) -> Decimal | None:
    return None if price is None else amount * price


def kind_of(adjustment_kind: str) -> EntryKind:
    """An adjustment's kind is that of the venue's record, or one of our own."""
    is_named = adjustment_kind in list(EntryKind)
    return EntryKind(adjustment_kind) if is_named else EntryKind.ADJUSTMENT
