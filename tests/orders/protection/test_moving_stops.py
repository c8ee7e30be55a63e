"""A stop that is moved is gone for as short a time as the venue allows."""

import pytest

from orders.models import Order


def stopped(desk):
    desk.filled("buy", 10 * desk.unit)
    return desk.working("sell", 10 * desk.unit, stop_price=desk.at(98), reduce_only=True)


def test_where_the_venue_allows_it_there_is_always_a_stop(make_desk):
    desk = make_desk("binance-usdm")
    stop = stopped(desk)
    desk.amend(stop, stop_price=desk.at(99))
    desk.settle()
    old, new = [each for each in desk.venue_orders if each["stop_price"]]
    assert new["arrived_at"] * 1000 < old["updated_ms"]
    assert desk.resting() == [("sell", 10 * desk.unit, desk.at(99))]
    assert (stop.replaced_by.state, desk.is_calm) == ("WORKING", True)


def test_the_old_stop_stays_if_the_new_one_is_refused_and_can_still_be_cut(make_desk):
    desk = make_desk("binance-usdm")
    stop = stopped(desk)
    for sold in (2, 4):
        desk.venue.fault("reply", on="place", status=400, body={"code": -4045, "msg": "No."})
        desk.amend(stop, stop_price=desk.at(99))
        desk.settle()
        assert desk.resting() == [("sell", (12 - sold) * desk.unit, desk.at(98))]
        desk.filled("sell", 2 * desk.unit)
        desk.settle()
    assert desk.resting() == [("sell", 6 * desk.unit, desk.at(98))]
    assert set(desk.told()) == {"unplaced"}


@pytest.mark.parametrize("what", ["cancel", "fill"])
def test_a_replacement_that_went_first_ends_with_the_old_stop(make_desk, what):
    desk = make_desk("binance-usdm")
    stop = stopped(desk)
    desk.amend(stop, stop_price=desk.at(97))
    desk.submit()
    desk.cancel(stop) if what == "cancel" else desk.move_to(98)
    desk.settle()
    assert (desk.resting(), desk.is_calm, stop.amending) == ([], True, False)


@pytest.mark.simulation
def test_a_stop_stays_until_its_replacement_has_budget_and_then_goes_before_a_queue(make_desk):
    desk = make_desk("binance-spot", before=lambda world: world.control.set_rate_limits())
    stop = stopped(desk)
    for _ in range(130):
        desk.place("buy", desk.unit / 10, desk.at(90), strategy="grid")
    desk.run(1)
    desk.amend(stop, stop_price=desk.at(99))
    desk.run(3)
    assert ("sell", 10 * desk.unit, desk.at(98)) in desk.resting()
    desk.run_until(lambda: ("sell", 10 * desk.unit, desk.at(99)) in desk.resting(), seconds=10)
    old, new = [each for each in desk.venue_orders if each["stop_price"]]
    assert new["arrived_at"] - old["updated_ms"] / 1000 < 0.5
    assert Order.objects.filter(state="PENDING_NEW").exists()


def test_a_fully_stopped_position_can_be_sold_in_part(desk):
    stopped(desk)
    desk.filled("sell", 4 * desk.unit, reduce_only=True)
    desk.settle()
    assert (desk.resting(), desk.is_calm) == ([("sell", 6 * desk.unit, desk.at(98))], True)
