"""What a notification says. It is written when it is sent, so a late one is still true."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator

from madaiops.launcher.address import link
from madaiops.notifications import bulletins
from madaiops.notifications.bulletins import Bulletin
from madaiops.notifications.models import Notice
from orders.entry import kills
from reconciliation.models import Alert
from reconciliation.rules.alert_kinds import Severity

LONGEST_CAUSE = 600
_SUMMONS = re.compile(r"@(?=(?:everyone|here|channel|all|room)\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    tone: str  # An `apprise.NotifyType`.


TEST = Message("MadaiOps: a test", "This channel works. Alerts will arrive here.", "info")


def postgres_down(host: str) -> Message:
    return Message(
        "MadaiOps: PostgreSQL is down (critical)",
        f"PostgreSQL does not answer {host}, or takes no writes. Nothing can be placed or "
        "cancelled from there, and no alert can be raised. Open orders stay at their venues.\n"
        "Next: Look at PostgreSQL's log and at free disk space. If orders must go now, cancel "
        "them at the venue.",
        "failure",
    )


def postgres_back(host: str) -> Message:
    return Message(
        "MadaiOps: PostgreSQL is back",
        f"PostgreSQL takes writes from {host} again.\n"
        "Next: Look at the open orders. A cancel that failed meanwhile must be sent again.",
        "success",
    )


def of_alerts(notices: Sequence[Notice]) -> Message:
    """Alerts that are due together go in one message, so that a storm stays under rate limits."""
    alerts = [notice.alert for notice in notices if notice.alert]
    critical = any(alert.severity == Severity.CRITICAL for alert in alerts)
    lead = ""
    if all(each.is_repeat for each in notices):
        lead = "Still not acknowledged: "
    elif all(map(notices[0].channel.minutes_before, alerts)):
        lead = "Escalated, as nobody has acknowledged: "
    elif all(each.revision > 1 for each in alerts):
        lead = "Update: "
    parts = [(_headline(alert), _describe(alert)) for alert in alerts]
    return _message(lead, parts, "alerts", "failure" if critical else "warning")


def of_bulletins(news: Sequence[Bulletin]) -> Message:
    parts = []
    for each in news:
        title, lines, path = _tell(each)
        when = f"At {_at(each.entry.at)}."
        parts.append((f"{title} ({each.scope})", [*lines, when, link(path)]))
    is_good = all(each.entry.action == bulletins.APPROVED for each in news)
    return _message("", parts, "events", "success" if is_good else "warning")


def _message(lead: str, parts: list[tuple[str, list[str]]], plural: str, tone: str) -> Message:
    if len(parts) == 1:
        title, blocks = parts[0][0], [parts[0][1]]
    else:
        title, blocks = f"{len(parts)} {plural}", [[head, *lines] for head, lines in parts]
    body = "\n\n".join("\n".join(filter(None, lines)) for lines in blocks)
    return Message(f"MadaiOps: {lead}{title}", without_summons(body), tone)


def without_summons(text: str) -> str:
    """A bot's or a venue's words must not call a whole chat room."""
    return _SUMMONS.sub("@ ", text)


def _headline(alert: Alert) -> str:
    return f"{alert.guide.title} ({alert.scope}, {alert.severity})"


def _describe(alert: Alert) -> list[str]:
    lines = [_short(alert.message)]
    if alert.latest:
        lines.append(f"New: {_short(alert.latest)}")
    elif alert.revision > 1:
        lines[0] = f"New: {lines[0]}"
    if alert.at_stake:
        lines.append(f"At stake: {_short(alert.at_stake)}.")
    lines += [f"Next: {alert.guide.advice}", f"Raised {_at(alert.raised_at)}."]
    if alert.count > 1:
        lines.append(f"It has happened {alert.count} times, last at {_at(alert.last_seen_at)}.")
    if alert.acknowledged_by:
        lines.append(f"Acknowledged by {alert.acknowledged_by}.")
    if alert.cleared_at:
        lines.append(f"Cleared {_at(alert.cleared_at)}.")
    return [*lines, link(reverse("alert", args=[alert.pk]))]


def _tell(bulletin: Bulletin) -> tuple[str, list[str], str]:
    """Its title, its lines and its page."""
    entry, what = bulletin.entry, bulletin.scope
    who, detail = entry.actor, entry.detail
    if entry.subject:
        what = f"strategy {entry.subject} on {what}"
    why = bulletin.words and f"Reason: {_short(bulletin.words)}"
    checklist = reverse("resume", args=[] if bulletin.is_for_all else [bulletin.scope])
    match entry.action:
        case bulletins.PAUSED:
            lines = [f"{who} paused {what}. Open orders and positions stay.", why]
            return "Paused", [*lines, "Next: Ask to resume when it is safe."], checklist
        case kills.ACTION:
            stops = "so do their stops" if detail.get("keep_stops") else "their stops are cancelled"
            lines = [
                f"{who} killed {what}. Positions stay, and {stops}.",
                why,
                f"Cancels so far: {kills.tally(entry)}.",
                "Next: Watch the tally until nothing can fill, then look at the positions.",
            ]
            return "Kill", lines, reverse("tally", args=[entry.pk])
        case bulletins.REQUESTED:
            lines = [f"{who} asks to resume {what}.", why]
            return "Approval wanted", [*lines, "Next: An approver approves or declines."], checklist
        case bulletins.APPROVED:
            whose = "their own" if detail["self_approved"] else f"{detail['requested_by']}'s"
            lines = [f"{who} approved {whose} request. The pause of {what} is lifted."]
            return "Resume approved", lines, checklist
        case bulletins.DECLINED:
            lines = [f"{who} declined {detail['requested_by']}'s request to resume {what}.", why]
            return "Resume declined", lines, checklist
        case _:
            lines = [
                _short(detail["description"]),
                detail.get("at_stake") and f"At stake: {_short(detail['at_stake'])}.",
                "Next: If nobody on the team did this, kill, and revoke the key at the venue now.",
            ]
            return "Money left unannounced", lines, reverse("handover")


def _at(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%F %T %Z}"


def _short(text: str) -> str:
    return Truncator(" ".join(text.split())).chars(LONGEST_CAUSE)
