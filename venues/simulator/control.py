"""The client of the control API. Its methods are those of the classes in `commands`."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import orjson

from venues.simulator.commands.accounts import Accounts
from venues.simulator.commands.markets import Markets
from venues.simulator.commands.mischief import Mischief
from venues.simulator.commands.orders import Orders
from venues.simulator.commands.perpetuals import Perpetuals
from venues.simulator.core import Simulator
from venues.simulator.dialect import json_reply
from venues.simulator.records import Denied
from venues.transport import HttpTransport, Reply, Request
from venues.types import plain

TIMEOUT_SECONDS = 60
GROUPS = (Accounts, Markets, Orders, Perpetuals, Mischief)


class ControlError(Exception):
    """The simulator refused a command."""


class Control:
    """Drives a simulator at a URL, or one in this process. Decimals come back as text."""

    def __init__(self, target: str | Simulator) -> None:
        self._target = target
        self._transport = HttpTransport()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *args, **options: self._call(name, _encode({"args": args, **options}))

    def _call(self, name: str, body: bytes) -> Any:
        if isinstance(self._target, Simulator):
            reply = answer(self._target, name, body)
        else:
            url, headers = f"{self._target}/control/{name}", {"content-type": "application/json"}
            reply = self._transport.send(Request("POST", url, headers, body, TIMEOUT_SECONDS))
        if reply.status != 200:
            raise ControlError(reply.body.decode())
        return orjson.loads(reply.body)


def answer(simulator: Simulator, name: str, body: bytes) -> Reply:
    """Run one command. The body has its named arguments, and any others as a list under `args`."""
    try:
        options = dict(orjson.loads(body or b"{}"))
        result = _run(simulator, name, options.pop("args", ()), options)
    except (Denied, TypeError, ValueError) as error:
        return json_reply({"error": str(error)}, 400)
    return json_reply(orjson.Fragment(_encode(result)))


def _run(simulator: Simulator, name: str, args: Sequence[Any], options: dict[str, Any]) -> Any:
    for group in (simulator.dialect.commands(), *(each(simulator) for each in GROUPS)):
        if not name.startswith("_") and (command := getattr(group, name, None)):
            simulator.clock.run_due()
            try:
                return command(*args, **options)
            finally:
                simulator.commit()
    raise ValueError(f"There is no command {name}")


def _encode(value: Any) -> bytes:
    def as_text(number: Any) -> str:
        if not isinstance(number, Decimal):
            raise TypeError
        return plain(number)

    return orjson.dumps(value, default=as_text)
