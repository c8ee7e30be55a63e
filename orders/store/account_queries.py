"""Reading an account and what hangs on it."""

from collections.abc import Collection
from datetime import datetime, timedelta

from orders.models import Account, Instrument, Limits, Pause
from orders.store import statements


def account(account_id: int) -> Account:
    return statements.load(Account, "id = %s", account_id)[0]


def all_accounts() -> list[Account]:
    return statements.load(Account, "true ORDER BY name")


def lock_account(account_id: int, wait: timedelta | None) -> Account:
    """Until the transaction ends. Without `wait`, the session's limit applies."""
    if wait:
        statements.query("SELECT set_config('lock_timeout', %s, true)", f"{wait.total_seconds()}s")
    return statements.load(Account, "id = %s FOR NO KEY UPDATE", account_id)[0]


def count_at_same_address(account: Account) -> int:
    return statements.prepared(
        "SELECT count(*) FROM orders_account "
        "WHERE enabled AND (venue, base_url, testnet) = (%s, %s, %s)",
        *(account.venue, account.base_url, account.testnet),
    )[0][0]


def instruments(account_id: int) -> list[Instrument]:
    return statements.load(Instrument, "account_id = %s ORDER BY id", account_id)


def mark_checked(instrument_ids: Collection[int], at: datetime) -> None:
    statements.update_where(Instrument, {"checked_at": at}, "id = ANY(%s)", list(instrument_ids))


def doubt_rules(account_id: int, symbols: Collection[str]) -> None:
    """The next pass reads them again."""
    if symbols:
        sure = Instrument.objects.filter(account=account_id, rules_in_doubt=False)
        sure.filter(symbol__in=symbols).update(rules_in_doubt=True)


def pauses_in_force(account_ids: Collection[int]) -> list[Pause]:
    where = "account_id = ANY(%s) AND lifted_at IS NULL ORDER BY id"
    return statements.load(Pause, where, list(account_ids))


def limits(account_id: int) -> list[Limits]:
    """The account's own first."""
    return statements.load(Limits, "account_id = %s ORDER BY strategy", account_id)
