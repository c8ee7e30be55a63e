"""The lists of Binance's wallet API that tell of changes to the spot wallet, and their limits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from enum import Enum, auto
from functools import partial
from typing import Any

from venues.binance import wallet_parsing as parse
from venues.budget import Tier
from venues.capabilities import RateLimit
from venues.rest import Endpoint
from venues.types import Activity

# Some lists are filtered by when a transfer began, which can be long before it completes.
LONGEST_TRANSFER = timedelta(days=7)
OTHER_WALLETS = {
    "FUNDING": "Funding",
    "UMFUTURE": "USD-M Futures",
    "CMFUTURE": "COIN-M Futures",
    "MARGIN": "Margin",
    "OPTION": "Options",
    "PORTFOLIO_MARGIN": "Portfolio Margin",
}


class Paging(Enum):
    OFFSET = auto()
    NUMBERED = auto()
    NONE = auto()  # A full reply is cut short, so ask about less time.


@dataclass(frozen=True, slots=True)
class WalletList:
    title: str
    endpoint: Endpoint
    parse_row: Callable[[Any], Activity | None]
    paging: Paging = Paging.NUMBERED
    page_size: int = 100
    rows_field: str = "rows"  # Empty if the reply is the list itself.
    params: Mapping[str, Any] = field(default_factory=dict)
    longest_span: timedelta = timedelta(days=89)
    kept_for: timedelta | None = None
    look_back: timedelta = timedelta(0)
    is_optional: bool = True


def _endpoint(path: str, weight: int) -> Endpoint:
    """Each has a limit of its own, so its 429 holds up neither trading nor another list."""
    return Endpoint(("sapi",), "GET", path, {path: weight}, Tier.URGENT, lane=path)


def _transfers(
    title: str, endpoint: Endpoint, parse_row: Callable[[Any], Activity | None]
) -> WalletList:
    return WalletList(
        title,
        endpoint,
        parse_row,
        Paging.OFFSET,
        page_size=1000,
        rows_field="",
        look_back=LONGEST_TRANSFER,
        is_optional=False,
    )


def _wallet_moves(wallet: str, is_outgoing: bool) -> WalletList:
    return WalletList(
        "Transfers between wallets",
        _endpoint("asset/transfer", 1),
        partial(parse.wallet_move, OTHER_WALLETS[wallet], is_outgoing),
        params={"type": f"MAIN_{wallet}" if is_outgoing else f"{wallet}_MAIN"},
        kept_for=timedelta(days=179),
    )


def _earn(path: str, parse_row: Callable[[Any], Activity | None]) -> WalletList:
    endpoint = _endpoint(f"simple-earn/{path}", 150)
    return WalletList("Earn records", endpoint, parse_row, longest_span=timedelta(days=29))


KEY_RIGHTS = _endpoint("account/apiRestrictions", 1)
WITHDRAWALS = _endpoint("capital/withdraw/history", 18_000)
# Earn's own list of rewards is not read: what it pays into Spot is among the distributions too.
LISTS = (
    _transfers("Deposits", _endpoint("capital/deposit/hisrec", 1), parse.deposit),
    _transfers("Withdrawals", WITHDRAWALS, parse.withdrawal),
    WalletList(
        "Rewards",
        _endpoint("asset/assetDividend", 10),
        parse.reward,
        Paging.NONE,
        page_size=500,
        params={"limit": 500},
    ),
    WalletList(
        "Dust conversions",
        _endpoint("asset/dribblet", 1),
        parse.dust,
        Paging.NONE,
        rows_field="userAssetDribblets",
        params={"accountType": "SPOT"},
    ),
    *(_wallet_moves(wallet, outgoing) for wallet in OTHER_WALLETS for outgoing in (True, False)),
    _earn("flexible/history/subscriptionRecord", parse.flexible_subscription),
    _earn("flexible/history/redemptionRecord", parse.flexible_redemption),
    _earn("locked/history/subscriptionRecord", parse.locked_subscription),
)
RATE_LIMITS = (
    RateLimit(WITHDRAWALS.path, 180_000, 1, per_account=True),
    *(
        RateLimit(path, 12_000, 60)
        for path in sorted({each.endpoint.path for each in LISTS} - {WITHDRAWALS.path})
    ),
)
