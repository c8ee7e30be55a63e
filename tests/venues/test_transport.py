import socket
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from venues.transport import HttpTransport, NoReply, Request


@contextmanager
def server(chunks):
    """Answers one request with these chunks, a little apart."""

    def serve():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.recv(65536)
            for chunk in chunks:
                connection.sendall(chunk)
                time.sleep(0.01)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/order?signature=secret"


def send(url, timeout_seconds=30):
    return HttpTransport().send(Request("GET", url, {}, None, timeout_seconds))


def test_a_reply_that_trickles_times_out_as_a_whole():
    chunks = [b"HTTP/1.1 200 OK\r\nContent-Length: 3000\r\n\r\n", *[b" "] * 3000]
    with server(chunks) as url, pytest.raises(NoReply, match="timed out"):
        send(url, timeout_seconds=0.3)


def test_a_reply_that_stops_short_is_no_reply_and_shows_no_signature():
    chunks = [b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n[]"]
    with server(chunks) as url, pytest.raises(NoReply) as error:
        send(url)
    assert "secret" not in str(error.value)


def test_a_redirect_is_not_followed():
    with server([b"HTTP/1.1 307 Moved\r\nLocation: /other\r\nContent-Length: 0\r\n\r\n"]) as url:
        assert send(url).status == 307
