import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.browser.watching import LIVE_HTML, expect_state, next_push, open_live, row
from tests.support.bots import MARKET
from tests.support.waiting import wait_until


def test_an_order_is_seen_to_fill_without_a_reload(blotter, bot):
    blotter.evaluate("window.sameDocument = true")
    order = bot.working(quantity="0.1")
    expect_state(blotter, order, "WORKING")
    bot.fill(order, "0.04")
    expect_state(blotter, order, "PARTIALLY_FILLED")
    expect(row(blotter, order).locator(".remaining")).to_have_text("0.06")
    expect(row(blotter, order).locator("progress")).to_have_attribute("value", "40")
    bot.fill(order)
    expect_state(blotter, order, "FILLED")
    expect(row(blotter, order).locator(".average")).to_have_text("49,000")
    expect(row(blotter, order).locator(".confirmed")).to_have_text(re.compile(r"^\d+ s$"))
    assert blotter.evaluate("window.sameDocument")


def test_a_filter_is_kept_in_the_address_and_stays_live(blotter, bot):
    blotter.get_by_label("Strategy").fill("grid")
    blotter.get_by_label("State").select_option("WORKING")
    blotter.get_by_role("button", name="Apply").click()
    expect(blotter).to_have_url(f"/?account={bot.account}&strategy=grid&state=WORKING")
    other, wanted = bot.working(), bot.working(strategy="grid")
    expect_state(blotter, wanted, "WORKING")
    expect(row(blotter, other)).to_have_count(0)
    bot.fill(wanted)
    expect(row(blotter, wanted)).to_have_count(0)


def test_search_cancel_and_story_by_keyboard_alone(blotter, bot):
    order = bot.working()
    blotter.keyboard.press("/")
    blotter.keyboard.type(order["client_order_id"] + "\n")
    expect(blotter.get_by_text("Found by id")).to_be_visible()
    cancel = blotter.get_by_label(f"Cancel order {order['id']}")
    for _ in range(80):
        blotter.keyboard.press("Tab")
        if cancel.evaluate("(button) => button === document.activeElement"):
            break
    blotter.keyboard.press("Enter")
    expect_state(blotter, order, "CANCELED")
    blotter.keyboard.press("Shift+Tab")
    blotter.keyboard.press("Enter")
    expect(blotter.locator("#timeline")).to_contain_text("Cancel requested")


def test_the_row_under_the_pointer_stays_put(blotter, bot):
    pointed = bot.working()
    bot.working(price="48000")
    expect(blotter.locator("[data-state=WORKING]")).to_have_count(2)
    row(blotter, pointed).hover()
    place = row(blotter, pointed).bounding_box()["y"]
    newer = bot.working(price="47000")
    bot.fill(pointed)
    bot.venue.trade(bot.key, "ETH/USDT", "buy", "1")  # Its banner makes the header taller.
    expect(blotter.locator(".banner", has_text=bot.account)).to_contain_text("paused")
    expect_state(blotter, newer, "WORKING")
    expect_state(blotter, pointed, "FILLED")
    assert row(blotter, pointed).bounding_box()["y"] == pytest.approx(place, abs=1)
    blotter.mouse.move(0, 0)
    expect(blotter.locator("[data-order-id]").first).to_have_id(f"order-{newer['id']}")


def test_a_row_kept_for_the_pointer_claims_no_state_once_it_has_left(console, bot):
    order = bot.working()
    page = open_live(console(), f"/?account={bot.account}&state=WORKING")
    row(page, order).hover()
    bot.fill(order)
    expect(row(page, order).get_by_text("Working")).to_be_hidden()
    assert row(page, order).get_attribute("data-state") is None
    page.mouse.move(0, 0)
    expect(row(page, order)).to_have_count(0)


def test_updates_keep_typed_text_focus_and_a_selection(blotter, bot):
    first, second = bot.working(), bot.working(price="48000")
    blotter.get_by_label("Search").fill("half typed")
    link = row(blotter, second).get_by_role("link")
    link.focus()
    bot.fill(second)  # It moves from above the other order to below it.
    expect_state(blotter, second, "FILLED")
    expect(link).to_be_focused()
    symbol = row(blotter, first).locator(".symbol")
    symbol.evaluate("(cell) => getSelection().selectAllChildren(cell)")
    bot.fill(first)
    expect_state(blotter, first, "FILLED")
    assert blotter.evaluate("getSelection().toString()") == "BTC/USDT"
    expect(blotter.get_by_label("Search")).to_have_value("half typed")


def test_the_old_page_plus_pushes_equals_a_fresh_page(console, bot):
    bot.limits("--max-orders-per-10s", "none", "--max-identical-per-10s", "none")
    followed = bot.working(quantity="0.1")
    addresses = [f"/?account={bot.account}{more}" for more in ("", "&state=CANCELED")]
    addresses.append(f"/orders/{followed['id']}/")
    old_pages = [open_live(console(), address) for address in addresses]
    for step in range(8):
        resting = bot.working(price=f"4800{step}")
        bot.place(**MARKET)
        bot.fill(followed, "0.01")
        [bot.fill, bot.cancel, lambda order: bot.amend(order, price="47000"), str][step % 4](
            resting
        )
    fresh = console()
    fresh.route("**/link.js", lambda route: route.abort())  # Nothing but what the server drew.
    fresh.route_web_socket("**/live", lambda socket: None)
    for old, address in zip(old_pages, addresses, strict=True):

        def agree(old=old, address=address):
            fresh.goto(address)
            next_push(old)
            return old.evaluate(LIVE_HTML) == fresh.evaluate(LIVE_HTML)

        wait_until(agree, address)
    assert old_pages[0].locator("[data-order-id]").count() == 1 + 2 * 8 + 2
