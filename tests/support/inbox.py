"""A loopback web server for notifications and heartbeats to arrive at."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

SECRET = "s3cret-part-of-the-path"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        inbox, message = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        status = inbox.status
        if status == 200:
            inbox.messages.append(json.loads(message))
        self.send_response(status)
        self.end_headers()

    def do_GET(self):
        self.server.pings += 1
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Inbox(ThreadingHTTPServer):
    """It has an Apprise `url` with the `messages` that it took, a `ping_url` with a count of
    `pings`, and the `status` that it answers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Receiver)
        self.url = f"json://127.0.0.1:{self.server_port}/{SECRET}"
        self.ping_url = f"http://127.0.0.1:{self.server_port}/{SECRET}"
        self.messages, self.pings, self.status = [], 0, 200

    @property
    def titles(self):
        return [each["title"].removeprefix("MadaiOps: ") for each in self.messages]

    @property
    def last(self):
        return self.messages[-1]["message"]


@contextmanager
def _serving():
    with Inbox() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def inbox():
    with _serving() as server:
        yield server


@pytest.fixture
def other_inbox():
    with _serving() as server:
        yield server
