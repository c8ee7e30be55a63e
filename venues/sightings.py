"""Symbols that a watched account's stream has named and it does not follow, kept for its passes.

They are a hint: if Redis loses one, the balances or the open orders lead to it a little later.
"""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from typing import cast

from redis import Redis, RedisError

KEPT_SECONDS = 24 * 3600


class Sightings:
    def __init__(self, redis: Redis, scope: str, api_key: str) -> None:
        self._redis = redis
        self._key = f"madaiops:sighted:{scope}:{hashlib.sha256(api_key.encode()).hexdigest()[:16]}"

    def add(self, symbol: str) -> None:
        with suppress(RedisError):
            self._redis.sadd(self._key, symbol)
            self._redis.expire(self._key, KEPT_SECONDS)

    def read(self) -> set[str]:
        with suppress(RedisError):
            found = cast("set[bytes | str]", self._redis.smembers(self._key))
            return {each.decode() if isinstance(each, bytes) else each for each in found}
        return set()

    def forget(self, symbols: Collection[str]) -> None:
        if symbols:
            with suppress(RedisError):
                self._redis.srem(self._key, *symbols)
