"""What pauses nothing, and what still does."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from orders.errors import Conflict, Invalid
from orders.models import AuditEntry
from reconciliation.incidents import alerts, announcements, breaks
from tests.support.world import OPERATOR

pytestmark = pytest.mark.simulation


def announce(world, asset, amount, minutes=60):
    expires_at = timezone.now() + timedelta(minutes=minutes)
    return announcements.announce(world.account, asset, Decimal(amount), expires_at, OPERATOR)


def lose(world, asset, amount):
    known = world.account.findings.count()
    world.venue.withdraw(asset, amount, record=False)
    return world.run_until(lambda: world.account.findings.count() > known)


def agree(world):
    return world.balances() == world.venue_balances()


def told_of_leaving():
    told = AuditEntry.objects.filter(action="money left unannounced")
    return [each.detail["at_stake"] for each in told]


@pytest.mark.parametrize("record", [True, False])
def test_a_rebate_is_booked_and_the_exit_goes(world, record):
    world.filled("buy", "0.1")

    world.venue.reward("BNB", "0.00000433", record=record)
    world.run(70)

    assert agree(world) and world.is_calm
    world.filled("sell", "0.05")


@pytest.mark.parametrize("late", [3, 40])
def test_a_late_record_takes_the_place_of_the_unexplained_entry(world, late):
    world.venue.lag(late, on="activities")
    world.venue.deposit("USDT", "5000")

    world.run_until(lambda: world.findings("explained"))

    assert agree(world)
    world.run(70)
    (entry,) = world.findings("unexplained")
    assert entry.resolved_at and not entry.suspense
    assert agree(world) and world.is_calm


@pytest.mark.parametrize("late", [0, 20])
def test_dust_is_converted_with_no_pause(make_world, late):
    world = make_world(balances={"USDT": "100000", "ETH": "0.0005", "SOL": "0.01"})
    world.venue.lag(late, on="activities")

    world.venue.convert_dust(["ETH", "SOL"])
    world.run(80)

    assert "SOL" not in world.balances()
    assert agree(world) and world.is_calm and not told_of_leaving()


def test_a_reward_that_was_paid_into_another_wallet_is_no_loss(world):
    world.venue.reward("USDT", "80")
    world.venue.withdraw("USDT", "80", record=False)

    world.run(130)

    assert [each.cause for each in world.findings("explained")] == ["reward"]
    assert agree(world) and world.is_calm


def test_a_reward_that_has_come_is_not_taken_out_of_an_announced_withdrawal(world):
    announced = announce(world, "USDT", "-283")
    world.venue.reward("USDT", "37")
    world.venue.lag(30, on="activities")
    world.venue.withdraw("USDT", "283")

    world.run(70)

    announced.refresh_from_db()
    assert announced.used_at and agree(world) and world.is_calm


def test_a_move_to_another_wallet_is_booked_and_told(world):
    world.venue.move_wallet("USDT", "-20000")

    world.run(10)

    assert agree(world) and world.is_calm
    assert told_of_leaving() == ["20000 USDT"]


def test_a_large_gain_with_no_record_only_warns_and_only_after_a_minute(world):
    world.venue.deposit("BTC", "2", record=False)
    world.run(55)
    assert agree(world) and world.is_calm

    world.run(10)

    assert [(each.kind, each.severity) for each in world.alerts] == [
        ("unexplained_gain", "warning")
    ]
    assert not world.status.paused


def test_small_losses_warn_and_add_up_with_no_gain_set_against_them(world):
    lose(world, "USDT", "20")
    world.run(65)
    assert [each.kind for each in world.alerts] == ["unexplained_loss"]
    world.venue.deposit("USDT", "20", record=False)
    world.run(5)
    lose(world, "BTC", "0.0004")
    assert not world.status.paused

    assert lose(world, "USDT", "11") < 3

    assert world.status.paused and agree(world)
    assert "51.00 USD in 24 hours, past the tolerance of 50.00" in world.breaks[0].summary


def test_a_loss_stops_counting_after_a_day(world):
    lose(world, "USDT", "40")
    world.account.findings.update(found_at=timezone.now() - timedelta(hours=24, seconds=1))

    lose(world, "USDT", "40")

    assert not world.status.paused


@pytest.mark.parametrize(
    ("balances", "asset", "amount", "pauses"),
    [
        ({"USDT": "1000"}, "USDT", "0.49", False),
        ({"USDT": "1000"}, "USDT", "0.51", True),
        ({"USDT": "500", "SOL": "100"}, "USDT", "2", False),
        ({"USDT": "100000", "NOPRICE": "5"}, "NOPRICE", "0.001", True),
    ],
)
def test_the_tolerance_follows_the_equity(make_world, balances, asset, amount, pauses):
    world = make_world(balances=balances)

    lose(world, asset, amount)

    assert world.status.paused == pauses


@pytest.mark.parametrize("fees", [{}, {"fee_asset": "BNB"}])
def test_a_small_trade_on_a_symbol_that_is_not_followed_is_no_small_loss(make_world, fees):
    world = make_world(balances={"USDT": "100000", "BNB": "1"}, **fees)
    world.venue.trade("SOL/USDT", "buy", "0.1")

    assert world.run_until(lambda: world.status.paused) < 3


def test_a_theft_does_not_pass_for_a_late_record_of_an_earlier_gain(world):
    world.venue.deposit("USDT", "500", record=False)
    world.run(20)
    world.venue.deposit("USDT", "500")
    world.run(70)

    lose(world, "USDT", "500")

    assert world.status.paused


def test_a_loss_that_came_with_a_deposit_shows_when_the_record_does(world):
    world.venue.lag(15, on="activities")
    world.venue.deposit("USDT", "500")
    world.venue.withdraw("USDT", "100", record=False)

    world.run_until(lambda: world.breaks)

    assert world.breaks[0].summary == "The venue shows 100 USDT less than our books."
    assert agree(world)


def test_late_records_that_cancel_out_each_find_their_entry(world):
    world.run(1)
    world.venue.lag(90, on="activities")
    for move in (world.venue.deposit, world.venue.withdraw):
        move("USDT", "40")
        world.run(5)

    world.venue.lag(0, on="activities")
    world.run(70)

    assert [each.suspense for each in world.findings("unexplained")] == [None, None]
    assert agree(world) and world.is_calm


def test_a_late_record_resolves_its_break_but_not_the_pause(world):
    world.run(1)
    world.venue.lag(30, on="activities")
    world.venue.withdraw("USDT", "5000")
    world.run_until(lambda: world.breaks)

    world.run_until(lambda: world.breaks[0].resolved_at)
    world.run(70)

    (found,) = world.breaks
    assert found.resolutions.get().verdict == "recorded" and found.alert.cleared_at
    assert world.status.paused and agree(world)
    with pytest.raises(Conflict, match="cannot be taken back"):
        breaks.reverse(found, OPERATOR)


@pytest.mark.parametrize("late", [0, 30, None])
def test_an_announcement_covers_one_transfer(world, late):
    announced = announce(world, " btc ", "-2")
    world.venue.lag(late or 0, on="activities")

    world.venue.withdraw("BTC", "2.0002", record=late is not None)
    world.run(50)

    announced.refresh_from_db()
    assert announced.used_at and agree(world)
    assert not (world.status.paused or told_of_leaving())
    lose(world, "BTC", "2")
    assert world.status.paused


@pytest.mark.parametrize("how", ["expired", "withdrawn", "another amount", "another asset"])
def test_an_announcement_covers_nothing_else(world, how):
    asset = "BTC" if how == "another asset" else "USDT"
    made = announce(world, asset, "-1000" if how == "another amount" else "-900", minutes=0.1)
    if how == "withdrawn":
        announcements.withdraw(made, OPERATOR)
    world.run(7 if how == "expired" else 0)

    lose(world, "USDT", "900")

    assert world.status.paused


def test_announcing_twice_by_a_slip_makes_one_and_a_mistyped_asset_none(world):
    assert announce(world, "USDT", "-5") == announce(world, "usdt", "-5")
    with pytest.raises(Invalid, match="never held USTD"):
        announce(world, "USTD", "-5")


@pytest.fixture
def perpetual(make_world):
    world = make_world("binance-usdm")
    world.filled("buy", "10")
    world.run(11)
    return world


def test_funding_whose_record_is_late_pauses_nothing(perpetual):
    perpetual.venue.lag(3, on="activities")

    perpetual.venue.pay_funding("BTC/USDT", "0.001")
    perpetual.run(70)

    assert [each.cause for each in perpetual.findings("unexplained")] == ["funding_due"]
    assert perpetual.is_calm


def test_funding_that_is_due_excuses_one_loss_and_warns_without_a_record(perpetual):
    perpetual.venue.pay_funding("BTC/USDT", "0.001", record=False)
    perpetual.run(70)
    assert [each.kind for each in perpetual.alerts] == ["unexplained_loss"]
    assert not perpetual.status.paused

    perpetual.venue.withdraw("USDT", "400", record=False)

    assert perpetual.run_until(lambda: perpetual.status.paused) < 3


@pytest.mark.parametrize("venue", ["alpaca", "binance-spot", "binance-usdm"])
def test_a_fill_that_is_listed_late_pauses_nothing(make_world, venue):
    world = make_world(venue)
    price = Decimal(world.control.prices()[world.symbols[0]]) * Decimal("0.9") // 1
    order = world.working("buy", "1", price)
    world.venue.fault("mute")
    world.kill_stream_process()
    world.venue.lag(15, on=["fills", "orders", "look_up", "open_orders"])

    world.venue.fill(order.client_order_id)
    world.run_until(lambda: order.booked_quantity == 1)
    world.run(5)

    assert not (world.status.paused or world.findings("unexplained"))


def test_a_theft_does_not_wait_behind_a_fill_that_is_listed_late(world):
    order = world.working("buy", "1", "49000")
    world.kill_stream_process()
    world.venue.lag(50, on=["fills", "orders", "look_up", "open_orders"])
    world.venue.fill(order.client_order_id)
    world.run(5)

    world.venue.withdraw("BTC", "5", record=False)

    assert world.run_until(lambda: world.status.paused) < 3


def test_a_small_loss_stands_in_the_way_of_a_proof_of_absence(world):
    world.venue.fault("lose_request")
    order = world.place("buy", "0.1", "49000")
    world.run(1)

    lose(world, "USDT", "0.01")
    world.run(20)

    assert order.in_doubt and not order.entries("absent")


def test_the_largest_loss_leads_the_alert_and_each_is_told(make_world):
    world, told = make_world(balances={"USDT": "1000", "BTC": "9"}), []

    def note(alert, is_worse, **kwargs):
        told.append(is_worse)

    alerts.alert_raised.connect(note)
    lose(world, "USDT", "500")
    alerts.acknowledge([world.alerts[0].pk], OPERATOR)
    lose(world, "BTC", "9")
    seen = {world.alerts[0].pk: world.alerts[0].revision}
    lose(world, "USDT", "1")

    (alert,) = world.alerts
    assert alert.message == "The venue shows 9 BTC less than our books."
    assert alert.at_stake.startswith("9 BTC, about 450,000.00 USDT")
    assert alert.at_stake.endswith("and 2 more, in all about 450,501.00 USD")
    assert alert.latest == "The venue shows 1 USDT less than our books."
    assert told == [True, True, False]
    assert alerts.acknowledge(seen, OPERATOR, seen=seen) == 0
    breaks.resolve(world.breaks[1], "transfer", OPERATOR)
    assert world.alerts[0].message == "The venue shows 500 USDT less than our books."
    breaks.resolve_together(world.breaks[::2], "transfer", OPERATOR)
    assert world.alerts[0].cleared_at and world.alerts[0].at_stake.startswith("9 BTC")


@pytest.mark.parametrize("how", ["a deposit and dust", "a fee and a rebate", "savings"])
def test_two_assets_that_move_at_once_need_be_no_trade(world, how):
    world.run(1)
    world.venue.lag(5, on="activities")

    if how == "savings":
        world.venue.earn("USDT", "5000")
    else:
        world.venue.move_wallet("USDT", "5000" if how == "a deposit and dust" else "-20")
        world.venue.move_wallet("ETH", "-0.00001" if how == "a deposit and dust" else "0.00001")
    world.run(20)

    assert agree(world) and world.is_calm


def test_a_loss_that_undoes_a_deposit_is_found_at_once(world):
    world.venue.deposit("USDT", "900000")
    world.run(5)

    assert lose(world, "USDT", "900000") < 3


def test_what_leaves_beyond_an_announcement_is_told(world):
    announce(world, "USDT", "-100000")

    world.venue.withdraw("USDT", "104900")
    world.run(5)

    assert told_of_leaving() == ["4900 USDT"]


def test_two_of_three_announced_transfers_may_come_together(world):
    for amount in ("-1000", "-2000", "-7000"):
        announce(world, "USDT", amount)

    lose(world, "USDT", "3000")

    assert [each.amount for each in world.account.announcements.open()] == [-7000]
    assert world.is_calm


def test_funding_is_due_on_a_position_that_was_closed_just_after(perpetual):
    perpetual.venue.lag(25, on="activities")
    perpetual.venue.pay_funding("BTC/USDT", "0.0003")
    perpetual.jump(0.01)

    perpetual.filled("sell", "10")
    perpetual.run(40)

    assert perpetual.is_calm


def test_a_resting_order_does_not_slow_the_alarm_on_a_perpetual(perpetual):
    perpetual.working("buy", "1", "49000")

    assert lose(perpetual, "USDT", "500") < 3


def test_the_warning_of_a_small_loss_ends_with_its_record(world):
    world.run(1)
    world.venue.lag(80, on="activities")
    world.venue.withdraw("USDT", "5")
    world.run_until(lambda: world.alerts)

    assert world.run_until(lambda: world.alerts[0].cleared_at) < 70
