"""Trouble that shows only with the passing of time: outages, old doubts, unconfirmed cancels."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from orders.entry import kills
from orders.models import LogEntry, Order
from orders.risk.gate import FRESHNESS
from orders.rules.clock import is_recent
from orders.rules.events import Source
from orders.rules.terms import describe
from orders.signals import reporting_failure
from orders.store.journal import open_journal
from reconciliation import store
from reconciliation.in_doubt import doubts
from reconciliation.incidents import alerts, daily_loss, resuming, stakes, unexplained
from reconciliation.models import Alert, Cursor, Finding, SyncState
from reconciliation.rules.alert_kinds import AlertKind, Life, Severity
from reconciliation.rules.balances import SETTLING
from reconciliation.rules.feed import Feed
from reconciliation.status import Status, statuses

STREAM_PATIENCE = timedelta(seconds=10)
CANCEL_PATIENCE = timedelta(seconds=10)
STOP_PATIENCE = timedelta(seconds=10)
KILL_PATIENCE = timedelta(seconds=5)
STREAM_GRACE = timedelta(seconds=2)  # REST may simply have been quicker.
RESUBSCRIBE_GAP = timedelta(seconds=30)
# Each new subscription has every symbol's history read again, which the allowance must bear.
RESUBSCRIBE_GAP_PER_SYMBOL = timedelta(seconds=5)
# These wait for the end of a venue's daily closure, unless they began before it.
OF_A_CLOSED_VENUE = (
    AlertKind.OUTAGE,
    AlertKind.READ_FAILING,
    AlertKind.SYMBOL_UNCHECKED,
    AlertKind.CANCEL_UNCONFIRMED,
    AlertKind.FILLS_MISSING,
)

type Trouble = dict[tuple[AlertKind, str], dict[str, Any]]  # What to raise, by kind and cause.


def look_around() -> None:
    everyone = statuses()
    if not everyone:
        return
    now = everyone[0].now
    signs = store.signs_of_trouble(
        cancels_before=now - CANCEL_PATIENCE,
        stops_before=now - STOP_PATIENCE,
        doubts_before=now - doubts.PATIENCE,
        fills_before=now - FRESHNESS,
        now=now,
    )
    standing = store.standing_alerts()
    for status in everyone:
        pk = status.account.pk
        if _other_names(status, everyone):
            signs[pk].add("twice")
        _look_at(status, signs[pk], [each for each in standing if each.account_id == pk])
    if any(
        each.guide.life == Life.EVENT and each.last_seen_at < now - alerts.QUIET_SPELL
        for each in standing
    ):
        alerts.clear_quiet_events()


def _look_at(status: Status, signs: set[str], standing: list[Alert]) -> None:
    account = status.account
    if account.paper and not account.enabled:
        signs &= {"kills"}  # Its venue is not running, so nothing else can be settled.
    closure = account.capabilities.daily_closure
    if closure and closure.covers(status.now, doubts.PATIENCE):
        signs -= {"doubts"}  # They get their usual time once the venue can be asked.
    with reporting_failure(account.pk, "Looking for trouble"):
        _keep_alerts(status, _trouble(status, signs, standing), standing)
        if any(each.kind in daily_loss.KINDS for each in standing):
            daily_loss.end_alerts(account)
    # These need the account's lock, which the alerts do not.
    with reporting_failure(account.pk, "Following up on trouble"):
        if "kills" in signs:
            for kill in kills.unreached(account):
                kills.carry_out(kill)
        if "doubts" in signs:
            doubts.review(account.pk)
        if "suspense" in signs:
            unexplained.warn_of_overdue(account.pk)
        if "stream" in signs:
            _judge_stream(status)
        if "requests" in signs:
            resuming.void_outdated(account)


def _keep_alerts(status: Status, trouble: Trouble, standing: list[Alert]) -> None:
    standing = [each for each in standing if each.guide.watchdog_clears]
    lasting = {(AlertKind(a.kind), a.cause): a for a in standing if a.guide.life == Life.CONDITION}
    is_closed = bool(status.account.capabilities.closure_notice(status.now))
    for key, told in trouble.items():
        if is_closed and key[0] in OF_A_CLOSED_VENUE and key not in lasting:
            continue
        if key not in lasting or lasting[key].message != told["message"]:
            alerts.raise_alert(status.account, *key, **told)
    # An outage is over only once the feed is live again, so that a stumbling return is one alert.
    recovering = status.account.enabled and status.feed != Feed.LIVE
    for key, alert in lasting.items():
        if key not in trouble and not (key[0] == AlertKind.OUTAGE and recovering):
            alerts.clear(Alert.objects.filter(pk=alert.pk))


def _trouble(status: Status, signs: set[str], standing: list[Alert]) -> Trouble:
    trouble = _unreached_kill(status) if "kills" in signs else {}
    if not status.account.enabled:
        return trouble
    grave = (AlertKind.OUTAGE, Severity.CRITICAL)
    outage = _outage(status, is_known=any((a.kind, a.severity) == grave for a in standing))
    if outage:
        trouble[AlertKind.OUTAGE, ""] = outage
    trouble.update(_orders_at_risk(status, signs))
    if outage and outage["severity"] == Severity.CRITICAL:
        return trouble  # It is the cause of all the rest.
    trouble.update(_failing_reads(status))
    if "twice" in signs:
        others = ", ".join(_other_names(status, statuses()))
        message = f"{status.account} is the same account at the venue as {others}."
        trouble[AlertKind.CONNECTED_TWICE, ""] = {"message": message}
    if "symbols" in signs:
        trouble.update(_unchecked_symbols(status))
    if "fills" in signs:
        old = status.account.orders.missing_fills().filter(updated_at__lte=status.now - FRESHNESS)
        trouble.update(_about(status, AlertKind.FILLS_MISSING, "Fills are still missing for", old))
    return trouble


def _orders_at_risk(status: Status, signs: set[str]) -> Trouble:
    """An outage does not say what is at stake in it, so these stand beside it."""
    orders, trouble = status.account.orders, {}
    if "cancels" in signs:
        # Where an order ends by being forgotten, believing that can take the settling time.
        patience = CANCEL_PATIENCE + SETTLING * status.account.capabilities.forgets_unfilled_orders
        old = orders.being_cancelled().filter(cancel_requested_at__lte=status.now - patience)
        what = "The venue has not confirmed the cancel of"
        trouble.update(_about(status, AlertKind.CANCEL_UNCONFIRMED, what, old))
    if "stops" in signs:
        old = orders.awaited_stops().filter(created_at__lte=status.now - STOP_PATIENCE)
        trouble.update(
            _about(status, AlertKind.STOP_WAITING, "This stop is not known to rest:", old)
        )
    return trouble


def _other_names(status: Status, everyone: list[Status]) -> list[str]:
    """Those that were connected before it, so that a pair is one alert."""
    earlier = (each.account for each in everyone if each.account.pk < status.account.pk)
    return [each.name for each in earlier if each.enabled and each.is_same_as(status.account)]


def _failing_reads(status: Status) -> Trouble:
    return {
        (AlertKind.READ_FAILING, what): {"message": failure["problem"]}
        for what, failure in status.sync.pass_state.get("failing", {}).items()
        if failure["is_lasting"]
    }


def _unreached_kill(status: Status) -> Trouble:
    for kill in kills.unreached(status.account):
        if not is_recent(kill.entry.at, status.now, KILL_PATIENCE):
            message = (
                f"The kill by {kill.entry.actor} at {_clock(kill.entry.at)} has cancelled nothing "
                f"on {status.account}: its orders could not be changed in the database."
            )
            return {(AlertKind.KILL_UNREACHED, ""): {"message": message}}
    return {}


def _outage(status: Status, is_known: bool) -> dict[str, Any] | None:
    sync, account, now = status.sync, status.account, status.now
    # A short wait raises no alert, but one that is raised lasts to the end of the ban.
    if sync.blocked_until and sync.blocked_until > (now if is_known else now + STREAM_PATIENCE):
        until = timezone.localtime(sync.blocked_until + timedelta(seconds=59.5))
        message = (
            f"{account.capabilities.title} has banned this address for too many requests, "
            f"until about {until:%Y-%m-%d %H:%M %Z}. Orders and cancels are blocked until then."
        )
        return {"message": message, "severity": Severity.CRITICAL}
    # Time during which we were not running is not the venue's outage.
    running = now - account.started_at > FRESHNESS
    if status.feed == Feed.STALE and running and not _some_symbol_checked(status):
        since = _clock(status.reconciled_at or account.created_at)
        message = (
            f"{account.capabilities.title} has not confirmed this account since {since}. "
            "New orders are held, and cancels may not get through."
        )
        message += f" The last check: {sync.problem}" if sync.problem else ""
        return {"message": message, "severity": Severity.CRITICAL}
    down_since = status.stream_down_since
    if down_since and now - max(down_since, account.started_at) > STREAM_PATIENCE:
        message = (
            f"The stream has been down since {_clock(down_since)}. Polling keeps orders up to date."
        )
        message += f" The last try: {sync.stream_problem}" if sync.stream_problem else ""
        return {"message": message, "severity": Severity.WARNING}
    return None


def _some_symbol_checked(status: Status) -> bool:
    return status.account.instruments.filter(checked_at__gt=status.now - FRESHNESS).exists()


def _clock(time: datetime) -> str:
    return timezone.localtime(time).strftime("%H:%M:%S %Z")


def _unchecked_symbols(status: Status) -> Trouble:
    old = Q(instrument__checked_at__lt=status.now - FRESHNESS) | Q(instrument__checked_at=None)
    cursors = Cursor.objects.filter(old, instrument__account=status.account).exclude(problem="")
    cursors = cursors.filter(instrument__delisted_at=None)  # That has been told, and explains it.
    return {
        (AlertKind.SYMBOL_UNCHECKED, symbol): {"message": f"{symbol} cannot be checked: {problem}"}
        for symbol, problem in cursors.values_list("instrument__symbol", "problem")
    }


def _about(status: Status, kind: AlertKind, what: str, troubled: QuerySet[Order]) -> Trouble:
    orders = list(troubled.order_by("pk")[:1000])
    if not orders:
        return {}
    worst, stake = stakes.of_orders(orders, status.account)
    more = f", and {len(orders) - 1} more" if len(orders) > 1 else ""
    why = worst.held_reason or worst.doubt_reason
    message = f"{what} {worst}, {describe(worst.terms)}{more}. {why}".strip()
    return {(kind, ""): {"message": message, "order": worst, "stake": stake}}


def _judge_stream(status: Status) -> None:
    """A healed difference that the stream never brought as well shows that it has gone silent."""
    account, now = status.account, status.now
    owed = Finding.objects.filter(
        account=account, expected_on_stream=True, found_at__lte=now - STREAM_GRACE
    )
    with open_journal(account.pk):
        findings = list(owed.select_related("order")[:500])
        told = LogEntry.objects.filter(source=Source.STREAM)
        missed = [
            each
            for each in findings
            if not told.filter(order=each.order, recorded_at__gte=each.found_at).exists()
        ]
        judged = Finding.objects.filter(pk__in=[each.pk for each in findings])
        judged.exclude(pk__in=[each.pk for each in missed]).update(kind=Finding.Kind.SETTLING)
        judged.update(expected_on_stream=False)
        # A stream that has dropped since then has already answered for it.
        connected_at = status.sync.stream_connected_at
        if missed and connected_at and connected_at < missed[-1].found_at:
            message = f"The stream looked healthy, but missed an update to {missed[-1].order}."
            alerts.raise_alert(
                account, AlertKind.STREAM_SILENT, "", message, order=missed[-1].order
            )
            gap = max(RESUBSCRIBE_GAP, RESUBSCRIBE_GAP_PER_SYMBOL * account.instruments.count())
            recently = Q(resubscribe_asked_at__gt=now - gap)
            SyncState.objects.filter(pk=account.pk).exclude(recently).update(
                resubscribe_asked_at=now
            )
