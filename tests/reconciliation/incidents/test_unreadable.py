"""One message that cannot be read ends no stream and no pass."""

from dataclasses import replace

import orjson
import pytest

from reconciliation.incidents import unreadable
from reconciliation.runs.scheduling import check_now
from tests.support.world import OPERATOR


def spoiled_event(**fields):
    return {"subscriptionId": 0, "event": {"e": "executionReport", "s": "BTCUSDT", **fields}}


@pytest.fixture
def spoil(world, monkeypatch):
    """From now on, each row about that order in a reply has a quantity that is no number."""

    def spoil(order):
        send, client_id = world.wire.send, order.client_order_id

        def spoiling(request):
            reply = send(request)
            body = orjson.loads(reply.body)
            for row in body if isinstance(body, list) else [body]:
                if row.get("clientOrderId") == client_id:
                    row["executedQty"] = "plenty"
            return replace(reply, body=orjson.dumps(body))

        monkeypatch.setattr(world.wire, "send", spoiling)

    return spoil


def test_an_event_leaves_its_order_in_doubt_until_the_venue_answers(world):
    order, other = (world.working("buy", "0.1", price) for price in ("49000", "48000"))
    line = world.line

    world.venue.send_event(spoiled_event(c=order.client_order_id, z="plenty"))
    world.venue.fill(other.client_order_id)
    world.deliver_stream()

    assert (order.in_doubt, other.state, world.line) == (True, "FILLED", line)
    assert order.entries("unreadable")[0].raw["event"]["z"] == "plenty"
    assert "plenty" in world.findings("unreadable")[0].theirs["message"]
    assert [(each.kind, each.order_id) for each in world.alerts] == [("unreadable", order.pk)]
    world.run_until(lambda: not order.in_doubt, 1)
    assert (order.state, world.status.paused) == ("WORKING", False)


def test_a_row_fails_no_pass_and_is_kept_once(world, spoil, monkeypatch):
    order, other = (world.working("buy", "0.1", price) for price in ("49000", "48000"))
    world.venue.fault("mute")
    spoil(order)
    world.venue.fill(other.client_order_id)
    check_now(world.account, OPERATOR)

    world.run_until(lambda: other.state == "FILLED" and order.in_doubt, 3)
    kept = len(world.findings("unreadable"))
    check_now(world.account, OPERATOR)
    world.run(5)

    assert (world.status.sync.problem, order.in_doubt) == ("", True)
    assert len(world.findings("unreadable")) == kept > 0
    assert len(order.entries("unreadable")) == 1
    world.filled("buy", "0.01")
    monkeypatch.undo()
    world.run_until(lambda: not order.in_doubt, 10)


def test_an_order_that_the_venue_has_mentioned_is_never_sent_again(world):
    world.venue.fault("lose_request")
    order = world.place("buy", "0.1", "49000")
    world.run_until(lambda: order.in_doubt)

    world.venue.send_event(spoiled_event(c=order.client_order_id))
    world.run(25)

    assert (order.attempts, order.in_doubt, world.venue_orders) == (1, True, [])


def test_a_flood_of_them_is_one_alert_and_bounded(world, monkeypatch):
    monkeypatch.setattr(unreadable, "MOST_KEPT", 3)
    for number in range(10):
        world.venue.send_event(spoiled_event(E=number))
    world.run(1)

    assert len(world.findings("unreadable")) == 3
    assert [(each.kind, each.revision) for each in world.alerts] == [("unreadable", 1)]
