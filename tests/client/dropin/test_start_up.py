"""What a bot is told of leverage and fees is the venue's word."""

import ccxt
import pytest

pytestmark = pytest.mark.production

PERPETUAL = "BTC/USDT:USDT"


def test_leverage_is_the_venues_whatever_was_declared(trader_at):
    futures = trader_at("binance-usdm", leverage=7)
    exchange = futures.exchange(leverage=3, margin_mode="isolated")
    told = exchange.fetch_leverage(PERPETUAL)
    assert (told["longLeverage"], told["marginMode"]) == (7, "cross")
    tiers = exchange.fetch_leverage_tiers()
    assert {symbol: each[0]["maxLeverage"] for symbol, each in tiers.items()} == dict.fromkeys(
        (PERPETUAL, "ETH/USDT:USDT"), 7
    )
    exchange.set_leverage(7, PERPETUAL)
    exchange.setMarginMode("CROSSED", PERPETUAL)
    with pytest.raises(ccxt.OperationRejected, match=r"it is 7\. Set 3 at the venue"):
        exchange.set_leverage(3, PERPETUAL)
    with pytest.raises(ccxt.OperationRejected, match=r"it is cross\. Set isolated at the venue"):
        exchange.set_margin_mode("isolated", PERPETUAL)


def test_a_leverage_that_cannot_be_read_is_not_guessed(futures):
    exchange = futures.exchange(leverage=3)
    exchange.create_order(PERPETUAL, "market", "buy", 1)
    futures.bot.fault("reply", on="other", times="always", status=500)
    with pytest.raises(ccxt.ExchangeNotAvailable):
        exchange.fetch_leverage(PERPETUAL)
    with pytest.raises(ccxt.OperationRejected, match="could not be asked"):
        exchange.set_leverage(3, PERPETUAL)
    (position,) = exchange.fetch_positions()
    assert (position["contracts"], position["leverage"]) == (1, None)
    assert exchange.fetch_balance()["used"]["USDT"] == 50_000


@pytest.mark.parametrize(
    ("venue", "followed", "other"),
    [("binance-spot", "BTC/USDT", "SOL/USDT"), ("binance-usdm", PERPETUAL, "SOL/USDT:USDT")],
)
def test_fees_are_the_accounts_own(trader_at, venue, followed, other):
    fees = trader_at(venue, fee_rate="0.0007").exchange().fetch_trading_fees()
    assert (fees[followed]["taker"], fees[followed]["info"]) == (0.0007, {"standard": False})
    assert fees[other]["info"] == {"standard": True}
