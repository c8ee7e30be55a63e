"""Webhooks: one secret address per strategy. Revoke and list them with `access.tokens`."""

from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from madaiops.access import tokens
from madaiops.bots import tradingview
from madaiops.bots.models import RefusedSignal, Webhook
from madaiops.monitoring.logs import without_secrets
from madaiops.parsing import reading
from orders.audit import Actor
from orders.entry import intake
from orders.errors import Conflict, NotFound, Refusal
from orders.models import Account
from orders.rules.events import Kind
from orders.rules.names import clean_name, folded
from orders.rules.terms import describe
from orders.signals import Refused, notify, order_refused
from reconciliation.incidents import stakes
from reconciliation.incidents.alerts import raise_alert
from reconciliation.rules.alert_kinds import AlertKind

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


def receive(webhook: Webhook, body: bytes, query: str = "") -> intake.Placed:
    """The sender shows nobody our answer, so every refusal is also kept for the operators."""
    account, strategy = webhook.account, webhook.strategy
    try:
        reading.parse_query(query, known=())
        actor, now = Actor(ACTOR + strategy), timezone.now()
        decision = tradingview.decision_from(body, strategy, actor, now)
        return intake.place(account.pk, decision)
    except Refusal as refusal:
        with transaction.atomic():
            _keep(webhook, str(refusal), body.decode(errors="replace"))
            is_conflict = isinstance(refusal, Conflict)
            kind = AlertKind.SIGNAL_CONFLICT if is_conflict else AlertKind.SIGNAL_REFUSED
            message = f"A signal of {strategy} was refused: {_storable(str(refusal))}."
            raise_alert(account, kind, strategy, message)
        raise


@receiver(order_refused)
def alert_about_lost_signal(refused: Refused, **kwargs: Any) -> None:
    """Its order was recorded, but the venue refused it or it grew too old."""
    order = refused.order
    if order and order.log.filter(kind=Kind.DECIDED, actor__startswith=ACTOR).exists():
        message = f"A signal of {order.strategy}, to {describe(order.terms)}, was not carried out: "
        stake = stakes.of_order(order, refused.account.instruments.get(symbol=order.symbol))
        kind, message = AlertKind.SIGNAL_REFUSED, message + refused.reason
        raise_alert(refused.account, kind, order.strategy, message, order=order, stake=stake)


def _keep(webhook: Webhook, cause: str, body: str) -> None:
    webhook.refused.create(cause=_storable(cause), body=_storable(body))
    surplus = webhook.refused.values("pk")[REFUSALS_KEPT:]
    RefusedSignal.objects.filter(pk__in=surplus).delete()
    notify(webhook.account_id, "status")


def _storable(text: str) -> str:
    kept = without_secrets(text)[:LONGEST_KEPT_TEXT]
    return kept.replace("\0", "\ufffd").encode(errors="replace").decode()
