"""The wallet, the positions, the account's modes and the key's rights."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from venues.simulator.bybit.gateway import Declined
from venues.simulator.bybit.markets import chosen
from venues.simulator.dialect import Call, Dialect
from venues.simulator.margin import Position
from venues.simulator.records import Market
from venues.simulator.routing import Params, Route
from venues.simulator.unified import SharedMargin
from venues.types import POSITION_PREFIX, ZERO, plain

SETTINGS = {
    "fee_rate": "0.001",
    "leverage": 10,
    "hedge_mode": False,
    "margin_mode": "REGULAR_MARGIN",
    "spot_margin": False,
    "classic": False,
    "borrowed": "0",  # In USDT.
    "collateral": "",  # A coin that backs positions beside USDT, as far as the wallet tells.
    "adjusts_prices": False,  # As far as the settings tell.
    "keeps_used_ids": False,
    "can_trade": True,
    "can_withdraw": False,
    "revoked": False,
}


class AccountData:
    def __init__(self, dialect: Dialect) -> None:
        self._view = dialect.view
        self._exchange = dialect.exchange
        self._margin = SharedMargin(dialect.exchange)

    def routes(self) -> Mapping[str, Route]:
        return {
            "GET /v5/account/wallet-balance": ("holdings", self._wallet),
            "GET /v5/position/list": ("holdings", self._positions),
            "GET /v5/account/info": ("other", self._info),
            "GET /v5/account/user-setting-config": ("other", self._behaviour),
            "GET /v5/account/fee-rate": ("other", self._fee_rates),
            "GET /v5/spot-margin-trade/state": ("other", self._spot_margin),
            "GET /v5/user/query-api": ("other", self._key),
        }

    def _settings(self, call: Call) -> dict[str, Any]:
        return self._exchange.accounts[call.key].settings

    def _wallet(self, call: Call, params: Params) -> Any:
        if params["accountType"] != "UNIFIED":
            raise Declined(10001, "accountType only support UNIFIED.")
        wallet, settings = self._view(call).wallet, self._settings(call)
        positions = self._margin.positions(wallet)

        def coin(asset: str) -> dict[str, Any]:
            backed = [each for each in positions if each.market.rules.quote == asset]
            unrealized = sum((each.unrealized for each in backed), ZERO)
            margin = sum((each.value for each in backed), ZERO) / int(settings["leverage"])
            own = wallet.totals.get(asset, ZERO)
            loan = Decimal(settings["borrowed"]) if asset == "USDT" else ZERO
            return {
                "coin": asset,
                "walletBalance": plain(own + loan),
                "equity": plain(own + unrealized),
                "locked": plain(wallet.locked.get(asset, ZERO)),
                "unrealisedPnl": plain(unrealized),
                "totalOrderIM": plain(self._margin.order_margin(wallet, asset)),
                "totalPositionIM": plain(round(margin, 8)),
                **dict.fromkeys(("spotBorrow", "borrowAmount"), plain(loan)),
                "marginCollateral": True,
                "collateralSwitch": asset in ("USDT", settings["collateral"]),
            }

        held = [key for key, total in wallet.totals.items() if total]
        assets = params["coin"].split(",") if "coin" in params else held
        coins = [coin(asset) for asset in assets if not asset.startswith(POSITION_PREFIX)]
        return {"list": [{"accountType": "UNIFIED", "coin": coins}]}

    def _positions(self, call: Call, params: Params) -> Any:
        """Asked by symbol, a flat position is listed too: twice in hedge mode."""
        if params["category"] == "linear" and not params.keys() & {"symbol", "settleCoin"}:
            raise Declined(10001, "Missing some parameters: symbol or settleCoin")
        held = self._margin.positions(self._view(call).wallet)
        markets = chosen(self._exchange, params)
        if "symbol" in params and not any(each.market in markets for each in held):
            held = [_flat(markets[0])]
        coin = params.get("settleCoin")
        listed = []
        for position in held:
            if position.market in markets or position.market.rules.quote == coin:
                sides = {0: position}
                if self._settings(call)["hedge_mode"]:
                    sides = dict.fromkeys((1, 2), _flat(position.market))
                    sides[2 if position.size < 0 else 1] = position
                listed += [self._position(call, *each) for each in sides.items()]
        listed = [row for row in listed if row["side"] or "symbol" in params]
        return {"category": params["category"], "list": listed, "nextPageCursor": ""}

    def _position(self, call: Call, index: int, position: Position) -> dict[str, Any]:
        size, leverage = position.size, int(self._settings(call)["leverage"])
        wallet = self._view(call).wallet
        liquidation = self._margin.liquidation_price(wallet, position) if size else ZERO
        figures = {
            "avgPrice": position.entry_price,
            "markPrice": position.market.price,
            "liqPrice": liquidation,
            "positionValue": abs(size) * position.entry_price,
            "positionIM": position.value / leverage,
            "positionMM": position.maintenance,
            "unrealisedPnl": position.unrealized,
        }
        return {
            "positionIdx": index,
            "symbol": position.market.rules.venue_symbol,
            "side": ("Buy" if size > 0 else "Sell") if size else "",
            "size": plain(abs(size)),
            "leverage": str(leverage),
            "positionStatus": "Normal",
            **{name: plain(round(value, 8)) if value else "" for name, value in figures.items()},
        }

    def _info(self, call: Call, params: Params) -> Any:
        settings = self._settings(call)
        status = 1 if settings["classic"] else 5
        return {"unifiedMarginStatus": status, "marginMode": settings["margin_mode"]}

    def _behaviour(self, call: Call, params: Params) -> Any:
        return {"lpaSpot": False, "lpaPerp": not self._settings(call)["adjusts_prices"]}

    def _fee_rates(self, call: Call, params: Params) -> Any:
        rates = dict.fromkeys(
            ("makerFeeRate", "takerFeeRate"), str(self._settings(call)["fee_rate"])
        )
        markets = chosen(self._exchange, params)
        return {"list": [{"symbol": each.rules.venue_symbol, **rates} for each in markets]}

    def _spot_margin(self, call: Call, params: Params) -> Any:
        is_on = self._settings(call)["spot_margin"]
        return {"spotMarginMode": str(int(is_on)), "spotLeverage": "10" if is_on else ""}

    def _key(self, call: Call, params: Params) -> Any:
        settings = self._settings(call)
        return {
            "apiKey": call.given_key,
            "readOnly": int(not settings["can_trade"]),
            "permissions": {
                "ContractTrade": ["Order", "Position"],
                "Spot": ["SpotTrade"],
                "Wallet": ["Withdraw"] if settings["can_withdraw"] else [],
            },
            "unified": 0,
            "uta": int(not settings["classic"]),
            "userID": self._exchange.accounts[call.key].number,
            "deadlineDay": -2,
        }


def _flat(market: Market) -> Position:
    return Position(market, ZERO, ZERO)
