"""What the user may set: under `madaiops` in an exchange's config, or in the environment."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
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


def _number(value: Any, least: float) -> float:
    if not least <= float(value) < math.inf:
        raise ValueError(f"it must be at least {least}")
    return float(value)


def _margin_mode(value: Any) -> str:
    if value not in ("cross", "isolated"):
        raise ValueError("it must be cross or isolated")
    return value


_READERS: dict[str, Callable[[Any], Any]] = {
    "url": str,
    "token": str,
    "strategy": str,
    "wait_seconds": partial(_number, least=0),
    "leverage": partial(_number, least=1),
    "margin_mode": _margin_mode,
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
            except ValueError as error:
                raise ccxt.BadRequest(f"MadaiOps's {name} cannot be {value!r}: {error}") from None
    return Settings(**values)
