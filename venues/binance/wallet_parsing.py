"""The rows of Binance's wallet lists, as activities. Pure functions.

Each gives None for a row that has not moved the spot wallet.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from venues.binance.capabilities import EARN_PREFIX
from venues.payload import amount, evidence, from_ms, name, number, rows, text, whole
from venues.types import ZERO, Activity, ActivityKind, plain


def _is_spot(row: Any) -> bool:
    """The lists have the Funding wallet's transfers too, as type 1, which move no spot balance."""
    return not whole(row.get("walletType") or 0)


def deposit(row: Any) -> Activity | None:
    # 6 is credited, though not yet free to withdraw.
    if whole(row["status"]) not in (1, 6) or not _is_spot(row):
        return None
    asset, received = name(row["coin"]), amount(row["amount"])
    return Activity(
        id=f"deposit:{name(row.get('id') or row['txId'])}",
        kind=ActivityKind.TRANSFER,
        time=from_ms(row.get("completeTime") or row["insertTime"]),
        description=f"Deposit of {plain(received)} {asset}",
        movements={asset: received},
        raw=evidence(row),
    )


def withdrawal(row: Any) -> Activity | None:
    """The balance falls when a withdrawal is asked for, long before it completes."""
    if whole(row["status"]) not in (0, 2, 4, 6, 7) or not _is_spot(row):
        return None
    asset, sent, fee = name(row["coin"]), amount(row["amount"]), amount(row["transactionFee"])
    time = datetime.fromisoformat(row["applyTime"])
    return Activity(
        id=f"withdrawal:{name(row['id'])}",
        kind=ActivityKind.TRANSFER,
        time=time.replace(tzinfo=UTC),
        description=f"Withdrawal of {plain(sent)} {asset}, with a fee of {plain(fee)}",
        movements={asset: -sent - fee},
        raw=evidence(row),
    )


def reward(row: Any) -> Activity:
    """Interest, an airdrop or a rebate. When a token is swapped, the old one is debited here."""
    asset, change = name(row["asset"]), number(row["amount"])
    if whole(row.get("direction", 1)) < 0:
        change = -abs(change)
    return Activity(
        id=f"{name(row.get('id') or row['tranId'])}:{asset}",
        kind=ActivityKind.REWARD,
        time=from_ms(row["divTime"]),
        description=text(f"{row.get('enInfo') or 'Distribution'}: {plain(change)} {asset}"),
        movements={asset: change},
        raw=evidence(row),
    )


def dust(row: Any) -> Activity:
    """Binance does not say whether its fee is already off the proceeds. If it is, taking it off
    leaves a small gain unexplained; not taking it off could leave a loss."""
    movements, sold = defaultdict[str, Decimal](Decimal), []
    for part in rows(row["userAssetDribbletDetails"]):
        sold.append(asset := name(part["fromAsset"]))
        movements[asset] -= amount(part["amount"])
        proceeds = amount(part["transferedAmount"]) - amount(part["serviceChargeAmount"])
        movements[name(part.get("targetAsset") or "BNB")] += proceeds
    return Activity(
        id=f"dust:{name(row['transId'])}",
        kind=ActivityKind.CONVERSION,
        time=from_ms(row["operateTime"]),
        description=text(f"Conversion of small amounts of {', '.join(sold)}"),
        movements=dict(movements),
        raw=evidence(row),
    )


def wallet_move(wallet: str, is_outgoing: bool, row: Any) -> Activity | None:
    if row["status"] != "CONFIRMED":
        return None
    asset, moved = name(row["asset"]), amount(row["amount"])
    way = "to" if is_outgoing else "from"
    return Activity(
        id=f"wallet:{name(row['type'])}:{name(row['tranId'])}",
        kind=ActivityKind.TRANSFER,
        time=from_ms(row["timestamp"]),
        description=f"Transfer of {plain(moved)} {asset} {way} the {wallet} wallet",
        movements={asset: -moved if is_outgoing else moved},
        raw=evidence(row),
    )


def flexible_subscription(row: Any) -> Activity | None:
    if row["status"] == "FAILED":
        return None
    paid, subscribed = _paid_from_spot(row), amount(row["amount"])
    return _flexible(row, "Subscription", row["purchaseId"], -paid, subscribed)


def flexible_redemption(row: Any) -> Activity | None:
    if row["status"] != "PAID":
        return None
    redeemed = amount(row["amount"])
    received = redeemed if row.get("destAccount", "SPOT") == "SPOT" else ZERO
    return _flexible(row, "Redemption", row["redeemId"], received, -redeemed)


def locked_subscription(row: Any) -> Activity | None:
    """A locked product does not show among the balances."""
    if row["status"] == "FAILED" or not (paid := _paid_from_spot(row)):
        return None
    asset = name(row["asset"])
    return Activity(
        id=f"earn:locked:{name(row['purchaseId'])}",
        kind=ActivityKind.TRANSFER,
        time=from_ms(row["time"]),
        description=f"Subscription of {plain(paid)} {asset} in Locked Earn",
        movements={asset: -paid},
        raw=evidence(row),
    )


def with_earn_units(activity: Activity, gaps: Mapping[str, Decimal]) -> Activity:
    """An LD balance may count units that are worth more than one coin each, and no record tells
    how many. Where a record explains all of its coin's gap, the LD gap does."""
    if not activity.id.startswith("earn:flexible:"):
        return activity
    asset = activity.raw["asset"]
    earn, movements = EARN_PREFIX + asset, activity.movements
    units, coins = gaps.get(earn, ZERO), movements.get(earn, ZERO)
    if gaps.get(asset, ZERO) == movements.get(asset, ZERO) and coins and 0 < units / coins < 1:
        return replace(activity, movements={**movements, earn: units})
    return activity


def _paid_from_spot(row: Any) -> Decimal:
    """Only a payment from both Spot and Funding names each part."""
    if row.get("amtFromSpot"):
        return amount(row["amtFromSpot"])
    return amount(row["amount"]) if row.get("sourceAccount", "SPOT") == "SPOT" else ZERO


def _flexible(row: Any, what: str, serial: Any, in_spot: Decimal, in_earn: Decimal) -> Activity:
    asset = name(row["asset"])
    movements = {asset: in_spot, EARN_PREFIX + asset: in_earn}
    return Activity(
        id=f"earn:flexible:{what.lower()}:{name(serial)}",
        # If the Funding wallet paid or was paid, money has come or gone.
        kind=ActivityKind.TRANSFER if in_spot + in_earn else ActivityKind.CONVERSION,
        time=from_ms(row["time"]),
        description=f"{what} of {plain(abs(in_earn))} {asset} in Flexible Earn",
        movements={key: change for key, change in movements.items() if change},
        raw=evidence(row),
    )
