"""Whatever needs a person, the worst first."""

from dataclasses import dataclass

from django.template.defaultfilters import pluralize
from django.urls import reverse

from madaiops.dashboard.manage import readiness
from madaiops.dashboard.money.parts import Part
from madaiops.dashboard.shell import asked_to_resume
from madaiops.reporting.desk import at_their_loss_limit
from orders.models import Account, Order
from reconciliation.models import Alert
from reconciliation.rules.alert_kinds import Severity
from reconciliation.rules.feed import Feed
from reconciliation.status import Status

MOST_ALERTS = 5


@dataclass(frozen=True)
class Need:
    tone: str
    label: str
    words: str
    page: str


def needs(watched: list[Status], parts: list[Part]) -> list[Need]:
    found = [*_alerts(), *_stopped(watched)]
    if doubts := Order.objects.in_doubt().count():
        words = f"{doubts} order{pluralize(doubts)} may have filled already"
        found.append(Need("bad", "in doubt", words, "/?state=in_doubt"))
    if bare := sum(each.is_unprotected for each in parts):
        words = f"{bare} position{pluralize(bare, ' is,s are')} not wholly covered by a stop"
        found.append(Need("warn", "unprotected", words, reverse("positions")))
    if gaps := len(readiness.gaps([each.account for each in watched])):
        words = f"{gaps} step{pluralize(gaps)} left for live accounts"
        found.append(Need("warn", "set-up", words, reverse("setup")))
    return sorted(found, key=lambda each: each.tone != "bad")


def _alerts() -> list[Need]:
    waiting = Alert.objects.filter(acknowledged_at=None).select_related("account")
    # "critical" sorts before "warning".
    first = list(waiting.order_by("severity", "-pk")[: MOST_ALERTS + 1])
    found = [
        Need(
            "bad" if each.severity == Severity.CRITICAL else "warn",
            f"{each.severity}, cleared" if each.cleared_at else each.severity,
            f"{each.guide.title} ({each.scope})",
            reverse("alert", args=[each.pk]),
        )
        for each in first[:MOST_ALERTS]
    ]
    if len(first) > MOST_ALERTS:
        found.append(Need("warn", "alerts", "More are not acknowledged", "/alerts/"))
    return found


def _stopped(watched: list[Status]) -> list[Need]:
    found = [
        Need("bad", "loss limit", f"{_scope(e.account, e.strategy)} may add no risk", "/limits/")
        for e in at_their_loss_limit()
    ]
    asked = {(each.account, each.strategy) for each in asked_to_resume(watched)}
    for status in watched:
        account = status.account
        if status.feed == Feed.STALE:
            found.append(Need("bad", "stale", f"The venue has not confirmed {account}", "/health/"))
        for strategy in sorted({each.strategy for each in status.pauses}):
            wish = "an approval" if (account, strategy) in asked else "a request to resume"
            words = f"{_scope(account, strategy)} waits for {wish}"
            found.append(Need("bad", "paused", words, reverse("resume", args=[account.name])))
    return found


def _scope(account: Account, strategy: str) -> str:
    return f"{account} / {strategy}" if strategy else str(account)
