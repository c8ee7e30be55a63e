"""Taking turns on one key, across threads, processes and hosts.

Kraken refuses a nonce that is not above the last that it has seen. So:

1. A request waits for the key's turn, which is kept in Redis, and gets its nonce with it.
2. It has the turn until its reply, but for a second at most. By then it has either arrived, or
   will be refused for its nonce if it ever does.
3. Cancels go before the others. One that cannot get a turn, or reach Redis, goes without.

Nonces are milliseconds, as is usual. A finer unit would lock other programs out of the key.
"""

import hashlib
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from redis import Redis, RedisError

from venues.transport import NotSent

TURN_SECONDS = 1.0
POLL_SECONDS = 0.004
# KEYS: whose turn it is, that a cancel is waiting, the last nonce. Zero is "not yet".
_TAKE = """
local holder, is_cancel, least, turn_ms = ARGV[1], ARGV[2] == '1', tonumber(ARGV[3]), ARGV[4]
if not is_cancel and redis.call('EXISTS', KEYS[2]) == 1 then return 0 end
if (redis.call('GET', KEYS[1]) or holder) ~= holder then
  if is_cancel then redis.call('SET', KEYS[2], 1, 'PX', 100) end
  return 0
end
redis.call('SET', KEYS[1], holder, 'PX', turn_ms)
redis.call('DEL', KEYS[2])
local nonce = math.max(least, (tonumber(redis.call('GET', KEYS[3])) or 0) + 1)
redis.call('SET', KEYS[3], string.format('%d', nonce), 'EX', 86400)
return nonce
"""
_GIVE_BACK = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


class Turns:
    def __init__(self, redis: Redis, scope: str, api_key: str, now_ms: Callable[[], int]) -> None:
        prefix = f"budget:{scope}:{hashlib.sha256(api_key.encode()).hexdigest()[:16]}:nonce"
        self._keys = [f"{prefix}:{each}" for each in ("turn", "cancel", "last")]
        self._take, self._give_back = map(redis.register_script, (_TAKE, _GIVE_BACK))
        self._now_ms, self._last = now_ms, 0
        self._name = uuid.uuid4().hex
        self._counting = threading.Lock()
        # One cancel and one other request of a process ask Redis. The rest wait behind them.
        self._queues = {True: threading.Lock(), False: threading.Lock()}
        self._without_redis = threading.Lock()

    @contextmanager
    def take(self, patience_seconds: float, *, is_cancel: bool) -> Iterator[int]:
        """Gives the nonce."""
        with ExitStack() as turn:
            holder = f"{self._name}:{os.getpid()}:{threading.get_ident()}"
            try:
                nonce = self._wait(holder, is_cancel, time.monotonic() + patience_seconds)
            except RedisError:
                nonce = 0
                if self._without_redis.acquire(timeout=TURN_SECONDS):
                    turn.callback(self._without_redis.release)
            else:
                if nonce:
                    turn.callback(self._end, holder)
                elif not is_cancel:
                    raise NotSent("Kraken takes one request of a key at a time, and others wait")
            with self._counting:
                nonce = self._last = max(nonce or self._now_ms(), self._last + 1)
            yield nonce

    def _wait(self, holder: str, is_cancel: bool, until: float) -> int:
        queue = self._queues[is_cancel]
        if not queue.acquire(timeout=max(until - time.monotonic(), 0)):
            return 0
        try:
            while True:
                least = max(self._now_ms(), self._last + 1)
                asking = holder, int(is_cancel), least, int(TURN_SECONDS * 1000)
                if (nonce := self._take(self._keys, asking)) or time.monotonic() >= until:
                    return nonce
                time.sleep(POLL_SECONDS)
        finally:
            queue.release()

    def _end(self, holder: str) -> None:
        with suppress(RedisError):
            self._give_back(self._keys, [holder])
