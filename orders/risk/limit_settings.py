"""Setting and clearing pre-trade limits. `limits` enforces them."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from orders import audit
from orders.audit import Actor
from orders.errors import Invalid
from orders.models import Account, Limits
from orders.rules.terms import check_size, find_symbol
from orders.signals import notify
from orders.store import strategies
from orders.store.journal import open_journal
from venues.types import InstrumentSpec, plain

DESCRIPTIONS = {
    "max_order_value": "the most that one order may be worth, in the quote asset",
    "max_position": "the largest position by symbol, long or short, if every live order fills",
    "max_position_value": "the same for every symbol, as a value in the quote asset",
    "max_daily_loss": "the most to lose in a day, unrealized results included, in the account's "
    "currency; then only exits pass",
    "max_open_orders": "how many orders may be open at once",
    "max_orders_per_10s": "how many orders may come within 10 s",
    "max_identical_per_10s": "how many identical orders within 10 s; one more pauses the strategy",
    "collar_percent": "how far a buy may be priced above the market, or a sell below it",
    "max_distance_percent": "how far a price may lie from the market, either way",
    "allowed_symbols": "the only symbols that may be traded",
}
DEFAULTS = {"collar_percent": Decimal(10), "max_orders_per_10s": 300, "max_identical_per_10s": 40}
COUNTS = ("max_open_orders", "max_orders_per_10s", "max_identical_per_10s")
AMOUNTS = (
    "max_order_value",
    "max_position_value",
    "max_daily_loss",
    "collar_percent",
    "max_distance_percent",
)
LARGEST_COUNT = 1_000_000_000


def set_defaults(account: Account) -> None:
    Limits.objects.create(account=account, **DEFAULTS)


def set_limits(
    account: Account, strategy: str, changes: dict[str, Any], actor: Actor, merge: bool = False
) -> Limits:
    """Change the limits that are named, by their `Limits` field; None removes one.

    `max_position` is a dict of Decimal by symbol, and `allowed_symbols` a list of symbols.
    With `merge`, symbols that `max_position` does not name keep their limit.
    """
    with open_journal(account.pk):
        strategy = strategies.register(account.pk, strategy)
        limits = account.limits.filter(strategy=strategy).first()
        limits = limits or Limits(account=account, strategy=strategy)
        before = {name: _shown(getattr(limits, name, None)) for name in changes}
        for name, value in changes.items():
            cleaned = _cleaned(account, name, value)
            if name == "max_position":
                sizes = {**(limits.max_position if merge and value else {}), **cleaned}
                cleaned = {symbol: size for symbol, size in sizes.items() if size}
            if name == "max_daily_loss" and (
                cleaned is None or cleaned > (limits.max_daily_loss or 0)
            ):
                limits.loss_reached_until = None  # The next check judges it afresh.
            setattr(limits, name, cleaned)
        limits.save()
        after = {name: _shown(getattr(limits, name)) for name in changes}
        audit.record(actor, "limits set", account, strategy, before=before, after=after)
        notify(account.pk, "status")
    return limits


def clear_limits(account: Account, strategy: str | None, actor: Actor) -> None:
    """Remove one strategy's limits, or with None all of the account's, the defaults too."""
    with open_journal(account.pk):
        chosen = account.limits.all()
        if strategy is not None:
            chosen = chosen.filter(strategy=strategies.find(account.pk, strategy))
        chosen.delete()
        audit.record(actor, "limits cleared", account, strategy or "")
        notify(account.pk, "status")


def _cleaned(account: Account, name: str, value: Any) -> Any:
    followed = [each.rules for each in account.instruments.all()]
    if name == "allowed_symbols":
        return sorted(_symbols(name, value or (), followed))
    if name == "max_position":
        for size in (value or {}).values():
            if size is not None:
                check_size(name, size)
        return {
            symbol: _shown(value[typed])
            for symbol, typed in _symbols(name, value or (), followed).items()
        }
    if name not in (*COUNTS, *AMOUNTS):
        raise Invalid("there is no such limit", field=name)
    if value is not None and name in COUNTS and not 0 < value <= LARGEST_COUNT:
        raise Invalid(f"must be from 1 to {LARGEST_COUNT}", field=name)
    if value is not None and name in AMOUNTS:
        check_size(name, value)
    return value


def _symbols(
    limit: str, spellings: Iterable[str], followed: list[InstrumentSpec]
) -> dict[str, str]:
    """Each symbol, with how it was typed."""
    found: dict[str, str] = {}
    for typed in spellings:
        symbol = find_symbol(typed, followed).symbol
        if found.setdefault(symbol, typed) != typed:
            twice = f"{symbol} is given twice, as {found[symbol][:40]} and as {typed[:40]}"
            raise Invalid(twice, field=limit)
    return found


def _shown(value: Any) -> Any:
    return plain(value) if isinstance(value, Decimal) else value
