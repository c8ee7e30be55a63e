import json
import logging

import pytest

from madaiops.logs import JsonFormatter


def logged(message, **extra):
    return json.loads(JsonFormatter().format(logging.makeLogRecord({"msg": message, **extra})))


def test_a_line_carries_the_order_id():
    entry = logged("Sent\nat last", order_id=7)
    assert (entry["message"], entry["order_id"]) == ("Sent\nat last", 7)


@pytest.mark.parametrize(
    "message",
    [
        "Not Found: /hooks/hunter2",
        "GET /api/v3/order?symbol=BTCUSDT&signature=hunter2 timed out",
        "Cannot connect to redis://:hunter2@cache:6379/0",
        "Cannot connect to postgresql://ops:hun@hunter2@db/ops",
    ],
)
def test_secrets_in_urls_are_hidden(message):
    error = ValueError(message)
    entry = logged(message, exc_info=(ValueError, error, None), url=message)
    assert "hunter2" not in json.dumps(entry)
    assert entry["message"].startswith(message[:10])
