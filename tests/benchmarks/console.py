"""From a fill at the venue to its row on 20 blotters, while 50 orders a second come and fill.

The consoles are sockets that do what the page's script does. In the second round one of them is
Chromium, which takes its share of the same cores.
"""

import asyncio
import html
import json
import re
import shutil
import time
from collections import deque
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp
from playwright.async_api import async_playwright

from tests.benchmarks.bench import running
from tests.benchmarks.figures import Figure, percentile
from tests.benchmarks.load import SMALL, Line, beats

CONSOLES, RATE, SECONDS = 20, 50, 15
RESTING = 50  # Each order is filled when this many newer ones have been placed.
FILLED_ROW = re.compile(r'data-order-id="(\d+)" data-state="FILLED"')
WATCH_ROWS = """
    window.seen = {};
    new MutationObserver(() => {
        for (const row of document.querySelectorAll('tr[data-state="FILLED"]'))
            seen[row.dataset.orderId] ??= Date.now() / 1000;
    }).observe(document.body, {subtree: true, childList: true, attributeFilter: ["data-state"]});
"""


def run():
    with running() as bench:
        bot, cookies = bench.bot(), [bench.signed_in() for _ in range(CONSOLES)]
        for what, last in (("push", watching), ("Chromium's row", _in_chromium)):
            before = bench.cpu_seconds()
            delays = asyncio.run(_measure(bot, cookies, last))
            delays = delays[-1] if last is _in_chromium else [d for each in delays for d in each]
            yield Figure(f"fill to {what}, median", percentile(delays, 50), "ms")
            yield Figure(f"fill to {what}, p99", percentile(delays, 99), "ms", at_most=100)
            yield bench.cpu_per_order(before, RATE * SECONDS)
        bench.require_no_alarm()


async def _measure(bot, cookies, last):
    kinds, url = [watching] * (len(cookies) - 1) + [last], bot.installation.url
    async with AsyncExitStack() as stack:
        consoles = [
            await stack.enter_async_context(kind(url, cookie))
            for kind, cookie in zip(kinds, cookies, strict=True)
        ]
        filled = await trade(bot, RATE, SECONDS)
        await asyncio.sleep(2)
    return [[1000 * (seen[key] - at) for key, at in filled.items()] for seen in consoles]


async def trade(bot, rate, seconds):
    """Returns the time just before each fill, by the order's id."""
    resting, filled = deque(), {}
    async with Line(bot) as line:
        async for _ in beats(rate, seconds):
            resting.append(await line.place(**SMALL))
            if len(resting) > RESTING:
                order = resting.popleft()
                filled[str(order["id"])] = time.time()
                bot.fill(order)
    return filled


@asynccontextmanager
async def watching(url, cookie):
    """Gives the time at which each order first came as filled."""
    seen = {}

    async def listen(socket):
        got = 0
        async for message in socket:
            now, got = time.time(), got + 1
            for order_id in FILLED_ROW.findall(message.data):
                seen.setdefault(order_id, now)
            await socket.send_str(json.dumps({"got": got}))

    async with page_socket(url, cookie) as socket:
        listening = asyncio.create_task(listen(socket))
        yield seen
        listening.cancel()


@asynccontextmanager
async def page_socket(url, cookie):
    async with aiohttp.ClientSession(headers={"Cookie": cookie}) as session:
        page = await (await session.get(url)).text()
        watch = [html.unescape(each) for each in re.findall(r'data-live="([^"]+)"', page)]
        async with session.ws_connect(f"{url}/live", origin=url) as socket:
            await socket.send_json({"watch": watch, "csrf": ""})
            yield socket


@asynccontextmanager
async def _in_chromium(url, cookie):
    seen, pairs = {}, (each.split("=") for each in cookie.split("; "))
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page()
        await page.context.add_cookies([{"name": n, "value": v, "url": url} for n, v in pairs])
        await page.goto(url)
        await page.evaluate(WATCH_ROWS)
        await asyncio.sleep(2)
        yield seen
        seen.update(await page.evaluate("seen"))
