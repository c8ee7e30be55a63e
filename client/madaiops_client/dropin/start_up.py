"""What else bots ask or set as they start: fees, modes, and the markets that need a key."""

from typing import Any

import ccxt

from madaiops_client.dropin import leverage, structures
from madaiops_client.dropin.desk import Desk, Params, Structure
from madaiops_client.errors import Conflict, Invalid
from madaiops_client.steps import Steps

_KINDS = ("maker", "taker")


def fetch_trading_fee(desk: Desk, symbol: str, params: Params = None) -> Steps[Structure]:
    """The account's own rates, where the venue tells them."""
    fee = _standard_fee(desk.exchange.market(symbol))
    try:
        told = yield from desk.client._of_symbol("fees", desk.name_of(fee["symbol"]))
    except Invalid:  # The account does not follow it.
        return fee
    except Conflict:
        desk.warn_once("The venue has not told the account's fees. The bot gets the standard ones")
        return fee
    if told["taker"] is None:
        return fee
    return fee | {kind: float(told[kind]) for kind in _KINDS} | {"info": {"standard": False}}


def fetch_trading_fees(desk: Desk, params: Params = None) -> Steps[dict[str, Structure]]:
    fees = {symbol: _standard_fee(market) for symbol, market in desk.exchange.markets.items()}
    for symbol in (yield from desk.followed()):
        fees[symbol] = yield from fetch_trading_fee(desk, symbol)
    return fees


def _standard_fee(market: Structure) -> Structure:
    rates = {name: market.get(name) for name in ("symbol", *_KINDS, "tierBased")}
    return {**rates, "percentage": True, "info": {"standard": True}}


def fetch_position_mode(desk: Desk, symbol: str | None = None, params: Params = None) -> Structure:
    """MadaiOps trades no account that is in hedge mode."""
    return {"hedged": False, "info": {}}


def set_position_mode(
    desk: Desk, hedged: bool, symbol: str | None = None, params: Params = None
) -> Structure:
    if hedged:
        raise ccxt.NotSupported("set_position_mode: MadaiOps does not trade in hedge mode")
    return fetch_position_mode(desk)


def _binance_position_mode(desk: Desk, params: Params = None) -> Structure:
    return {"dualSidePosition": False}


def _binance_asset_mode(desk: Desk, params: Params = None) -> Structure:
    """As `fetch_balance` has it: each asset is margin for its own contracts."""
    return {"multiAssetsMargin": False}


def _okx_accounts(desk: Desk, params: Params = None) -> list[Structure]:
    return [{**dict.fromkeys(("id", "type", "code")), "info": {"posMode": "net_mode"}}]


def _alpaca_markets(desk: Desk, params: Params = None) -> Steps[list[Structure]]:
    """Alpaca lists them only for a key, so these are the shares that the account follows."""
    return [structures.share(desk, each) for each in (yield from desk.client._markets())]


CALLS = (fetch_trading_fee, fetch_trading_fees, fetch_position_mode, set_position_mode)
# By the name of ccxt's class. Elsewhere the tiers are public.
CALLS_OF_A_VENUE: dict[str, dict[str, Any]] = {
    "binance": {
        "fetch_leverage_tiers": leverage.fetch_leverage_tiers,
        "fapiPrivateGetPositionSideDual": _binance_position_mode,
        "fapiprivate_get_positionside_dual": _binance_position_mode,
        "fapiPrivateGetMultiAssetsMargin": _binance_asset_mode,
        "fapiprivate_get_multiassetsmargin": _binance_asset_mode,
    },
    "okx": {"fetch_accounts": _okx_accounts},
    "alpaca": {"fetch_markets": _alpaca_markets},
}
