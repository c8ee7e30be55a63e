"""The lists of Binance's wallet API, under /sapi."""

from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from venues.simulator.binance.engine import page_size
from venues.simulator.binance.gateway import Route
from venues.simulator.binance.params import ApiError, Params
from venues.simulator.binance.spot_commands import DUST_TARGET
from venues.simulator.dialect import Call, Dialect
from venues.simulator.records import Entry
from venues.simulator.tape import DAY_MS
from venues.types import ActivityKind, plain


class WalletLists:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect

    def routes(self) -> dict[str, Route]:
        lists: dict[str, tuple[Callable[[Call, Params], Any], str]] = {
            "capital/deposit/hisrec": (self._transfers, "coin status offset limit"),
            "capital/withdraw/history": (self._transfers, "coin status offset limit"),
            "asset/assetDividend": (self._rewards, "limit"),
            "asset/dribblet": (self._dust, "accountType"),
            "asset/transfer": (self._wallet_moves, "type current size"),
            "simple-earn/flexible/history/subscriptionRecord": (self._earn, "current size"),
            "simple-earn/flexible/history/redemptionRecord": (self._earn, "current size"),
            "simple-earn/locked/history/subscriptionRecord": (
                lambda call, params: _page([], params),
                "current size",
            ),
        }
        return {
            f"GET /sapi/v1/{path}": Route(handler, "activities", 0, f"startTime endTime {names}")
            for path, (handler, names) in lists.items()
        }

    def _entries(self, call: Call, params: Params, kind: ActivityKind, days: int) -> list[Entry]:
        """Newest first."""
        end = params.integer("endTime") or self._dialect.clock.now_ms()
        start = params.integer("startTime") or end - days * DAY_MS
        if end - start > days * DAY_MS:
            raise ApiError(-1127, f"More than {days} days between startTime and endTime.")
        entries = reversed(self._dialect.view(call).entries())
        return [each for each in entries if each.kind is kind and start <= each.time_ms <= end]

    def _transfers(self, call: Call, params: Params) -> Any:
        rows = [
            _transfer(entry, asset, change)
            for entry in self._entries(call, params, ActivityKind.TRANSFER, 90)
            for asset, change in entry.movements.items()
            if not entry.notes.get("between_wallets")
            and (change > 0) == ("deposit" in call.path)
            and params.get("coin", asset) == asset
        ]
        return rows[params.integer("offset") or 0 :][: page_size(params, 1000)]

    def _rewards(self, call: Call, params: Params) -> Any:
        rows = [
            {
                "id": entry.serial,
                "tranId": entry.serial,
                "asset": asset,
                "amount": plain(change),
                "divTime": entry.time_ms,
                "enInfo": "Distribution",
                "direction": 1,
            }
            for entry in self._entries(call, params, ActivityKind.REWARD, 180)
            for asset, change in entry.movements.items()
        ][: min(page_size(params, 20), 500)]
        return {"rows": rows, "total": len(rows)}

    def _dust(self, call: Call, params: Params) -> Any:
        entries = self._entries(call, params, ActivityKind.CONVERSION, 90)
        rows = [_dribblet(entry) for entry in entries if "dust" in entry.notes][:100]
        return {"total": len(rows), "userAssetDribblets": rows}

    def _wallet_moves(self, call: Call, params: Params) -> Any:
        """The other wallet is always Funding."""
        wanted = params.need("type")
        rows = [
            {
                "asset": asset,
                "amount": plain(abs(change)),
                "type": wanted,
                "status": "CONFIRMED",
                "tranId": entry.serial,
                "timestamp": entry.time_ms,
            }
            for entry in self._entries(call, params, ActivityKind.TRANSFER, 180)
            for asset, change in entry.movements.items()
            if entry.notes.get("between_wallets")
            and wanted == ("FUNDING_MAIN" if change > 0 else "MAIN_FUNDING")
        ]
        return _page(rows, params)

    def _earn(self, call: Call, params: Params) -> Any:
        entries = self._entries(call, params, ActivityKind.CONVERSION, 30)
        rows = [_earn_row(entry) for entry in entries if "earn" in entry.notes]
        id_field = "purchaseId" if "subscription" in call.path else "redeemId"
        return _page([row for row in rows if id_field in row], params)


def _page(rows: list[Any], params: Params) -> dict[str, Any]:
    """An empty page has no `rows` at all."""
    size = min(params.integer("size") or 10, 100)
    page = rows[((params.integer("current") or 1) - 1) * size :][:size]
    return {"total": len(rows), **({"rows": page} if page else {})}


def _transfer(entry: Entry, asset: str, change: Decimal) -> dict[str, Any]:
    row = {
        "id": str(entry.serial),
        "amount": plain(abs(change)),
        "coin": asset,
        "network": asset,
        "address": "simulated",
        "txId": f"simulated-{entry.serial}",
        "transferType": 0,
        "walletType": 0,
    }
    if change > 0:
        return {**row, "status": 1, "insertTime": entry.time_ms, "completeTime": entry.time_ms}
    time = datetime.fromtimestamp(entry.time_ms // 1000, UTC).strftime("%Y-%m-%d %H:%M:%S")
    return {**row, "status": 6, "transactionFee": "0", "applyTime": time, "completeTime": time}


def _dribblet(entry: Entry) -> dict[str, Any]:
    shared = {"transId": entry.serial, "operateTime": entry.time_ms}
    details = [
        {
            **shared,
            "fromAsset": asset,
            "targetAsset": DUST_TARGET,
            "amount": amount,
            "transferedAmount": worth,
            "serviceChargeAmount": fee,
        }
        for asset, amount, worth, fee in entry.notes["dust"]
    ]
    return {**shared, "userAssetDribbletDetails": details}


def _earn_row(entry: Entry) -> dict[str, Any]:
    asset = entry.notes["earn"]
    change = entry.movements[asset]
    row = {"asset": asset, "amount": plain(abs(change)), "time": entry.time_ms}
    if change < 0:
        return {**row, "purchaseId": entry.serial, "sourceAccount": "SPOT", "status": "SUCCESS"}
    return {**row, "redeemId": entry.serial, "destAccount": "SPOT", "status": "PAID"}
