"""Bybit's balances, positions and transaction log, as our types. Pure functions."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from venues.bybit.markets import LINEAR, contract_name
from venues.payload import amount, evidence, from_ms, name, number, optional, rows, text
from venues.types import ZERO, Activity, ActivityKind, Holdings, PositionDetail, plain, position_key

_TRADES = ("TRADE", "LIQUIDATION", "ADL", "DELIVERY")
_LOANS = ("BORROW", "REPAY")  # They move the balance and the debt alike.
# Any other type is a transfer, as to Earn or to a bot's wallet.
_KINDS = {
    "SETTLEMENT": ActivityKind.FUNDING,
    **dict.fromkeys(("AIRDROP", "BONUS", "FEE_REFUND", "BYUSDT_INTEREST"), ActivityKind.REWARD),
    **dict.fromkeys(
        ("INTEREST", "BONUS_RECOLLECT", "CUSTODY_NETWORK_FEE", "CUSTODY_SETTLE_FEE", *_TRADES),
        ActivityKind.FEE,
    ),
    **dict.fromkeys(
        ("CURRENCY_BUY", "CURRENCY_SELL", "SPOT_REPAYMENT_BUY", "SPOT_REPAYMENT_SELL", "CONVERT"),
        ActivityKind.CONVERSION,
    ),
}


def coins_in(reply: Any) -> list[Any]:
    (wallet,) = rows(reply["list"])
    return rows(wallet["coin"])


def holdings(coins: Sequence[Any], positions: Sequence[Any]) -> Holdings:
    """What is borrowed is not ours, and the two sides of a hedged position are netted."""
    totals: dict[str, Decimal] = defaultdict(Decimal)
    locked, details = {}, {}
    for row in coins:
        totals[name(row["coin"])] = number(row["walletBalance"]) - number(
            row.get("spotBorrow") or 0
        )
        if tied_up := amount(row["locked"] or 0):
            locked[row["coin"]] = tied_up
    for row in positions:
        if size := amount(row["size"]):
            symbol = contract_name(row["symbol"])
            totals[position_key(symbol)] += {"Buy": size, "Sell": -size}[row["side"]]
            details[symbol] = PositionDetail(
                entry_price=optional(amount, row.get("avgPrice")),
                mark_price=optional(amount, row.get("markPrice")),
                liquidation_price=optional(amount, row.get("liqPrice")),
                margin=optional(amount, row.get("positionIM")),
                leverage=optional(amount, row.get("leverage")),
            )
    return Holdings({key: total for key, total in totals.items() if total}, locked, details)


def is_of_a_trade(row: Any) -> bool:
    """Its fill carries the money."""
    return row["type"] == "TRADE" or (row["type"] in _TRADES and bool(row.get("tradeId")))


def result_of_trade(row: Any) -> tuple[tuple[str, str], Decimal] | None:
    """By order and trade id, before the fee."""
    if not is_of_a_trade(row):
        return None
    return (name(row["orderId"]), name(row["tradeId"])), optional(number, row["cashFlow"]) or ZERO


def activity(row: Any) -> Activity | None:
    word = name(row["type"])
    if is_of_a_trade(row) or word in _LOANS or not (change := number(row["change"])):
        return None
    asset, time = name(row["currency"]), from_ms(row["transactionTime"])
    symbol = contract_name(row["symbol"]) if row.get("category") == LINEAR and row["symbol"] else ""
    kind = _KINDS.get(word, ActivityKind.TRANSFER)
    label = "Funding" if kind is ActivityKind.FUNDING else word.replace("_", " ").capitalize()
    what = f"{label} of {plain(change)} {asset}"
    return Activity(
        # Bybit's own example has two rows under one id.
        id=":".join((name(row["id"]), word, asset, name(row["transactionTime"]))),
        kind=kind,
        time=time,
        description=text(f"{what} on {symbol}" if symbol else what),
        movements={asset: change},
        symbol=symbol,
        raw=evidence(row),
    )
