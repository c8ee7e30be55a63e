import json
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest

from tests.support.waiting import wait_until
from venues.binance import listen_key, usdm_income
from venues.interface import Throttled, Unsupported, VenueError
from venues.transport import Reply
from venues.types import ActivityKind, OrderType, Result, Side, Status

POSITION = "position:BTC/USDT"


@pytest.fixture
def desk(local_desk):
    return local_desk("binance-usdm", balances={"USDT": 5025})


def heard(desk, line):
    return [report for message in line.take() for report in desk.venue.parse_event(message)]


@pytest.mark.parametrize(
    ("side", "size", "liquidation"), [(Side.BUY, 1, "45226.13"), (Side.SELL, -1, "54726.37")]
)
def test_a_position_has_its_margin_and_liquidation_price(desk, side, size, liquidation):
    desk.place(side=side)
    holdings = desk.venue.holdings()
    detail = holdings.positions[desk.symbol]
    assert holdings.totals == {"USDT": 5000, POSITION: size}
    assert (detail.entry_price, detail.mark_price, detail.margin) == (50_000, 50_000, 2500)
    assert round(detail.liquidation_price, 2) == Decimal(liquidation)


def test_turning_a_position_round_realises_only_the_closed_part(desk):
    desk.place()
    desk.control.set_price(desk.symbol, 51_000)
    desk.place(side=Side.SELL, quantity="1.5")
    fill = desk.venue.fills(*desk.span())[-1]
    assert fill.movements == {POSITION: Decimal("-1.5"), "USDT": 1000 - Decimal("38.25")}
    assert desk.venue.holdings().positions[desk.symbol].entry_price == 51_000


def test_a_reduce_only_order_never_opens_a_position(desk):
    assert desk.send(desk.order(side=Side.SELL, reduce_only=True)).result is Result.REJECTED
    desk.place()
    order = desk.place(side=Side.SELL, quantity=2, reduce_only=True)
    assert desk.look_up(order).executed == 1
    assert POSITION not in desk.venue.holdings().totals


def test_a_liquidation_is_the_venues_own_order_and_explains_the_loss(desk):
    desk.place()
    resting = desk.place(OrderType.LIMIT, side=Side.SELL, price=desk.away(2), reduce_only=True)
    line = desk.transport.subscribe(desk.key)
    desk.control.set_price(desk.symbol, "45226.14")
    assert heard(desk, line) == []
    desk.control.set_price(desk.symbol, "45226.13")
    expired, *_, forced = heard(desk, line)
    assert (expired.venue_order_id, expired.status) == (resting.venue_order_id, Status.EXPIRED)
    assert (forced.forced, forced.reason, forced.executed) == (True, "Liquidation", 1)
    assert [report.forced for report in desk.venue.orders(*desk.span())] == [False, False, True]
    [fee] = desk.venue.activities(desk.opened_at)
    left = 5000 + forced.fills[0].movements["USDT"] + fee.movements["USDT"]
    assert desk.venue.holdings().totals == {"USDT": left}


def test_auto_deleveraging_is_the_venues_own_order(desk):
    desk.place()
    desk.control.deleverage(desk.key, desk.symbol, "0.4")
    report = desk.venue.orders(*desk.span())[-1]
    assert (report.forced, report.reason) == (True, "Auto-deleveraging")
    assert desk.venue.holdings().totals[POSITION] == Decimal("0.6")


@pytest.mark.parametrize("seconds", [0, 1])
def test_funding_is_found_among_pages_of_commissions(local_desk, clock, seconds):
    desk = local_desk("binance-usdm")
    order = desk.rest(quantity=2)
    for _ in range(1100):
        desk.control.fill(desk.key, order.venue_order_id, "0.001")
    clock.shift(seconds)
    desk.control.pay_funding(desk.key, desk.symbol, "0.0001")
    [funding] = desk.venue.activities(desk.opened_at)
    assert (funding.kind, funding.symbol) == (ActivityKind.FUNDING, desk.symbol)
    assert funding.movements == {"USDT": Decimal("-5.5")}


def test_a_long_income_history_is_read_once_also_when_the_budget_cuts_it_short(
    local_desk, clock, monkeypatch
):
    monkeypatch.setattr(usdm_income, "PAGE_SIZE", 4)
    desk = local_desk("binance-usdm")
    for _ in range(10):
        clock.shift(timedelta(hours=2))
        desk.place(quantity="0.01")
        desk.control.pay_funding(desk.key, desk.symbol, "0.0001")

    def three_pages(request, reply):
        if sum("/income" in each.url for each in requests) == 4:
            raise Throttled("The request budget is spent", 1)
        return reply

    requests = desk.tamper(three_pages)
    with pytest.raises(Throttled):
        desk.venue.activities(desk.opened_at)
    found = desk.venue.activities(desk.opened_at + timedelta(seconds=1))
    assert [each.kind for each in found] == [ActivityKind.FUNDING] * 10
    requests.clear()
    assert desk.venue.activities(desk.opened_at + timedelta(seconds=1)) == found
    assert len(requests) == 1


def test_a_stand_in_without_the_stop_service_has_no_stops(desk):
    order = desk.rest()
    desk.tamper(lambda sent, reply: Reply(404, {}, b"") if "lgoOrder" in sent.url else reply)
    for listed in (desk.venue.open_orders([desk.symbol]), desk.venue.orders(*desk.span())):
        assert [each.venue_order_id for each in listed] == [order.venue_order_id]
    assert desk.look_up(desk.order()) is None
    desk.connection = replace(desk.connection, base_url="")
    with pytest.raises(VenueError, match="404"):
        desk.following(desk.symbol).open_orders([desk.symbol])


def test_fields_that_only_add_detail_may_be_missing(desk):
    optional = {"timeInForce", "reduceOnly", "updateTime", "positionSide", "isolatedMargin"}
    optional |= {"positionInitialMargin", "liquidationPrice"}

    def bare(row):
        return {k: "0" if k == "actualOrderId" else v for k, v in row.items() if k not in optional}

    desk.tamper(
        lambda _, reply: replace(
            reply, body=json.dumps(json.loads(reply.body, object_hook=bare)).encode()
        )
    )
    desk.place(quantity="0.1")
    stop = desk.place(OrderType.STOP, stop_price=desk.away(1))
    assert desk.look_up(stop).status is Status.OPEN
    detail = desk.venue.holdings().positions[desk.symbol]
    assert (detail.entry_price, detail.margin, detail.liquidation_price) == (50_000, None, None)


def test_a_position_in_a_symbol_that_is_not_followed_is_counted(desk):
    desk.control.trade(desk.key, "ETH/USDT", "sell", 2)
    assert desk.venue.holdings().totals["position:ETH/USDT"] == -2


def test_a_reply_without_positions_is_an_error_and_not_flat(desk):
    desk.fault("omit", fields="positions")
    with pytest.raises(VenueError, match="positions"):
        desk.venue.holdings()


def test_hedge_mode_is_refused_with_the_way_out(desk):
    desk.place()
    desk.control.configure(desk.key, hedge_mode=True)
    for ask in (desk.venue.check_account, desk.venue.holdings):
        with pytest.raises(Unsupported, match=r"hedge mode.*One-way Mode"):
            ask()
    assert desk.send(desk.order()).result is Result.REJECTED


@pytest.mark.parametrize("other_orders", [0, 10])
def test_an_old_stops_fill_is_its_own_for_an_adapter_that_never_saw_it(desk, clock, other_orders):
    stop = desk.place(OrderType.STOP, stop_price=desk.away(1))
    clock.shift(timedelta(days=20))
    desk.opened_at = desk.venue.now()
    others = [desk.place(quantity="0.001") for _ in range(other_orders)]
    line = desk.transport.subscribe(desk.key)
    desk.control.set_price(desk.symbol, desk.away(2))
    fills = desk.following(desk.symbol).fills(*desk.span())
    assert [f.venue_order_id for f in fills] == [o.venue_order_id for o in (*others, stop)]
    report = desk.following(desk.symbol).orders(*desk.span())[-1 if not others else 0]
    assert (report.venue_order_id, report.terms) == (stop.venue_order_id, stop.terms)
    [filled] = [each for each in line.take() if '"x":"TRADE"' in each]
    [report] = desk.following(desk.symbol).parse_event(filled)
    assert report.fills[0].venue_order_id == stop.venue_order_id


def test_a_stop_placed_by_hand_ends_where_its_order_begins(desk):
    desk.control.trade(desk.key, desk.symbol, "buy", 1, stop_price=desk.away(1))
    [waiting] = desk.venue.open_orders([desk.symbol])
    desk.control.set_price(desk.symbol, desk.away(2))
    order, stop = desk.venue.orders(*desk.span())
    assert (stop.venue_order_id, stop.status) == (waiting.venue_order_id, Status.EXPIRED)
    assert (stop.executed, order.executed) == (0, 1)
    assert [fill.venue_order_id for fill in desk.venue.fills(*desk.span())] == [
        order.venue_order_id
    ]
    assert desk.venue.order_fills(desk.symbol, stop.venue_order_id) == []


def test_a_failed_look_up_among_the_stops_is_not_a_not_found(desk):
    desk.fault("deny_order", on="look_up")
    desk.fault("error_before", on="look_up")
    with pytest.raises(VenueError):
        desk.look_up(desk.order())


@pytest.mark.parametrize("silently", [True, False])
def test_an_expired_listen_key_ends_the_stream(open_desk, monkeypatch, silently):
    desk = open_desk("binance-usdm")
    monkeypatch.setattr(listen_key, "RENEW_SECONDS", 0 if silently else 3600)
    with closing(desk.venue.subscribe()) as stream:
        desk.rest()
        wait_until(lambda: stream.receive(0.1))
        desk.control.expire_listen_key(desk.key, silently)
        with pytest.raises(VenueError, match="listen key has expired"):
            wait_until(lambda: stream.receive(0.1))


def test_a_listen_key_that_cannot_be_renewed_ends_the_stream(open_desk, monkeypatch):
    desk = open_desk("binance-usdm")
    monkeypatch.setattr(listen_key, "RENEW_SECONDS", 0)
    with closing(desk.venue.subscribe()) as stream:
        desk.fault("error_before", on="subscribe", times="always")
        assert stream.receive(0.01) == []
        with pytest.raises(VenueError, match="cannot be renewed"):
            wait_until(lambda: stream.receive(0.01))
