"""OKX's orders, stops and fills, as our types. Pure functions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from venues.fills import Trade, perpetual_fill, spot_fill
from venues.okx.instruments import kind_of
from venues.payload import amount, evidence, from_ms, name, number, optional, rows, text
from venues.types import (
    ZERO,
    ExecutionReport,
    Fill,
    InstrumentSpec,
    OrderType,
    Side,
    Status,
    Terms,
    TimeInForce,
)

STOP_PREFIX = "algo:"  # Stops are numbered apart from orders.
AT_THE_MARKET = "-1"
STOP_KINDS = ("conditional", "oco", "trigger")  # Other algo orders show only in what they place.

_STATUSES = {
    "live": Status.OPEN,
    "partially_filled": Status.OPEN,
    "filled": Status.FILLED,
    "canceled": Status.CANCELED,
    "mmp_canceled": Status.EXPIRED,
}
_WAITING = ("live", "pause", "partially_effective")
_TRIGGERED = ("effective", "partially_failed")
_TIMES_IN_FORCE = {
    "ioc": TimeInForce.IOC,
    "optimal_limit_ioc": TimeInForce.IOC,
    "fok": TimeInForce.FOK,
}
_FORCED = {
    "full_liquidation": "Liquidation",
    "partial_liquidation": "Liquidation",
    "adl": "Auto-deleveraging",
    "delivery": "Settlement",
    "auto_conversion": "Conversion of collateral",
}
_BY_THE_OWNER = ("", "1", "20")  # Of `cancelSource`.
_WOULD_TAKE = "31"
_CANCEL_REASONS = {
    "3": "The account came close to liquidation",
    "13": "It could not be filled in full",
    "14": "The rest could not be filled at once",
    "15": "Its price is past the venue's limit",
    **dict.fromkeys(("17", "22", "23"), "It would no longer have reduced the position"),
    _WOULD_TAKE: "It is post-only, and would have traded at once",
    "32": "Self-trade prevention",
}
# Where each kind of stop has its trigger and its price. An OCO counts as its stop.
_LEVELS = (("slTriggerPx", "slOrdPx"), ("triggerPx", "ordPx"), ("tpTriggerPx", "tpOrdPx"))
_CONVERSIONS = ("118", "119", "236", "237")  # Of `subType`. The bills carry these.


@dataclass(frozen=True, slots=True)
class Stop:
    """An algo order. On triggering it makes an order with a new id, or several if it is large."""

    report: ExecutionReport  # As it stands by itself.
    order_ids: tuple[str, ...]
    has_triggered: bool  # And will make no further order.
    goes_on: bool  # Its orders count as itself, which needs its quantity to be known beforehand.


def is_about(rules: InstrumentSpec, row: Any) -> bool:
    """Trading on margin goes under the same name as spot."""
    return (row["instId"], row["instType"]) == (rules.venue_symbol, kind_of(rules))


def order(rules: InstrumentSpec, row: Any) -> ExecutionReport | None:
    """None for one that is sized in the quote asset, until its end tells its quantity."""
    status, reason = _status(row)
    executed = _quantity(rules, row["accFillSz"])
    price = None if row["ordType"] == "market" else optional(amount, row["px"])
    in_quote = _is_sized_in_quote(rules, row, price)
    if in_quote and (status is Status.OPEN or not executed):
        return None
    forced = _FORCED.get(row.get("category"), "")
    return ExecutionReport(
        terms=_terms(
            rules, row, executed if in_quote else _quantity(rules, row["sz"]), price, None
        ),
        venue_order_id=name(row["ordId"]),
        client_order_id=optional(name, row["clOrdId"]) or "",
        status=status,
        executed=executed,
        time=optional(from_ms, row["uTime"]),
        created_at=optional(from_ms, row["cTime"]),
        reason=reason or forced,
        forced=bool(forced),
        raw=evidence(row),
    )


def order_update(rules: InstrumentSpec, row: Any) -> ExecutionReport | None:
    """With its fill, if it has all of that. A liquidation's has another id in the list of fills."""
    report = order(rules, row)
    needed = ("tradeId", "fillFee", "fillPnl") if rules.perpetual else ("tradeId", "fillFee")
    if not report or report.forced or not all(row.get(field) for field in needed):
        return report
    if row["tradeId"] == "0" or not amount(row["fillSz"] or 0):
        return report
    found = fill(rules, {**row, "fee": row["fillFee"], "feeCcy": row["fillFeeCcy"]})
    return replace(report, fills=(found,) if found else ())


def stop(rules: InstrumentSpec, row: Any) -> Stop:
    trigger, price = _levels(row)
    quantity, state = _quantity(rules, row["sz"] or 0), name(row["state"])
    if in_quote := _is_sized_in_quote(rules, row, price):
        quantity = round(quantity / trigger, 8) if trigger else ZERO
    made = rows(row.get("ordIdList") or []) or [row.get("ordId")]
    order_ids = tuple(name(each) for each in made if each not in (None, "", "0"))
    is_plain = row["ordType"] in STOP_KINDS and not row.get("closeFraction")
    goes_on = bool(is_plain and trigger and quantity and not in_quote)
    status, reason = Status.UNKNOWN, f"Unknown state {state}"
    if state in _WAITING or (state in _TRIGGERED and goes_on):
        status, reason = Status.OPEN, ""
    elif state in _TRIGGERED:
        status, reason = Status.EXPIRED, text(f"It triggered, and made {', '.join(order_ids)}")
    elif state == "canceled":
        status, reason = Status.CANCELED, ""
    elif state == "order_failed":
        status, reason = Status.EXPIRED, text(f"Its order failed, with code {row.get('failCode')}")
    report = ExecutionReport(
        terms=_terms(rules, row, quantity, price, trigger),
        venue_order_id=STOP_PREFIX + name(row["algoId"]),
        client_order_id=optional(name, row.get("algoClOrdId")) or "",
        status=status,
        executed=ZERO,
        time=optional(from_ms, row.get("uTime")),
        created_at=from_ms(row["cTime"]),
        reason=reason,
        raw=evidence(row),
    )
    return Stop(report, order_ids, state not in _WAITING, goes_on)


def under(stop: Stop, made: Sequence[ExecutionReport]) -> ExecutionReport:
    """The news of a stop's orders, told as news of the stop. The venue may have cut its size."""
    own, quantity = stop.report, sum((each.terms.quantity for each in made), ZERO)
    is_complete = quantity >= own.terms.quantity or stop.has_triggered
    unfilled = [each for each in made if each.status is not Status.FILLED]
    telling = next((each for each in unfilled if each.status is Status.OPEN), (*unfilled, *made)[0])
    return replace(
        telling,
        terms=replace(own.terms, quantity=quantity) if is_complete else own.terms,
        venue_order_id=own.venue_order_id,
        client_order_id=own.client_order_id,
        status=telling.status if is_complete else Status.OPEN,
        executed=sum((each.executed for each in made), ZERO),
        time=max((each.time for each in made if each.time), default=None),
        created_at=own.created_at,
        fills=tuple(replace(f, venue_order_id=own.venue_order_id) for r in made for f in r.fills),
    )


def fill(rules: InstrumentSpec, row: Any) -> Fill | None:
    """None for what has no order, such as a block trade."""
    if not (is_about(rules, row) and row["ordId"]) or row.get("subType") in _CONVERSIONS:
        return None
    fee = -number(row["fee"] or 0) or ZERO
    trade = Trade(
        venue_order_id=name(row["ordId"]),
        trade_id=name(row["tradeId"]),
        side=Side(row["side"]),
        quantity=_quantity(rules, row["fillSz"]),
        price=amount(row["fillPx"]),
        fee=fee,
        fee_asset=name(row["feeCcy"]) if fee else "",
        time=from_ms(row.get("fillTime") or row["ts"]),
    )
    if rules.perpetual:
        return perpetual_fill(rules, row, number(row["fillPnl"] or 0), rules.quote, **trade)
    # A pair that is quoted in USD can be paid for in a stablecoin.
    paid_in = name(row.get("tradeQuoteCcy") or rules.quote)
    return spot_fill(replace(rules, quote=paid_in), row, **trade)


def _status(row: Any) -> tuple[Status, str]:
    """Whatever ends an order unfilled, OKX calls that a cancel."""
    status, source = _STATUSES.get(name(row["state"])), row.get("cancelSource") or ""
    if status is None:
        return Status.UNKNOWN, f"Unknown state {row['state']}"
    if status is not Status.CANCELED or source in _BY_THE_OWNER:
        return status, ""
    told = row.get("cancelSourceReason") or f"The venue ended it, for its reason number {source}"
    ending = Status.REJECTED if source == _WOULD_TAKE else Status.EXPIRED
    return ending, _CANCEL_REASONS.get(source) or text(told)


def _levels(row: Any) -> tuple[Decimal | None, Decimal | None]:
    """A trailing stop has neither a trigger nor a price."""
    for trigger_field, price_field in _LEVELS:
        if trigger := optional(amount, row.get(trigger_field)):
            return trigger, max(number(row.get(price_field) or 0), ZERO) or None
    return None, None


def _is_sized_in_quote(rules: InstrumentSpec, row: Any, price: Decimal | None) -> bool:
    unit = row.get("tgtCcy") or ("quote_ccy" if row["side"] == "buy" else "base_ccy")
    return unit == "quote_ccy" and not (rules.perpetual or price)


def _quantity(rules: InstrumentSpec, size: Any) -> Decimal:
    return amount(size) * rules.contract_size


def _terms(
    rules: InstrumentSpec,
    row: Any,
    quantity: Decimal,
    price: Decimal | None,
    trigger: Decimal | None,
) -> Terms:
    """The nearest terms that we know, since the owner may place any kind of order by hand."""
    return Terms(
        symbol=rules.symbol,
        side=Side(row["side"]),
        type=OrderType.having(price is not None, bool(trigger)),
        quantity=quantity,
        price=price,
        stop_price=trigger,
        time_in_force=_TIMES_IN_FORCE.get(row["ordType"], TimeInForce.GTC) if price else None,
        post_only=row["ordType"] == "post_only",
        reduce_only=row.get("reduceOnly") in ("true", True),
    )
