import pytest
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE, assert_usable, sign_in
from tests.support.installation import Installation

pytestmark = pytest.mark.simulation

# A table that scrolls sideways would show part of a figure as if it were all of it.
CUT_OFF = """[...document.querySelectorAll("main .scroll")]
    .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.ariaLabel)"""


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    zone = {"MADAIOPS_TIME_ZONE": "Asia/Tokyo"}
    with Installation(tmp_path_factory.mktemp("money"), demo=True, env=zone) as demo:
        page = sign_in(browser, demo, "admin", demo.admin_password)
        yield page
        page.context.close()
    assert page.faults == []


def expect_change(locator):
    expect(locator).not_to_have_text("")
    expect(locator).not_to_have_text(locator.inner_text())


def test_the_demo_leads_to_a_living_overview_whose_curve_never_lies(page):
    page.get_by_role("link", name="Watch the money").click()
    expect_change(page.locator("#total-paper [data-figure=equity]"))
    expect_change(page.locator("[data-plot=equity] figcaption span"))
    expect(page.locator("[data-strategy=demo-swing]")).to_be_visible()

    page.route("**/curve.json?*", lambda route: route.abort())
    expect(page.locator("#curves.outdated")).to_contain_text("is not current")
    page.unroute("**/curve.json?*")
    with page.expect_response("**/curve.json?*span=week*"):
        page.get_by_label("7 days").check()
    expect(page.locator("#curves.outdated")).to_have_count(0)

    page.get_by_role("button", name="Pause all").click()
    expect(page.locator("#needs")).to_contain_text("paper waits for a request to resume")
    expect(page.locator(".marks .pause")).to_contain_text("paper paused by admin")


def test_each_page_is_usable_at_a_desk_and_on_a_phone(page):
    page.goto("/overview/")
    strategy = page.get_by_role("link", name="demo-swing").get_attribute("href")
    page.goto("/holdings/")
    page.select_option("[name=account]", "paper")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#balances")).to_contain_text("USDT")
    others = ("/overview/", "/results/", "/statement/?account=paper", "/markets/", "/fills/")
    for address in (page.url, strategy, *others):
        for size in (DESKTOP, PHONE):
            page.set_viewport_size(size)
            page.goto(address)
            assert page.evaluate(CUT_OFF) == [], address
        assert_usable(page)
