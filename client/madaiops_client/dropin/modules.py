"""The two ways in: modules that stand in for ccxt's, and taking over ccxt itself."""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

import ccxt

from madaiops_client.dropin.exchanges import is_venue, routed


def stand_in(stock: ModuleType) -> tuple[list[str], Callable[[str], Any]]:
    """A module's `__all__` and `__getattr__`."""

    def look_up(name: str) -> Any:
        if stock is ccxt and name in ("async_support", "pro"):
            return import_module(f"madaiops_client.ccxt.{name}")
        if name == "__path__":  # Or Python would import ccxt's own modules as ours.
            raise AttributeError(name)
        found = getattr(stock, name)
        return routed(found) if isinstance(found, type) and is_venue(found) else found

    public = {name: each for name, each in vars(stock).items() if not name.startswith("_")}
    return [name for name, each in public.items() if not isinstance(each, ModuleType)], look_up


def take_over() -> None:
    """From now on every exchange is made as its routed subclass, however it was imported."""

    def new(cls: type, *arguments: Any, **options: Any) -> Any:
        return object.__new__(routed(cls) if is_venue(cls) else cls)

    root = ccxt.Exchange.__mro__[-2]  # The asynchronous exchanges descend from it too.
    root.__new__ = staticmethod(new)
