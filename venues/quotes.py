"""Prices that an account's stream has brought, kept for the process that reads prices.

They are a hint: without Redis, or on a quiet market, an adapter asks the venue instead.
"""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from typing import cast

from redis import Redis, RedisError

FRESH = timedelta(seconds=5)  # Longer than from one reading of prices to the next.
KEPT_SECONDS = 60


class Quotes:
    def __init__(self, redis: Redis, scope: str, api_key: str) -> None:
        self._redis = redis
        self._prefix = f"madaiops:quote:{scope}:{hashlib.sha256(api_key.encode()).hexdigest()[:16]}"
        self._latest: dict[str, datetime] = {}

    def put(self, symbol: str, price: Decimal, time: datetime, now: datetime) -> None:
        """Both times are the venue's. One channel may trail another."""
        time = min(time, now + FRESH)  # One wrong time must not shut out the prices after it.
        if price and time >= self._latest.get(symbol, time):
            self._latest[symbol] = time
            with suppress(RedisError):
                quote = f"{price} {time.isoformat()}"
                self._redis.set(f"{self._prefix}:{symbol}", quote, ex=KEPT_SECONDS)

    def fresh(self, symbols: Collection[str], now: datetime) -> dict[str, Decimal]:
        found = {}
        with suppress(RedisError):
            keys = [f"{self._prefix}:{symbol}" for symbol in symbols]
            quotes = cast("list[bytes | str | None]", self._redis.mget(keys)) if keys else []
            for symbol, quote in zip(symbols, quotes, strict=True):
                if quote:
                    price, time = (quote.decode() if isinstance(quote, bytes) else quote).split()
                    if now - datetime.fromisoformat(time) <= FRESH:
                        found[symbol] = Decimal(price)
        return found
