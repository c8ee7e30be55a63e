"""The prices that results are valued at. They are thinned with age, so that they stay few."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache

from orders.models import Account
from orders.models.ledger import END_OF_TIME
from orders.rules.postings import Prices
from orders.rules.results import STALE_AFTER, Quote
from orders.store import statements

CONFIRM_EVERY = timedelta(seconds=20)
# Of the prices that are older than the first, only the last in each span of the second is kept.
THINNING = (
    (timedelta(hours=1), timedelta(minutes=1)),
    (timedelta(days=1), timedelta(minutes=15)),
    (timedelta(days=35), timedelta(days=1)),
)
THINNED_AT_ONCE = timedelta(days=3)
_LATEST = """SELECT * FROM orders_price WHERE account_id = %s AND asset = assets.asset AND at < {}
    ORDER BY at DESC LIMIT 1"""


def record(
    account_id: int,
    prices: Mapping[str, Decimal],
    at: datetime,
    kept_before: datetime | None = None,
) -> None:
    """A price that has not changed only has its row confirmed, unless there was a gap. Any other
    takes the place of the last, if that is not from before `kept_before`."""
    if prices:
        statements.prepared(
            f"""WITH told AS (
                SELECT assets.*, last.id, last.confirmed_at,
                    last.price = assets.price AND last.confirmed_at > %s AS same,
                    last.at >= %s AS replaces, greatest(%s, last.at + '1 microsecond') AS at
                FROM unnest(%s::text[], %s::numeric[]) AS assets(asset, price)
                LEFT JOIN LATERAL ({_LATEST.format("'infinity'")}) last ON true
            ), changed AS (
                UPDATE orders_price old SET price = told.price, confirmed_at = %s,
                    at = CASE WHEN same THEN old.at ELSE told.at END
                FROM told WHERE old.id = told.id AND old.id = ANY(ARRAY(SELECT id FROM told))
                    AND CASE WHEN same THEN told.confirmed_at NOT BETWEEN %s AND %s
                        ELSE replaces END
            ) INSERT INTO orders_price (account_id, asset, price, at, confirmed_at)
            SELECT %s, asset, price, at, %s FROM told
            WHERE id IS NULL OR NOT (same OR replaces) ON CONFLICT DO NOTHING""",
            *(at - STALE_AFTER, kept_before or END_OF_TIME, at),
            *(list(prices), list(prices.values()), account_id),
            *(at, at - CONFIRM_EVERY, at, account_id, at),
        )


def quotes_before(
    account_id: int, assets: Collection[str], moments: Sequence[datetime]
) -> list[dict[str, Quote]]:
    """For each moment, by asset."""
    found: list[dict[str, Quote]] = [{} for _ in moments]
    for place, asset, *quote in statements.prepared(
        f"""SELECT place, assets.asset, price, confirmed_at
        FROM unnest(%s::timestamptz[]) WITH ORDINALITY AS moments(moment, place),
            unnest(%s::text[]) AS assets(asset), LATERAL ({_LATEST.format("moment")}) last""",
        *(list(moments), list(assets), account_id),
    ):
        found[place - 1][asset] = Quote(*quote)
    return found


def prices_at(account: Account, time: datetime) -> Prices:
    """Reads each when it is first asked for. A new asset's first price comes just after it."""

    @cache
    def price_of(asset: str) -> Decimal | None:
        if asset == account.currency:
            return Decimal(1)
        found = statements.prepared(
            """(SELECT price, confirmed_at FROM orders_price
                WHERE account_id = %s AND asset = %s AND at <= %s ORDER BY at DESC LIMIT 1)
            UNION ALL (SELECT price, confirmed_at FROM orders_price
                WHERE account_id = %s AND asset = %s AND at BETWEEN %s AND %s
                ORDER BY at LIMIT 1)""",
            *(account.pk, asset, time, account.pk, asset, time, time + STALE_AFTER),
        )
        fresh = [each for each in found if time - each[1] <= STALE_AFTER]
        return next((price for price, _ in fresh or found), None)

    return price_of


def priced_assets(account_id: int) -> list[str]:
    """Hops through the index from asset to asset, where DISTINCT would read all of it."""
    found = statements.query(
        """WITH RECURSIVE hops AS (
            SELECT min(asset) AS asset FROM orders_price WHERE account_id = %s
            UNION ALL SELECT (
                SELECT min(asset) FROM orders_price WHERE account_id = %s AND asset > hops.asset
            ) FROM hops WHERE asset IS NOT NULL
        ) SELECT asset FROM hops WHERE asset IS NOT NULL""",
        *(account_id, account_id),
    )
    return [asset for (asset,) in found]


def thin(account: Account, now: datetime, zone: str) -> None:
    """The last of each day in that zone stays for good, as do the opening prices."""
    assets = priced_assets(account.pk)
    for age, span in THINNING:
        statements.query(
            """DELETE FROM orders_price WHERE id IN (SELECT id FROM (
                SELECT id, row_number() OVER (
                    PARTITION BY asset, date_bin(%s, at AT TIME ZONE %s, '2000-01-01')
                    ORDER BY at DESC
                ) AS from_last FROM orders_price
                WHERE account_id = %s AND asset = ANY(%s) AND at >= %s AND at >= %s AND at < %s
            ) ranked WHERE from_last > 1)""",
            *(span, zone, account.pk, assets, account.opened_at),
            *(now - age - THINNED_AT_ONCE, now - age),
        )
