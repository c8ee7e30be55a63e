import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from madaiops.bots import firings, tradingview
from madaiops.bots.tradingview import ALERT_TEXT
from orders.errors import Invalid
from venues.registry import CAPABILITIES
from venues.types import InstrumentSpec

NOW = datetime(2027, 1, 4, 15, 30, 10, tzinfo=UTC)
CLEAN = {"symbol": "BTCUSDT", "side": "buy", "quantity": "0.5", "time": "2027-01-04T15:30:00Z"}
FOLLOWED = [
    InstrumentSpec(
        "BTC/USDT", "BTCUSDT", "BTC", "USDT", tick=Decimal("0.1"), step=Decimal("0.001")
    ),
    InstrumentSpec("BP", "BP", "BP", "USD"),
]


def read(body):
    return tradingview.read(body, "tv", FOLLOWED)


def meaning(body):
    signal = read(body)
    return signal.terms, signal.time, firings.tag_of(signal), firings.send_by(signal, NOW)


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
        alert().replace(b'"buy"', '\u201cbuy"'.encode()).replace(b'5"', "5\u201d".encode()),
        alert().replace(b'"side"', "\u201eside\u201c".encode()),
        alert().replace(b'"', b"'"),
        b"```json\n" + alert() + b"\n```\n",
        alert().replace(b",", "\N{FULLWIDTH COMMA}".encode()),
        alert().replace(b'"side"', "\u2018side\u2019".encode()),
        alert().replace(b" ", "\N{NO-BREAK SPACE}".encode()),
        alert().replace(b":", "\N{NARROW NO-BREAK SPACE}:".encode(), 1),
        alert().replace(b" ", "\N{IDEOGRAPHIC SPACE}\N{ZERO WIDTH SPACE}".encode()),
        alert(comment="it's \\", side="buy\N{NO-BREAK SPACE}").replace(b"}", b",\n}"),
        alert().replace(b'"side"', '"side\N{ZERO WIDTH SPACE}"'.encode()),
        alert().replace(b'5"', '5\N{ZERO WIDTH SPACE}"'.encode()),
        alert().replace(b'5"', '\N{FULLWIDTH DIGIT FIVE}"'.encode()),
        alert(reduce_only=False).replace(b'"', b"'").replace(b"false", b"False"),
        b"```JSON\n" + alert() + b"\n```",
        b"\xef\xbb\xbf\r\n" + alert() + b"\r\n",
    ],
)
def test_what_people_really_send_means_the_same(body):
    terms, *_, send_by = meaning(body)
    assert meaning(body) == meaning(alert())
    assert (terms.quantity, send_by) == (Decimal("0.5"), NOW + timedelta(seconds=50))


@pytest.mark.parametrize(
    ("said", "position"),
    [
        ({"position_size": -0.5}, "-0.5"),
        ({"positionSize": " \N{MINUS SIGN}0.50 "}, "-0.5"),
        ({"Position Size": "-0.5", "marketPosition": "Short"}, "-0.5"),
        ({"strategy.position_size": "0.30000000000000004"}, "0.3"),
        ({"position_size": "0.5", "market_position": "short"}, "-0.5"),
        ({"market_position_size": 2, "market_position": "short"}, "-2"),
        ({"market_position": "FLAT", "prev_market_position": "long"}, "0"),
        ({"position_size": 5.55e-17, "market_position": "flat"}, "0"),
        ({"position_size": "-0", "stop_loss": "NaN", "take_profit": ""}, "0"),
    ],
)
def test_a_position_is_read_however_it_is_said(said, position):
    assert read(alert(**said)).position == Decimal(position)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("50100.800000000003", "50100.8"),
        ("50100.799999999996", "50100.8"),
        ("50100.8000001", "50100.8"),
        ("50100.8000002", "50100.8000002"),
    ],
)
def test_only_a_millionth_of_a_step_is_noise(typed, meant):
    signal = read(alert(type="limit", price=typed, stop_loss=typed))
    assert signal.price == signal.stop_loss == Decimal(meant)


@pytest.mark.parametrize("exchange", ["NYSE", "bats", "NASDAQ_DL", "NYSE_DLY"])
def test_a_us_exchange_may_be_a_prefix_or_a_field(exchange):
    assert read(alert(symbol=f"{exchange}:BP")) == read(alert(symbol="BP", exchange=exchange))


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
        (alert(symbol="LSE:BP"), "'LSE:BP' is unknown"),
        (alert(symbol="BP", exchange="LSE"), "'LSE:BP' is unknown"),
        (alert(position_size="NaN"), "position_size: 'NaN' is not a number"),
        (alert(position_size="1e300"), "position_size: must have at most 15 whole digits"),
        (alert(position_size=-1, market_position="long"), "is long, but the position is -1"),
        (alert(position_size=1, market_position="flat"), "is flat, but the position is 1"),
        (alert(position_size=1, target_position=2), "target_position: differs"),
        (alert(position_size=1, market_position_size=2), "market_position_size: must be 1"),
        (alert(market_position_size=1), "has no sign"),
        (alert(strategy="other"), "strategy: this webhook is for tv"),
        (alert(order_id=["a"]), "order_id: must be a valid string"),
        (alert(time=None), "time: is required"),
        (alert(time="2027-01-04T15:30:00"), "has no time zone"),
        (alert(time=179907660000), "RFC 3339"),
        (alert(time="2027-01-04T15:00:00Z"), 'add "fired_at"'),
        (alert(time="2027-01-04T16:30:00Z"), "in the future"),
        (b'{"sequence": 1e-30000000}', "sequence: 1E-30000000 is out of range"),
        (b'{"comment": ' + b"[" * 20 + b"]" * 20 + b"}", "nested too deeply"),
        (b'{"comment": "in, "stop_loss": "1", ' + alert()[1:], "is not valid JSON"),
        (b'{"comment": "in" "stop_loss": "1", ' + alert()[1:], "is not valid JSON"),
        (alert()[:-2], "is not valid JSON"),
        (b'{"a' + b'\\"' * 8000, "is not valid JSON"),
        (ALERT_TEXT.encode(), "did not fill in"),
        (b"order buy @ 0.5 filled on BTCUSDT", "is not valid JSON"),
    ],
)
def test_anything_ambiguous_is_refused_with_its_cause(body, words):
    with pytest.raises(Invalid) as refusal:
        meaning(body)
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
    assert read(alert(order_id=typed)).order_id == tag


@pytest.mark.parametrize("venue", CAPABILITIES)
def test_a_perpetuals_signal_trades_nothing_but_a_perpetual(make_world, venue):
    rules = make_world(venue).account.instruments.earliest("pk").rules
    typed = rules.symbol.replace("/", "") + ".P"
    if venue == "binance-usdm":
        assert tradingview.read(alert(symbol=typed), "tv", [rules]).symbol == rules.symbol
    else:
        with pytest.raises(Invalid):
            tradingview.read(alert(symbol=typed), "tv", [rules])


@pytest.mark.parametrize("order_id", ['Long "A" 1', "Long \u201cA\u201d 1", "it's 1"])
def test_quotes_within_an_order_id_stay_however_the_message_is_typed(order_id):
    typed = alert(order_id="ID").replace(b" ", "\N{NO-BREAK SPACE}".encode())
    assert read(typed.replace(b"ID", order_id.encode())) == read(alert(order_id=order_id))


def test_mixed_quotes_hide_no_stop_inside_a_comment():
    typed = '{"comment": "in\u201d, \u201cstop_loss\u201d: \u201c49000", '.encode()
    assert read(typed + alert()[1:]).stop_loss == 49_000
