"""One page for the next shift: what is open, and what has happened."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.fields import read
from madaiops.dashboard.incidents.alerts import most_urgent
from madaiops.dashboard.incidents.forms import HOURS, HandoverForm, NoteForm
from madaiops.dashboard.live import region
from madaiops.dashboard.shell import asked_to_resume
from madaiops.dashboard.submitting import read_or_404, serve
from madaiops.notifications import bulletins
from orders import audit
from orders.entry import kills
from orders.errors import Invalid
from orders.models import AuditEntry, Kill, Order
from orders.rules.names import clean_note
from orders.signals import notify
from reconciliation.incidents import alerts
from reconciliation.models import Alert, Announcement, Finding
from reconciliation.status import statuses

SHOWN = 50
ENTRIES_SHOWN = 200
KILLS_LOOKED_AT = 200
UNEXPLAINED_FOR = timedelta(days=7)
SHIFT_NOTE = "shift note"
HAPPENINGS = (
    *bulletins.ACTIONS,
    *(alerts.NOTED, alerts.ACKNOWLEDGED, alerts.RENEWED, SHIFT_NOTE),
    *("break resolved", "resolution reversed", "resume void", "instrument changed"),
    *("transfer announced", "announcement withdrawn", "limits set", "limits cleared"),
)


@requires(Role.VIEWER, to_change=Role.OPERATOR)
def page(request: HttpRequest) -> HttpResponse:
    @transaction.atomic
    def note() -> str:
        if not (words := clean_note(read(NoteForm(request.POST))["note"], "note")):
            raise Invalid("write something", field="note")
        audit.record(actor_of(request), SHIFT_NOTE, note=words)
        notify(None, "alerts")
        return "Your note is added."

    hours = read_or_404(HandoverForm(request.GET))["hours"] or HOURS[1]
    return serve(request, "incidents/handover.html", {"hours": hours, "spans": HOURS}, note)


@region("incidents/handover.html#open", topics=["alerts", "status"], gap_seconds=1)
def still_open() -> dict[str, Any]:
    every = statuses()
    unexplained = Finding.objects.filter(
        account__in=[each.account for each in every],
        kind=Finding.Kind.UNEXPLAINED,
        found_at__gte=timezone.now() - UNEXPLAINED_FOR,
        resolved_at=None,
    )
    sources = {
        "alerts": most_urgent(Alert.objects.all()),
        "breaks": Finding.objects.unresolved_breaks().order_by("found_at"),
        "doubts": Order.objects.in_doubt().order_by("doubt_since"),
        "announcements": Announcement.objects.open(),
        "unexplained": unexplained.order_by("-found_at"),
    }
    found: dict[str, list[Any]] = {
        name: list(rows.select_related("account")[: SHOWN + 1]) for name, rows in sources.items()
    }
    lists = {name: rows[:SHOWN] for name, rows in found.items()}
    lists |= {
        "alerts": _with_notes(lists["alerts"]),
        "pauses": [(each.account, pause) for each in every for pause in each.pauses],
        "requests": asked_to_resume(every),
        "kills": _unfinished_kills(),
    }
    return {
        **lists,
        "is_calm": not any(lists.values()),
        "cut_short": [name for name, rows in found.items() if len(rows) > SHOWN],
        "shown": SHOWN,
    }


@region("incidents/handover.html#lately", topics=["alerts", "status"], gap_seconds=1)
def lately(hours: int) -> dict[str, Any]:
    since = timezone.now() - timedelta(hours=hours)
    told = AuditEntry.objects.filter(action__in=HAPPENINGS, at__gte=since)
    entries = list(told.select_related("account").order_by("-at")[:ENTRIES_SHOWN])
    newest = Alert.objects.select_related("account").order_by("-pk")[:SHOWN]
    raised = [each for each in newest if each.raised_at >= since]
    lines: list[tuple[datetime, bulletins.Bulletin | None, Alert | None]] = [
        *((each.entry.at, each, None) for each in bulletins.gather(entries)),
        *((each.raised_at, None, each) for each in raised),
    ]
    return {
        "lines": sorted(lines, key=lambda line: line[0])[::-1],
        "more": len(entries) == ENTRIES_SHOWN or len(raised) == SHOWN,
    }


def _with_notes(shown: list[Alert]) -> list[tuple[Alert, list[AuditEntry]]]:
    """However old they are: an alert may outlast many shifts."""
    notes = defaultdict(list)
    if shown:
        written = AuditEntry.objects.filter(
            action__in=(alerts.NOTED, alerts.ACKNOWLEDGED),
            subject__in=[str(each) for each in shown],
            at__gte=min(each.raised_at for each in shown),
        )
        for entry in written.exclude(detail__note="").order_by("pk"):
            notes[entry.subject].append(entry)
    return [(each, notes[str(each)]) for each in shown]


def _unfinished_kills() -> list[tuple[AuditEntry, kills.KillTally]]:
    entry_ids = set(Kill.objects.filter(reached_at=None).values_list("entry", flat=True))
    cancelling = Order.objects.open().filter(cancel_requested_at__isnull=False)
    if order_ids := set(cancelling.values_list("pk", flat=True)):
        latest = Kill.objects.order_by("-pk").values_list("entry", "order_ids")[:KILLS_LOOKED_AT]
        entry_ids |= {entry_id for entry_id, asked in latest if order_ids.intersection(asked)}
    entries = AuditEntry.objects.filter(pk__in=entry_ids).select_related("account").order_by("pk")
    return [(entry, kills.tally(entry)) for entry in entries]
