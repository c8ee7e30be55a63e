"""The trading account: its settings, balances and positions."""

from decimal import Decimal

from venues.simulator.clearing import SMALLEST_AMOUNT
from venues.simulator.dialect import Call
from venues.simulator.margin import Position
from venues.simulator.okx import wire
from venues.simulator.okx.gateway import Gateway, choice
from venues.simulator.okx.markets import TradingAccount
from venues.simulator.okx.wire import Row
from venues.simulator.records import Account, Wallet
from venues.simulator.routing import Params, Route
from venues.types import POSITION_PREFIX, ZERO, plain


class AccountReads:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._margin = TradingAccount(gateway.exchange).margin

    def routes(self) -> dict[str, Route]:
        return {
            "GET account/config": ("other", self._settings),
            "GET account/leverage-info": ("other", self._leverage),
            "GET account/trade-fee": ("other", self._fee_rates),
            "GET account/balance": ("holdings", self._balances),
            "GET account/positions": ("holdings", self._positions),
            "GET asset/currencies": ("other", lambda call, params: []),  # ccxt asks, given a key.
        }

    def _settings(self, call: Call, params: Params) -> list[Row]:
        account = self._gateway.account(call)
        settings = account.settings
        rights = [right for right in ("withdraw", "trade") if settings[f"can_{right}"]]
        row = {
            "uid": str(account.number),
            "mainUid": str(account.number),
            "acctLv": str(settings["account_level"]),
            "posMode": "long_short_mode" if settings["hedge_mode"] else "net_mode",
            "autoLoan": False,
            "enableSpotBorrow": settings["borrows"],
            "perm": ",".join(["read_only", *rights]),
            "ip": "",
        }
        return [row]

    def _leverage(self, call: Call, params: Params) -> list[Row]:
        row = {
            "instId": self._gateway.market(params).rules.venue_symbol,
            "mgnMode": choice(params, "mgnMode", "cross", "isolated"),
            "posSide": "net",
            "lever": str(self._gateway.account(call).settings["leverage"]),
        }
        return [row]

    def _fee_rates(self, call: Call, params: Params) -> list[Row]:
        """A rate below zero is a fee."""
        rate = plain(-Decimal(self._gateway.account(call).settings["fee_rate"]))
        group = {"groupId": "1", "maker": rate, "taker": rate}
        return [{"instType": params["instType"], "level": "Lv1", "feeGroup": [group]}]

    def _balances(self, call: Call, params: Params) -> list[Row]:
        account, wallet = self._gateway.account(call), self._gateway.view(call).wallet
        details = [
            self._balance(account, wallet, asset)
            for asset, total in wallet.totals.items()
            if total
            and not asset.startswith(POSITION_PREFIX)
            and asset in params.get("ccy", asset).split(",")
        ]
        return [{"uTime": str(self._gateway.clock.now_ms()), "details": details}]

    def _balance(self, account: Account, wallet: Wallet, asset: str) -> Row:
        """What orders have frozen is one figure, for spot and swaps together."""
        backed = [p for p in self._margin.positions(wallet) if p.market.rules.quote == asset]
        unrealized = sum((each.unrealized for each in backed), ZERO)
        equity = wallet.totals[asset] + unrealized
        available = self._margin.available(account, wallet, asset)
        frozen = wallet.locked.get(asset, ZERO) + self._margin.order_margin(wallet, asset)
        figures = {
            "cashBal": wallet.totals[asset],
            "eq": equity,
            "upl": unrealized,
            "availEq": available,
            "availBal": min(available, wallet.free(asset)),
            "frozenBal": equity - available,
            "ordFrozen": frozen,
        }
        return {"ccy": asset, "liab": "", **{name: plain(each) for name, each in figures.items()}}

    def _positions(self, call: Call, params: Params) -> list[Row]:
        account, wallet = self._gateway.account(call), self._gateway.view(call).wallet
        chosen = self._gateway.chosen(params)
        held = [each for each in self._margin.positions(wallet) if each.market in chosen]
        return [self._position(account, wallet, each) for each in held]

    def _position(self, account: Account, wallet: Wallet, position: Position) -> Row:
        market, settings = position.market, account.settings
        side = "net"
        if settings["hedge_mode"]:
            side = "long" if position.size > 0 else "short"
        margin = plain(position.value / int(settings["leverage"]))
        liquidation = self._margin.liquidation_price(wallet, position).quantize(SMALLEST_AMOUNT)
        return {
            **wire.instrument(market.rules),
            "mgnMode": "isolated" if settings["isolated"] else "cross",
            "posSide": side,
            "pos": wire.size(market.rules, position.size if side == "net" else abs(position.size)),
            "ccy": market.rules.quote,
            "avgPx": plain(position.entry_price.quantize(SMALLEST_AMOUNT)),
            "markPx": plain(market.price),
            "liqPx": plain(liquidation) if liquidation else "",
            "upl": plain(position.unrealized),
            "notionalUsd": plain(position.value),
            "lever": str(settings["leverage"]),
            "imr": "" if settings["isolated"] else margin,
            "margin": margin if settings["isolated"] else "",
            "mmr": plain(position.maintenance),
            "uTime": str(self._gateway.clock.now_ms()),
        }
