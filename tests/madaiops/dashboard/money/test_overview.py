"""The overview, a strategy's page and their curves. BTC starts at 50,000."""

from decimal import Decimal

from django.utils import timezone

from madaiops.reporting import curves
from orders.models import Account, Price, Strategy
from orders.risk import pauses
from reconciliation.incidents.alerts import clear, raise_alert
from reconciliation.rules.alert_kinds import AlertKind
from tests.madaiops.dashboard.money.conftest import CASH, part
from tests.madaiops.dashboard.pages import do, text
from tests.support.world import OPERATOR


def curve(client, **query):
    return client.get("/curve.json", {"span": "today", "currency": "USDT", **query}).json()


def test_the_overview_and_a_strategys_page_tell_the_money(desk, operator):
    page = operator.get("/overview/?currency=usdt")
    assert "Equity, USDT 106,423.00 Result today +1,423.00" in part(page, "total-live")
    assert part(page, f"equity-{desk.account_id}") == "main 106,423.00 +1,423.00 5,000.00"
    trend = Strategy.objects.get(name="trend")
    assert part(page, f"strategy-{trend.pk}") == (
        "trend main live unprotected: BTC/USDT +1,423.00 1,000.00 499.00 -76.00 0.00 25,449.00"
    )
    assert "1 position is not wholly covered by a stop" in part(page, "needs")
    assert "Equity, USD 106,423.00" in part(operator.get("/overview/"), "total-live")
    assert "Equity, BTC 2.086725" in part(operator.get("/overview/?currency=BTC"), "total-live")

    desk.protect(stop_loss=45000)
    desk.settle()
    assert "unprotected" not in text(operator.get("/overview/"))
    page = operator.get(f"/strategies/{trend.pk}/")
    assert part(page, "standing") == "Result today, USDT +1,423.00 Exposure 25,449.00"
    assert "BTC/USDT 0.499 50,000.00 51,000.00" in part(page, "positions")
    assert "Working stop 45,000.00" in part(page, "its-orders")
    results = part(page, "results-live")
    assert "BTC/USDT +1,423.00 1,000.00 499.00 -76.00" in results
    assert "2027-01-05 +1,423.00" in results


def test_play_money_and_unread_accounts_are_never_passed_off_as_live_equity(make_desk, operator):
    make_desk(balances=CASH)
    make_desk("binance-usdm", name="play", balances={"USDT": "7"})
    Account.objects.filter(name="play").update(paper=True)
    for address in ("/overview/", "/results/"):
        assert "100,007" not in text(operator.get(address))
    page = operator.get("/overview/")
    assert "Equity, USD 100,000.00" in part(page, "total-live")
    assert "Equity, USD 7.00" in part(page, "total-paper")
    assert curve(operator, mode="live")["equity"][-1] == 100_000

    Account.objects.filter(name="play").update(paper=False, opened_at=None)
    total = part(operator.get("/overview/"), "total-live")
    assert "incomplete 100,000.00" in total and "Left out: play" in total


def test_a_stale_or_missing_price_is_never_shown_as_a_whole_figure(desk, operator):
    desk.jump(600)
    total = part(operator.get("/overview/?currency=USDT"), "total-live")
    assert "stale 106,423.00" in total and "Stale price of BTC" in total
    assert "stale 51,000.00" in text(operator.get("/markets/"))
    assert curve(operator, mode="live")["marks"][-1]["words"] == "Stale price of BTC"

    desk.jump(86400)
    desk.move_to(51001)
    total = part(operator.get("/overview/?currency=USDT"), "total-live")
    assert "USDT 106,423.50" in total and "opened on a stale price of BTC" in total

    Price.objects.filter(asset="BTC").delete()
    page = operator.get("/overview/?currency=USDT")
    assert "incomplete 80,974.00" in part(page, "total-live")
    assert "No price of BTC" in part(page, "total-live")
    assert part(page, "strategies").endswith("no price")
    assert curve(operator, mode="live")["missing"] == "BTC"


def test_a_curve_ends_at_the_figures_and_marks_what_happened(desk, make_desk, operator):
    pauses.pause(desk.account, OPERATOR, "News")
    drawn = curve(operator, account="main")
    assert (drawn["equity"][0], drawn["equity"][-1]) == (100_000, 106_423)
    assert (drawn["result"][0], drawn["result"][-1]) == (0, 1423)
    assert [each["words"] for each in drawn["marks"]] == [
        "Transfers of main: +5,000.00 USDT",
        "main paused by operator: News",
    ]
    own = curve(operator, strategy=Strategy.objects.get(name="trend").pk)
    assert (own["result"][-1], [each["kind"] for each in own["marks"]]) == (1423, ["pause"])

    desk.jump(400 * 86400)
    for span in curves.SPANS:
        drawn = curves.curve([desk.account], span, "USDT")
        assert drawn.times == sorted(set(drawn.times)) and 20 < len(drawn.times) < 130
        assert drawn.equity[-1].exact == 106_423
    assert drawn.result[-1].exact == 1423


def test_an_account_that_joins_adds_equity_but_no_result(make_desk):
    first = make_desk(balances=CASH)
    second = make_desk("binance-usdm", name="second", balances={"USDT": "50"})
    second.jump(60)
    joined = timezone.now()
    Account.objects.filter(name="second").update(opened_at=joined)
    second.jump(60)
    drawn = curves.curve([first.account, second.account], "hour", "USDT")
    assert [each.exact for each in drawn.equity] == [
        100_050 if time > joined else 100_000 for time in drawn.times
    ]
    assert (drawn.result[-1].exact, drawn.marks[0].words) == (0, "second was connected")


def test_a_daily_loss_limit_is_set_in_the_console_and_plain_once_reached(desk, admin):
    do(admin, "/limits/main/", "save", max_daily_loss="100", was_max_daily_loss="")
    assert desk.account.limits.get(strategy="").max_daily_loss == Decimal(100)
    assert "limit reached" not in text(admin.get("/"))
    desk.move_to(47000)
    desk.run_until(lambda: desk.alerts)

    assert "main (100 USDT)" in part(admin.get("/"), "banner-loss-limit")
    assert "main may add no risk" in part(admin.get("/overview/"), "needs")
    assert "Daily loss in USDT reached 100 573.00" in text(admin.get("/limits/"))
    desk.jump(86400)
    assert "limit reached" not in text(admin.get("/"))


def test_an_alert_whose_cause_has_ended_says_so(desk, admin):
    raise_alert(desk.account, AlertKind.OUTAGE, "stream", "The stream is down.")
    assert "cleared" not in part(admin.get("/overview/"), "needs")
    clear(desk.account.alerts.all())
    assert "critical, cleared" in part(admin.get("/overview/"), "needs")


def test_bad_input_is_refused_in_words(world, operator):
    for address, words in {
        "/overview/?currency=XYZ": "choose one of USD, ",
        "/overview/?curency=USD": "is not a filter",
        "/results/?since=2027-01-05&until=2027-01-04": "before the first day",
        "/results/?until=9999-12-31": "less than or equal to 2999-12-31",
        "/results/?strategy=nobody": "no such strategy",
        "/statement/?account=nobody": "choose one of main",
        "/statement/?account=main&since=2026-01-01&until=2026-01-31": "from 2027-01-05 to today",
        "/statement.csv?account=main": "since: This field is required",
        "/export/ledger.csv": "account: choose one of main",
        "/holdings/?account=main&as_of=2026-01-01T00:00": "was not connected yet",
        "/holdings/?account=main&as_of=2030-01-01T00:00": "in the future",
        "/holdings/?account=main&as_of=0001-01-01T00:00": "too long ago",
        "/fills/?state=open": "is not a filter",
        "/curve.json?span=today": "give one of mode, account and strategy",
        "/curve.json?span=ever&mode=live": "span: choose one of hour",
    }.items():
        reply = operator.get(address)
        assert reply.status_code == 400 and words in text(reply), address
