"""Watching the daily loss limits. One that is reached stays so until the day ends or it is changed.

It sends no order. `orders.risk.limits` then refuses whatever adds risk.
"""

from orders.ledger import reports
from orders.models import Account, Limits
from orders.risk.limit_use import net_of
from orders.rules.results import Money
from orders.signals import notify
from orders.store import account_queries
from orders.store.journal import open_journal
from reconciliation.incidents import stakes
from reconciliation.incidents.alerts import raise_alert
from reconciliation.rules.alert_kinds import AlertKind
from venues.types import plain


def watched(account: Account) -> list[Limits]:
    limits = account_queries.limits(account.pk)
    return [each for each in limits if each.max_daily_loss and not each.is_at_its_loss_limit]


def check(account: Account) -> None:
    if not (limits := watched(account)):
        return
    today = reports.period(account, reports.today()[0])
    for each in limits:
        net = net_of(today, each.strategy)
        if each.max_daily_loss and -net.known >= each.max_daily_loss:
            _reach(each, net)


def _reach(limits: Limits, net: Money) -> None:
    with open_journal(limits.account_id) as journal:
        account, most = journal.account, limits.max_daily_loss
        unchanged = Limits.objects.filter(pk=limits.pk, max_daily_loss=most)
        if not (most and unchanged.update(loss_reached_until=reports.today()[1])):
            return
        stake = stakes.of_money(-net.known, account)
        who = f"Strategy {limits.strategy}" if limits.strategy else f"Account {account}"
        message = f"{who} has lost {stake} today, and its limit is {plain(most)}."
        kind = AlertKind.STRATEGY_LOSS_LIMIT if limits.strategy else AlertKind.LOSS_LIMIT
        raise_alert(account, kind, limits.strategy, message, stake=stake)
        notify(account.pk, "status")
