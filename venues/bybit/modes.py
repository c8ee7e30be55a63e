"""What in an account's settings and a key's rights is refused, or worth a warning."""

from collections.abc import Sequence
from typing import Any

from venues.bybit.markets import SETTLED_IN, contract_name
from venues.interface import Unsupported
from venues.payload import name, number, optional, text, whole
from venues.types import plain

KEY_ENDS_SOON_DAYS = 14


def check_type(info: Any) -> None:
    if whole(info["unifiedMarginStatus"]) == 1:
        raise Unsupported(
            "This is a classic account. Upgrade it to a Unified Trading Account at Bybit."
        )
    if info["marginMode"] not in ("REGULAR_MARGIN", "ISOLATED_MARGIN"):
        mode = text(info["marginMode"]).replace("_", " ").lower()
        raise Unsupported(
            f"This account is on {mode}. Change its margin mode at Bybit to Cross Margin or "
            "Isolated Margin."
        )


def check_spot_margin(state: Any) -> None:
    if whole(state["spotMarginMode"]):
        raise Unsupported(
            "Spot margin trading is on, so this account can borrow. Repay any loan, then turn "
            "Margin off on Bybit's spot trading page."
        )


def check_debts(coins: Sequence[Any]) -> None:
    for row in coins:
        if debt := optional(number, row.get("borrowAmount")):
            coin = name(row["coin"])
            raise Unsupported(
                f"This account has borrowed {plain(debt)} {coin}. Repay that at Bybit, or move "
                f"enough {coin} in to cover it and any unrealized loss."
            )


def check_one_way(positions: Sequence[Any]) -> None:
    for row in positions:
        if whole(row["positionIdx"]):
            raise Unsupported(
                f"{contract_name(row['symbol'])} is in hedge mode, where it has a long and a short "
                "position at once. Close its positions and orders, then choose One-Way Mode under "
                "Position Mode at Bybit, for all USDT perpetuals."
            )


def check_may_trade(key: Any) -> None:
    if whole(key["readOnly"]):
        raise Unsupported("This key is read-only, and may not trade. Make it Read-Write at Bybit.")
    if not (_has(key, "Spot", "SpotTrade") or _may_trade_contracts(key)):
        raise Unsupported(
            "This key may not trade. In Bybit's API Management, allow it Orders and Positions "
            "under Contract, and Trade under Spot."
        )


def key_warnings(key: Any, is_for_trading: bool) -> list[str]:
    warnings = []
    if _has(key, "Wallet", "Withdraw"):
        warnings.append("This key may withdraw. Take that right away in Bybit's API Management.")
    if is_for_trading and not _has(key, "Spot", "SpotTrade"):
        warnings.append("This key may not trade spot.")
    if is_for_trading and not _may_trade_contracts(key):
        warnings.append("This key may not trade perpetuals.")
    if 0 < (days := whole(key.get("deadlineDay") or 0)) <= KEY_ENDS_SOON_DAYS:
        warnings.append(f"This key expires in {days} days. One that is bound to an IP does not.")
    return warnings


def collateral_warnings(info: Any, coins: Sequence[Any]) -> list[str]:
    backing = [
        name(row["coin"])
        for row in coins
        if row["coin"] != SETTLED_IN and row.get("marginCollateral") and row.get("collateralSwitch")
    ]
    if not backing or info["marginMode"] == "ISOLATED_MARGIN":
        return []
    return [
        f"Perpetuals are also backed by {', '.join(backing)}. If their fees and losses pass the "
        f"account's {SETTLED_IN}, Bybit lends the rest, and the account is paused. To rule that "
        "out, use Isolated Margin or hold no other collateral."
    ]


def price_limit_warnings(settings: Any) -> list[str]:
    if settings["lpaPerp"] and not settings["lpaSpot"]:  # The two flags are opposites.
        return []
    return [
        "Bybit is set to move a limit price that is too far through the market, and an order with "
        "other terms than ours pauses the account. Turn that adjustment off in its trade settings."
    ]


def _may_trade_contracts(key: Any) -> bool:
    return _has(key, "ContractTrade", "Order") or _has(key, "Derivatives", "DerivativesTrade")


def _has(key: Any, group: str, right: str) -> bool:
    return right in (key["permissions"].get(group) or ())
