"""Modes that are refused, warnings about a key, and private keys."""

import base64
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from venues import registry
from venues.interface import Connection, Unsupported, VenueError
from venues.transport import NotSent
from venues.types import Leverage, Result

MODES = {
    "One-Way Mode": {"hedge_mode": True},
    "Cross Margin": {"margin_mode": "PORTFOLIO_MARGIN"},
    "turn Margin off": {"spot_margin": True},
    "borrowed 25 USDT": {"borrowed": "25"},
    "Unified Trading Account": {"classic": True},
}


def connect(desk, redis, **changes):
    return registry.connect("bybit", replace(desk.connection, **changes), redis, desk.transport)


@pytest.mark.parametrize("advice", MODES)
def test_a_mode_that_cannot_be_booked_is_refused_with_what_to_change(perpetual, redis, advice):
    assert perpetual.venue.check_account() == []
    perpetual.control.configure(perpetual.key, **MODES[advice])
    for check in (
        perpetual.venue.check_mode,
        connect(perpetual, redis, rules=()).check_account,
        connect(perpetual, redis, read_only=True).check_account,
    ):
        with pytest.raises(Unsupported, match=advice):
            check()


def test_hedge_mode_shows_by_a_position_that_is_not_followed(spot):
    spot.control.trade(spot.key, "ETH/USDT:USDT", "sell", 1)
    spot.control.configure(spot.key, hedge_mode=True)
    with pytest.raises(Unsupported, match="ETH/USDT:USDT is in hedge mode"):
        spot.venue.check_mode()
    assert spot.venue.holdings().totals["position:ETH/USDT:USDT"] == -1


def test_no_order_opens_a_side_in_hedge_mode(perpetual):
    perpetual.control.configure(perpetual.key, hedge_mode=True)
    assert perpetual.send(perpetual.order()).result is Result.REJECTED


def test_borrowed_money_is_not_counted_as_ours(spot):
    spot.control.configure(spot.key, borrowed="25")
    assert spot.venue.holdings().totals["USDT"] == 1_000_000


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"can_withdraw": True}, "may withdraw"),
        ({"collateral": "BTC"}, "also backed by BTC"),
        ({"adjusts_prices": True}, "move a limit price"),
    ],
)
def test_a_risk_is_pointed_out(local_desk, settings, words):
    (warning,) = local_desk("bybit", **settings).venue.check_account()
    assert words in warning


def test_a_read_only_key_serves_only_for_watching(local_desk, redis):
    desk = local_desk("bybit", can_trade=False)
    assert connect(desk, redis, read_only=True).check_account() == []
    with pytest.raises(Unsupported, match="may not trade"):
        desk.venue.check_account()


def test_leverage_is_told_of_a_flat_position(local_desk):
    desk = local_desk("bybit", perpetual=True, leverage=3, margin_mode="ISOLATED_MARGIN")
    assert desk.venue.leverage(desk.symbol) == Leverage(3, is_isolated=True)


def test_an_rsa_key_signs_what_the_documents_say(spot, redis):
    key = rsa.generate_private_key(65537, 2048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    secret = key.private_bytes(*form, serialization.NoEncryption()).decode()
    requests = spot.tamper(lambda request, reply: reply)
    with pytest.raises(VenueError, match="10004"):  # The simulator knows only HMAC.
        connect(spot, redis, secret=secret).holdings()
    headers = requests[-1].headers
    signed = f"{headers['X-BAPI-TIMESTAMP']}{spot.key}5000accountType=UNIFIED".encode()
    signature = base64.b64decode(headers["X-BAPI-SIGN"])
    key.public_key().verify(signature, signed, padding.PKCS1v15(), hashes.SHA256())


@pytest.mark.parametrize(("testnet", "host"), [(False, "api"), (True, "api-testnet")])
def test_testnet_chooses_the_test_host(redis, testnet, host):
    class Unplugged:
        def send(self, request):
            raise NotSent(request.url)

    connection = Connection("key", "secret", testnet=testnet)
    with pytest.raises(NotSent, match=f"https://{host}.bybit.com/v5/market/time"):
        registry.connect("bybit", connection, redis, Unplugged()).server_time()
