import json
import subprocess
import threading
import tomllib
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3

from tests.client.remote import RemoteClient
from tests.support.tools import CHECKOUT, UV


@pytest.fixture(
    scope="session", params=[pytest.param("3.11", marks=pytest.mark.production), "3.15"]
)
def python(request, tmp_path_factory):
    """The oldest and the newest Python that bots use, with the client and nothing else of ours."""
    folder = tmp_path_factory.mktemp("client")
    python, pins = folder / "bin" / "python", folder / "pins.txt"
    subprocess.run([UV, "venv", "-q", "--no-project", "-p", request.param, folder], check=True)
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    service = project["project"]["optional-dependencies"]["pinned"]
    pins.write_text("\n".join(service + project["tool"]["uv"]["constraint-dependencies"]))
    install = [UV, "pip", "install", "-q", "--compile-bytecode", "-p", python, "-c", pins]
    subprocess.run([*install, CHECKOUT / "client"], check=True)
    installed = {each.name.lower() for each in folder.glob(f"lib/python{request.param}/*/*")}
    assert "madaiops_client" in installed and not installed & {"django", "ccxt", "madaiops"}
    return python


@pytest.fixture(params=["Client", "AsyncClient"])
def connect(request, python, bot):
    with ExitStack() as stack:

        def make(url=bot.installation.url, strategy="trend", **options):
            client = stack.enter_context(RemoteClient(python))
            client.call(request.param, url, bot.token, strategy=strategy, **options)
            stack.callback(client.close)
            return client

        yield make


@pytest.fixture
def proxy(installation):
    """Passes requests on. `mishaps` says what happens to the next orders, one each."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            is_order = self.path.endswith(("/orders", "/batch"))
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
