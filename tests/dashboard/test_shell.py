from playwright.sync_api import expect

from tests.support.browser import accessibility_faults


def test_a_page_stays_fresh_and_is_accessible(console):
    page = console()
    with page.expect_websocket() as opened:
        page.reload()
    for _ in range(5):
        opened.value.wait_for_event("framereceived")
    expect(page.locator("body")).not_to_contain_text("connection lost")
    assert accessibility_faults(page) == []
