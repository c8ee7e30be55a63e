"""Daphne, made to send a long response no faster than its reader takes it.

Left alone, Daphne buffers all that an application writes, so an export would sit in memory whole.
"""

import asyncio
from typing import Any

from daphne.server import Server

from madaiops.launcher import address


class Valve:
    """A Twisted push producer: the connection shuts it while its buffer is full."""

    def __init__(self) -> None:
        self.open = asyncio.Event()
        self.open.set()
        self.pauseProducing = self.open.clear
        self.resumeProducing = self.stopProducing = self.open.set


class PacedServer(Server):
    def listen_success(self, port: Any) -> None:
        super().listen_success(port)
        address.remember(*self.listening_addresses[0])

    def protocol_connected(self, protocol: Any) -> None:
        # Twisted would parse each POST as a form, at the cost of an order, for nobody to read.
        protocol._parsePOSTFormSubmission = False
        super().protocol_connected(protocol)

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        channel = message.get("more_body") and protocol.channel
        if not channel:
            await super().handle_reply(protocol, message)
            return
        # It is too late for an error page. Cut the line, so that the download shows as failed.
        protocol.handle_exception = lambda error: channel.transport.abortConnection()
        valve = Valve()
        channel.registerProducer(valve, streaming=True)
        try:
            await super().handle_reply(protocol, message)
            await valve.open.wait()
        finally:
            channel.unregisterProducer()
