"""A loopback web server for notifications to arrive at."""

import json
import threading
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

    def log_message(self, *arguments):
        pass


@pytest.fixture
def inbox():
    """It has an Apprise `url`, the `messages` that it took, and the `status` that it answers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.url = f"json://127.0.0.1:{server.server_port}/{SECRET}"
        server.messages, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()
