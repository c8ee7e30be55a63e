import shutil
from decimal import Decimal

import pytest

from tests.support.simulator import SimulatorProcess
from tests.support.waiting import wait_until
from tests.venues.desk import Desk
from venues.simulator.control import Control, ControlError
from venues.simulator.core import DIALECTS, Simulator
from venues.transport import HttpTransport, Request
from venues.types import Result, Status


@pytest.mark.crash
@pytest.mark.parametrize("name", DIALECTS)
def test_the_state_survives_a_kill(name, tmp_path, redis):
    with SimulatorProcess(name, state=tmp_path) as simulator:
        desk = Desk(name, simulator.control, simulator.url, redis)
        desk.place()
        order = desk.rest()
        before = desk.ledger()
        simulator.kill()
        with (tmp_path / f"{name}.jsonl").open("a") as journal:
            journal.write('[["Order", {"ser')
        simulator.start()
        assert desk.ledger() == before
        assert simulator.control.add_account()["key"] != desk.key
        desk.control.set_price(desk.symbol, desk.away(-3))
        assert desk.look_up(order).status is Status.FILLED
        desk.place()
        assert len({each["venue_order_id"] for each in desk.ledger()["orders"]}) == 3


def test_further_keys_and_funding_are_kept(tmp_path):
    first = Simulator("binance-usdm", state=tmp_path / "first")
    control = Control(first)
    key = control.add_account()["key"]
    other = control.add_key(key)["key"]
    control.trade(key, "BTC/USDT", "buy", 1)
    control.pay_funding(key, "BTC/USDT")
    second = Simulator("binance-usdm", state=shutil.copytree(tmp_path / "first", tmp_path / "copy"))
    assert second.exchange.first_key(other) == key
    assert second.exchange.markets == first.exchange.markets


def test_prices_move_unless_it_is_told_to_be_still():
    with SimulatorProcess(options=()) as simulator:
        first = simulator.control.prices()
        assert wait_until(lambda: simulator.control.prices() != first)


def test_a_seed_decides_prices_and_partial_fills(clock):
    def run(seed):
        control = Control(Simulator(seed=seed))
        key = control.add_account()["key"]
        control.trade(key, "BTC/USDT", "buy", 5, price="49999.99")
        control.trade(key, "BTC/USDT", "sell", 5, price="50000.01")
        control.drift(20)
        return control.ledger(key)["trades"], control.prices()

    assert run(1) == run(1) != run(2)
    assert 0 < Decimal(run(1)[0][0]["quantity"]) < 5


def test_lagging_reads_show_the_past_and_then_catch_up(local_desk, clock):
    desk = local_desk()
    old = desk.rest()
    before = desk.venue.holdings()
    desk.control.lag(desk.key, 30)
    desk.control.fill(desk.key, old.venue_order_id)
    new = desk.place()
    assert desk.look_up(new) is None
    assert [report.executed for report in desk.venue.open_orders([desk.symbol])] == [0]
    assert (desk.venue.fills(*desk.span()), desk.venue.holdings()) == ([], before)
    clock.shift(30)
    assert desk.look_up(new).status is desk.look_up(old).status is Status.FILLED
    assert len(desk.venue.fills(*desk.span())) == 2
    assert desk.venue.holdings() != before


def test_a_fault_strikes_one_account_as_often_as_it_was_told(open_desk):
    desk, other = open_desk("binance-spot"), open_desk("binance-spot")
    desk.fault("cut_before", times=2)
    assert other.send(other.order()).result is Result.ACCEPTED
    results = [desk.send(desk.order()).result for _ in range(3)]
    assert results == [Result.UNKNOWN, Result.UNKNOWN, Result.ACCEPTED]


def test_a_denied_order_is_still_live(local_desk):
    desk = local_desk()
    order = desk.rest()
    desk.fault("deny_order", times=2)
    assert desk.look_up(order) is None
    assert desk.venue.cancel(order).result is Result.UNKNOWN
    assert desk.look_up(order).status is Status.OPEN


@pytest.mark.parametrize(
    ("fault", "heard"),
    [
        ("drop_events", [2]),
        ("repeat_events", [1, 1, 2]),
        ("reorder_events", [2, 1]),
        ("delay_events", [2, 1]),
        ("mute", []),
    ],
)
def test_events_can_be_spoiled(local_desk, clock, fault, heard):
    desk = local_desk()
    order = desk.rest(quantity=3)
    line = desk.transport.subscribe(desk.key)
    desk.fault(fault, seconds=5)
    desk.control.fill(desk.key, order.venue_order_id, 1)
    desk.control.fill(desk.key, order.venue_order_id, 1)
    clock.shift(5)
    desk.ledger()
    assert [r.executed for each in line.take() for r in desk.venue.parse_event(each)] == heard


@pytest.mark.parametrize(
    ("command", "args", "words"),
    [
        ("set_price", ("BTC/USDT", "NaN"), "not a number"),
        ("set_price", ("NOPE/USDT", 1), "no symbol NOPE/USDT"),
        ("move_wallet", ("nobody", "BTC", 0), "amount is zero"),
        ("convert_dust", ("nobody", "BTC"), "list of assets"),
        ("ledger", ("nobody",), "no account"),
        ("fault", ("*", "explode"), "explode"),
        ("fault", ("*", "hang", "plaice"), "plaice is not one of"),
        ("explode", (), "no command explode"),
    ],
)
def test_a_bad_command_names_its_cause(simulator, command, args, words):
    with pytest.raises(ControlError, match=words):
        getattr(simulator.control, command)(*args)


def test_a_web_page_cannot_give_commands(simulator):
    url = f"{simulator.url}/control/add_account"
    request = Request("POST", url, {"Origin": "http://127.0.0.1:1"}, b"{}", 30)
    assert HttpTransport().send(request).status == 403
