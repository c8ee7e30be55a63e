"""A break pauses its account and alerts. People resolve it with entries that are never edited."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from django.db import transaction

from orders import audit
from orders.audit import SYSTEM, Actor
from orders.errors import Conflict, Invalid
from orders.ledger import adjustments
from orders.ledger.reclaiming import reassign
from orders.models import Account, Instrument, Order
from orders.risk.pauses import pause
from orders.rules.events import Event, Kind
from orders.rules.names import clean_note
from orders.signals import notify
from orders.store import strategies
from orders.store.journal import Journal, open_journal
from reconciliation.incidents import alerts, resuming, stakes, unexplained
from reconciliation.incidents.stakes import NOTHING, Stake
from reconciliation.models import Alert, Finding, Resolution
from reconciliation.rules.alert_guides import GUIDES
from reconciliation.rules.alert_kinds import AlertKind
from reconciliation.rules.balances import Amounts
from reconciliation.rules.tolerance import negated
from venues.types import ZERO, ActivityKind

Verdict = Resolution.Verdict
CLASSES = (Verdict.MANUAL_TRADE, Verdict.TRANSFER, Verdict.LIQUIDATION, Verdict.OTHER)


def raise_break(
    account: Account,
    cause: AlertKind,
    key: str,
    summary: str,
    *,
    order: Order | None = None,
    stake: Stake = NOTHING,
    **evidence: Any,
) -> None:
    """Once per key. The caller holds the account's lock."""
    if account.findings.filter(key=key).exclude(key="").exists():
        return
    finding = account.findings.create(
        kind=Finding.Kind.BREAK,
        cause=cause,
        key=key,
        summary=summary,
        order=order,
        at_stake=stake.text,
        stake_usd=stake.usd,
        **evidence,
    )
    _sound_the_alarm(account, finding)


def resolve(finding: Finding, verdict: str, actor: Actor, note: str = "") -> None:
    """Class a break as one of CLASSES."""
    if verdict not in CLASSES:
        raise Invalid(f"choose one of {', '.join(CLASSES)}", field="verdict")
    with open_journal(finding.account_id) as journal:
        _require_unresolved(finding)
        if is_live_doubt(finding):
            raise Conflict("the order is still in doubt: link it, declare it absent or accept that")
        entry = enter(journal.account, finding, verdict, actor, note)
        if verdict == Verdict.TRANSFER:
            _class_as_transfer(journal, finding, entry, finding.awaited)


def assign(finding: Finding, strategy: str, actor: Actor, note: str = "") -> None:
    """Count a break's order, or its unexplained holding, in a strategy's position."""
    with open_journal(finding.account_id) as journal:
        _require_unresolved(finding)
        if not can_assign(finding):
            raise Invalid("this break has no order or position to assign", field="strategy")
        owner = strategies.about_to_trade(finding.account_id, strategy)
        strategies.mark_traded(owner)
        strategy = owner.name
        previous = journal.order(finding.order_id).strategy if finding.order_id else ""
        details = {"strategy": strategy, "previous_strategy": previous}
        entry = enter(journal.account, finding, Verdict.ASSIGNED, actor, note, **details)
        _move(journal, finding, entry, previous, strategy, actor)


@transaction.atomic
def resolve_together(
    findings: Iterable[Finding], verdict: str, actor: Actor, note: str = ""
) -> None:
    for finding in _in_lock_order(findings):
        resolve(finding, verdict, actor, note)


@transaction.atomic
def assign_together(
    findings: Iterable[Finding], strategy: str, actor: Actor, note: str = ""
) -> None:
    for finding in _in_lock_order(findings):
        assign(finding, strategy, actor, note)


def reverse(finding: Finding, actor: Actor, note: str = "") -> None:
    """Take back the resolution that stands. The break is open again, so the account pauses."""
    with open_journal(finding.account_id) as journal:
        finding.refresh_from_db()
        standing = finding.resolutions.last()
        if not (finding.resolved_at and standing):
            raise Conflict("this break has no resolution to reverse")
        if not can_reverse(finding):
            raise Conflict("the venue's own word has ended this break, which cannot be taken back")
        account = journal.account
        entry = enter(account, finding, Verdict.REVERSED, actor, note)
        if standing.verdict == Verdict.ASSIGNED:
            # An entry keeps a name as it was spelled then.
            source = strategies.find(account.pk, standing.strategy)
            target = strategies.find(account.pk, standing.previous_strategy)
            _move(journal, finding, entry, source, target, actor)
        if standing.verdict == Verdict.TRANSFER:
            _class_as_transfer(journal, finding, entry, negated(finding.awaited))
        _sound_the_alarm(account, finding)


def can_reverse(finding: Finding) -> bool:
    standing = finding.resolutions.last() if finding.resolved_at else None
    return bool(standing and standing.verdict not in (Verdict.SETTLED, Verdict.RECORDED))


def can_assign(finding: Finding) -> bool:
    if finding.order:
        return not (finding.order.is_ours or finding.order.shares.exists())
    return bool(_holdings_in(finding))


def is_live_doubt(finding: Finding) -> bool:
    order = finding.order if finding.cause == AlertKind.ORDER_IN_DOUBT else None
    return bool(order and order.in_doubt and not order.doubt_accepted)


def enter(
    account: Account, finding: Finding, verdict: str, actor: Actor, note: str, **details: str
) -> Resolution:
    """Append a resolution. The caller holds the account's lock."""
    note = clean_note(note, "note")
    entry = finding.resolutions.create(verdict=verdict, actor=actor.name, note=note, **details)
    finding.resolved_at = None if verdict == Verdict.REVERSED else entry.at
    finding.save(update_fields=["resolved_at"])
    action = "break resolved" if finding.resolved_at else "resolution reversed"
    audit.record(actor, action, account, str(finding), verdict=verdict, note=note, **details)
    if finding.resolved_at and finding.alert_id:
        _restate(finding.alert_id)
    notify(account.pk, "alerts")
    return entry


def _sound_the_alarm(account: Account, finding: Finding) -> None:
    """All breaks of one kind share the alert that stands."""
    kind = AlertKind(finding.cause)
    standing = account.alerts.filter(kind=kind, cleared_at=None).order_by("pk").last()
    others = list(standing.breaks.unresolved_breaks().exclude(pk=finding.pk)) if standing else []
    cause, stake = standing.cause if standing else finding.key, _stake_of([finding, *others])
    finding.alert = alerts.raise_alert(
        account, kind, cause, finding.summary, order=finding.order, stake=stake
    )
    finding.save(update_fields=["alert"])
    _restate(finding.alert.pk, newest=finding)
    _stop(account, GUIDES[kind].title)


def _restate(alert_id: int, newest: Finding | None = None) -> None:
    """The alert leads with the worst of its unresolved breaks. It clears with the last of them,
    and goes into history with the worst of all."""
    alert, everything = Alert.objects.filter(pk=alert_id), Finding.objects.filter(alert=alert_id)
    everything = everything.order_by("-pk").defer("ours", "theirs")
    unresolved = list(everything.unresolved_breaks())
    found = unresolved or list(everything)
    worst, stake = max(found, key=lambda each: each.stake_usd or 0), _stake_of(found)
    alert.update(
        message=worst.summary,
        order=worst.order_id,
        at_stake=stake.text,
        stake_usd=stake.usd,
        latest=newest.summary if newest and newest != worst else "",
    )
    if not unresolved:
        alerts.clear(alert)


def _stake_of(findings: list[Finding]) -> Stake:
    return stakes.together(Stake(each.at_stake, each.stake_usd) for each in findings)


def _in_lock_order(findings: Iterable[Finding]) -> list[Finding]:
    if not (chosen := sorted(set(findings), key=lambda each: (each.account_id, each.pk))):
        raise Invalid("choose at least one break")
    return chosen


def _stop(account: Account, title: str) -> None:
    pause(account, SYSTEM, title[0].lower() + title[1:])
    resuming.void_requests(account, "A new break was found.")


def _require_unresolved(finding: Finding) -> None:
    finding.refresh_from_db()
    if finding.kind != Finding.Kind.BREAK:
        raise Conflict(f"{finding} is not a break")
    if finding.resolved_at and (standing := finding.resolutions.last()):
        raise Conflict(f"{standing.actor} has already resolved this break")


def _holdings_in(finding: Finding) -> list[tuple[Instrument, Decimal]]:
    """The differences of a balance break that are positions. An asset counts in one symbol."""
    if finding.cause != AlertKind.BALANCE_MISMATCH:
        return []
    account = finding.account
    instruments = list(account.instruments.all())
    quotes = {each.rules.quote for each in instruments}
    by_key = {account.holding_key(each): each for each in reversed(instruments)}
    return [
        (by_key[key], Decimal(theirs) - Decimal(finding.ours[key]))
        for key, theirs in finding.theirs.items()
        if key in by_key and key not in quotes
    ]


def _move(
    journal: Journal, finding: Finding, entry: Resolution, source: str, target: str, actor: Actor
) -> None:
    account = journal.account
    if finding.order_id:
        order, data = journal.order(finding.order_id), {"strategy": target, "reason": entry.note}
        if not order.is_ours:  # Its own decision may have reclaimed it since it was assigned.
            reassign(journal, order, Event(Kind.ASSIGNED, actor.source, data, actor=actor.name))
    for instrument, change in _holdings_in(finding):
        for strategy, sign in ((source, -1), (target, 1)):
            # Where a position is only a balance, nobody's share of it is not a position.
            if strategy or account.capabilities_of(instrument.symbol).keeps_positions:
                adjustments.adjust(
                    journal,
                    f"resolution:{entry.pk}:{instrument.symbol}:{sign}",
                    {},
                    kind="assignment",
                    description=f"{finding} was {entry.verdict} by {actor.name}.",
                    strategy=strategy,
                    symbol=instrument.symbol,
                    position_change=sign * change,
                    price=_assignment_price(finding, instrument),
                )
    notify(account.pk, "status")


def _class_as_transfer(
    journal: Journal, finding: Finding, entry: Resolution, moved: Amounts
) -> None:
    """In the ledger, at the time when it happened."""
    description = f"{finding} was classed: {entry.verdict}, by {entry.actor}."
    for kind, amounts in ((unexplained.DIFFERENCE, negated(moved)), (ActivityKind.TRANSFER, moved)):
        if amounts:
            key, dated = f"resolution:{entry.pk}:{kind}", finding.venue_time
            adjustments.adjust(
                journal, key, amounts, dated=dated, kind=kind, description=description
            )


def _assignment_price(finding: Finding, instrument: Instrument) -> Decimal:
    """The market's at the first assignment, and the same for its reversal."""
    first = finding.resolutions.filter(verdict=Verdict.ASSIGNED)[0]
    key = f"resolution:{first.pk}:{instrument.symbol}:1"
    earlier = finding.account.adjustments.filter(key=key).first()
    return (earlier.price if earlier else instrument.price) or ZERO
