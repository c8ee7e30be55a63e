"""Writing the ledger, and reading its sums at a cost that does not grow with history.

`fold` keeps each line's running total for every quarter of an hour in which it changed. A sum as of
any moment is the last such total, plus the entries of that quarter and those not yet folded.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime

import orjson

from orders.models.ledger import END_OF_TIME
from orders.rules.postings import Posting
from orders.rules.results import Line, Sums, Totals
from orders.store import statements

FOLD = 5000  # Entries at a time.
_FOLDING_LOCK = 15
_LINE = "strategy, symbol, kind, asset"
_SUMS = ", ".join(Sums._fields)
_OF_ENTRY = (
    "amount, coalesce(value, 0) AS value, cost, realized, realized_value, slippage, "
    "(value IS NULL)::int::bigint AS unvalued"
)
_SUMMED = ", ".join(f"sum({name})" for name in Sums._fields)
_END = f"'{END_OF_TIME.isoformat()}'::timestamptz"
_QUARTER = "date_bin('15 minutes', {}, 'epoch')"
_GRAND_TOTALS = f"""
    grand AS (SELECT * FROM orders_ledgertotal WHERE account_id = %s AND until = {_END}),
    folded AS (SELECT coalesce(max(last_entry_id), 0) AS id FROM grand)"""
# Compared as rows, so that the plan is the account's own index whatever the statistics say.
_UNFOLDED = """SELECT * FROM orders_ledgerentry
    WHERE (account_id, id) > (%s, (SELECT id FROM folded)) AND account_id <= %s"""
_LATEST_TOTAL = f"""SELECT * FROM orders_ledgertotal
    WHERE (account_id, {_LINE}) = (%s, line.strategy, line.symbol, line.kind, line.asset)
        AND until <= {{}} ORDER BY until DESC LIMIT 1"""


def post(account_id: int, postings: Iterable[tuple[Posting, dict[str, object]]]) -> None:
    """Each with its `time`, and its `fill_id` or `adjustment_id`. The balances follow. The caller
    holds the account's lock."""
    names = Posting.__slots__
    rows = [{name: getattr(each, name) for name in names} | about for each, about in postings]
    columns = ", ".join((*names, "time", "fill_id", "adjustment_id"))
    if rows:
        statements.prepared(
            f"""WITH entries AS (
                INSERT INTO orders_ledgerentry (account_id, {columns}) SELECT %s, {columns}
                FROM jsonb_populate_recordset(NULL::orders_ledgerentry, %s::jsonb)
                RETURNING account_id, asset, amount
            ) INSERT INTO orders_balance AS balance (account_id, asset, ours, theirs, locked)
            SELECT account_id, asset, sum(amount), 0, 0 FROM entries
            GROUP BY 1, 2 HAVING sum(amount) <> 0
            ON CONFLICT (account_id, asset) DO UPDATE SET ours = balance.ours + excluded.ours""",
            *(account_id, orjson.dumps(rows, default=str).decode()),
        )


def totals(account_id: int) -> Totals:
    """Of all entries."""
    found = statements.prepared(
        f"""WITH {_GRAND_TOTALS} SELECT {_LINE}, {_SUMMED} FROM (
            SELECT {_LINE}, {_SUMS} FROM grand
            UNION ALL SELECT {_LINE}, {_OF_ENTRY} FROM ({_UNFOLDED}) unfolded
        ) parts GROUP BY {_LINE}""",
        *[account_id] * 3,
    )
    return {Line(*row[:4]): Sums(*row[4:]) for row in found}


def totals_before(account_id: int, moments: Sequence[datetime]) -> list[Totals]:
    """For each moment, of the entries from before it."""
    found: list[Totals] = [{} for _ in moments]
    for place, *row in statements.prepared(
        f"""WITH {_GRAND_TOTALS}, unfolded AS MATERIALIZED ({_UNFOLDED})
        SELECT place, {_LINE}, {_SUMMED}
        FROM unnest(%s::timestamptz[]) WITH ORDINALITY AS moments(moment, place),
            {_QUARTER.format("moment")} AS quarter, LATERAL (
                SELECT line.strategy, line.symbol, line.kind, line.asset, total.* FROM grand line,
                    LATERAL (SELECT {_SUMS} FROM ({_LATEST_TOTAL.format("quarter")}) latest) total
                UNION ALL SELECT {_LINE}, {_OF_ENTRY} FROM orders_ledgerentry
                    WHERE account_id = %s AND time >= quarter AND time < moment
                UNION ALL SELECT {_LINE}, {_OF_ENTRY} FROM unfolded WHERE time < quarter
            ) parts GROUP BY place, {_LINE}""",
        *(account_id, account_id, account_id, list(moments), account_id, account_id),
    ):
        found[place - 1][Line(*row[:4])] = Sums(*row[4:])
    return found


def fold(account_id: int) -> bool:
    """Add the next entries to the totals, and say whether more wait. Needs a transaction."""
    lock = "SELECT pg_try_advisory_xact_lock(%s::int, %s::int)"
    if not statements.prepared(lock, _FOLDING_LOCK, account_id)[0][0]:
        return True
    nothing = ", ".join("0" for _ in Sums._fields)
    running = ", ".join(f"sum(sum({name})) OVER so_far AS {name}" for name in Sums._fields)
    added = ", ".join(f"line.{name} + coalesce(before.{name}, 0)" for name in Sums._fields)
    replaced = ", ".join(f"excluded.{name}" for name in Sums._fields)
    return (FOLD,) in (
        statements.prepared(
            f"""WITH {_GRAND_TOTALS}, new AS MATERIALIZED (
                SELECT id, {_LINE}, {_QUARTER.format("time")} + interval '15 minutes' AS until,
                    {_OF_ENTRY}
                FROM ({_UNFOLDED} ORDER BY account_id, id LIMIT {FOLD}) unfolded
            ), touched AS (SELECT {_LINE}, min(until) AS first FROM new GROUP BY {_LINE}),
            steps AS (
                SELECT {_LINE}, until, {_SUMS} FROM new
                UNION ALL SELECT {_LINE}, {_END}, {nothing} FROM touched
                UNION ALL SELECT {_LINE}, later.until, {nothing} FROM touched line, LATERAL (
                    SELECT until FROM orders_ledgertotal WHERE until >= first AND
                    (account_id, {_LINE}) = (%s, line.strategy, line.symbol, line.kind, line.asset)
                    OFFSET 0
                ) later
            ), line AS (
                SELECT {_LINE}, until, {running} FROM steps GROUP BY {_LINE}, until
                WINDOW so_far AS (PARTITION BY {_LINE} ORDER BY until)
            ) INSERT INTO orders_ledgertotal (account_id, {_LINE}, until, last_entry_id, {_SUMS})
            SELECT %s, line.strategy, line.symbol, line.kind, line.asset, line.until,
                (SELECT max(id) FROM new), {added}
            FROM line LEFT JOIN LATERAL ({_LATEST_TOTAL.format("line.until")}) before ON true
            ON CONFLICT (account_id, {_LINE}, until)
            DO UPDATE SET (last_entry_id, {_SUMS}) = (excluded.last_entry_id, {replaced})
            RETURNING (SELECT count(*) FROM new)""",
            *[account_id] * 6,
        )
    )


def added_up(account_id: int, after_id: int, size: int) -> tuple[Totals, int | None]:
    """The sums of that many entries themselves, for `verify`, and the id of the last."""
    found = statements.query(
        f"""SELECT {_LINE}, {_SUMMED}, max(id) FROM (
            SELECT id, {_LINE}, {_OF_ENTRY} FROM orders_ledgerentry
            WHERE (account_id, id) > (%s, %s) AND account_id <= %s ORDER BY account_id, id LIMIT %s
        ) entries GROUP BY {_LINE}""",
        *(account_id, after_id, account_id, size),
    )
    sums = {Line(*row[:4]): Sums(*row[4:-1]) for row in found}
    return sums, max((row[-1] for row in found), default=None)
