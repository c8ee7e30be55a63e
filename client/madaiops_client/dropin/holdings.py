"""The strategy's positions, and the balances less what other strategies hold."""

import sys
from collections import defaultdict
from decimal import Decimal

from madaiops_client import records
from madaiops_client.dropin import leverage
from madaiops_client.dropin.desk import Desk, Params, Structure
from madaiops_client.dropin.leverage import Setting
from madaiops_client.dropin.structures import number
from madaiops_client.records import Order, Position
from madaiops_client.steps import Steps

ZERO = Decimal(0)
# There, ccxt's total of a margin asset includes the open result.
_TOTAL_IS_EQUITY = ("binance-usdm", "okx")

Amounts = defaultdict[str, Decimal]  # By asset.


def fetch_positions(
    desk: Desk, symbols: list[str] | None = None, params: Params = None
) -> Steps[list[Structure]]:
    """Of contracts and shares. As in ccxt, what is held on spot is a balance."""
    wanted = desk.symbols(symbols)
    held = [
        each
        for each in (yield from desk.client._positions())
        if each.quantity and (_settles_in(desk, each.symbol) or _is_share(each.symbol))
        if not wanted or desk.symbol_of(each.symbol) in wanted
    ]
    settings = yield from _settings(desk, {each.symbol for each in held})
    return [position(desk, each, settings[each.symbol]) for each in held]


def fetch_positions_for_symbol(
    desk: Desk, symbol: str, params: Params = None
) -> Steps[list[Structure]]:
    return fetch_positions(desk, [symbol])


def fetch_position(desk: Desk, symbol: str, params: Params = None) -> Steps[Structure]:
    held = yield from fetch_positions(desk, [symbol])
    return held[0] if held else (yield from flat(desk, desk.market(symbol)["symbol"]))


def fetch_balance(desk: Desk, params: Params = None) -> Steps[Structure]:
    """From the books, which have a fill as soon as its order shows it."""
    rows = yield from desk.client._of_account("balances")
    held = records.read(list[Position], (yield from desk.client._of_account("positions")))
    # The venue's own figure for what they tie up is as old as the last reconciliation.
    of_all = yield from desk.client._pages("/orders", sys.maxsize, open=True)
    totals: Amounts = defaultdict(Decimal, {row["asset"]: Decimal(row["booked"]) for row in rows})
    orders = records.read(list[Order], of_all)
    symbols = {each.symbol for each in held if each.quantity} | {each.symbol for each in orders}
    used, theirs = _tied_up(desk, held, orders, (yield from _settings(desk, symbols)))
    for each in held:  # A broker keeps shares as positions, and ccxt shows them as balances.
        if _is_share(each.symbol) and (not each.strategy or desk.chains.is_own(each.strategy)):
            totals[each.symbol] += each.quantity
            theirs.pop(each.symbol, None)
    for row in rows:  # A strategy's own token shows it no other's positions, but this.
        theirs[row["asset"]] += Decimal(row["held_by_others"] or 0)
    own = [e for e in held if desk.chains.is_own(e.strategy) and _settles_in(desk, e.symbol)]
    if desk.venue in _TOTAL_IS_EQUITY:
        for each in own:
            totals[_settles_in(desk, each.symbol)] += each.unrealized or 0
    balance: Structure = {"info": {"balances": rows}, "timestamp": None, "datetime": None}
    for asset, whole in totals.items():
        total = max(whole - theirs[asset], ZERO) if theirs[asset] else whole
        free = max(total - used[asset], ZERO)
        balance[asset] = {"free": float(free), "used": float(total - free), "total": float(total)}
    for part in ("free", "used", "total"):
        balance[part] = {asset: balance[asset][part] for asset in totals}
    return balance


def position(desk: Desk, held: Position, setting: Setting) -> Structure:
    symbol = desk.symbol_of(held.symbol)
    size, price, result = desk.contract_size(symbol), held.last_price, held.unrealized
    value = abs(held.quantity) * (price or held.entry_price)
    margin = setting.margin_for(value)
    return {
        **dict.fromkeys(_UNKNOWN),
        "info": {"strategy": held.strategy, "quantity": str(held.quantity)},
        "symbol": symbol,
        "side": ("long" if held.quantity > 0 else "short") if held.quantity else None,
        "contracts": float(abs(held.quantity) / size),
        "contractSize": float(size),
        "entryPrice": float(held.entry_price) or None,
        "markPrice": price and float(price),
        "lastPrice": price and float(price),
        "liquidationPrice": number(held.liquidation_price),
        "notional": float(value),
        "unrealizedPnl": None if result is None else float(result),
        "percentage": float(100 * result / margin) if margin and result is not None else None,
        "realizedPnl": float(held.realized),
        "leverage": setting.leverage,
        "initialMargin": float(margin),
        "initialMarginPercentage": setting.leverage and 1 / setting.leverage,
        "collateral": float(margin + (result or 0)),
        "marginMode": setting.margin_mode,
        "hedged": False,
    }


def flat(desk: Desk, symbol: str) -> Steps[Structure]:
    held = Position(desk.settings.strategy, desk.name_of(symbol), ZERO, ZERO, ZERO)
    return position(desk, held, (yield from _settings(desk, {held.symbol}))[held.symbol])


def _settings(desk: Desk, shown: set[str]) -> Steps[dict[str, Setting]]:
    found = dict.fromkeys(shown, Setting())
    for each in shown:
        if _settles_in(desk, each):
            found[each] = yield from leverage.lately(desk, desk.symbol_of(each))
    return found


# Only the venue knows these, and for the account and not the strategy.
_UNKNOWN = (
    *("id", "timestamp", "datetime", "lastUpdateTimestamp", "marginRatio"),
    *("maintenanceMargin", "maintenanceMarginPercentage", "stopLossPrice", "takeProfitPrice"),
)


def _tied_up(
    desk: Desk, held: list[Position], orders: list[Order], settings: dict[str, Setting]
) -> tuple[Amounts, Amounts]:
    """What orders and margin take of the bot's balance, and the coins of other strategies."""
    used: Amounts = defaultdict(Decimal)
    theirs: Amounts = defaultdict(Decimal)
    offered: Amounts = defaultdict(Decimal)  # By others, who sell their own coins first.
    for each in (each for each in held if each.quantity):
        if asset := _settles_in(desk, each.symbol):
            used[asset] += settings[each.symbol].margin_for(abs(each.quantity) * each.entry_price)
        elif each.strategy and not desk.chains.is_own(each.strategy):
            theirs[each.symbol.partition("/")[0]] += max(each.quantity, ZERO)
    for order in orders:
        base, _, quote = desk.symbol_of(order.symbol).partition("/")
        value = order.remaining_quantity * (order.price or order.stop_price or 0)
        if asset := _settles_in(desk, order.symbol):
            if not (order.reduce_only or order.stop_price):
                used[asset] += settings[order.symbol].margin_for(value)
        elif order.side == "buy":
            used[quote] += value
        elif not (order.role == "take_profit" and order.bracket and order.bracket.stop_loss):
            seller = used if desk.chains.is_own(order.strategy) else offered
            seller[base] += order.remaining_quantity  # A bracket's two exits count once.
    for asset, quantity in offered.items():
        used[asset] += max(quantity - theirs[asset], ZERO)
    return used, theirs


def _is_share(shown: str) -> bool:
    return "/" not in shown


def _settles_in(desk: Desk, shown: str) -> str:
    """Empty for spot."""
    return desk.symbol_of(shown).partition(":")[2]


CALLS = (fetch_balance, fetch_position, fetch_positions, fetch_positions_for_symbol)
