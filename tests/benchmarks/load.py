"""Posting orders with as little work as possible, since the load shares the service's cores."""

import asyncio
import re
import time

import orjson

from tests.support.bots import MARKET

SMALL = {"quantity": "0.001"}
KINDS = {"resting": SMALL, "market": {**SMALL, **MARKET}}


class Line:
    """One kept-alive connection of a bot."""

    def __init__(self, bot):
        self.bot = bot

    async def __aenter__(self):
        port = self.bot.installation.port
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", port)
        return self

    async def __aexit__(self, *error):
        self._writer.close()

    async def place(self, **changes):
        body = orjson.dumps(self.bot.decision(**changes))
        head = (
            "POST /api/v1/orders HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            f"Authorization: Bearer {self.bot.token}\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        self._writer.write(head.encode() + body)
        reply = await self._reader.readuntil(b"\r\n\r\n")
        length = int(re.search(rb"(?i)content-length: (\d+)", reply)[1])
        answer = await self._reader.readexactly(length)
        assert reply.startswith(b"HTTP/1.1 201"), answer
        return orjson.loads(answer)


async def flood(bot, count, connections=32, **changes):
    """Each connection posts its next order as soon as it has an answer."""
    turns = iter(range(count))

    async def keep_posting():
        async with Line(bot) as line:
            for _ in turns:
                await line.place(**changes)

    await asyncio.gather(*(keep_posting() for _ in range(connections)))


async def beats(per_second, seconds):
    """Keeps to the clock: after a delay, the beats that were missed follow at once."""
    began = time.monotonic()
    for number in range(int(per_second * seconds)):
        await asyncio.sleep(began + number / per_second - time.monotonic())
        yield number


def place_with_ccxt(exchange, kind="resting"):
    price = 49000 if kind == "resting" else None
    return exchange.create_order("BTC/USDT", "limit" if price else "market", "buy", 0.001, price)
