import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from madaiops.bots.tradingview import ALERT_TEXT, decision_from
from orders.audit import Actor
from orders.errors import Invalid
from orders.rules.terms import find_symbol
from venues.registry import CAPABILITIES
from venues.types import InstrumentSpec

NOW = datetime(2027, 1, 4, 15, 30, 10, tzinfo=UTC)
CLEAN = {"symbol": "BTCUSDT", "side": "buy", "quantity": "0.5", "time": "2027-01-04T15:30:00Z"}


def read(body):
    decision = decision_from(body, "tv", Actor("hook"), NOW)
    rules = find_symbol(
        decision.terms.symbol, [InstrumentSpec("BTC/USDT", "BTCUSDT", "BTC", "USDT")]
    )
    return replace(decision, terms=replace(decision.terms, symbol=rules.symbol))


def alert(**changes):
    return json.dumps({**CLEAN, **changes}).encode()


@pytest.mark.parametrize(
    "body",
    [
        alert(symbol="BINANCE:BTCUSDT"),
        alert(symbol=None, Ticker=" btcusdt "),
        alert(symbol="BTC:USDT"),
        alert(side=None, action="BUY"),
        alert(quantity=None, contracts=0.5),
        alert(quantity="0.50", comment="{{strategy.order.comment}}", interval="60"),
        alert(time=1799076600),
        alert(time="1799076600000"),
        alert(time=1799076600.0),
        alert(time="2027-01-04T16:30:00+0100"),
        alert(time=None, timenow="2027-01-04T15:30:00Z"),
        alert(type="MARKET", price=""),
        alert(strategy=" TV "),
        alert().replace(b'{"', "{\u201c".encode()).replace(b'"', "\u201d".encode()),
        b"\xef\xbb\xbf\r\n" + alert() + b"\r\n",
    ],
)
def test_what_people_really_send_means_the_same(body):
    assert read(body) == read(alert())
    assert (read(body).terms.quantity, read(body).send_by) == (
        Decimal("0.5"),
        NOW + timedelta(seconds=50),
    )


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (alert(side="long"), "side: must be 'buy' or 'sell'"),
        (alert(price="50000"), "price: could be a limit or just the last price"),
        (alert(quantity="1,500"), "is not a number"),
        (alert(quantity="10%"), "is not a number"),
        (alert(qty="0.4"), "quantity: is given twice"),
        (alert(stop_loss=""), "stop_loss: is empty"),
        (alert(leverage="10"), "leverage: is not a known field"),
        (alert(symbol="BINANCE:BTCUSDT.P"), "BTCUSDT.P' is unknown"),
        (alert(strategy="other"), "strategy: this webhook is for tv"),
        (alert(order_id=["a"]), "order_id: must be a valid string"),
        (alert(time=None), "time: is required"),
        (alert(time="2027-01-04T15:30:00"), "has no time zone"),
        (alert(time=179907660000), "RFC 3339"),
        (alert(time="2027-01-04T15:00:00Z"), 'add "fired_at"'),
        (alert(time="2027-01-04T16:30:00Z"), "in the future"),
        (b'{"sequence": 1e-30000000}', "sequence: 1E-30000000 is out of range"),
        (b'{"comment": ' + b"[" * 20 + b"]" * 20 + b"}", "nested too deeply"),
        (ALERT_TEXT.encode(), "did not fill in"),
        (b"order buy @ 0.5 filled on BTCUSDT", "is not valid JSON"),
    ],
)
def test_anything_ambiguous_is_refused_with_its_cause(body, words):
    with pytest.raises(Invalid) as refusal:
        read(body)
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("typed", "tag"),
    [
        (" Long\N{NO-BREAK SPACE}1 ", "Long 1"),
        ("TP\n1", "TP 1"),
        ("cafe\N{COMBINING ACUTE ACCENT}", "café"),
        ("👩\N{ZERO WIDTH JOINER}🔧", "👩\N{ZERO WIDTH JOINER}🔧"),
        (7, "7"),
        (1.5, "1.5"),
    ],
)
def test_an_order_id_may_be_any_text(typed, tag):
    assert read(alert(order_id=typed)).tag == tag


@pytest.mark.parametrize("venue", CAPABILITIES)
def test_a_perpetuals_signal_trades_nothing_but_a_perpetual(make_world, venue):
    rules = make_world(venue).account.instruments.earliest("pk").rules
    typed = rules.symbol.replace("/", "") + ".P"
    symbol = decision_from(alert(symbol=typed), "tv", Actor("hook"), NOW).terms.symbol
    if venue == "binance-usdm":
        assert find_symbol(symbol, [rules]) == rules
    else:
        with pytest.raises(Invalid):
            find_symbol(symbol, [rules])
