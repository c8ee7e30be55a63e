import asyncio
import json
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3
from madaiops_client import AsyncClient, Client


class Blocking:
    """An `AsyncClient` behind the methods of a `Client`, so that one test covers both."""

    def __init__(self, *arguments, **options):
        self._client, self._loop = AsyncClient(*arguments, **options), asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def _run(self, awaitable):
        async def wait():
            return await awaitable

        return asyncio.run_coroutine_threadsafe(wait(), self._loop).result()

    def __getattr__(self, name):
        return lambda *args, **options: self._run(getattr(self._client, name)(*args, **options))

    def events(self, after):
        events = self._client.events(after)
        while True:
            yield self._run(anext(events))


@pytest.fixture(params=[Client, Blocking], ids=["sync", "async"])
def connect(request, bot):
    with ExitStack() as stack:

        def make(url=bot.installation.url, strategy="trend", **options):
            client = request.param(url, bot.token, strategy=strategy, **options)
            stack.callback(client.close)
            return client

        yield make


@pytest.fixture
def proxy(installation):
    """Passes requests on. `mishaps` says what happens to the next orders, one each."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            is_order = self.path.endswith("/orders")
            server.orders += [json.loads(body)] if is_order else []
            mishap = server.mishaps.pop(0) if is_order and server.mishaps else None
            if mishap == "lose the request":
                return
            url, headers = installation.url + self.path, dict(self.headers)
            reply = urllib3.request("POST", url, body=body, headers=headers, timeout=60)
            if mishap != "lose the reply":
                status, data = mishap or (reply.status, reply.data)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(data)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.mishaps, server.orders = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()
