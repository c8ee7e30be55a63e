"""OKX's account modes, positions, bills and funding, as our types. Pure functions."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from venues.interface import Unsupported
from venues.okx import instruments
from venues.payload import amount, evidence, from_ms, name, number, optional, text
from venues.types import ZERO, Activity, ActivityKind, PositionDetail, plain

SPOT_MODE, FUTURES_MODE = "1", "2"
_MARGIN_MODES = {"3": "Multi-currency margin mode", "4": "Portfolio margin mode"}

TRANSFER, FUNDING, BOT_TRANSFER = "1", "8", "12"  # Of a bill's `type`.
_BILLS = {
    TRANSFER: (ActivityKind.TRANSFER, "Transfer"),
    "6": (ActivityKind.TRANSFER, "Margin transfer"),
    FUNDING: (ActivityKind.FUNDING, "Funding"),
    "10": (ActivityKind.FEE, "Clawback"),
    "11": (ActivityKind.CONVERSION, "Token conversion"),
    BOT_TRANSFER: (ActivityKind.TRANSFER, "Transfer with a trading bot"),
    "26": (ActivityKind.TRANSFER, "Transfer with a structured product"),
    "28": (ActivityKind.CONVERSION, "Conversion of small balances"),
    "33": (ActivityKind.TRANSFER, "Transfer with a loan"),
}
# The fills carry a trade. One that is made elsewhere, as in Convert, must show as a difference,
# and so must borrowing.
_TRADES_AND_LOANS = {"2", "4", "13", "14", "15", "16", "22", "24", "27", "29", "30", "32"}
_FORCED_TRADES = {str(each) for each in (*range(100, 108), 112, 113, *range(125, 129))}  # Subtypes.


def check_settings(row: Any) -> None:
    level = name(row["acctLv"])
    if level not in (SPOT_MODE, FUTURES_MODE):
        mode = _MARGIN_MODES.get(level, f"mode {level}")
        raise Unsupported(
            f"This account is in {mode}, where an order or a loss can borrow. Choose Futures mode "
            "or Spot mode under Account mode in OKX's trading settings."
        )
    if level == SPOT_MODE and row.get("enableSpotBorrow"):
        raise Unsupported(
            "This account may borrow for spot orders. Repay any loan, then switch borrowing off "
            "in OKX's trading settings."
        )
    if level == FUTURES_MODE and row["posMode"] != "net_mode":
        raise Unsupported(
            "This account is in hedge mode (long/short), where a symbol has a long and a short "
            "position at once. Close its positions and orders, then choose One-way mode under "
            "Position mode in OKX's trading settings."
        )


def check_position(row: Any) -> None:
    if row["instType"] == "MARGIN":
        raise Unsupported(
            f"This account has borrowed for a margin position in {name(row['instId'])}. Close it."
        )
    if row["mgnMode"] != "cross":
        raise Unsupported(
            f"The position in {name(row['instId'])} is on isolated margin, which is kept outside "
            "the balance. Close it, or open it again on cross margin."
        )


def contracts(row: Any) -> Decimal:
    """A position's, below zero if it is short."""
    held = number(row["pos"] or 0)
    return -abs(held) if row["posSide"] == "short" else held


def detail(row: Any) -> PositionDetail:
    def figure(field: str) -> Decimal | None:
        return max(number(row.get(field) or 0), ZERO) or None

    margin = figure("imr") or figure("margin")
    return PositionDetail(
        figure("avgPx"), figure("markPx"), figure("liqPx"), margin, figure("lever")
    )


def tied_up(row: Any) -> dict[str, Decimal]:
    """By an open spot order."""
    if not ((rules := instruments.named(row["instId"])) and (price := optional(amount, row["px"]))):
        return {}
    left = amount(row["sz"]) - amount(row["accFillSz"])
    paid_in = name(row.get("tradeQuoteCcy") or rules.quote)
    return {paid_in: left * price} if row["side"] == "buy" else {rules.base: left}


def bill(row: Any) -> Activity | None:
    if row["type"] in _TRADES_AND_LOANS or row["subType"] in _FORCED_TRADES:
        return None
    asset, change = name(row["ccy"]), number(row["balChg"])
    if not change:
        return None
    other = (ActivityKind.REWARD, "Reward") if change > 0 else (ActivityKind.FEE, "Charge")
    kind, what = _BILLS.get(row["type"], other)
    rules = instruments.named(row["instId"]) if row.get("instId") else None
    symbol = rules.symbol if rules else ""
    return Activity(
        id=name(row["billId"]),
        kind=kind,
        time=from_ms(row["ts"]),
        description=text(f"{what} of {plain(change)} {asset}" + (symbol and f" on {symbol}")),
        movements={asset: change},
        symbol=symbol,
        raw=evidence(row),
    )


def last_funding(row: Any, now: datetime) -> tuple[Decimal, datetime]:
    """Its rate, and when it fell due. `fundingTime` is the coming one, unless that is late."""
    coming, following = from_ms(row["fundingTime"]), from_ms(row["nextFundingTime"])
    settled = row.get("settFundingRate") or row["fundingRate"]
    if coming > now:
        return number(settled), coming - (following - coming)
    return number(settled if row.get("settState") == "processing" else row["fundingRate"]), coming
