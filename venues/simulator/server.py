"""The simulator on a loopback port."""

import asyncio
import gc
import itertools
import signal

from aiohttp import WSMsgType, web

from venues.simulator import control
from venues.simulator.core import Simulator
from venues.simulator.dialect import Call
from venues.simulator.faults import Kind
from venues.simulator.streams import Line
from venues.transport import Reply

TICK_SECONDS = 0.02
TICKS_PER_DRIFT = 25
TICKS_PER_UPKEEP = 500
LONGEST_SILENCE_SECONDS = 600
PING_SECONDS = 20


class Server:
    def __init__(self, simulator: Simulator, still: bool) -> None:
        self._simulator = simulator
        self._still = still

    async def run(self, host: str, port: int) -> None:
        """Prints its address once it listens, and serves until SIGINT or SIGTERM."""
        server = web.Server(self._handle, access_log=None, handler_cancellation=True)
        runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, host, port, backlog=1024).start()
        print(f"http://{host}:{runner.addresses[0][1]}", flush=True)
        ticking = asyncio.create_task(self._tick())
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, ticking.cancel)
        try:
            await ticking
        except asyncio.CancelledError:
            await runner.cleanup()

    async def _tick(self) -> None:
        simulator = self._simulator
        for tick in itertools.count():
            simulator.clock.run_due()
            if not self._still and tick % TICKS_PER_DRIFT == 0:
                simulator.drift()
            if tick % TICKS_PER_UPKEEP == 0:
                gc.collect()
                gc.freeze()  # Later collections skip the history, so their pauses do not grow.
                for market in () if self._still else list(simulator.exchange.markets.values()):
                    simulator.exchange.keep(market)
            simulator.commit()
            await asyncio.sleep(TICK_SECONDS)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.headers.get("upgrade", "").lower() == "websocket":
            return await self._stream(request)
        path, _, query = request.raw_path.partition("?")
        body = await request.read()
        if path.startswith("/control/"):
            if request.method != "POST" or "origin" in request.headers:
                return web.Response(status=403, text="Commands are POSTed, and not by a web page")
            return _response(control.answer(self._simulator, path.removeprefix("/control/"), body))
        headers = {name.lower(): value for name, value in request.headers.items()}
        answer = self._simulator.handle(Call(request.method, path, query, headers, body))
        if answer.delay_seconds:
            await asyncio.sleep(min(answer.delay_seconds, LONGEST_SILENCE_SECONDS))
        return _response(answer.reply) if answer.reply else _cut(request)

    async def _stream(self, request: web.BaseRequest) -> web.StreamResponse:
        simulator, line = self._simulator, Line(request.raw_path)
        if simulator.faults.is_set("", Kind.OUTAGE, simulator.clock.true_time()):
            return _cut(request)
        if not simulator.dialect.connect(line):
            return web.Response(status=404)
        socket = web.WebSocketResponse(heartbeat=PING_SECONDS, compress=False)
        await socket.prepare(request)
        writing = asyncio.create_task(_write(line, socket, request))
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    simulator.dialect.receive(line, message.data)
                    simulator.commit()
        finally:
            line.close()
            writing.cancel()
        return socket


async def _write(line: Line, socket: web.WebSocketResponse, request: web.BaseRequest) -> None:
    ready = asyncio.Event()
    line.wake = ready.set
    try:
        while True:
            ready.clear()
            is_last = line.closed
            for message in line.take():
                kind = WSMsgType.BINARY if line.is_binary else WSMsgType.TEXT
                await socket.send_frame(message.encode(), kind)
            if is_last:
                break
            await ready.wait()
    except ConnectionError:
        pass
    _cut(request)


def _response(reply: Reply) -> web.Response:
    return web.Response(status=reply.status, headers=reply.headers, body=reply.body)


def _cut(request: web.BaseRequest) -> web.Response:
    if request.transport:
        request.transport.close()
    return web.Response()
