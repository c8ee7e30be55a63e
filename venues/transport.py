"""One HTTP exchange, sent once, straight to the venue: no retry, redirect or proxy."""

import http.client
import io
import socket
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from venues.interface import VenueError

CONNECT_TIMEOUT_SECONDS = 3
MAX_REPLY_BYTES = 32 * 1024 * 1024
POOL_SIZE = 64


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    body: bytes | None = field(repr=False)
    timeout_seconds: float


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]  # Names in lower case.
    body: bytes


class NotSent(VenueError):
    """No connection was made, so the venue has seen nothing."""


class NoReply(VenueError):
    """The request may have arrived, and no whole reply came back."""


class Transport(Protocol):
    def send(self, request: Request) -> Reply:
        """Send once. Raises NotSent or NoReply, and nothing else."""


def describe(error: BaseException) -> str:
    """The root cause in a few words. Libraries' own messages may quote a signed URL."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    if isinstance(error, TimeoutError):
        return "timed out"
    if isinstance(error, http.client.RemoteDisconnected):
        return "the connection was closed"
    return getattr(error, "strerror", None) or type(error).__name__


class _DeadlineReader(io.RawIOBase):
    """Makes the socket's timeout cover the whole reply, so that a trickle cannot hold us."""

    def __init__(self, sock: socket.socket, raw: Any) -> None:
        self._sock = sock
        self._raw = raw
        self._deadline = time.monotonic() + (sock.gettimeout() or 0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        left_seconds = self._deadline - time.monotonic()
        if left_seconds <= 0:
            raise TimeoutError
        self._sock.settimeout(left_seconds)
        return self._raw.readinto(buffer)

    def close(self) -> None:
        self._raw.close()
        super().close()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp = io.BufferedReader(_DeadlineReader(sock, self.fp.detach()))


class _Connection(HTTPConnection):
    response_class = _Response

    def connect(self) -> None:
        try:
            super().connect()
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise NotSent(f"Could not connect to {self.host}: {describe(error)}") from None


class _SecureConnection(_Connection, HTTPSConnection):
    """A failed TLS handshake is "not sent" as well."""


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection


class _SecurePool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _SecureConnection


class HttpTransport:
    def __init__(self) -> None:
        self._pools = urllib3.PoolManager(maxsize=POOL_SIZE, retries=False)
        self._pools.pool_classes_by_scheme = {"http": _Pool, "https": _SecurePool}

    def send(self, request: Request) -> Reply:
        try:
            response = self._pools.urlopen(
                request.method,
                request.url,
                body=request.body,
                headers=request.headers,
                redirect=False,
                preload_content=False,
                decode_content=False,
                timeout=urllib3.Timeout(request.timeout_seconds, connect=CONNECT_TIMEOUT_SECONDS),
            )
            body = bytearray()
            while chunk := response.read(65536):
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    response.close()
                    raise NoReply(f"The reply is larger than {MAX_REPLY_BYTES} bytes")
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise NoReply(f"No reply from the venue: {describe(error)}") from None
        headers = {name.lower(): value for name, value in response.headers.items()}
        return Reply(response.status, headers, bytes(body))
