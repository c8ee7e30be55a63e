"""The venues on offer. Adapters are imported on first use, since ccxt is slow to load."""

from pkgutil import resolve_name

from redis import Redis

from venues.alpaca.capabilities import ALPACA
from venues.binance import capabilities as binance
from venues.bitflyer.capabilities import BITFLYER
from venues.bybit.capabilities import BYBIT
from venues.capabilities import VenueCapabilities
from venues.interface import Connection, Venue
from venues.kraken.capabilities import KRAKEN
from venues.okx.capabilities import OKX
from venues.transport import HttpTransport, Transport

_VENUES: list[tuple[VenueCapabilities, str]] = [
    (binance.SPOT, "venues.binance.spot:BinanceSpot"),
    (binance.USDM, "venues.binance.usdm:BinanceUsdm"),
    (ALPACA, "venues.alpaca.adapter:Alpaca"),
    (BITFLYER, "venues.bitflyer.adapter:Bitflyer"),
    (BYBIT, "venues.bybit.adapter:Bybit"),
    (OKX, "venues.okx.adapter:Okx"),
    (KRAKEN, "venues.kraken.adapter:Kraken"),
]

CAPABILITIES: dict[str, VenueCapabilities] = {each.name: each for each, _ in _VENUES}
_ADAPTERS = {capabilities.name: adapter for capabilities, adapter in _VENUES}


def load_adapters() -> None:
    """For a process whose first request cannot wait."""
    for adapter in _ADAPTERS.values():
        resolve_name(adapter)


def connect(
    name: str, connection: Connection, redis: Redis, transport: Transport | None = None
) -> Venue:
    """An adapter for one account. Nothing is sent until it is used."""
    return resolve_name(_ADAPTERS[name])(connection, redis, transport or HttpTransport())
