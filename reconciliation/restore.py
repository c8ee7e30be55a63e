"""What must be doubted once the database has been put back to an earlier moment."""

from orders import cancels
from orders.audit import SYSTEM
from orders.exposure import IS_OPEN
from orders.journal import open_journal
from orders.models import Account, Amend
from orders.pauses import pause_locked
from orders.rules.events import Event, Kind, Source


def after_restore() -> None:
    for account_id in Account.objects.values_list("pk", flat=True):
        with open_journal(account_id) as journal:
            pause_locked(journal.account, SYSTEM, "restored from a backup", everything=True)
            for order in journal.orders(f"{IS_OPEN} AND venue_order_id = ''"):
                data = {"reason": "It may have been sent after the backup was taken."}
                journal.log(order, Event(Kind.RESTORED, Source.SYSTEM, data))
            for amend in Amend.objects.filter(account_id=account_id, result=Amend.Result.RUNNING):
                leg = journal.order(amend.order_id)
                reason = "Its replacement may have been placed after the backup was taken."
                cancels.end_amend(journal, leg, Amend.Result.ABANDONED, reason, SYSTEM)
