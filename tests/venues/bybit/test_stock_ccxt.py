import ccxt
import pytest

from tests.support.simulator import stock_ccxt


@pytest.fixture
def exchange(simulator_for):
    simulator = simulator_for("bybit")
    client = stock_ccxt(ccxt.bybit, simulator, simulator.control.add_account())
    client.enableRateLimit = False
    return client


@pytest.mark.parametrize("symbol", ["BTC/USDT", "BTC/USDT:USDT"])
def test_ccxt_reads_the_public_data_without_a_key(exchange, symbol):
    exchange.apiKey = exchange.secret = ""
    market = exchange.load_markets()[symbol]
    assert (market["active"], market["swap"], market["precision"]["price"]) == (
        True,
        ":" in symbol,
        0.1,
    )
    assert exchange.fetch_ticker(symbol)["last"] == 50_000
    assert exchange.fetch_order_book(symbol)["asks"][0][0] == 50_000
    candles = exchange.fetch_ohlcv(symbol, "5m", limit=3)
    assert (len(candles), candles[1][0] - candles[0][0]) == (3, 300_000)


def test_ccxt_trades_both_markets(exchange):
    exchange.create_order("BTC/USDT", "market", "buy", 0.5)
    exchange.create_order("ETH/USDT:USDT", "market", "sell", 2)
    resting = exchange.create_order("BTC/USDT", "limit", "sell", 0.25, 60_000)
    assert exchange.fetch_balance()["BTC"] == {"free": 10.2495, "used": 0.25, "total": 10.4995}
    (position,) = exchange.fetch_positions(["ETH/USDT:USDT"])
    assert (position["side"], position["contracts"], position["leverage"]) == ("short", 2, 10)
    assert [order["id"] for order in exchange.fetch_open_orders("BTC/USDT")] == [resting["id"]]
    exchange.cancel_order(resting["id"], "BTC/USDT")
    assert exchange.fetch_open_orders("BTC/USDT") == []
    assert exchange.fetch_my_trades("BTC/USDT")[0]["fee"]["currency"] == "BTC"
    with pytest.raises(ccxt.InsufficientFunds):
        exchange.create_order("BTC/USDT", "market", "sell", 11)
