"""Trouble that only a bot or a log would know of: refused orders, and errors of our own."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from orders.models import Account
from orders.signals import Refused, order_refused, work_failed
from orders.store.wakeups import redis
from reconciliation.incidents import stakes
from reconciliation.incidents.alerts import raise_alert
from reconciliation.rules.alert_kinds import AlertKind, Severity

BLIP = timedelta(seconds=10)
REFUSALS_IN_A_ROW = 3
LONGEST_RUN = timedelta(days=3)


@receiver(order_refused)
def alert_about_refusals(refused: Refused, **kwargs: Any) -> None:
    """One refusal is a bot's daily bread. A long wait in vain is not, nor is a run of them."""
    account, order = refused.account, refused.order
    has_waited = order and timezone.now() - order.created_at >= BLIP
    if not (has_waited or _ends_a_long_run(refused)):
        return
    where = f" on {refused.symbol}" if refused.symbol else ""
    message = f"Orders of {refused.strategy}{where} are not getting through. The last: "
    instrument = account.instruments.filter(symbol=refused.symbol).first()
    raise_alert(
        account,
        AlertKind.ORDERS_REFUSED,
        f"{refused.strategy}:{refused.symbol}",
        message + refused.reason,
        order=order,
        stake=stakes.of_order(order, instrument) if order and instrument else stakes.NOTHING,
    )


def _ends_a_long_run(refused: Refused) -> bool:
    """Runs are counted in Redis, so that a flood of refusals writes nothing to PostgreSQL."""
    account, now = refused.account, timezone.now()
    key = f"madaiops:refused:{account.id_prefix}:{account.pk}:{refused.strategy}:{refused.symbol}"
    steps = redis().pipeline()
    steps.rpush(key, now.timestamp())
    steps.ltrim(key, 0, REFUSALS_IN_A_ROW - 1)
    steps.lindex(key, 0)
    steps.expire(key, LONGEST_RUN)
    count, _, first, _ = steps.execute()
    since = datetime.fromtimestamp(float(first), UTC)
    if count < REFUSALS_IN_A_ROW or abs(now - since) < BLIP:
        return False
    redis().delete(key)
    taken = account.orders.filter(strategy=refused.strategy, created_at__gte=since)
    taken = taken.filter(symbol=refused.symbol) if refused.symbol else taken
    return not taken.exclude(venue_order_id="").exclude(state="REJECTED").exists()


@receiver(work_failed)
def alert_about_error(account_id: int, what: str, error: Exception, **kwargs: Any) -> None:
    """The error's own words may quote a secret, so they stay in the log, which hides those."""
    account, kind = Account.objects.get(pk=account_id), AlertKind.WORK_FAILED
    standing = account.alerts.filter(kind=kind, cause=what, cleared_at=None)
    is_lasting = standing.filter(raised_at__lte=timezone.now() - BLIP).exists()
    message = f"{what} has failed with {type(error).__name__}."
    raise_alert(account, kind, what, message, severity=Severity.CRITICAL if is_lasting else None)
