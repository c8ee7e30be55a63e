"""Shares: the markets, the broker's checks of an order, and what a trade moves."""

from collections.abc import Iterable
from dataclasses import replace
from decimal import ROUND_UP, Decimal

from venues.alpaca.capabilities import CASH
from venues.simulator.clearing import Clearing
from venues.simulator.records import Account, Denial, Denied, Market, Order, Trade
from venues.simulator.routing import Params, Refusal, positive
from venues.types import (
    ZERO,
    InstrumentSpec,
    OrderType,
    Side,
    Terms,
    TimeInForce,
    plain,
    position_key,
)

CENT = Decimal("0.01")
WHOLE_ONLY = ("BRK.A",)
AT_ONCE = (TimeInForce.IOC, TimeInForce.FOK)
MARKETS = [
    # The step is that of the depth on offer. An order may be finer.
    Market(InstrumentSpec(symbol, symbol, symbol, CASH, tick=CENT, step=Decimal(1)), Decimal(price))
    for symbol, price in {"AAPL": 200, "MSFT": 400, "KO": 92, "BRK.A": 700_000}.items()
]


def refusal(code: int, message: str) -> Refusal:
    """A code begins with its HTTP status, but for invalid input."""
    return Refusal(422 if code == 40010001 else code // 100_000, {"code": code, "message": message})


def with_added_limit(terms: Terms) -> Terms:
    """A buy stop gets a limit 4% above a stop price under $50, and otherwise 2.5%."""
    if not (terms.type is OrderType.STOP and terms.side is Side.BUY and terms.stop_price):
        return terms
    limit = terms.stop_price * Decimal("1.04" if terms.stop_price < 50 else "1.025")
    return replace(terms, type=OrderType.STOP_LIMIT, price=limit.quantize(CENT))


def terms_in(params: Params) -> Terms:
    kind = OrderType(params["type"])
    prices = {}
    for field, needed in (("limit_price", "limit" in kind), ("stop_price", "stop" in kind)):
        if needed != (params.get(field) is not None):
            needs = "require" if needed else "require no"
            raise refusal(40010001, f"{kind} orders {needs} {field}")
        price = prices[field] = positive(params[field]) if needed else None
        if price and price % (CENT if price >= 1 else CENT / 100):
            raise refusal(42210000, f"invalid {field} {plain(price)}. sub-penny increment")
    terms = Terms(
        params["symbol"],
        Side(params["side"]),
        kind,
        positive(params["qty"]),
        prices["limit_price"],
        prices["stop_price"],
        {each.lower(): each for each in TimeInForce}[params["time_in_force"]],
    )
    if terms.quantity % Decimal("1e-9"):
        raise refusal(40010001, "qty has more than 9 decimal places")
    if terms.quantity % 1 and terms.symbol in WHOLE_ONLY:
        raise refusal(40310000, "requested asset is not fractionable")
    if terms.quantity % 1 and terms.time_in_force is not TimeInForce.DAY:
        raise refusal(42210000, "fractional orders must be DAY orders")
    return terms


def legs_in(params: Params) -> tuple[Terms, Terms]:
    """An OCO's stop and its target."""
    if params["type"] != "limit" or params["time_in_force"] not in ("day", "gtc"):
        raise refusal(42210000, "oco orders must be limit orders, day or gtc")
    if positive(params["qty"]) % 1:
        raise refusal(42210000, "fractional orders must be simple orders")
    kind = "stop_limit" if "limit_price" in params["stop_loss"] else "stop"
    stop = terms_in({**params, "limit_price": None, **params["stop_loss"], "type": kind})
    return stop, terms_in({**params, **params["take_profit"]})


def could_meet(terms: Terms, open_orders: Iterable[Order]) -> bool:
    """Whether the account might trade with itself. Only limits that do not cross rule it out.
    An OCO is exempt."""
    simple = (order.terms for order in open_orders if "oco" not in order.notes)
    for other in (each for each in simple if each.side is not terms.side):
        buy, sell = (terms, other) if terms.side is Side.BUY else (other, terms)
        if not (buy.price and sell.price and buy.price < sell.price):
            return True
    return False


class Shares(Clearing):
    """Buys need the cash. A sell may open a short of whole shares, but no order may cross zero."""

    def admit(self, account: Account, terms: Terms, value: Decimal) -> None:
        wallet, key = account.wallet, position_key(terms.symbol)
        held, is_sell = wallet.totals.get(key, ZERO), terms.side is Side.SELL
        if is_sell and held > 0:
            if terms.quantity > wallet.free(key):
                raise Denied(Denial.NOT_REDUCING)
        elif terms.quantity % 1 if is_sell else 0 < -held < terms.quantity:
            raise Denied(Denial.NOT_REDUCING)
        elif value > wallet.free(CASH):
            raise Denied(Denial.FUNDS)

    def lock(self, order: Order) -> tuple[str, Decimal]:
        terms = order.terms
        if terms.side is Side.SELL:
            return position_key(terms.symbol), order.remaining
        price = terms.price or terms.stop_price or self.exchange.markets[terms.symbol].price
        return CASH, order.remaining * price

    def settle(self, account: Account, trade: Trade) -> None:
        wallet, key = account.wallet, position_key(trade.symbol)
        trade.fee_asset = CASH
        trade.movements = movements(trade.symbol, trade.side, trade.quantity, trade.price)
        held, bought = wallet.totals.get(key, ZERO), trade.movements[key]
        if held * bought >= 0:
            cost = held * wallet.entry_prices.get(trade.symbol, trade.price) + bought * trade.price
            wallet.entry_prices[trade.symbol] = round(cost / (held + bought), 6)
        if trade.side is Side.SELL:
            fee = trade.quantity * Decimal(account.settings["fee_per_share_sold"])
            account.settings["pending_fees"] = str(Decimal(account.settings["pending_fees"]) + fee)


def movements(symbol: str, side: Side, quantity: Decimal, price: Decimal) -> dict[str, Decimal]:
    bought = quantity if side is Side.BUY else -quantity
    return {position_key(symbol): bought, CASH: (-bought * price).quantize(CENT)}


def pending_fees(account: Account) -> Decimal:
    return Decimal(account.settings["pending_fees"]).quantize(CENT, ROUND_UP)
