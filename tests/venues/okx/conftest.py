import json
from dataclasses import replace

import pytest


@pytest.fixture
def spot(local_desk):
    return local_desk("okx")


@pytest.fixture
def swap(local_desk):
    return local_desk("okx", perpetual=True)


@pytest.fixture
def rewrite():
    """`change(rows)` gives the `data` of each reply from a path, from now on."""

    def install(desk, path, change):
        def changed(request, reply):
            if not request.url.partition("?")[0].endswith(path):
                return reply
            body = json.loads(reply.body)
            return replace(reply, body=json.dumps({**body, "data": change(body["data"])}).encode())

        desk.tamper(changed)

    return install
