import csv
import io
import re
from html import unescape

import pytest

from tests.orders.ledger.conftest import make_desk  # noqa: F401

CASH = {"USDT": "100000"}


@pytest.fixture
def desk(make_desk):  # noqa: F811
    """Realized 1,000, unrealized 499, fees 76, and a deposit of 5,000. It holds 0.499 BTC."""
    world = make_desk(balances=CASH)
    world.filled("buy", "1")
    world.move_to(52000)
    world.filled("sell", "0.5")
    world.venue.deposit("USDT", "5000")
    world.move_to(51000)
    world.settle()
    return world


def part(response, element_id):
    """The words of a section or a row."""
    assert response.status_code == 200, response.text
    found = re.search(rf'(?s)<(\w+)[^>]* id="{element_id}".*?</\1>', response.text)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", found[0])).split())


def table(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))
