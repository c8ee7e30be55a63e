import re
from html import unescape

from madaiops.dashboard.money import fills
from orders.models import Fill
from tests.madaiops.dashboard.money.conftest import part
from tests.madaiops.dashboard.pages import text


def all_pages(client, query):
    pages = []
    while query:
        html = client.get(f"/fills/{query}").text
        pages.append([int(each) for each in re.findall(r'id="fill-(\d+)"', html)])
        older = re.search(r'href="([^"]+)">Older', html)
        query = older and unescape(older[1])
    return pages


def test_prices_and_rules_are_on_the_markets_page_and_the_ticket(world, operator):
    market = f"market-{world.account.instruments.get(symbol='BTC/USDT').pk}"
    row = part(operator.get("/markets/"), market)
    assert re.match(r"BTC/USDT 50,000.00 \(.* old\) trading 0.01 0.00001 ", row)
    assert "BTC/USDT main 50,000.00" in part(operator.get("/ticket/", follow=True), "last-prices")


def test_an_orders_slippage_is_on_its_page_and_summed_for_its_strategy(world, operator):
    order = world.place("buy", "0.5")
    world.control.set_price("BTC/USDT", 50100)
    world.settle()
    page = text(operator.get(f"/orders/{order.pk}/"))
    assert "-50.00 USDT against 50,000.00, the price when it was decided" in page
    results = part(operator.get("/results/?strategy=TREND&currency=USDT"), "results-live")
    assert re.search(r"trend main( \S+){5} -50.00", results)


def test_paging_through_fills_misses_none_however_rare_the_match(world, operator, monkeypatch):
    monkeypatch.setattr(fills, "PAGE_SIZE", 2)
    monkeypatch.setattr(fills, "MOST_SEARCHED", 3)
    world.filled("buy", "0.1", strategy="rare")
    order = world.working("buy", "1", "49000")
    for _ in range(4):
        world.venue.fill(order.client_order_id, "0.1")  # All in one instant.
    world.settle()
    ids = list(Fill.objects.order_by("-pk").values_list("pk", flat=True))

    assert all_pages(operator, "?account=main") == [ids[:2], ids[2:4], ids[4:]]
    assert all_pages(operator, "?strategy=trend") == [ids[:2], ids[2:4]]
    assert all_pages(operator, "?strategy=RARE") == [[], ids[4:]]
    assert "Searched back to" in text(operator.get("/fills/?strategy=rare"))
    assert all_pages(operator, "?until=2027-01-04") == [[]]
