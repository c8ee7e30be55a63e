"""Results, statements, the ledger's export and past holdings."""

from collections import defaultdict
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from madaiops.dashboard.money import statements
from madaiops.reporting import entries
from madaiops.reporting.statement import statement
from tests.madaiops.dashboard.money.conftest import CASH, part, table
from tests.madaiops.dashboard.pages import text

TODAY = {"since": "2027-01-05", "until": "2027-01-05"}


@pytest.fixture
def run(capsysbinary, monkeypatch):
    monkeypatch.setattr(entries, "BATCH", 2)

    def run(*words, **options):
        call_command(*words, *(f"--{name}={value}" for name, value in options.items()))
        return table(capsysbinary.readouterr().out)

    return run


def summed(rows):
    sums = defaultdict(Decimal)
    for row in rows:
        sums[row["asset"]] += Decimal(row["amount"])
    return {asset: amount for asset, amount in sums.items() if amount}


def section(rows, name):
    return [row for row in rows if row["section"] == name]


def test_a_statement_ties_on_the_page_and_as_csv(desk, operator, run, monkeypatch):
    page = operator.get("/statement/", {"account": "main", **TODAY})
    assert part(page, "tie") == (
        "Change in equity Opening equity 100,000.00 Transfers 5,000.00 Net result +1,423.00 "
        "Realized, before fees 1,000.00 Change in unrealized 499.00 Fees -76.00 Funding 0.00 "
        "Closing equity 106,423.00"
    )
    assert "BTC 0.499 51,000.00 25,449.00 USDT 80,974 1.00 80,974.00" in part(page, "closing")
    assert "USDT 100,000 -24,000 -26 0 5,000 0 80,974" in part(page, "movements")
    assert "trend BTC/USDT sell 0.5 52,000.00 26 USDT" in part(page, "trades")
    assert "+5,000 USDT" in part(page, "transfers")
    assert "has not ended" in text(page) and "lists below stop" not in text(page)
    monkeypatch.setattr(statements, "MOST_ENTRIES", 2)
    assert "lists below stop" in text(operator.get("/statement/", {"account": "main", **TODAY}))

    rows = run("statement", "main", **TODAY)
    assert {row["kind"]: row["value"] for row in section(rows, "summary")} == {
        **{"opening_equity": "100000", "transfers": "5000", "closing_equity": "106423"},
        **{"realized": "1000", "unrealized": "499", "fees": "-76", "funding": "0", "net": "1423"},
    }
    moved = summed(section(rows, "opening") + section(rows, "entries"))
    assert moved == summed(section(rows, "closing")) == desk.venue_balances()
    with pytest.raises(CommandError, match="currency: choose one of"):
        run("statement", "main", currency="XYZ", **TODAY)


def test_a_perpetuals_holdings_add_up_to_the_equity(make_desk):
    desk = make_desk("binance-usdm", balances=CASH)
    desk.filled("buy", "3")
    desk.move_to(52000)
    desk.filled("sell", "1", strategy="grid")
    desk.venue.pay_funding("BTC/USDT", "0.001")
    desk.settle()
    for currency in ("USDT", "USD"):
        made = statement(desk.account, timezone.localdate(), timezone.localdate(), currency)
        values = {each.name: each.value.exact for each in made.closing_holdings}
        assert (values["BTC/USDT"], made.has_settlements) == (4000, True)
        assert sum(values.values()) == made.period.closing_equity.exact
        assert made.difference.exact == 0


def test_the_ledgers_export_adds_up_to_the_balances_from_any_day(desk, run):
    desk.jump(86400)
    desk.filled("buy", "0.1", strategy="-x")
    rows = run("export", "ledger", account="main")
    assert (rows[0]["kind"], rows[0]["amount"]) == ("opening", "100000")
    assert summed(rows) == desk.venue_balances()
    assert all(Decimal(row["amount"]) and row["time"].endswith("Z") for row in rows)
    assert rows[-1]["strategy"] == "'-x"

    later = run("export", "ledger", account="main", since="2027-01-06")
    assert [row["kind"] for row in later] == ["opening", "opening", "fill", "fill", "fee"]
    assert summed(later) == desk.venue_balances()
    assert len(run("export", "ledger", account="main", until="2027-01-05")) == len(rows) - 3
    day = run("statement", "main", since="2027-01-06", until="2027-01-06")
    assert {row["strategy"] for row in section(day, "results")} >= {"'-x"}


def test_days_and_times_are_the_desks(make_desk, operator, run, settings):
    settings.TIME_ZONE = "Asia/Tokyo"  # The world starts at its midnight, on the 6th.
    desk = make_desk(balances=CASH, fee_rate=0)
    first = desk.filled("buy", "1")
    desk.move_to(51000)
    desk.jump((datetime(2027, 1, 6, 15, tzinfo=UTC) - timezone.now()).total_seconds())
    desk.filled("sell", "0.25")
    desk.move_to(49000)

    page = operator.get("/results/?currency=USDT")
    assert "Times in Asia/Tokyo" in text(page)
    results = part(page, "results-live")
    assert "Total -500.00 250.00 -750.00" in results
    assert "2027-01-07 stale -1,500.00" in results and "2027-01-06 stale +1,000.00" in results
    assert "Placed (Asia/Tokyo) 2027-01-06 00:00:" in part(
        operator.get(f"/orders/{first.pk}/"), "main"
    )
    (fill,) = run("export", "fills", since="2027-01-06", until="2027-01-06")
    assert fill["venue_time"].startswith("2027-01-05T15:00:")
    assert operator.get("/?since=0001-01-01&until=9999-12-31").status_code == 200

    then = operator.get("/holdings/?account=main&as_of=2027-01-06T00:01")
    assert "trend BTC/USDT 1 50,000.00 51,000.00 +1,000.00" in part(then, "positions")
    assert part(then, "balances").endswith("Equity 101,000.00")
