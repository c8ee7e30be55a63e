"""A perpetual's leverage and margin mode, as the venue tells them. MadaiOps changes neither."""

import time
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import ccxt

from madaiops_client.dropin.desk import Desk, Params, Structure
from madaiops_client.errors import Conflict, Invalid
from madaiops_client.steps import Steps

KEPT_SECONDS = 60  # For balances and positions, which bots read in a loop.


@dataclass(frozen=True)
class Setting:
    """What is not known is None."""

    leverage: float | None = None
    margin_mode: str | None = None

    def margin_for(self, value: Decimal) -> Decimal:
        """An unknown leverage counts as 1, which never overstates what is free."""
        return value / Decimal(str(self.leverage or 1))


def now(desk: Desk, symbol: str) -> Steps[Setting]:
    """The user's word counts only where the venue tells nothing."""
    told = yield from desk.client._of_symbol("leverage", symbol)
    setting = Setting(desk.settings.leverage, desk.settings.margin_mode)
    if told["leverage"]:
        setting = Setting(float(told["leverage"]), told["margin_mode"])
    desk.session.leverages[symbol] = time.monotonic(), setting
    return setting


def lately(desk: Desk, symbol: str) -> Steps[Setting]:
    """A venue that does not answer must not keep a bot from its positions."""
    kept = desk.session.leverages
    if symbol not in kept or time.monotonic() - kept[symbol][0] > KEPT_SECONDS:
        try:
            yield from now(desk, symbol)
        except (Conflict, Invalid):
            kept[symbol] = time.monotonic(), Setting()
    return kept[symbol][1]


def fetch_leverage(desk: Desk, symbol: str, params: Params = None) -> Steps[Structure]:
    symbol = desk.market(symbol)["symbol"]
    setting = yield from _asked(desk, symbol)
    sides = dict.fromkeys(("longLeverage", "shortLeverage"), setting.leverage)
    return {"symbol": symbol, "marginMode": setting.margin_mode, **sides, "info": {}}


def fetch_leverages(
    desk: Desk, symbols: list[str] | None = None, params: Params = None
) -> Steps[dict[str, Structure]]:
    found = {}
    for symbol in (yield from _perpetuals(desk, symbols)):
        found[symbol] = yield from fetch_leverage(desk, symbol)
    return found


def fetch_margin_mode(desk: Desk, symbol: str, params: Params = None) -> Steps[Structure]:
    found = yield from fetch_leverage(desk, symbol)
    return {name: found[name] for name in ("symbol", "marginMode", "info")}


def fetch_leverage_tiers(
    desk: Desk, symbols: list[str] | None = None, params: Params = None
) -> Steps[dict[str, list[Structure]]]:
    """One tier, up to the leverage that is set. The venue still refuses a size beyond its own."""
    tiers = {}
    for symbol, found in (yield from fetch_leverages(desk, symbols)).items():
        tier = {"tier": 1, "symbol": symbol, "currency": desk.market(symbol)["quote"], "info": {}}
        sizes = {"minNotional": 0, "maxNotional": None, "maintenanceMarginRate": None}
        tiers[symbol] = [{**tier, **sizes, "maxLeverage": found["longLeverage"] or 1}]
    return tiers


def set_leverage(
    desk: Desk, leverage: Any, symbol: str | None = None, params: Params = None
) -> Steps[Structure]:
    yield from _require(desk, symbol, "leverage", float(leverage))
    if mode := (params or {}).get("marginMode") or (params or {}).get("mgnMode"):
        yield from set_margin_mode(desk, mode, symbol)
    return {"symbol": symbol, "leverage": leverage}


def set_margin_mode(
    desk: Desk, marginMode: str, symbol: str | None = None, params: Params = None
) -> Steps[Structure]:
    mode = marginMode.lower().replace("crossed", "cross")
    yield from _require(desk, symbol, "margin_mode", mode)
    if times := (params or {}).get("leverage") or (params or {}).get("lever"):
        yield from _require(desk, symbol, "leverage", float(times))  # On OKX it sets both.
    return {"symbol": symbol, "marginMode": mode}


def _asked(desk: Desk, symbol: str) -> Steps[Setting]:
    if not desk.market(symbol)["contract"]:
        raise ccxt.NotSupported(f"MadaiOps trades {symbol} without leverage")
    return (yield from now(desk, symbol))


def _perpetuals(desk: Desk, named: list[str] | None) -> Steps[list[str]]:
    """Of those named, or of all, the ones that the account follows."""
    wanted, followed = desk.symbols(named), (yield from desk.followed())
    return [each for each in followed if ":" in each and (not wanted or each in wanted)]


def _require(desk: Desk, symbol: str | None, name: str, wanted: Any) -> Steps[None]:
    """Bots take a rejection as the venue's, and still go on to place a stop."""
    symbols = [desk.market(symbol)["symbol"]] if symbol else (yield from _perpetuals(desk, None))
    for each in symbols:
        try:
            actual = getattr((yield from _asked(desk, each)), name)
        except Conflict as error:
            raise ccxt.OperationRejected(f"set_{name}: {error}") from None
        if actual != wanted:
            shown = _shown(wanted)
            problem = f"set_{name}: MadaiOps does not change it, and for {each} it is "
            problem += f"{_shown(actual) or 'not known'}. Set {shown} at the venue"
            if not actual:
                problem += f", and start the bot with MADAIOPS_{name.upper()}={shown}"
            desk.warn_once(problem)  # Many bots swallow this exception.
            raise ccxt.OperationRejected(problem)


def _shown(value: Any) -> Any:
    return f"{value:g}" if isinstance(value, float) else value


CALLS = (fetch_leverage, fetch_leverages, fetch_margin_mode, set_leverage, set_margin_mode)
