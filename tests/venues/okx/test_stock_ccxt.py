import ccxt
import pytest

from tests.support.simulator import stock_ccxt


@pytest.fixture
def exchange(simulator_for):
    simulator = simulator_for("okx")
    account = simulator.control.add_account()
    exchange = stock_ccxt(ccxt.okx, simulator, account)
    exchange.password, exchange.enableRateLimit = account["passphrase"], False
    return exchange


def test_ccxt_reads_the_public_data_without_a_key(exchange):
    exchange.apiKey = exchange.secret = exchange.password = ""
    swap = exchange.load_markets()["BTC/USDT:USDT"]
    assert (swap["linear"], swap["contractSize"]) == (True, 0.01)
    for symbol in ("BTC/USDT", "BTC/USDT:USDT"):
        assert exchange.fetch_ticker(symbol)["last"] == 50_000
        assert exchange.fetch_order_book(symbol, 5)["asks"][1][0] == 50_000.1
        candles = exchange.fetch_ohlcv(symbol, "5m", exchange.milliseconds() - 3_600_000)
        assert len(candles) in (12, 13) and candles[0][1] == 50_000
    assert exchange.fetch_funding_rate("BTC/USDT:USDT")["interval"] == "8h"


def test_ccxt_trades_with_its_default_options(exchange):
    bought = exchange.create_order("BTC/USDT", "market", "buy", 0.5)
    assert exchange.fetch_order(bought["id"], "BTC/USDT")["filled"] == 0.5
    assert exchange.fetch_my_trades("BTC/USDT")[0]["fee"] == {"currency": "BTC", "cost": 0.0005}
    resting = exchange.create_order("BTC/USDT", "limit", "sell", 0.25, 60_000)
    assert exchange.fetch_balance()["BTC"] == {"free": 10.2495, "used": 0.25, "total": 10.4995}
    exchange.cancel_order(resting["id"], "BTC/USDT")
    assert exchange.fetch_open_orders("BTC/USDT") == []
    exchange.create_order("BTC/USDT:USDT", "market", "sell", 3)
    [position] = exchange.fetch_positions()
    assert (position["side"], position["contracts"], position["notional"]) == ("short", 3, 1500)
    with pytest.raises(ccxt.InsufficientFunds):
        exchange.create_order("BTC/USDT", "market", "sell", 11)
