"""What the user may set: under `madaiops` in an exchange's config, or in the environment."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import ccxt


@dataclass(frozen=True)
class Settings:
    url: str | None = None
    token: str | None = field(default=None, repr=False)
    strategy: str = "ccxt"
    wait_seconds: float = 10
    leverage: float | None = None
    margin_mode: str | None = None
    testnet: bool = False


def _flag(value: Any) -> bool:
    return str(value).lower() in ("1", "true")


_READERS: dict[str, Callable[[Any], Any]] = {
    "url": str,
    "token": str,
    "strategy": str,
    "wait_seconds": float,
    "leverage": float,
    "margin_mode": str,
    "testnet": _flag,
}


def read(config: Mapping[str, Any]) -> Settings:
    if unknown := config.keys() - _READERS.keys():
        raise ccxt.BadRequest(f"MadaiOps has no setting {min(unknown)}, only {', '.join(_READERS)}")
    values = {}
    for name, reader in _READERS.items():
        value = config.get(name, os.environ.get(f"MADAIOPS_{name.upper()}"))
        if value not in (None, ""):
            try:
                values[name] = reader(value)
            except ValueError:
                raise ccxt.BadRequest(f"MadaiOps's {name} must be a number: {value!r}") from None
    return Settings(**values)
