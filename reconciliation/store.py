"""The queries that run most often, and so are written in SQL."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any

from orders.models import Account
from orders.store import statements
from orders.store.conditions import BEING_CANCELLED, IN_DOUBT, IS_OPEN, UNSENT
from orders.store.wakeups import Job
from reconciliation.models import Alert, Cursor, Finding, Pass, SyncState
from reconciliation.rules.alert_kinds import AlertKind

_UNRESOLVED_BREAK = "kind = 'break' AND resolved_at IS NULL"


def due_jobs(now: datetime) -> list[tuple[Job, int]]:
    """Each with its account's id."""
    found = statements.prepared(
        """SELECT id,
            (SELECT min(due_at) FROM orders_order WHERE account_id = account.id) <= %s,
            (SELECT min(next_query_at) FROM orders_order WHERE account_id = account.id) <= %s,
            enabled AND next_pass_at <= %s AND pass_lease_until <= %s
        FROM orders_account account JOIN reconciliation_syncstate ON account_id = id
        WHERE enabled OR NOT paper""",
        *[now] * 4,
    )
    return [
        (job, account_id)
        for account_id, *due in found
        for job, is_due in zip((Job.SUBMIT, Job.QUERY_STATUS, Job.RECONCILE), due, strict=True)
        if is_due
    ]


def sync_states(account_ids: Collection[int]) -> dict[int, SyncState]:
    found = statements.load(SyncState, "account_id = ANY(%s)", list(account_ids))
    return {each.pk: each for each in found}


def newest_stamps() -> dict[int, datetime]:
    """By account: the latest time at which anything was started or checked."""
    found = statements.prepared(
        """SELECT account.id, greatest(started_at, holdings_at, stream_connected_at, (
            SELECT max(greatest(checked_at, history_read_at))
            FROM orders_instrument instrument
                LEFT JOIN reconciliation_cursor ON instrument_id = instrument.id
            WHERE instrument.account_id = account.id
        ))
        FROM orders_account account LEFT JOIN reconciliation_syncstate ON account_id = account.id"""
    )
    return dict(found)


def cursors(instrument_ids: Collection[int]) -> list[Cursor]:
    where = "instrument_id = ANY(%s) ORDER BY instrument_id"
    return statements.load(Cursor, where, list(instrument_ids))


def claim_pass(account_id: int, holder: str, now: datetime, until: datetime) -> bool:
    """Only if one is due, and none is running."""
    mine = {"pass_holder": holder, "pass_lease_until": until}
    free = "account_id = %s AND next_pass_at <= %s AND pass_lease_until <= %s"
    return statements.update_where(SyncState, mine, free, account_id, now, now) > 0


def update_as_pass_holder(account_id: int, holder: str, changes: dict[str, Any]) -> bool:
    mine = "account_id = %s AND pass_holder = %s"
    return statements.update_where(SyncState, changes, mine, account_id, holder) > 0


def count_on_last_pass(account_id: int, outcome: dict[str, Any], times: dict[str, Any]) -> bool:
    """If the last pass had that outcome too."""
    for last in statements.load(Pass, "account_id = %s ORDER BY id DESC LIMIT 1", account_id):
        if all(getattr(last, name) == value for name, value in outcome.items()):
            statements.update_where(Pass, {**times, "count": last.count + 1}, "id = %s", last.pk)
            return True
    return False


def first_break(account_id: int, since: datetime, until: datetime) -> Finding | None:
    where = "account_id = %s AND kind = 'break' AND found_at BETWEEN %s AND %s"
    found = statements.load(Finding, f"{where} ORDER BY found_at LIMIT 1", account_id, since, until)
    return found[0] if found else None


def accounts_with_no_stream_holder(now: datetime) -> list[Account]:
    unheld = "SELECT account_id FROM reconciliation_syncstate WHERE stream_lease_until <= %s"
    return statements.load(Account, f"enabled AND id IN ({unheld})", now)


def renew_stream_lease(
    account: Account, holder: str, until: datetime, event_at: datetime | None
) -> bool:
    """False once the subscription should end: it is not ours, not wanted, or distrusted."""
    found = statements.prepared(
        """UPDATE reconciliation_syncstate
        SET stream_lease_until = %s, stream_event_at = coalesce(%s, stream_event_at)
        FROM orders_account WHERE id = account_id AND account_id = %s AND stream_holder = %s
        RETURNING enabled AND revision = %s
            AND NOT coalesce(resubscribe_asked_at > stream_connected_at, false)""",
        *(until, event_at, account.pk, holder, account.revision),
    )
    return bool(found and found[0][0])


def backlogs() -> dict[tuple[str, int], tuple[int, datetime]]:
    """By a backlog's name and the account's id: its size, and since when its oldest has waited."""
    found = statements.prepared(
        f"""SELECT 'open_orders', account_id, count(*), min(created_at)
            FROM orders_order WHERE {IS_OPEN} GROUP BY 2
        UNION ALL SELECT 'unsent_orders', account_id, count(*), min(created_at)
            FROM orders_order WHERE {UNSENT} GROUP BY 2
        UNION ALL SELECT 'orders_in_doubt', account_id, count(*), min(doubt_since)
            FROM orders_order WHERE {IN_DOUBT} GROUP BY 2
        UNION ALL SELECT 'unconfirmed_cancels', account_id, count(*), min(cancel_requested_at)
            FROM orders_order WHERE {BEING_CANCELLED} GROUP BY 2
        UNION ALL SELECT 'unresolved_breaks', account_id, count(*), min(found_at)
            FROM reconciliation_finding WHERE {_UNRESOLVED_BREAK} GROUP BY 2
        UNION ALL SELECT 'unacknowledged_alerts', account_id, count(*), min(raised_at)
            FROM reconciliation_alert WHERE acknowledged_at IS NULL GROUP BY 2"""
    )
    return {(name, account_id): (size, since) for name, account_id, size, since in found}


def standing_alerts() -> list[Alert]:
    return statements.load(Alert, "cleared_at IS NULL")


def standing_causes(kind: AlertKind) -> dict[str, str]:
    """Each with its message."""
    sql = "SELECT cause, message FROM reconciliation_alert WHERE cleared_at IS NULL AND kind = %s"
    return dict(statements.prepared(sql, kind.value))


def signs_of_trouble(
    *,
    cancels_before: datetime,
    stops_before: datetime,
    doubts_before: datetime,
    fills_before: datetime,
    now: datetime,
) -> dict[int, set[str]]:
    """What the watchdog should look into, by account, so that a quiet second costs one query."""
    signs = defaultdict(set)
    for account_id, sign in statements.prepared(
        f"""SELECT account_id, 'cancels' FROM orders_order
            WHERE {BEING_CANCELLED} AND cancel_requested_at <= %s
        UNION SELECT account_id, 'stops' FROM orders_order
            WHERE ({UNSENT} OR {IN_DOUBT}) AND created_at <= %s
                AND (stop_price IS NOT NULL OR role = 'stop_loss')
        UNION SELECT account_id, 'doubts' FROM orders_order
            WHERE {IN_DOUBT} AND NOT doubt_accepted AND doubt_since <= %s
        UNION SELECT account_id, 'doubts' FROM reconciliation_finding
            WHERE {_UNRESOLVED_BREAK} AND cause = '{AlertKind.ORDER_IN_DOUBT}'
        UNION SELECT account_id, 'fills' FROM orders_order WHERE next_query_at IS NOT NULL
            AND executed_quantity > booked_quantity AND updated_at <= %s
        UNION SELECT account_id, 'symbols' FROM reconciliation_cursor
            JOIN orders_instrument ON id = instrument_id WHERE problem <> ''
        UNION SELECT account_id, 'stream' FROM reconciliation_finding WHERE expected_on_stream
        UNION SELECT account_id, 'suspense' FROM reconciliation_finding WHERE warn_at <= %s
        UNION SELECT account_id, 'requests' FROM reconciliation_resumerequest WHERE state = 'open'
        UNION SELECT account_id, 'kills' FROM orders_kill WHERE reached_at IS NULL""",
        *(cancels_before, stops_before, doubts_before, fills_before, now),
    ):
        signs[account_id].add(sign)
    return signs
