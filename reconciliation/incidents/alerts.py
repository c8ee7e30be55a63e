"""Raising, acknowledging and clearing alerts.

An acknowledgement covers what the person saw. Whatever goes beyond that is a new revision of the
alert, which needs its own acknowledgement and sends its own message.
"""

import logging
from collections.abc import Iterable, Mapping
from datetime import timedelta
from decimal import Decimal

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone

from orders import audit
from orders.audit import SYSTEM, Actor
from orders.errors import Invalid
from orders.models import Account, AuditEntry, Order
from orders.rules.names import clean_note
from orders.signals import notify
from reconciliation.incidents.stakes import NOTHING, Stake
from reconciliation.models import Alert
from reconciliation.rules.alert_guides import GUIDES
from reconciliation.rules.alert_kinds import AlertKind, Life, Severity

logger = logging.getLogger(__name__)

QUIET_SPELL = timedelta(minutes=5)
LULL = timedelta(minutes=1)  # After it, a repeat is a recurrence even of trouble that drags on.
GROWTH = Decimal("1.1")  # Less than this may be the price alone.
NOTED, ACKNOWLEDGED, RENEWED = "note added", "alert acknowledged", "alert renewed"
_EVENT_KINDS = [kind for kind, guide in GUIDES.items() if guide.life == Life.EVENT]

# Sent with `alert` and `is_worse`, inside the transaction, for each revision of an alert.
alert_raised = Signal()


@transaction.atomic
def raise_alert(
    account: Account,
    kind: AlertKind,
    cause: str,
    message: str,
    *,
    order: Order | None = None,
    stake: Stake = NOTHING,
    severity: Severity | None = None,
) -> Alert:
    """A repeat of a cause that has not cleared goes on its alert."""
    now, severity = timezone.now(), severity or GUIDES[kind].severity
    told = {"message": message, "at_stake": stake.text, "stake_usd": stake.usd, "order": order}
    alert, is_new = Alert.objects.select_for_update(no_key=True).get_or_create(
        account=account,
        kind=kind,
        cause=cause,
        cleared_at=None,
        defaults={**told, "severity": severity, "raised_at": now, "last_seen_at": now},
    )
    is_worse = is_new or _is_worse(alert, severity, stake)
    is_news = is_worse or _recurs(alert)
    if not is_new:
        _take_repeat(alert, message, order, stake, severity)
        if is_news:
            _renew(alert, message)
        alert.save()
    if is_news:
        alert_raised.send(None, alert=alert, is_worse=is_worse)
        about = {"account": account.name, "alert": kind, "order_id": alert.order_id}
        transaction.on_commit(lambda: logger.warning("%s", message, extra=about))
    notify(account.pk, "alerts")
    return alert


def raise_for_all(
    kind: AlertKind, cause: str, message: str, severity: Severity | None = None
) -> Alert | None:
    """An alert needs an account. One stands for all, so that one trouble makes one message."""
    standing = Alert.objects.filter(kind=kind, cause=cause, cleared_at=None).first()
    accounts = Account.objects.order_by("-enabled", "paper", "pk")
    account = standing.account if standing else accounts.first()
    return raise_alert(account, kind, cause, message, severity=severity) if account else None


def _is_worse(alert: Alert, severity: Severity, stake: Stake) -> bool:
    has_grown = stake.usd is not None and stake.usd > (alert.stake_usd or 0) * GROWTH
    return has_grown or severity == Severity.CRITICAL != alert.severity


def _recurs(alert: Alert) -> bool:
    if alert.guide.life == Life.CONDITION:
        return False
    return not alert.guide.drags_on or timezone.now() - alert.last_seen_at > LULL


def _take_repeat(
    alert: Alert, message: str, order: Order | None, stake: Stake, severity: Severity
) -> None:
    """A condition says how things stand now. Other alerts go on leading with their worst."""
    is_condition = alert.guide.life == Life.CONDITION
    is_lesser = alert.stake_usd is not None and (stake.usd or 0) < alert.stake_usd
    if is_lesser and not is_condition:
        alert.latest = message
    else:
        alert.message, alert.at_stake, alert.latest = message, stake.text, ""
        alert.order_id = order.pk if order else alert.order_id
    # A condition's growth is measured from what was last told, so that a creep is told too.
    if _is_worse(alert, severity, stake) or not (is_lesser or is_condition):
        alert.stake_usd = max(filter(None, (stake.usd, alert.stake_usd)), default=None)
    if severity == Severity.CRITICAL:
        alert.severity = severity
    alert.count += not is_condition
    alert.last_seen_at = timezone.now()


def _renew(alert: Alert, why: str) -> None:
    if alert.acknowledged_at:
        audit.record(SYSTEM, RENEWED, alert.account, str(alert), note=why)
    alert.revision, alert.renewed_at = alert.revision + 1, timezone.now()
    alert.acknowledged_by, alert.acknowledged_at, alert.note = None, None, ""


@transaction.atomic
def acknowledge(
    alert_ids: Iterable[int], actor: Actor, note: str = "", seen: Mapping[int, int] | None = None
) -> int:
    """The first acknowledgement stands. `seen` has the revision that the person was shown, by the
    alert's id. Says how many were acknowledged."""
    note, now, seen = clean_note(note, "note"), timezone.now(), seen or {}
    waiting = Alert.objects.filter(pk__in=list(alert_ids), acknowledged_at=None).order_by("pk")
    locked = waiting.select_for_update(of=["self"], no_key=True).select_related("account")
    alerts = [each for each in locked if seen.get(each.pk, each.revision) == each.revision]
    for alert in alerts:
        alert.acknowledged_by, alert.acknowledged_at, alert.note = actor.name, now, note
        alert.save(update_fields=["acknowledged_by", "acknowledged_at", "note"])
        audit.record(actor, ACKNOWLEDGED, alert.account, str(alert), note=note)
        notify(alert.account_id, "alerts")
    return len(alerts)


@transaction.atomic
def add_note(alert: Alert, actor: Actor, note: str) -> None:
    if not (note := clean_note(note, "note")):
        raise Invalid("write something", field="note")
    last = story(alert).last()
    if not last or (last.action, last.actor, last.detail["note"]) != (NOTED, actor.name, note):
        audit.record(actor, NOTED, alert.account, str(alert), note=note)
        notify(alert.account_id, "alerts")


def story(alert: Alert) -> QuerySet[AuditEntry]:
    """Its notes, acknowledgements and renewals, oldest first. Each has a `note` in its detail."""
    actions = (NOTED, ACKNOWLEDGED, RENEWED)
    return AuditEntry.objects.filter(action__in=actions, subject=str(alert)).order_by("pk")


def clear(alerts: QuerySet[Alert]) -> None:
    for alert_id, account_id in alerts.filter(cleared_at=None).values_list("pk", "account_id"):
        if alerts.filter(pk=alert_id, cleared_at=None).update(cleared_at=timezone.now()):
            notify(account_id, "alerts")


def clear_quiet_events() -> None:
    quiet_since = timezone.now() - QUIET_SPELL
    clear(Alert.objects.filter(kind__in=_EVENT_KINDS, last_seen_at__lt=quiet_since))
