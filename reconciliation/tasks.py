import threading
from collections import defaultdict
from collections.abc import Callable

from celery import shared_task
from django.db import connection

from orders.signals import reporting_failure
from orders.store.wakeups import Job, woke
from reconciliation.in_doubt import status_poller
from reconciliation.runs import passes

_DOING = {Job.QUERY_STATUS: "Asking about orders in doubt", Job.RECONCILE: "Checking the account"}
_running: defaultdict[tuple[Job, int], threading.Lock] = defaultdict(threading.Lock)


@shared_task
def query_status(account_id: int) -> None:
    _alone(Job.QUERY_STATUS, account_id, status_poller.poll)


@shared_task
def reconcile(account_id: int) -> None:
    _alone(Job.RECONCILE, account_id, passes.reconcile)


def _alone(job: Job, account_id: int, work: Callable[[int], None]) -> None:
    """A hanging venue ties up one thread per job and account. The timer brings back the rest."""
    woke(job, account_id)
    lock = _running[job, account_id]
    if lock.acquire(blocking=False):
        try:
            with reporting_failure(account_id, _DOING[job]):
                work(account_id)
        finally:
            lock.release()
            connection.close()
