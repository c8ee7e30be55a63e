"""Orders and trades as ccxt's structures."""

from collections import defaultdict
from datetime import datetime
from decimal import Decimal

from madaiops_client.dropin import names
from madaiops_client.dropin.chains import Chain
from madaiops_client.dropin.desk import Desk, Structure
from madaiops_client.records import Fill, LedgerEntry, Market

_ENDS = {"FILLED": "closed", "CANCELED": "canceled", "REJECTED": "rejected", "EXPIRED": "expired"}


def milliseconds(time: datetime) -> int:
    return int(time.timestamp() * 1000)


def number(value: Decimal | None) -> float | None:
    return None if value is None else float(value)


def status(chain: Chain) -> str:
    """Open until every fill is known: a bot books an order once, when it sees it end."""
    if chain.is_open:
        return "open"
    if chain.last.state == "REJECTED" and chain.last.replaces:
        return "canceled"  # It has been on the book, and may have traded.
    return _ENDS[chain.last.state]


def order(desk: Desk, chain: Chain) -> Structure:
    last, symbol = chain.last, desk.symbol_of(chain.last.symbol)
    size, created = desk.contract_size(symbol), milliseconds(chain.first.created_at)
    fills = [fill for each in (*chain.traded, last) for fill in each.fills]
    priced = sum(fill.quantity for fill in fills)
    average = (
        sum(fill.quantity * fill.price for fill in fills) / Decimal(priced) if priced else None
    )
    fees, levels = _fees(fills), last.bracket if last.role == "entry" else None
    return {
        "id": str(chain.id),
        "clientOrderId": names.client_id_of(chain.first),
        "timestamp": created,
        "datetime": desk.exchange.iso8601(created),
        "lastTradeTimestamp": None,
        "lastUpdateTimestamp": last.confirmed_at and milliseconds(last.confirmed_at),
        "status": status(chain),
        "symbol": symbol,
        "type": _type(chain),
        "timeInForce": "PO" if last.post_only else last.time_in_force,
        "postOnly": last.post_only,
        "reduceOnly": last.reduce_only,
        "side": last.side,
        "price": number(last.price or average),
        "triggerPrice": number(chain.trigger),
        "stopPrice": number(chain.trigger),
        "stopLossPrice": number(levels.stop_loss) if levels else None,
        "takeProfitPrice": number(levels.take_profit) if levels else None,
        "amount": float(chain.quantity / size),
        "filled": float(chain.filled / size),
        "remaining": float(max(chain.quantity - chain.filled, Decimal(0)) / size),
        "average": number(average),
        "cost": float(chain.filled * (average or 0)),
        "trades": [trade(desk, chain, fill, None) for fill in fills],
        "fee": fees[0] if len(fees) == 1 else None,
        "fees": fees,
        "info": {
            "id": last.id,
            "state": last.state,
            "in_doubt": last.in_doubt,
            "reason": last.reason,
            "role": last.role,
            "client_order_id": last.client_order_id,
            "venue_order_id": last.venue_order_id,
        },
    }


def trade(desk: Desk, chain: Chain, fill: Fill, time: datetime | None) -> Structure:
    symbol, timestamp = desk.symbol_of(chain.last.symbol), time and milliseconds(time)
    (fee,) = _fees([fill])
    return {
        "id": fill.trade_id,
        "order": str(chain.id),
        "timestamp": timestamp,
        "datetime": desk.exchange.iso8601(timestamp),
        "symbol": symbol,
        "type": _type(chain),
        "side": chain.last.side,
        "takerOrMaker": None,
        "price": float(fill.price),
        "amount": float(fill.quantity / desk.contract_size(symbol)),
        "cost": float(fill.quantity * fill.price),
        "fee": fee,
        "fees": [fee],
        "info": {"trade_id": fill.trade_id},
    }


def funding(desk: Desk, entry: LedgerEntry) -> Structure:
    timestamp = milliseconds(entry.time)
    return {
        "id": str(entry.id),
        "timestamp": timestamp,
        "datetime": desk.exchange.iso8601(timestamp),
        "symbol": entry.symbol and desk.symbol_of(entry.symbol),
        "code": entry.asset,
        "amount": float(entry.amount),
        "info": {},
    }


def share(desk: Desk, market: Market) -> Structure:
    """As ccxt's market. Alpaca takes no commission on shares."""
    assets = {"base": market.symbol, "quote": market.quote}
    return desk.exchange.safe_market_structure(
        {
            **assets,
            **{f"{name}Id": asset for name, asset in assets.items()},
            "id": market.venue_symbol,
            "symbol": desk.symbol_of(market.symbol),
            "type": "spot",
            "spot": True,
            "active": market.status == "trading",
            "maker": 0,
            "taker": 0,
            "precision": {"amount": number(market.step), "price": number(market.tick)},
            "limits": {
                "amount": {"min": number(market.min_quantity), "max": number(market.max_quantity)},
                "cost": {"min": number(market.min_value), "max": number(market.max_value)},
            },
        }
    )


def _type(chain: Chain) -> str:
    """In ccxt, a stop is a market or a limit order that has a trigger."""
    return "limit" if chain.last.price else "market"


def _fees(fills: list[Fill]) -> list[Structure]:
    totals: defaultdict[str, Decimal] = defaultdict(Decimal)
    for fill in fills:
        totals[fill.fee_asset] += fill.fee
    return [{"currency": asset, "cost": float(cost)} for asset, cost in totals.items()]
