"""For each of ccxt's exchanges, a subclass whose private calls go to MadaiOps."""

import asyncio
from collections.abc import Callable, Generator
from functools import cache, cached_property
from typing import Any

from madaiops_client.clients import AsyncClient
from madaiops_client.dropin import (
    cancelling,
    failures,
    guard,
    holdings,
    leverage,
    placing,
    reading,
    settings,
    start_up,
)
from madaiops_client.dropin.desk import Desk
from madaiops_client.dropin.watch_methods import Watches
from madaiops_client.errors import MadaiOpsError
from madaiops_client.steps import Steps

Call = Callable[..., Any]

_CALLS: dict[str, Call] = {
    call.__name__: call
    for module in (placing, cancelling, reading, holdings, leverage, start_up)
    for call in module.CALLS
}
# ccxt builds these on the calls above. They stay its own, in their `_ws` forms too.
_SHORTHANDS = (
    *(
        f"{verb}_{kind}{side}_order"
        for verb, kind in (("create", "limit"), ("create", "market"), ("edit", "limit"))
        for side in ("", "_buy", "_sell")
    ),
    *(f"create_{kind}_order" for kind in ("stop", "stop_limit", "stop_market", "stop_loss")),
    *(f"create_{kind}_order" for kind in ("trigger", "take_profit", "post_only", "reduce_only")),
    "create_order_with_take_profit_and_stop_loss",
)
_WATCHES = tuple(name for name in vars(Watches) if name.startswith("watch_"))


class Routed(guard.Guard):
    madaiops: dict[str, Any] | None = None  # ccxt sets it from the config.
    has: dict[str, Any]
    options: dict[str, Any]
    _abilities: dict[str, bool]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        settings.read(self.madaiops or {})  # A bad one is refused now, and not at the first order.
        self.has = self.has | self._abilities
        if self.id.startswith("bybit"):  # Or `is_unified_enabled` would ask the venue.
            self.options |= {"enableUnifiedMargin": False, "enableUnifiedAccount": True}

    def set_take_profit_and_stop_loss_params(self, *arguments: Any) -> Any:
        """ccxt writes into its default `params`, which would hand one order's stop to the next."""
        stock = super().set_take_profit_and_stop_loss_params  # type: ignore[misc]
        return stock(*arguments[:-1], dict(arguments[-1]))

    @cached_property
    def _desk(self) -> Desk:
        return Desk(self)


class Blocking(Routed):
    load_markets: Call

    @staticmethod
    def _method(call: Call, needs_markets: bool) -> Call:
        def method(self: Blocking, *arguments: Any, **options: Any) -> Any:
            if needs_markets:
                self.load_markets()
            result = call(self._desk, *arguments, **options)
            return self._carry(_checked(self._desk, result)) if _is_steps(result) else result

        return method

    def _carry(self, steps: Steps[Any]) -> Any:
        try:
            return self._desk.client._run(steps)
        except MadaiOpsError as error:
            raise failures.of_error(error) from error


class Awaitable(Routed, Watches):
    load_markets: Call
    markets: Any
    _carrier: AsyncClient | None = None

    @staticmethod
    def _method(call: Call, needs_markets: bool) -> Call:
        async def method(self: Awaitable, *arguments: Any, **options: Any) -> Any:
            if needs_markets:
                await asyncio.sleep(0)  # A watch that has just been started goes first.
                async with self._starting:
                    await self._load_markets_once()
            result = call(self._desk, *arguments, **options)
            return await self._carry(_checked(self._desk, result)) if _is_steps(result) else result

        return method

    async def close(self, *arguments: Any, **options: Any) -> None:
        await self._end_watches()
        if carrier := vars(self).pop("_carrier", None):
            await carrier.close()
        await super().close(*arguments, **options)  # type: ignore[misc]

    @cached_property
    def _starting(self) -> asyncio.Lock:
        return asyncio.Lock()

    async def _load_markets_once(self) -> None:
        if not self.markets:  # No order waits for a reload.
            await self.load_markets()

    async def _prepare(self) -> None:
        await self._load_markets_once()
        await self._carry(self._desk.check_account())

    async def _carry(self, steps: Steps[Any]) -> Any:
        session = self._desk.session
        self._carrier = self._carrier or session.new_carrier()
        try:
            return await self._carrier._run(session.beating_in_a_thread(steps))
        except MadaiOpsError as error:
            raise failures.of_error(error) from error


def is_venue(kind: type) -> bool:
    """One of ccxt's exchanges, or a bot's subclass of one."""
    return any(map(_is_stock, kind.__mro__))


@cache
def routed(kind: type) -> type:
    if issubclass(kind, Routed):
        return kind
    if not _is_stock(kind):  # The bot's own methods come first, and their `super()` is ours.
        stock = next(filter(_is_stock, kind.__mro__))
        return type(kind.__name__, (kind, routed(stock)), {"__module__": kind.__module__})
    base: Any = Blocking if kind.synchronous else Awaitable  # type: ignore[attr-defined]
    calls = dict(_CALLS)
    for parent in kind.__mro__:
        calls |= start_up.CALLS_OF_A_VENUE.get(parent.__name__, {})
    calls |= {f"{name}_ws": call for name, call in _CALLS.items() if hasattr(kind, f"{name}_ws")}
    covered = {*calls, *_SHORTHANDS, *(f"{name}_ws" for name in _SHORTHANDS)}
    covered |= set(_WATCHES if base is Awaitable else ())
    refused = guard.refusals(kind, covered)
    abilities = {guard.camel(name): name in covered for name in (*covered, *refused)}
    methods = {name: base._method(call, name != "fetch_markets") for name, call in calls.items()}
    members = {**methods, **refused, "_abilities": abilities, "__module__": __name__}
    return type(kind.__name__, (base, kind), members)


def _is_stock(kind: type) -> bool:
    """ccxt has each exchange in a module of its name."""
    package, _, module = kind.__module__.rpartition(".")
    return package.partition(".")[0] == "ccxt" and module == kind.__name__


def _is_steps(result: Any) -> bool:
    return isinstance(result, Generator)


def _checked(desk: Desk, steps: Steps[Any]) -> Steps[Any]:
    yield from desk.check_account()
    return (yield from steps)
