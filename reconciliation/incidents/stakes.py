"""Putting a price on what is at stake: in words for a person, and in USD to tell which is worse."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal

from django.utils import timezone

from orders.models import Account, Instrument, Order
from orders.models.base import amounts_from_json
from reconciliation.models import SyncState
from venues.types import POSITION_PREFIX, ZERO, plain


@dataclass(frozen=True)
class Stake:
    text: str
    usd: Decimal | None = None

    def __str__(self) -> str:
        return self.text


NOTHING = Stake("")


def usd_prices(account_id: int) -> dict[str, Decimal]:
    """By asset, as a pass last read them."""
    stored = SyncState.objects.values_list("usd_prices", flat=True).get(pk=account_id)
    return amounts_from_json(stored)


def of_order(order: Order, instrument: Instrument) -> Stake:
    return _of_order(order, instrument, usd_prices(order.account_id))


def of_orders(orders: Iterable[Order], account: Account) -> tuple[Order, Stake]:
    """The one with the most at stake, and the stake of them all."""
    instruments = {each.symbol: each for each in account.instruments.all()}
    prices = usd_prices(account.pk)
    staked = {each: _of_order(each, instruments[each.symbol], prices) for each in orders}
    return max(staked, key=lambda order: staked[order].usd or 0), together(staked.values())


def of_holdings(
    amounts: Mapping[str, Decimal], account: Account, instruments: Iterable[Instrument]
) -> Stake:
    """The two sides of a trade are one stake, so its value is that of the larger."""
    traded = {account.holding_key(each): each for each in instruments if each.price}
    prices = usd_prices(account.pk)
    staked = {
        key: _valued(abs(amount), traded[key], None, prices)
        if key in traded
        else _of_asset(abs(amount), key, prices.get(key))
        for key, amount in sorted(amounts.items())
    }
    sides = [
        _sum(stake for key, stake in staked.items() if (amounts[key] > 0) == arrives)
        for arrives in (True, False)
    ]
    text = "; ".join(each.text for each in _largest_first(staked.values()))
    return Stake(text, max(filter(None, sides), default=None))


def of_money(amount: Decimal, account: Account) -> Stake:
    rate = usd_prices(account.pk).get(account.currency)
    return Stake(f"{_money(amount)} {account.currency}", rate and amount * rate)


def together(stakes: Iterable[Stake]) -> Stake:
    """The largest, and what the others add. What has no price may be larger still."""
    first, *others = ranked = _largest_first(stakes)
    text, total = first.text, _sum(ranked)
    if others:
        text += f"; and {len(others)} more" + (
            f", in all about {_money(total)} USD" if total else ""
        )
    if total and (unpriced := [each.text for each in others if each.usd is None]):
        text += f", not counting {unpriced[0]}" + (" and others" if unpriced[1:] else "")
    return Stake(text, total)


def _largest_first(stakes: Iterable[Stake]) -> list[Stake]:
    return sorted(stakes, key=lambda each: -(each.usd or 0))


def _sum(stakes: Iterable[Stake]) -> Decimal | None:
    return sum((each.usd or ZERO for each in stakes), ZERO) or None


def _of_order(order: Order, instrument: Instrument, prices: Mapping[str, Decimal]) -> Stake:
    quantity = max(order.quantity, order.executed_quantity)
    if order.is_closed:
        quantity = order.executed_quantity or quantity
    price = order.average_price if order.is_closed else None
    return _valued(quantity, instrument, price or order.price, prices)


def _of_asset(amount: Decimal, key: str, price: Decimal | None) -> Stake:
    size = f"{plain(amount)} {key.removeprefix(POSITION_PREFIX)}"
    if price in (None, 1):
        return Stake(size, price and amount)
    assert price
    return Stake(f"{size}, about {_money(amount * price)} USD", amount * price)


def _valued(
    quantity: Decimal, instrument: Instrument, price: Decimal | None, prices: Mapping[str, Decimal]
) -> Stake:
    size, quote = f"{plain(quantity)} {instrument.rules.base}", instrument.rules.quote
    if price:
        value = quantity * price
        text = f"{size}, worth {_money(value)} {quote}"
    elif instrument.price and instrument.priced_at:
        value = quantity * instrument.price
        age = max((timezone.now() - instrument.priced_at).total_seconds(), 0)
        text = f"{size}, about {_money(value)} {quote} (price {age:.0f} s old)"
    else:
        return Stake(size)
    return Stake(text, value * prices[quote] if quote in prices else None)


def _money(value: Decimal) -> str:
    return f"{value:,.2f}" if value >= 1 else plain(round(value, 8))
