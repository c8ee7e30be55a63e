"""One request budget for all processes, kept in Redis in the venue's own fixed windows, or as
counters that decay.

Each counter has `used`, which the venue has seen, and `held`, which is taken for orders still to be
sent. Time is the venue's: the caller's steady clock plus the offset that was last measured for it.
So no step of a wall clock, Redis's included, opens a window or stretches a ban.
"""

import hashlib
import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import orjson
from redis import Redis, RedisError
from redis.commands.core import Script

from venues import clock
from venues.capabilities import RateLimit
from venues.interface import BudgetUse, Throttled, VenueError

logger = logging.getLogger(__name__)

type Costs = Mapping[str, int]  # By the name of a rate limit.
type Counts = Mapping[tuple[str, int], Count]  # By name and window.

EVERYTHING = "everything"


@dataclass(frozen=True, slots=True)
class Count:
    """The venue's own figure for a limit, and when its window ends if it says so."""

    used: int
    resets_at: int = 0  # In seconds since 1970.


class Tier(IntEnum):
    """The percentage of a shared limit that a kind of request may fill."""

    CANCEL = 100
    URGENT = 90
    ROUTINE = 75


# KEYS: the address's state, the account's state, then one counter per limit.
_PRELUDE = """
local ask = cjson.decode(ARGV[1])
redis.call('HSETNX', KEYS[1], ask.clock, ask.wall - ask.steady)
local offset = tonumber(redis.call('HGET', KEYS[1], ask.clock))
local now = ask.steady + offset
local function load(index, seconds)
  local row = redis.call('HMGET', KEYS[index + 2], 'ends', 'used', 'held', 'as_of')
  local ends = tonumber(row[1]) or 0
  local decay = ask.decays[index]
  if decay > 0 then
    -- Here `ends` is when it was last counted. One far ahead is from before a step of the clock.
    local used = math.min(tonumber(row[2]) or 0, seconds * decay)  -- It stops at its limit.
    used = math.max(0, used - math.max(0, now - ends) * decay)
    -- What a dead process has held is given back after a window.
    local as_of = tonumber(row[4]) or 0
    local held = math.abs(now - as_of) < seconds and tonumber(row[3]) or 0
    return {ends = ends < now + 2 and math.max(now, ends) or now, used = used, held = held,
            as_of = held > 0 and as_of or now, decay = decay}
  end
  -- A host whose estimate is a little behind must not reopen the window before.
  if now < ends and ends <= now + 2 * seconds then
    return {ends = ends, used = tonumber(row[2]), held = tonumber(row[3]),
            as_of = tonumber(row[4])}
  end
  -- Windows follow on from the last, and so turn with the clock unless the venue says otherwise.
  ends = ends + (math.floor((now - ends) / seconds) + 1) * seconds
  return {ends = ends, used = 0, held = 0, as_of = 0}
end
local function save(index, counter)
  redis.call('HSET', KEYS[index + 2], 'ends', counter.ends, 'used', counter.used,
             'held', counter.held, 'as_of', counter.as_of)
end
local function blocked_for(key, name)
  return math.max(0, (tonumber(redis.call('HGET', key, 'blocked:' .. name)) or 0) - now)
end
"""
_TAKE = """
local wait = blocked_for(KEYS[1], 'everything')
for _, name in ipairs(ask.names) do wait = math.max(wait, blocked_for(KEYS[2], name)) end
if wait > 0 then return {0, math.ceil(wait * 1000), 1} end
local granted, counters = ask.wanted, {}
for index, limit in ipairs(ask.limits) do
  local seconds, cap, cost = limit[1], limit[2], limit[3]
  local counter = load(index, seconds)
  local room = math.max(0, math.floor((cap - counter.used - counter.held) / cost))
  if room == 0 and counter.decay then
    wait = math.max(wait, (counter.used + counter.held + cost - cap) / counter.decay)
  elseif room == 0 then
    wait = math.max(wait, counter.ends - now)
  end
  granted, counters[index] = math.min(granted, room), counter
end
for index, counter in ipairs(counters) do
  counter[ask.into] = counter[ask.into] + granted * ask.limits[index][3]
  save(index, counter)
end
if ask.into == 'used' then redis.call('HINCRBYFLOAT', KEYS[2], 'spent', granted * ask.seconds) end
return {granted, math.ceil(wait * 1000), 0}
"""
_SETTLE = """
local margin = 2  -- A reset is told in whole seconds, and some venues tell the time no finer.
for index, limit in ipairs(ask.limits) do
  local seconds, released, spent, told, resets_at, may_fall = unpack(limit)
  local counter = load(index, seconds)
  counter.held = math.max(0, counter.held - released)
  -- A figure from around the turn of a window may belong to the one before.
  local current = ask.sent_at + offset - 0.25 >= counter.ends - seconds
  if resets_at > 0 then current = now < resets_at and resets_at <= now + seconds + margin end
  if told < 0 or not current then
    counter.used = counter.used + spent
  elseif resets_at > 0 then
    local same_window = math.abs(resets_at + margin - counter.ends) <= margin
    counter.used = same_window and math.max(counter.used, told) or told
    counter.ends = resets_at + margin
  elseif may_fall and ask.as_of > counter.as_of then
    counter.used, counter.as_of = told, ask.as_of
  else
    counter.used = math.max(counter.used, told)
  end
  save(index, counter)
end
"""
_READ = """
local blocked_ms = math.ceil(blocked_for(KEYS[1], 'everything') * 1000)
local answer = {blocked_ms, redis.call('HGET', KEYS[2], 'spent') or 0}
for index, seconds in ipairs(ask.limits) do
  local counter = load(index, seconds)
  answer[index + 2] = math.ceil(counter.used + counter.held)
end
return answer
"""
_BLOCK = """
local key = KEYS[ask.name == 'everything' and 1 or 2]
if ask.seconds > blocked_for(key, ask.name) then
  redis.call('HSET', key, 'blocked:' .. ask.name, now + ask.seconds)
end
"""
_SET_CLOCK = "redis.call('HSET', KEYS[1], ask.clock, ask.offset)"


class Budget:
    """Taking fails when Redis does. Bookkeeping never fails, so that it cannot lose a reply.

    `side_limits` are kept too, but trading does not draw on them, so they are no part of `use`.
    """

    def __init__(
        self,
        redis: Redis,
        scope: str,
        api_key: str,
        limits: Sequence[RateLimit],
        side_limits: Sequence[RateLimit] = (),
    ) -> None:
        self._limits = tuple(limits)
        self._side_limits = tuple(side_limits)
        self._address = f"budget:{scope}"
        self._account = f"{self._address}:{hashlib.sha256(api_key.encode()).hexdigest()[:16]}"
        self._take, self._settle, self._read, self._block, self._set_clock = (
            redis.register_script(_PRELUDE + script)
            for script in (_TAKE, _SETTLE, _READ, _BLOCK, _SET_CLOCK)
        )

    def spend(self, costs: Costs, tier: Tier) -> None:
        """Pay for one read, or raise Throttled."""
        self._take_up_to(1, costs, tier, "used")

    def hold(self, costs: Costs, tier: Tier, wanted: int = 1) -> int:
        """Set budget aside for up to `wanted` requests until `settle`; Throttled if for none."""
        return self._take_up_to(wanted, costs, tier, "held")

    def settle(
        self, released: Costs, spent: Costs, told: Counts, sent_at: float = 0, as_of: float = 0
    ) -> None:
        """Give back what was held, and count what the venue `told`, or else what was `spent`.

        `sent_at` is on the steady clock. An account's own counts fall when its orders fill.
        Replies overtake each other, so only the newest, by the venue's time `as_of`, may lower one.
        """
        limits, rows = [], []
        for limit in self._limits:
            count = told.get((limit.name, limit.window_seconds), Count(-1))
            change = (released.get(limit.name, 0), spent.get(limit.name, 0), count.used)
            if change != (0, 0, -1):
                limits.append(limit)
                rows.append((limit.window_seconds, *change, count.resets_at, limit.per_account))
        if limits:
            self._note(self._settle, limits, limits=rows, sent_at=sent_at, as_of=as_of)

    def block(self, name: str, seconds: float) -> None:
        """Stop EVERYTHING from this address, or this account's requests that cost `name`."""
        self._note(self._block, (), name=name, seconds=seconds)

    def set_clock_offset(self, seconds: float) -> None:
        """The venue's clock minus the steady one. Windows turn on it, in every process alike."""
        self._note(self._set_clock, (), offset=seconds)

    def use(self) -> BudgetUse:
        windows = [limit.window_seconds for limit in self._limits]
        blocked_ms, spent, *used = self._run(self._read, self._limits, limits=windows)
        counters = list(zip(self._limits, used, strict=True))
        return BudgetUse(counters, blocked_ms / 1000, float(spent))

    def _take_up_to(self, wanted: int, costs: Costs, tier: Tier, into: str) -> int:
        limits = [limit for limit in self._limits if costs.get(limit.name)]
        to_earn = [costs[limit.name] * limit.window_seconds / limit.amount for limit in limits]
        limits += [limit for limit in self._side_limits if costs.get(limit.name)]
        rows = [(limit.window_seconds, _cap(limit, tier), costs[limit.name]) for limit in limits]
        ask = {"wanted": wanted, "into": into, "seconds": max(to_earn, default=0)}
        granted, wait_ms, blocked = self._run(
            self._take, limits, limits=rows, names=list(costs), **ask
        )
        if not granted:
            cause = "The venue has told us to wait" if blocked else "The request budget is spent"
            raise Throttled(f"{cause} for another {wait_ms / 1000:.1f} s", wait_ms / 1000)
        return granted

    def _run(self, script: Script, counters: Sequence[RateLimit], **ask: Any) -> Any:
        keys = [self._address, self._account]
        for limit in counters:
            owner = self._account if limit.per_account else self._address
            keys.append(f"{owner}:{limit.name}:{limit.window_seconds}")
        ask |= {"clock": f"clock:{clock.steady_name()}", "steady": clock.steady()}
        ask["decays"] = [each.decay_per_second for each in counters]
        try:
            return script(keys, [orjson.dumps({"wall": time.time(), **ask})])
        except RedisError as error:
            raise VenueError(
                f"Redis, which keeps the request budget, failed: {type(error).__name__}"
            ) from None

    def _note(self, script: Script, counters: Sequence[RateLimit], **ask: Any) -> None:
        try:
            self._run(script, counters, **ask)
        except VenueError as error:
            logger.warning("%s", error)


def _cap(limit: RateLimit, tier: Tier) -> int:
    """Cancels do not count as orders, so a limit on orders needs no reserve for them."""
    return limit.amount if limit.name == "orders" else limit.amount * tier // 100
