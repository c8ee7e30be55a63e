"""Webhooks: one secret address per strategy. Revoke and list them with `access.tokens`."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from madaiops.access import tokens
from madaiops.bots import firings, tradingview
from madaiops.bots.delivery import Delivery
from madaiops.bots.models import RefusedSignal, Webhook
from madaiops.monitoring.logs import without_secrets
from madaiops.parsing import reading
from orders.audit import Actor
from orders.entry.intake import Placed
from orders.entry.sizing import OVERRULED
from orders.errors import Conflict, NotFound, Refusal
from orders.models import Account, Order
from orders.rules.events import Kind
from orders.rules.names import clean_name, folded
from orders.rules.terms import describe
from orders.signals import notify, signal_unfilled
from orders.store import strategies
from orders.store.journal import Journal, open_journal
from reconciliation.incidents import stakes
from reconciliation.incidents.alerts import raise_alert
from reconciliation.rules.alert_kinds import AlertKind
from venues.types import plain

ACTOR = "webhook "
REFUSALS_KEPT = 100
LONGEST_KEPT_TEXT = 1000


def create(account: Account, strategy: str, actor: Actor) -> str:
    """Returns the address's path. This is the only time that anyone sees it."""
    strategy = clean_name(strategy, "strategy")
    if taken := of_strategy(account, strategy):
        raise Conflict(f"{account} already has a webhook for {taken}; revoke that one first")
    webhook = Webhook(account=account, strategy=strategy)
    return f"/hooks/{tokens.store(webhook, actor)}"


def of_strategy(account: Account, strategy: str) -> Webhook | None:
    live = tokens.live(Webhook).filter(account=account)
    return next((each for each in live if folded(each.strategy) == folded(strategy)), None)


def find(secret: str) -> Webhook:
    for webhook in tokens.live(Webhook).filter(digest=tokens.digest(secret)):
        return webhook
    raise NotFound("there is no such webhook, or it has been revoked")


def receive(webhook: Webhook, body: bytes, query: str = "") -> Placed:
    """The sender shows nobody our answer, so every refusal is also kept for the operators."""
    now = timezone.now()
    try:
        reading.parse_query(query, known=())
        with open_journal(webhook.account_id) as journal:
            result = _take(journal, webhook, body, now)
        if isinstance(result, Refusal):  # Only now, since intake keeps what a refusal has shown.
            raise result
    except Refusal as refusal:
        is_conflict = refusal.code == Conflict.code
        kind = AlertKind.SIGNAL_CONFLICT if is_conflict else AlertKind.SIGNAL_REFUSED
        tell_of_loss(webhook, body, str(refusal), kind)
        raise
    return result


def _take(journal: Journal, webhook: Webhook, body: bytes, now: datetime) -> Placed | Refusal:
    strategy = strategies.find(journal.account.pk, webhook.strategy)
    signal = tradingview.read(body, strategy, [each.rules for each in journal.instruments.values()])
    return Delivery(journal, strategy, Actor(ACTOR + webhook.strategy), signal, now).take()


@transaction.atomic
def tell_of_loss(
    webhook: Webhook, body: bytes, cause: str, kind: AlertKind = AlertKind.SIGNAL_REFUSED
) -> None:
    _keep(webhook, cause, body.decode(errors="replace"))
    message = f"A signal of {webhook.strategy} was refused: {_storable(cause)}."
    raise_alert(webhook.account, kind, webhook.strategy, message)


@receiver(signal_unfilled)
def alert_about_unfilled_signal(account: Account, order: Order, **kwargs: Any) -> None:
    """Its order was recorded, and then came to nothing or to only a part."""
    if not order.log.filter(kind=Kind.DECIDED, actor__startswith=ACTOR).exists():
        return
    if order.target_position is None:
        what = describe(order.terms)
    elif _needs_no_alert(account, order):
        return
    else:
        what = f"hold {plain(order.target_position)} {order.symbol}"
    why = order.reason or f"It is {order.state}, with {plain(order.executed_quantity)} filled."
    message = f"A signal of {order.strategy}, to {what}, was not carried out: {why}"
    stake = stakes.of_order(order, account.instruments.get(symbol=order.symbol))
    raise_alert(
        account, AlertKind.SIGNAL_REFUSED, order.strategy, message, order=order, stake=stake
    )


def _needs_no_alert(account: Account, target: Order) -> bool:
    """It has an alert of its own, has given way to a later target, or only says the last again."""
    taken = firings.targets_taken(account, target.strategy, target.symbol)
    if target.reason == OVERRULED or taken.filter(pk__gt=target.pk).exists():
        return True
    own, before = taken.filter(pk=target.pk).first(), taken.filter(pk__lt=target.pk).first()
    names_no_trade = own is not None and own.change is None and not target.quantity
    is_unchanged = before is not None and before.order.target_position == target.target_position
    return names_no_trade and is_unchanged


def _keep(webhook: Webhook, cause: str, body: str) -> None:
    webhook.refused.create(cause=_storable(cause), body=_storable(body))
    surplus = webhook.refused.values("pk")[REFUSALS_KEPT:]
    RefusedSignal.objects.filter(pk__in=surplus).delete()
    notify(webhook.account_id, "status")


def _storable(text: str) -> str:
    kept = without_secrets(text)[:LONGEST_KEPT_TEXT]
    return kept.replace("\0", "\ufffd").encode(errors="replace").decode()
