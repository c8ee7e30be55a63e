"""What each anomaly that `orders` reports means for an operator: a break or only an alert."""

from datetime import timedelta
from typing import Any

from django.dispatch import receiver
from django.utils.dateparse import parse_datetime

from orders.audit import SYSTEM
from orders.models import Account, Order
from orders.rules.events import AnomalyKind
from orders.rules.terms import describe
from orders.signals import Anomaly, anomaly_found, lock_is_stuck
from orders.store.journal import AccountLocked, open_journal
from reconciliation.incidents import stakes
from reconciliation.incidents.alerts import raise_alert
from reconciliation.incidents.breaks import enter, raise_break
from reconciliation.incidents.outside_stops import came_of_an_accepted_stop
from reconciliation.models import Finding, Resolution
from reconciliation.rules.alert_guides import GUIDES
from reconciliation.rules.alert_kinds import ABOUT_A_STRATEGY, AlertKind, Life
from venues.types import ZERO, plain

SECOND_TRY = timedelta(milliseconds=500)
# An adopted order that proves to be ours settles the break of its adoption.
_SETTLES = {
    AnomalyKind.MERGED: AlertKind.FOREIGN_ORDER,
    AnomalyKind.RECLAIMED: AlertKind.UNRECORDED_ORDER,
}


@receiver(lock_is_stuck)
def alert_about_lock(account_id: int, **kwargs: Any) -> None:
    try:
        with open_journal(account_id, SECOND_TRY):
            return  # The wait spanned a freeze of PostgreSQL, or the lock has just been let go.
    except AccountLocked:
        account = Account.objects.get(pk=account_id)
        message = f"Something holds the lock of {account} in the database. Orders and cancels fail."
        raise_alert(account, AlertKind.ACCOUNT_LOCKED, "", message)


@receiver(anomaly_found)
def judge(anomaly: Anomaly, **kwargs: Any) -> None:
    account, order = anomaly.account, anomaly.order
    is_foreign = anomaly.kind == AnomalyKind.FOREIGN_ORDER
    if is_foreign and (account.watched or (order and came_of_an_accepted_stop(order))):
        return
    if order and anomaly.kind in _SETTLES:
        for finding in order.findings.unresolved_breaks().filter(cause=_SETTLES[anomaly.kind]):
            enter(account, finding, Resolution.Verdict.SETTLED, SYSTEM, anomaly.detail)
        return
    kind = AlertKind(anomaly.kind)
    if order is None:
        # It pauses the strategy, so a repeat is a new incident.
        cause = f"{anomaly.strategy}:{account.pauses.latest('pk').pk}"
        raise_alert(account, kind, cause, f"{anomaly.detail}.")
        return
    summary = _summary(kind, order, anomaly)
    stake = stakes.of_order(order, account.instruments.get(symbol=order.symbol))
    theirs = {name: value for name, value in anomaly.theirs.items() if value}
    evidence: dict[str, Any] = {
        "order": order,
        "ours": anomaly.ours or {"order": "no record"},
        "venue_time": parse_datetime(theirs.pop("time", "")),
        "theirs": theirs,
    }
    if is_foreign and account.shared:
        account.findings.create(
            kind=Finding.Kind.EXPLAINED,
            cause=kind,
            summary=summary,
            at_stake=stake.text,
            **evidence,
        )
        raise_alert(account, AlertKind.SHARED_ACTIVITY, "", summary, order=order, stake=stake)
    elif GUIDES[kind].life == Life.BREAK:
        trade_id = theirs.get("trade_id", "") if anomaly.kind == AnomalyKind.BUST else ""
        raise_break(
            account, kind, f"{kind}:{order.pk}:{trade_id}", summary, stake=stake, **evidence
        )
    else:
        # A bot that says its target at every bar is one alert.
        cause = f"{order.strategy}:{order.symbol}" if kind in ABOUT_A_STRATEGY else str(order.pk)
        raise_alert(account, kind, cause, summary, order=order, stake=stake)


def _summary(kind: AlertKind, order: Order, anomaly: Anomaly) -> str:
    detail = anomaly.detail
    if kind == AlertKind.ILLEGAL_TRANSITION:
        detail = f"It is {order.state}, and the report says {anomaly.theirs.get('status', 'more')}."
    what = describe(order.terms)
    if kind == AlertKind.TARGET_MISSED:
        what = f"{order.strategy} to hold {plain(order.target_position or ZERO)} {order.symbol}"
    return f"{GUIDES[kind].title}: {order}, {what}. {detail}".strip()
