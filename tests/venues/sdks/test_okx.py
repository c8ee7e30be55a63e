"""OKX's own SDK against the simulator. What it reads must be what the adapter reads."""

from decimal import Decimal

import pytest

from tests.support.waiting import wait_until
from venues.types import Status

pytestmark = pytest.mark.simulation

PACKAGES = ["python-okx==0.4.4", "httpx==0.29.0", "websockets==17.4"]
SETUP = """
    from okx import Account, MarketData, PublicData, Trade

    keys = {"api_key": key, "api_secret_key": secret, "passphrase": passphrase}
    trade = Trade.TradeAPI(**keys, flag="0", domain=url)
    account = Account.AccountAPI(**keys, flag="0", domain=url)
    public = PublicData.PublicAPI(flag="0", domain=url)
    market = MarketData.MarketAPI(flag="0", domain=url)
"""
LISTEN = """
    import asyncio, websockets
    from okx.websocket.WsPrivateAsync import WsPrivateAsync

    heard, sockets = [], []

    async def listen(path, channel):
        client = WsPrivateAsync(key, passphrase, secret, url.replace("http", "ws") + path)
        client.factory.connect = lambda: websockets.connect(client.url)  # Its own insists on TLS.
        sockets.append((client, await client.start()))
        await client.subscribe([{"channel": channel, "instType": "ANY"}], heard.append)

    orders, stops = listen("/ws/v5/private", "orders"), listen("/ws/v5/business", "orders-algo")
    await asyncio.gather(orders, stops)
"""
SWAP = "BTC-USDT-SWAP"


@pytest.fixture
def desk(open_desk):
    return open_desk("okx", perpetual=True)


@pytest.fixture
def ask(sdk, desk):
    """Gives the `data` of a call that has succeeded."""
    keys = {name: getattr(desk.connection, name) for name in ("key", "secret", "passphrase")}
    sdk(SETUP, **keys, url=desk.connection.base_url, swap=SWAP)

    def call(code, **names):
        reply = sdk(code, **names)
        assert reply["code"] == "0", reply
        return reply["data"]

    return call


def column(rows, field):
    return [row[field] for row in rows]


def test_the_public_data(ask, desk):
    assert (
        abs(int(ask("public.get_system_time()")[0]["ts"]) / 1000 - desk.venue.now().timestamp())
        < 30
    )
    [rules] = ask("public.get_instruments('SWAP', instId=swap)")
    assert Decimal(rules["lotSz"]) * Decimal(rules["ctVal"]) == desk.rules.step
    assert "BTC-USDT" in column(ask("market.get_tickers('SPOT')"), "instId")
    assert column(ask("market.get_ticker(swap)"), "last") == ["50000"]
    assert column(ask("public.get_mark_price('SWAP', instId=swap)"), "markPx") == ["50000"]
    assert len(ask("market.get_orderbook(swap, sz='3')")[0]["bids"]) == 3
    assert len(ask("market.get_candlesticks(swap, bar='1H', limit='5')")) == 5
    assert column(ask("public.get_funding_rate(swap)"), "settState") == ["settled"]


def test_an_order_from_placing_to_its_history(ask, desk):
    [placed] = ask(
        "trade.place_order(swap, 'cross', 'buy', 'limit', '3', clOrdId='a1', px='49000')"
    )
    [report] = desk.venue.open_orders([desk.symbol])
    assert (report.venue_order_id, report.terms.quantity) == (placed["ordId"], Decimal("0.03"))
    desk.control.fill(desk.key, "a1", "0.01")
    assert column(ask("trade.get_order_list()"), "state") == ["partially_filled"]
    ask("trade.cancel_order(swap, clOrdId='a1')")
    [order] = ask("trade.get_order(swap, clOrdId='a1')")
    assert (order["state"], order["accFillSz"]) == ("canceled", "1")
    assert ask("trade.get_orders_history('SWAP')") == [order]
    assert ask("trade.get_orders_history_archive('SWAP')") == [order]
    [fill], [ours] = ask("trade.get_fills()"), desk.venue.fills(*desk.span())
    assert (fill["tradeId"], Decimal(fill["fee"])) == (ours.trade_id, -ours.fee)
    assert ask("trade.get_fills_history('SWAP')") == [fill]


def test_a_stop_that_is_cancelled_and_one_that_triggers(ask, desk):
    place = "trade.place_algo_order(swap, 'cross', 'buy', 'conditional', '1', **terms)"
    levels = {"slTriggerPx": "51000", "slOrdPx": "-1"}
    ids = [ask(place, terms={**levels, "algoClOrdId": each})[0]["algoId"] for each in ("s1", "s2")]
    assert column(ask("trade.order_algos_list('conditional')"), "algoId") == ids[::-1]
    ask("trade.cancel_algo_order([{'instId': swap, 'algoId': first}])", first=ids[0])
    desk.control.set_price(desk.symbol, 52_000)
    assert column(ask("trade.order_algos_history('conditional', 'canceled')"), "algoId") == ids[:1]
    [stop] = ask("trade.get_algo_order_details(algoClOrdId='s2')")
    assert column(ask("trade.get_fills()"), "ordId") == stop["ordIdList"]
    assert {r.client_order_id: r.status for r in desk.venue.orders(*desk.span())} == {
        "s1": Status.CANCELED,
        "s2": Status.FILLED,
    }


def test_the_account(ask, desk):
    ask("trade.place_order('BTC-USDT', 'cash', 'buy', 'market', '100')")  # 100 USDT, by default.
    ask("trade.place_order(swap, 'cross', 'sell', 'market', '200')")
    desk.control.pay_funding(desk.key, desk.symbol)
    holdings = desk.venue.holdings()
    details = ask("account.get_account_balance()")[0]["details"]
    told = {row["ccy"]: Decimal(row["cashBal"]) for row in details}
    assert {**told, "position:BTC/USDT:USDT": -2} == holdings.totals
    assert told["BTC"] == Decimal("10.001998")
    [position] = ask("account.get_positions()")
    assert Decimal(position["liqPx"]) == holdings.positions[desk.symbol].liquidation_price
    assert column(ask("account.get_account_config()"), "uid") == [desk.venue.identity()]
    assert column(ask("account.get_leverage('cross', instId=swap)"), "lever") == ["20"]
    assert ask("account.get_fee_rates('SWAP')")[0]["feeGroup"][0]["taker"] == "-0.001"
    assert column(ask("account.get_account_bills()"), "type") == ["8", "2", "2", "2"]
    assert column(ask("account.get_account_bills_archive(type='8')"), "balChg") == ["10"]
    assert column(ask("public.funding_rate_history(swap, limit='1')"), "fundingRate") == ["0.0001"]


def test_errors_come_as_text_in_the_reply(ask, sdk):
    refused = sdk("trade.place_order('BTC-USDT', 'cash', 'sell', 'market', '11')")
    assert (refused["code"], refused["data"][0]["sCode"]) == ("1", "51008")
    assert sdk("trade.get_order(swap, clOrdId='none')")["code"] == "51603"
    assert sdk("trade.PASSPHRASE = 'wrong'; trade.get_fills()")["code"] == "50105"


def test_both_sockets(ask, sdk, desk):
    sdk(LISTEN)
    wait_until(lambda: desk.control.status(desk.key)["streams"] == 2)
    stop = desk.control.trade(desk.key, desk.symbol, "buy", 1, stop_price=51_000)
    desk.control.set_price(desk.symbol, 52_000)

    def reports():
        heard = sdk("await asyncio.sleep(0.05); heard")
        found = [report for message in heard for report in desk.venue.parse_event(message)]
        return len(found) == 2 and found

    assert {(each.venue_order_id, each.status) for each in wait_until(reports)} == {
        (stop["venue_order_id"], Status.OPEN),
        (stop["venue_order_id"], Status.FILLED),
    }
