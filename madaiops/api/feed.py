"""The event feed: an account's log from a cursor on, by long polling and over a WebSocket.

An account's log is written under its lock, so its ids are in commit order, and a reader that
has seen an id can never be overtaken by a lower one.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import parse_qsl

from channels.generic.websocket import AsyncWebsocketConsumer

from madaiops import pokes
from madaiops.api import callers, outputs
from madaiops.api.errors import Busy, explain
from madaiops.api.inputs import FeedPosition
from madaiops.api.threads import threaded
from madaiops.bots import reading
from orders import rows
from orders.errors import Conflict
from orders.models import LogEntry
from orders.rules.events import Kind

PAGE = 200
POLL_SECONDS = 1  # A poke may be lost.
QUIET_SECONDS = 15  # The longest that a socket stays silent.
CATCH_UP_PAUSE_SECONDS = 0.05  # Daphne buffers whatever a socket has not read yet.
MOST_FOLLOWERS = 100
_OF_THE_ORDER = ("client_order_id", "strategy", "symbol", "side")

_followers: dict[int | None, set[asyncio.Event]] = defaultdict(set)
_relays: dict[asyncio.AbstractEventLoop, asyncio.Task[None]] = {}


async def follow(
    caller: callers.Caller, after: int | str, patience: float
) -> AsyncGenerator[outputs.Events]:
    """Pages as soon as there is news, and an empty one after `patience` seconds without any."""
    loop, followers = asyncio.get_running_loop(), _followers[caller.account_id]
    if len(followers) >= MOST_FOLLOWERS:
        raise Busy(f"{MOST_FOLLOWERS} readers already follow this account")
    if loop not in _relays or _relays[loop].done():
        _relays[loop] = loop.create_task(_relay_pokes())
    followers.add(poked := asyncio.Event())
    try:
        due = loop.time() + patience
        while True:
            poked.clear()
            page = await _read(caller, after)
            after = int(page.next)
            if page.items or loop.time() >= due:
                yield page
                due = loop.time() + patience
            if len(page.items) == PAGE:
                await asyncio.sleep(CATCH_UP_PAUSE_SECONDS)
                continue
            with suppress(TimeoutError):
                await asyncio.wait_for(poked.wait(), min(POLL_SECONDS, due - loop.time()))
    finally:
        followers.discard(poked)


async def poll(caller: callers.Caller, after: int | str, patience: float) -> outputs.Events:
    async with aclosing(follow(caller, after, patience)) as pages:
        return await anext(pages)


async def _relay_pokes() -> None:
    async for changes in pokes.listen():
        for account_id in {account_id for account_id, topic in changes if topic == "orders"}:
            for poked in _followers.get(account_id, ()):
                poked.set()


@threaded
def _read(caller: callers.Caller, after: int | str) -> outputs.Events:
    caller.require_valid()
    # Ordered so that only the account's index can serve it, however busy other accounts are.
    newest = rows.query(
        "SELECT id FROM orders_logentry WHERE account_id BETWEEN %s AND %s "
        "ORDER BY account_id DESC, id DESC LIMIT 1",
        *[caller.account_id] * 2,
    )
    end = newest[0][0] if newest else 0
    if isinstance(after, str) or after == end:
        return outputs.Events(items=[], next=str(end))
    if after > end:
        raise Conflict(
            "is past the end of this account's log, as after a restore from backup; read the "
            "orders again and follow from `now`",
            field="after",
            code="unknown_cursor",
        )
    news = LogEntry.objects.filter(
        account_id=caller.account_id, id__gt=after, id__lte=end, news=True
    ).values(
        *("id", "order_id", "kind", "data", "state", "in_doubt", "executed_quantity"),
        *("recorded_at", *(f"order__{name}" for name in _OF_THE_ORDER)),
    )
    items = [_event(entry) for entry in news[:PAGE]]
    return outputs.Events(items=items, next=items[-1].cursor if len(items) == PAGE else str(end))


def _event(entry: dict[str, Any]) -> outputs.Event:
    data, kind = entry["data"], Kind(entry["kind"])
    return outputs.Event.model_validate(
        {
            **{name.removeprefix("order__"): value for name, value in entry.items()},
            "cursor": str(entry["id"]),
            "type": {Kind.FILL: "fill", Kind.BUST: "bust"}.get(kind, "order"),
            "reason": data.get("reason") or "",
            "fill": data if kind in (Kind.FILL, Kind.BUST) else None,
        }
    )


class FeedSocket(AsyncWebsocketConsumer):
    """Sends what polling returns. After an error it closes, with 4000 plus the HTTP status."""

    channel_layer_alias = ""  # None of its own: the process shares one listener.
    sending: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        await self.accept()
        self.sending = asyncio.create_task(self.send_pages())

    async def disconnect(self, code: int) -> None:
        if self.sending:
            self.sending.cancel()

    async def send_pages(self) -> None:
        try:
            authorization = dict(self.scope["headers"]).get(b"authorization", b"")
            caller = await callers.authenticate(authorization.decode("latin-1"))
            query = dict(parse_qsl(self.scope["query_string"].decode()))
            first = await poll(caller, reading.validate(FeedPosition, query).after, patience=0)
            await self.send(first.model_dump_json())
            async with aclosing(follow(caller, int(first.next), QUIET_SECONDS)) as pages:
                async for page in pages:
                    await self.send(page.model_dump_json())
        except Exception as error:
            status, _, body = explain(error)
            await self.send(body.decode())
            await self.close(4000 + status)
