"""Sending what is due. A notice is marked sent only after it was: it may come twice, but comes."""

import logging
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.db.models import QuerySet
from django.utils import timezone

from madaiops.notifications import bulletins, carrier, store, summaries, wording
from madaiops.notifications.models import Channel, Notice
from madaiops.notifications.queue import GATHER_FOR, REPEAT_AFTER, wants_repeating
from madaiops.notifications.wording import Message
from orders.signals import is_outage, notify
from reconciliation.models import Alert

logger = logging.getLogger(__name__)

HOLD = timedelta(seconds=carrier.SEND_SECONDS + 15)
LONGEST_BACKOFF_SECONDS = 60
PER_MESSAGE = 10

type Batch = tuple[list[Notice], Callable[[], Message]]


def deliver(channel_id: int) -> None:
    """Send one message, unless another process holds the channel."""
    if not store.hold_if_ready(channel_id, now := timezone.now(), until=now + HOLD):
        return
    row = Channel.objects.filter(pk=channel_id)
    for channel in row:
        notices, write = _next_batch(channel)
        if notices:
            _record(channel, notices, _send(channel, write))
    row.update(held_until=timezone.now())


def _send(channel: Channel, write: Callable[[], Message]) -> str:
    """A fault of our own counts as the channel's failure, so that it too raises an alert."""
    try:
        return carrier.send(channel.sealed_url, write())
    except Exception as error:
        if is_outage(error):
            raise
        # Not its words, which may quote the URL.
        problem = f"MadaiOps failed to write or send the message ({type(error).__name__})."
        logger.error("%s", problem, extra={"channel": channel.name})
        return problem


def _next_batch(channel: Channel) -> Batch:
    """Of alerts and bulletins, whichever has waited longer, so that neither starves the other.
    A summary waits for both."""
    due = channel.due_notices()
    if tests := list(due.filter(alert=None, entry=None, day=None)):
        return tests, lambda: wording.TEST
    oldest = due.filter(day=None).order_by("due_at", "pk").first()
    if not oldest and (summary := due.order_by("day").first()) and summary.day:
        return [summary], partial(summaries.write, channel, summary.day)
    return _bulletins(due) if oldest and oldest.entry_id else _alerts(channel, due)


def _bulletins(due: QuerySet[Notice]) -> Batch:
    waiting = list(due.exclude(entry=None).select_related("entry__account"))
    first = bulletins.gather(each.entry for each in waiting if each.entry)[:PER_MESSAGE]
    told = {entry.pk for each in first for entry in (each.entry, *each.pauses)}
    notices = [each for each in waiting if each.entry_id in told]
    return notices, partial(wording.of_bulletins, first)


def _alerts(channel: Channel, due: QuerySet[Notice]) -> Batch:
    # "critical" sorts before "warning".
    urgent_first = due.exclude(alert=None).order_by("is_repeat", "alert__severity", "due_at", "pk")
    notices = []
    for notice in urgent_first.select_related("alert__account")[:PER_MESSAGE]:
        if notice.alert and _is_still_wanted(channel, notice, notice.alert):
            notices.append(notice)
        else:
            _unchanged(notice).update(due_at=None)
    return notices, partial(wording.of_alerts, notices)


def _is_still_wanted(channel: Channel, notice: Notice, alert: Alert) -> bool:
    is_for_an_answer = notice.is_repeat or channel.minutes_before(alert)
    return channel.hears(alert) and (wants_repeating(alert) or not is_for_an_answer)


def _record(channel: Channel, notices: list[Notice], problem: str) -> None:
    """In no transaction: holding two notices, it could deadlock with the alerts of a break."""
    now, failures = timezone.now(), channel.failures + 1 if problem else 0
    backoff = min(2**failures - 1, LONGEST_BACKOFF_SECONDS)
    Channel.objects.filter(pk=channel.pk).update(
        tried_at=now, problem=problem, failures=failures, retry_at=now + timedelta(seconds=backoff)
    )
    for notice in notices:
        if not (notice.alert or notice.entry or notice.day):
            notice.delete()  # Whoever pressed the button sees the outcome, so no retry.
        elif not problem:
            _mark_sent(notice)
    notify(None, "alerts")


def _mark_sent(notice: Notice) -> None:
    now = timezone.now()
    again = now + REPEAT_AFTER if notice.alert and wants_repeating(notice.alert) else None
    if not _unchanged(notice).update(sent_at=now, is_repeat=True, due_at=again):
        # A revision came meanwhile. If it was no worse, it left the notice due as it was.
        no_worse = Notice.objects.filter(pk=notice.pk, due_at=notice.due_at)
        no_worse.update(sent_at=now, due_at=now + GATHER_FOR)


def _unchanged(notice: Notice) -> QuerySet[Notice]:
    return Notice.objects.filter(pk=notice.pk, revision=notice.revision)
