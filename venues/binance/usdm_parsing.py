"""Binance USD-M's orders, stops, trades and income, as our types. Pure functions."""

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

from venues.binance.common import SIDES, TIMES_IN_FORCE, check_symbol, is_ours, status_of, whole_id
from venues.fills import perpetual_fill
from venues.payload import amount, evidence, from_ms, name, number, optional, renamed, rows, text
from venues.types import (
    ZERO,
    Activity,
    ActivityKind,
    ExecutionReport,
    FeeRates,
    Fill,
    InstrumentSpec,
    OrderType,
    PositionDetail,
    Status,
    Terms,
    TimeInForce,
    plain,
    position_key,
)

STOP_PREFIX = "algo:"  # Stops are numbered apart from orders.
STOP_SUFFIX = "-s"  # On our stops' client ids, which the order that a stop turns into inherits.

CREDITS = "BNFCR"  # In Credits Trading Mode, as in Europe, results and fees are in this asset.

_FORCED = {
    "autoclose-": "Liquidation",
    "adl_autoclose": "Auto-deleveraging",
    "settlement_autoclose-": "Settlement",
    "delivery_autoclose-": "Settlement",
}
# These stand in for FILLED, and the like, on the venue's own orders.
_FORCED_STATUSES = {"NEW_INSURANCE": "Liquidation", "NEW_ADL": "Auto-deleveraging"}
_STOP_STATUSES = {"NEW": Status.OPEN, "TRIGGERING": Status.OPEN, "TRIGGERED": Status.OPEN}
_EXPIRY_REASONS = {
    "4": "It would no longer have reduced the position",
    "5": "The account was liquidated",
    "7": "The symbol was delisted",
}
_PERPETUAL = re.compile(r"(.+)(USDT|USDC|USD1|BTC)")
# A stream event's letters, under the names that REST uses.
_SHARED = {
    "s": "symbol",
    "cp": "closePosition",
    "S": "side",
    "f": "timeInForce",
    "p": "price",
    "R": "reduceOnly",
}
_ORDER_FIELDS = _SHARED | {
    "i": "orderId",
    "c": "clientOrderId",
    "o": "type",
    "q": "origQty",
    "sp": "stopPrice",
    "X": "status",
    "z": "executedQty",
    "T": "updateTime",
    "er": "expiryReason",
}
_TRADE_FIELDS = {
    "s": "symbol",
    "S": "side",
    "i": "orderId",
    "t": "id",
    "l": "qty",
    "L": "price",
    "n": "commission",
    "N": "commissionAsset",
    "rp": "realizedPnl",
    "T": "time",
}
_STOP_FIELDS = _SHARED | {
    "aid": "algoId",
    "caid": "clientAlgoId",
    "o": "orderType",
    "q": "quantity",
    "tp": "triggerPrice",
    "X": "algoStatus",
    "ai": "actualOrderId",
    "rm": "reason",
}


def order(rules: InstrumentSpec, row: Any) -> ExecutionReport:
    check_symbol(rules, row)
    client_id, word = optional(name, row.get("clientOrderId")) or "", name(row["status"])
    executed = amount(row["executedQty"])
    quantity = amount(row["origQty"]) or executed  # One that closes a position names none.
    forced = next((why for start, why in _FORCED.items() if client_id.startswith(start)), "")
    if word in _FORCED_STATUSES:
        forced = forced or _FORCED_STATUSES[word]
        word = "FILLED" if 0 < quantity <= executed else "NEW"
    status, reason = status_of(word, _EXPIRY_REASONS.get(str(row.get("expiryReason"))))
    kind = row.get("type", "")
    is_stop = "STOP" in kind or "TAKE_PROFIT" in kind  # From before stops had their own service.
    return ExecutionReport(
        terms=_terms(rules, row, quantity, kind, "stopPrice" if is_stop else ""),
        venue_order_id=whole_id(row["orderId"]),
        client_order_id=client_id,
        status=status,
        executed=executed,
        time=optional(from_ms, row.get("updateTime")),
        created_at=optional(from_ms, row.get("time")),
        reason=reason or forced,
        forced=bool(forced),
        raw=evidence(row),
    )


def stop(rules: InstrumentSpec, row: Any) -> tuple[ExecutionReport, str]:
    """A stop as it stands by itself, and the id of the order that it has turned into, if any."""
    check_symbol(rules, row)
    word, client_id = row["algoStatus"], name(row["clientAlgoId"])
    status, reason = status_of(word, row.get("reason"))
    if word in _STOP_STATUSES:
        status, reason = _STOP_STATUSES[word], ""
    if successor := whole_id(row.get("actualOrderId") or 0).lstrip("0"):
        status, reason = Status.EXPIRED, f"It triggered, and went on as order {successor}"
    quantity = amount(row.get("quantity") or 0)
    report = ExecutionReport(
        terms=_terms(rules, row, quantity, row.get("orderType", ""), "triggerPrice"),
        venue_order_id=STOP_PREFIX + whole_id(row["algoId"]),
        client_order_id=client_id.removesuffix(STOP_SUFFIX) if is_marked(client_id) else client_id,
        status=status,
        executed=ZERO,
        time=optional(from_ms, row.get("updateTime")),
        created_at=optional(from_ms, row.get("createTime")),
        reason=reason,
        raw=evidence(row),
    )
    return report, successor


def is_marked(client_id: str) -> bool:
    """Whether an id has the form of those that we give to stops."""
    return client_id.endswith(STOP_SUFFIX) and is_ours(client_id.removesuffix(STOP_SUFFIX))


def under(stop: ExecutionReport, successor: ExecutionReport) -> ExecutionReport:
    """The news of an order, told as news of the stop that turned into it."""
    return replace(
        successor,
        terms=stop.terms,
        venue_order_id=stop.venue_order_id,
        client_order_id=stop.client_order_id,
        created_at=stop.created_at,
        fills=tuple(replace(each, venue_order_id=stop.venue_order_id) for each in successor.fills),
    )


def trade(rules: InstrumentSpec, row: Any) -> Fill:
    check_symbol(rules, row)
    fee = number(row["commission"])
    in_credits = CREDITS in (row.get("marginAsset"), row.get("commissionAsset"))
    return perpetual_fill(
        rules,
        row,
        realized=number(row["realizedPnl"]),
        settled_in=CREDITS if in_credits else rules.quote,
        venue_order_id=whole_id(row["orderId"]),
        trade_id=whole_id(row["id"]),
        side=SIDES[row["side"]],
        quantity=amount(row["qty"]),
        price=amount(row["price"]),
        fee=fee,
        fee_asset=name(row["commissionAsset"]) if fee else "",
        time=from_ms(row["time"]),
    )


def order_event(rules: InstrumentSpec, message: Any) -> ExecutionReport:
    body = message["o"]
    report = replace(order(rules, renamed(body, _ORDER_FIELDS)), raw=evidence(message))
    # A fill without its price is left for the list of trades.
    if body["x"] in ("TRADE", "CALCULATED") and amount(body["l"]) and amount(body["L"]):
        fill = trade(rules, {"commission": 0, **renamed(body, _TRADE_FIELDS)})
        return replace(report, fills=(fill,))
    return replace(report, created_at=report.time if body["x"] == "NEW" else None)


def hides_settlement(rules: InstrumentSpec, fill: Fill) -> bool:
    """Only its fee tells what asset an event's result is in. No fee, or one in BNB, does not."""
    return rules.quote in fill.movements and fill.fee_asset not in (rules.quote, CREDITS)


def stop_event(rules: InstrumentSpec, message: Any) -> tuple[ExecutionReport, str]:
    return stop(rules, {**renamed(message["o"], _STOP_FIELDS), "updateTime": message["T"]})


def symbol_of(venue_symbol: Any) -> str:
    """A position has the same name whether or not its symbol is followed."""
    match = _PERPETUAL.fullmatch(name(venue_symbol))
    return "/".join(match.groups()) if match else venue_symbol


def totals(account: Any, names: Mapping[str, InstrumentSpec]) -> dict[str, Decimal]:
    found = {name(row["asset"]): number(row["walletBalance"]) for row in rows(account["assets"])}
    for row in rows(account["positions"]):
        found[position_key(_symbol(row, names))] = number(row["positionAmt"])
    return {key: total for key, total in found.items() if total}


def details(reply: Any, names: Mapping[str, InstrumentSpec]) -> dict[str, PositionDetail]:
    return {
        _symbol(row, names): PositionDetail(
            entry_price=_figure(row, "entryPrice"),
            mark_price=_figure(row, "markPrice"),
            liquidation_price=_figure(row, "liquidationPrice"),
            margin=_figure(row, "isolatedMargin") or _figure(row, "positionInitialMargin"),
        )
        for row in rows(reply)
        if number(row["positionAmt"])
    }


def fee_rates(reply: Any) -> FeeRates:
    return FeeRates(number(reply["makerCommissionRate"]), number(reply["takerCommissionRate"]))


def income(row: Any) -> Activity | None:
    word = name(row["incomeType"])
    if word in ("REALIZED_PNL", "COMMISSION"):  # The fills carry these.
        return None
    kind = ActivityKind.TRANSFER if "TRANSFER" in word else ActivityKind.FEE
    asset, change = name(row["asset"]), number(row["income"])
    symbol = symbol_of(row["symbol"]) if row.get("symbol") else ""
    what = f"{word.replace('_', ' ').capitalize()} of {plain(change)} {asset}"
    return Activity(
        id=":".join((word, name(row["tranId"]), symbol, asset)),
        kind=ActivityKind.FUNDING if word == "FUNDING_FEE" else kind,
        time=from_ms(row["time"]),
        description=text(f"{what} on {symbol}" if symbol else what),
        movements={asset: change},
        symbol=symbol,
        raw=evidence(row),
    )


def _symbol(row: Any, names: Mapping[str, InstrumentSpec]) -> str:
    return names[row["symbol"]].symbol if row["symbol"] in names else symbol_of(row["symbol"])


def _terms(
    rules: InstrumentSpec, row: Any, quantity: Decimal, kind: str, trigger_field: str
) -> Terms:
    """The nearest terms that we know, since the owner may place any kind of order by hand."""
    price = None if kind.endswith("MARKET") else _figure(row, "price")
    # A trailing stop has no fixed trigger, and Binance says to ignore the one in its events.
    is_unfixed = kind.startswith("TRAILING") and trigger_field == "stopPrice"
    trigger = None if is_unfixed else _figure(row, trigger_field)
    stops, others = (OrderType.STOP, OrderType.STOP_LIMIT), (OrderType.MARKET, OrderType.LIMIT)
    kinds = stops if trigger_field else others
    return Terms(
        symbol=rules.symbol,
        side=SIDES[row["side"]],
        type=kinds[price is not None],
        quantity=quantity,
        price=price,
        stop_price=trigger,
        time_in_force=TIMES_IN_FORCE.get(row.get("timeInForce"), TimeInForce.GTC)
        if price
        else None,
        post_only=row.get("timeInForce") == "GTX",
        reduce_only=row.get("reduceOnly") is True or row.get("closePosition") is True,
    )


def _figure(row: Any, field: str) -> Decimal | None:
    return max(number(row.get(field) or 0), ZERO) or None
