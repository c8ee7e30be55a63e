from datetime import timedelta

from django.utils import timezone

from madaiops.notifications import channels, summaries
from orders.ledger import reports
from orders.models import Account
from tests.madaiops.notifications.sending import deliver
from tests.support.world import OPERATOR


def go_to_midnight(world, seconds):
    world.jump((reports.today()[1] - timezone.now()).total_seconds() + seconds)


def send(world):
    for _ in range(2):  # As two timers would.
        summaries.collect()
    for _ in range(4):
        deliver(world)


def told(inbox):
    return [each for each in inbox.messages if "Summary" in each["title"]]


def test_each_channel_is_told_once_of_its_accounts_day(make_world, inbox, other_inbox, settings):
    settings.TIME_ZONE = "America/New_York"
    world = make_world(balances={"USDT": "100000"})
    channels.add("desk", inbox.url, False, OPERATOR)
    channels.add("pager", other_inbox.url, True, OPERATOR)
    other = Account.objects.create(name="other", venue="binance-spot", enabled=False)
    channels.add("others", other_inbox.url, False, OPERATOR, accounts=[other])
    world.filled("buy", "1")
    world.control.set_price("BTC/USDT", 51000)
    go_to_midnight(world, -10)
    world.run(5)
    send(world)
    assert told(inbox) == []

    world.run(15)
    world.control.set_price("BTC/USDT", 40000)
    world.run(5)
    send(world)
    send(world)
    (message,) = told(inbox)
    assert message["title"] == "MadaiOps: Summary of 2027-01-05 (America/New_York)"
    assert "main (live): result +949.00 USD, equity 100,949.00 USD" in message["message"]
    assert "- trend: +949.00 USD" in message["message"] and "unsure" not in message["message"]
    (message,) = told(other_inbox)
    assert "main" not in message["message"]


def test_after_downtime_it_waits_for_the_books_and_then_tells_each_day(world, inbox, channel):
    world.jump(timedelta(days=2).total_seconds())
    Account.objects.update(started_at=timezone.now())
    send(world)
    assert told(inbox) == []

    world.jump(summaries.PATIENCE.total_seconds())
    send(world)
    assert [each["title"][21:31] for each in told(inbox)] == ["2027-01-05", "2027-01-06"]
    assert "so unsure: main" in inbox.last and "was stale" in inbox.last
