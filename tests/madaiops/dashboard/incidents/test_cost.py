import pytest
from django.db import connection

from madaiops.access.roles import Role
from tests.madaiops.dashboard.history import add_history, rows_read
from tests.support.cost import GROWING
from tests.support.incidents import PAST
from tests.support.people import signed_in
from tests.support.world import World


@pytest.mark.simulation
def test_no_page_reads_more_as_history_grows(db, redis_url):
    with World() as world, connection.cursor() as cursor:
        model = world.filled("buy", "0.01").pk
        world.venue.fault("backend_timeout_lost")
        doubted = world.place("buy", "0.1")
        world.run_until(lambda: world.breaks)
        standing = world.breaks[0].pk
        add_history(model, 20_000, created_at="created_at - interval '1 day'")
        cursor.execute(
            "CREATE TEMP VIEW past AS SELECT n, timestamptz '2026-12-01' + n * interval '1 minute' "
            "AS at FROM generate_series(1, 20000) n"
        )
        cursor.execute(PAST, {"account": world.account_id})
        cursor.execute(f"ANALYZE {', '.join(GROWING)}")

        admin = signed_in(Role.ADMIN)
        admin.post("/limits/main/", {"do": "save", "max_open_orders": 9, "max_orders_per_10s": 9})
        pages = ["/alerts/", "/alerts/history/", f"/breaks/{standing}/", f"/doubts/{doubted.pk}/"]
        pages += [f"/alerts/{world.breaks[0].alert_id}/", "/handover/", "/transfers/", "/setup/"]
        pages += ["/resume/", "/limits/", "/bots/", "/manage/accounts/main/"]
        pages += [f"/reconciliation/?{each}" for each in ("", "kind=explained", "kind=healed")]
        pages += [f"/reconciliation/?before={standing + 9000}"]
        filters = ["", "account=main", "actor=operator", "action=noted", "until=2026-12-05"]
        pages += [f"/audit/?{each}" for each in (*filters, "actor=person 1&before=9000")]
        read = {address: rows_read(admin, address) for address in pages}
    assert {address: rows for address, rows in read.items() if rows > 1000} == {}
