"""The two ways to carry out an operation's steps: blocking, and with asyncio."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import suppress
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import httpx2

from madaiops_client.operations import Operations
from madaiops_client.records import Event
from madaiops_client.steps import InBackground, Request, Sleep, Steps

P = ParamSpec("P")
T = TypeVar("T")
# A heartbeat must never wait for a free connection.
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=20)


def _blocking(
    operation: Callable[Concatenate[Any, P], Steps[T]],
) -> Callable[Concatenate["Client", P], T]:
    @wraps(operation)
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._run(operation(self, *args, **kwargs))

    return method


def _awaitable(
    operation: Callable[Concatenate[Any, P], Steps[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @wraps(operation)
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(operation(self, *args, **kwargs))

    return method


class _Closed(Exception):
    """Ends the heartbeat's thread."""


class Client(Operations):
    """Safe to share between threads. `with` takes the strategy's lease at once, and releases it."""

    place = _blocking(Operations._place)
    place_batch = _blocking(Operations._place_batch)
    amend = _blocking(Operations._amend)
    cancel = _blocking(Operations._cancel)
    cancel_orders = _blocking(Operations._cancel_orders)
    order = _blocking(Operations._order)
    orders = _blocking(Operations._orders)
    wait = _blocking(Operations._wait)
    account = _blocking(Operations._account)
    positions = _blocking(Operations._positions)
    balances = _blocking(Operations._balances)
    markets = _blocking(Operations._markets)
    fills = _blocking(Operations._fills)
    ledger = _blocking(Operations._ledger)
    pnl = _blocking(Operations._pnl)
    alerts = _blocking(Operations._alerts)
    cursor = _blocking(Operations._cursor)

    _heartbeat: tuple[threading.Thread, threading.Event] | None = None

    def events(self, after: str) -> Iterator[Event]:
        """The account's events after a cursor, without end, gap or repeat. Outlasts outages."""
        while True:
            events, after = self._run(self._next_events(after))
            yield from events

    def close(self) -> None:
        if self._heartbeat:
            thread, stop = self._heartbeat
            stop.set()
            thread.join()
            self._heartbeat = None
            self._run(self._stop())
        self._http.close()

    def __enter__(self) -> Self:
        try:
            self._run(self._start())
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @cached_property
    def _http(self) -> httpx2.Client:
        return httpx2.Client(**self._http_options, limits=_LIMITS)

    def _run(self, steps: Steps[T], stop: threading.Event | None = None) -> T:
        result: object = None
        while True:
            try:
                step, result = steps.send(result), None
            except StopIteration as end:
                return end.value
            match step:
                case Request(options):
                    try:
                        result = self._http.request(**options)
                    except httpx2.RequestError as error:
                        result = error
                case Sleep(seconds):
                    if (stop or threading.Event()).wait(seconds):
                        raise _Closed
                case InBackground(more):
                    ending = threading.Event()
                    thread = threading.Thread(target=self._beat, args=(more, ending), daemon=True)
                    self._heartbeat = thread, ending
                    thread.start()

    def _beat(self, steps: Steps[None], stop: threading.Event) -> None:
        with suppress(_Closed):
            self._run(steps, stop)


class AsyncClient(Operations):
    """The same as `Client`, for asyncio."""

    place = _awaitable(Operations._place)
    place_batch = _awaitable(Operations._place_batch)
    amend = _awaitable(Operations._amend)
    cancel = _awaitable(Operations._cancel)
    cancel_orders = _awaitable(Operations._cancel_orders)
    order = _awaitable(Operations._order)
    orders = _awaitable(Operations._orders)
    wait = _awaitable(Operations._wait)
    account = _awaitable(Operations._account)
    positions = _awaitable(Operations._positions)
    balances = _awaitable(Operations._balances)
    markets = _awaitable(Operations._markets)
    fills = _awaitable(Operations._fills)
    ledger = _awaitable(Operations._ledger)
    pnl = _awaitable(Operations._pnl)
    alerts = _awaitable(Operations._alerts)
    cursor = _awaitable(Operations._cursor)

    _heartbeat: asyncio.Task[None] | None = None

    async def events(self, after: str) -> AsyncIterator[Event]:
        """As `Client.events`."""
        while True:
            events, after = await self._run(self._next_events(after))
            for event in events:
                yield event

    async def close(self) -> None:
        if self._heartbeat:
            self._heartbeat.cancel()
            await asyncio.wait([self._heartbeat])
            self._heartbeat = None
            await self._run(self._stop())
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        try:
            await self._run(self._start())
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    @cached_property
    def _http(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(**self._http_options, limits=_LIMITS)

    async def _run(self, steps: Steps[T]) -> T:
        result: object = None
        while True:
            try:
                step, result = steps.send(result), None
            except StopIteration as end:
                return end.value
            match step:
                case Request(options):
                    try:
                        result = await self._http.request(**options)
                    except httpx2.RequestError as error:
                        result = error
                case Sleep(seconds):
                    await asyncio.sleep(seconds)
                case InBackground(more):
                    self._heartbeat = asyncio.create_task(self._run(more))
