"""What bots ask or set as they start: fees, leverage and modes. None of it needs a request.

MadaiOps neither reads nor changes the leverage and the margin mode at a venue. The user says what
they are, and a bot that wants something else is refused.
"""

from typing import Any

import ccxt

from madaiops_client.dropin.desk import Desk, Params, Structure


def fetch_trading_fee(desk: Desk, symbol: str, params: Params = None) -> Structure:
    """The venue's standard rates, as ccxt has them. A trade's own fee is the real one."""
    market = desk.exchange.market(symbol)
    rates = {name: market.get(name) for name in ("symbol", "maker", "taker", "tierBased")}
    return {**rates, "percentage": True, "info": {}}


def fetch_trading_fees(desk: Desk, params: Params = None) -> dict[str, Structure]:
    return {symbol: fetch_trading_fee(desk, symbol) for symbol in desk.exchange.markets}


def fetch_leverage(desk: Desk, symbol: str, params: Params = None) -> Structure:
    sides = dict.fromkeys(("longLeverage", "shortLeverage"), _leverage(desk))
    return {**fetch_margin_mode(desk, symbol), **sides}


def fetch_leverages(
    desk: Desk, symbols: list[str] | None = None, params: Params = None
) -> dict[str, Structure]:
    return {symbol: fetch_leverage(desk, symbol) for symbol in _contracts(desk, symbols)}


def fetch_margin_mode(desk: Desk, symbol: str, params: Params = None) -> Structure:
    symbol = desk.exchange.market(symbol)["symbol"]
    return {"symbol": symbol, "marginMode": desk.settings.margin_mode, "info": {}}


def fetch_position_mode(desk: Desk, symbol: str | None = None, params: Params = None) -> Structure:
    """MadaiOps trades no account that is in hedge mode."""
    return {"hedged": False, "info": {}}


def set_leverage(
    desk: Desk, leverage: Any, symbol: str | None = None, params: Params = None
) -> Structure:
    _require("set_leverage", "leverage", float(leverage), desk.settings.leverage)
    return {"symbol": symbol, "leverage": leverage}


def set_margin_mode(
    desk: Desk, marginMode: str, symbol: str | None = None, params: Params = None
) -> Structure:
    mode = marginMode.lower().replace("crossed", "cross")
    _require("set_margin_mode", "margin_mode", mode, desk.settings.margin_mode)
    return {"symbol": symbol, "marginMode": mode}


def set_position_mode(
    desk: Desk, hedged: bool, symbol: str | None = None, params: Params = None
) -> Structure:
    if hedged:
        raise ccxt.NotSupported("set_position_mode: MadaiOps does not trade in hedge mode")
    return fetch_position_mode(desk)


def fetch_leverage_tiers(
    desk: Desk, symbols: list[str] | None = None, params: Params = None
) -> dict[str, list[Structure]]:
    """One tier, up to the leverage that is set. The venue still refuses a size beyond its own."""
    unknown = dict.fromkeys(("maxNotional", "maintenanceMarginRate"))
    tier = {"tier": 1, "minNotional": 0, "maxLeverage": _leverage(desk), **unknown}
    return {
        symbol: [{**tier, "symbol": symbol, "currency": market["quote"], "info": {}}]
        for symbol, market in _contracts(desk, symbols).items()
    }


def _binance_position_mode(desk: Desk, params: Params = None) -> Structure:
    return {"dualSidePosition": False}


def _binance_asset_mode(desk: Desk, params: Params = None) -> Structure:
    """As `fetch_balance` has it: each asset is margin for its own contracts."""
    return {"multiAssetsMargin": False}


def _okx_accounts(desk: Desk, params: Params = None) -> list[Structure]:
    return [{**dict.fromkeys(("id", "type", "code")), "info": {"posMode": "net_mode"}}]


def _leverage(desk: Desk) -> float:
    if not desk.settings.leverage:
        desk.warn_once("The bot is told of a leverage of 1. Give the venue's in MADAIOPS_LEVERAGE")
    return float(desk.leverage)


def _contracts(desk: Desk, symbols: list[str] | None) -> dict[str, Structure]:
    markets = map(desk.exchange.market, symbols or desk.exchange.markets)
    return {each["symbol"]: each for each in markets if each["contract"]}


def _require(call: str, setting: str, wanted: Any, declared: Any) -> None:
    if wanted != declared:
        # Bots take a rejection as a venue's, and still go on to place a stop.
        raise (ccxt.OperationRejected if declared else ccxt.NotSupported)(
            f"{call}: MadaiOps does not change this. Set {wanted} at the venue, "
            f"and start the bot with MADAIOPS_{setting.upper()}={wanted}"
        )


CALLS = (
    *(fetch_trading_fee, fetch_trading_fees, fetch_leverage, fetch_leverages),
    *(fetch_margin_mode, fetch_position_mode, set_leverage, set_margin_mode, set_position_mode),
)
# By the name of ccxt's class. Elsewhere the tiers are public.
CALLS_OF_A_VENUE: dict[str, dict[str, Any]] = {
    "binance": {
        "fetch_leverage_tiers": fetch_leverage_tiers,
        "fapiPrivateGetPositionSideDual": _binance_position_mode,
        "fapiprivate_get_positionside_dual": _binance_position_mode,
        "fapiPrivateGetMultiAssetsMargin": _binance_asset_mode,
        "fapiprivate_get_multiassetsmargin": _binance_asset_mode,
    },
    "okx": {"fetch_accounts": _okx_accounts},
}
