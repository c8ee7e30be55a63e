from decimal import Decimal

from orders import audit
from orders.audit import SYSTEM
from orders.entry import kills
from orders.risk import pauses
from reconciliation.incidents import resuming
from reconciliation.models import Announcement, Finding
from tests.madaiops.dashboard.pages import do, text
from tests.support.world import OPERATOR

TRANSFER = {"account": "main", "direction": "out", "asset": "usdt", "amount": "500", "expiry": 4}


def halves(client, address="/handover/"):
    """What is open, and what happened."""
    return text(client.get(address)).partition("Announce a transfer")[2].split("What happened in")


def test_the_next_shift_sees_what_is_open_with_its_notes(world, operator):
    assert "Nothing is open." in halves(operator)[0]
    world.venue.trade("BTC/USDT", "buy", "0.2")
    world.run_until(lambda: world.breaks)
    do(operator, f"/alerts/{world.alerts[0].pk}/", "note", note="Asked <b>around</b>")
    do(operator, "/transfers/", "announce", **TRANSFER)
    still_open = halves(operator)[0]
    for words in (
        *("did not place", "Not acknowledged", "Asked <b>around</b>", "Unresolved breaks"),
        *("Pauses main by MadaiOps", "main: 500 USDT out"),
    ):
        assert words in still_open


def test_a_small_loss_is_open_while_it_has_no_record(world, operator):
    world.run(5)
    world.venue.withdraw("USDT", "3", record=False)
    world.run_until(lambda: world.findings(Finding.Kind.UNEXPLAINED))
    (loss,) = world.findings(Finding.Kind.UNEXPLAINED)
    assert loss.summary in halves(operator)[0]
    assert loss.summary in text(operator.get("/reconciliation/?account=main&kind=unexplained"))


def test_a_doubt_and_a_kill_are_open_until_they_end(world, operator):
    world.working("buy", "0.01", "49000")
    world.venue.fault("backend_timeout_lost")
    doubted = world.place("buy", "0.1")
    world.run_until(lambda: doubted.in_doubt)
    kills.kill(None, OPERATOR)
    still_open = halves(operator)[0]
    assert "Unfinished kills" in still_open and f"Order {doubted.pk} on main" in still_open
    world.venue.trade("BTC/USDT", "buy", "0.1", client_order_id=doubted.client_order_id)
    world.run_until(lambda: not world.account.orders.open().exists())
    assert "Unfinished kills" not in halves(operator)[0]


def test_what_happened_is_told_newest_first_for_as_far_back_as_is_asked(world, operator):
    do(operator, "/handover/", "note", note="A quiet night")
    world.jump(30 * 3600)
    audit.record(SYSTEM, "instrument changed", world.account, description="ETH/USDT is halted.")
    pauses.pause(world.account, OPERATOR, "News at noon")
    world.run_until(lambda: all(each.met for each in resuming.checklist(world.account)))
    resuming.request(world.account, OPERATOR, "It is over")
    still_open, lately = halves(operator)
    assert "asks to resume main" in still_open
    assert lately.index("It is over") < lately.index("News at noon") < lately.index("is halted.")
    assert "A quiet night" not in lately
    assert "A quiet night" in halves(operator, "/handover/?hours=72")[1]


def test_a_double_tap_announces_once_and_it_can_be_withdrawn(world, operator):
    for _ in range(2):
        assert "Announced for main: 500 USDT out" in do(
            operator, "/transfers/", "announce", **TRANSFER
        )
    made = Announcement.objects.get()
    assert (made.amount, (made.expires_at - made.created_at).seconds) == (Decimal(-500), 4 * 3600)
    assert "withdrawn main: 500" in do(operator, "/transfers/", "withdraw", announcement=made.pk)
    assert "already been used" in do(operator, "/transfers/", "withdraw", announcement=made.pk)


def test_a_slip_in_an_announcement_is_named_and_loses_nothing(world, operator):
    slips = [("amount", "-5"), ("amount", "5,000"), ("amount", ""), ("asset", "USTD")]
    for name, value in (*slips, ("direction", ""), ("expiry", 999), ("account", "mian")):
        typed = {**TRANSFER, "do": "announce", "note": "Payroll", name: value}
        reply = operator.post("/transfers/", typed)
        assert f"Not done \N{EM DASH} {name}: " in text(reply)
        assert 'value="Payroll"' in reply.text
    assert not Announcement.objects.exists()
