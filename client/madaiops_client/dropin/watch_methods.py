"""The watches as an asynchronous exchange's methods."""

import asyncio
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import ccxt

from madaiops_client.dropin import watching
from madaiops_client.dropin.desk import Desk, Params, Structure
from madaiops_client.dropin.watching import Watch
from madaiops_client.steps import Steps

Symbols = list[str] | None


class Watches:
    if TYPE_CHECKING:

        @property
        def _desk(self) -> Desk: ...
        @property
        def _starting(self) -> asyncio.Lock: ...
        async def _prepare(self) -> None: ...
        async def _carry(self, steps: Steps[Any]) -> Any: ...

    async def watch_orders(
        self,
        symbol: str | None = None,
        since: int | None = None,
        limit: int | None = None,
        params: Params = None,
    ) -> list[Structure]:
        return await self._watch(watching.orders, [symbol], since, limit)

    async def watch_orders_for_symbols(
        self,
        symbols: Symbols,
        since: int | None = None,
        limit: int | None = None,
        params: Params = None,
    ) -> list[Structure]:
        return await self._watch(watching.orders, symbols, since, limit)

    async def watch_my_trades(
        self,
        symbol: str | None = None,
        since: int | None = None,
        limit: int | None = None,
        params: Params = None,
    ) -> list[Structure]:
        return await self._watch(watching.trades, [symbol], since, limit)

    async def watch_my_trades_for_symbols(
        self,
        symbols: Symbols,
        since: int | None = None,
        limit: int | None = None,
        params: Params = None,
    ) -> list[Structure]:
        return await self._watch(watching.trades, symbols, since, limit)

    async def watch_balance(self, params: Params = None) -> Structure:
        return await self._watch(watching.balance, None)

    async def watch_positions(
        self,
        symbols: Symbols = None,
        since: int | None = None,
        limit: int | None = None,
        params: Params = None,
    ) -> list[Structure]:
        return await self._watch(watching.positions, symbols)

    @cached_property
    def _watches(self) -> dict[Any, Watch]:
        return {}

    @cached_property
    def _awaited(self) -> dict[Any, asyncio.Task[Any]]:
        """Each watch's next news, until a caller has had it."""
        return {}

    async def _watch(self, follow: Callable[..., Steps[Any]], named: Any, *arguments: Any) -> Any:
        # Other calls wait for this, so a watch hears of every order that is placed after its start.
        async with self._starting:
            await self._prepare()
            symbols = frozenset(self._desk.symbols(named))
            if (name := (follow, symbols)) not in self._watches:
                cursor = await self._carry(self._desk.client._cursor())
                self._watches[name] = Watch(symbols, cursor)
        # As in ccxt, all who wait get the same news. One who gives up leaves it for the next call.
        if name not in self._awaited:
            steps = follow(self._desk, self._watches[name], *arguments)
            self._awaited[name] = asyncio.create_task(self._carry(steps))
        await asyncio.wait([task := self._awaited[name]])
        if self._awaited.get(name) is task:
            del self._awaited[name]
        if task.cancelled():
            raise ccxt.ExchangeClosedByUser("The exchange was closed during a watch")
        return task.result()

    async def _end_watches(self) -> None:
        tasks = list(self._awaited.values())
        self._awaited.clear()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
