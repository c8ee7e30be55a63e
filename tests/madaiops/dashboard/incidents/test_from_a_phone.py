"""From a message to the approval, on a phone that is not signed in."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_usable, new_page
from tests.support.people import PASSWORD
from tests.support.waiting import wait_until

pytestmark = pytest.mark.production

CHANNELS = """
from madaiops.notifications import channels, models
from orders.audit import SYSTEM
from orders.connectivity.accounts import find
"""


@pytest.fixture
def link_in(bot, inbox):
    """Waits for a message with these words, and gives the link that follows them."""
    add = f"channels.add('phone', {inbox.url!r}, False, SYSTEM, accounts=[find({bot.account!r})])"
    bot.shell.python(CHANNELS + add)

    def find(words):
        told = "\n".join(f"{each['title']}\n{each['message']}" for each in inbox.messages)
        found = re.search(f"{words}.*?(http://\\S+)", told, re.DOTALL)
        return found and found[1]

    yield lambda words: wait_until(lambda: find(words), words)
    bot.shell.python(CHANNELS + "channels.remove(models.Channel.objects.get(name='phone'), SYSTEM)")


def tap(page, name, role="button"):
    page.get_by_role(role, name=name).click()


def test_from_a_message_to_an_approval_and_a_kill(browser, console, bot, link_in):
    name = console("operator").username
    approver = console("approver", viewport=PHONE)
    page = new_page(browser, bot.installation, name, viewport=PHONE)
    with page.context:
        for _ in range(2):
            bot.venue.trade(bot.key, "BTC/USDT", "buy", "0.2")
        page.goto(link := link_in("did not place"))
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        assert_usable(page)
        tap(page, "Sign in")
        expect(page).to_have_url(link)

        page.get_by_label("All 2 of this alert").check()
        bot.venue.trade(bot.key, "BTC/USDT", "buy", "0.3")
        expect(page.get_by_label("All 3 of this alert")).not_to_be_checked()
        expect(page.locator("#grown")).to_contain_text("0.3 BTC")
        assert_usable(page)
        page.get_by_label("Note", exact=True).fill("I am on it")
        tap(page, "Acknowledge")
        expect(page.locator("#story")).to_contain_text("I am on it")
        page.get_by_label("All 3 of this alert").check()
        tap(page, "Resolve ticked")
        expect(page.get_by_text("verdict: choose one of")).to_be_visible()
        page.get_by_label("Manual trade").check()
        tap(page, "Resolve ticked")
        page.get_by_text("Resolved 3 breaks.").click()
        page.get_by_label("A note for the team").fill("All three were mine")
        tap(page, "Add the note")
        expect(page.locator("#story")).to_contain_text("All three were mine")

        tap(page, "Resume checklist", "link")
        page.get_by_label("Why it is safe").fill("My own trades")
        tap(page, "Request resume")
        approver.goto(link_in("asks to resume"))
        assert_usable(approver)
        tap(approver, "Approve and resume")
        link_in("is lifted")

        bot.working()
        tap(page, "Kill…", "link")
        page.get_by_role("radio", name=bot.account).check()
        tap(page, "Pause and cancel all")
        approver.goto(link_in("killed"))
        expect(approver.locator("#confirmed")).to_have_text("1")
        assert_usable(approver)
        tap(approver, "Handover", "link")
        expect(approver.locator("#lately")).to_contain_text("All three were mine")
        assert_usable(approver)
        assert page.faults == []


def test_a_transfer_is_announced_and_a_step_of_the_set_up_dismissed(console, bot):
    page = console("admin", viewport=PHONE)
    page.goto("/transfers/")
    page.get_by_label("Account", exact=True).select_option(bot.account)
    page.get_by_label("leaves the account").check()
    page.get_by_label("Asset").fill("USDT")
    page.get_by_label("Amount").fill("500")
    page.get_by_role("button", name="Announce", exact=True).click()
    announced = page.locator("#waiting li", has_text=bot.account)
    expect(announced).to_contain_text("500 USDT out")
    page.get_by_text("Announced for").click()
    assert_usable(page)
    tap(announced, "Withdraw")
    expect(page.locator("#ended li", has_text=bot.account)).to_contain_text("withdrawn")

    tap(page, "to set up", "link")
    gap = page.locator(".gap", has_text=bot.account).filter(has_text="no loss limit")
    gap.get_by_text("Dismiss…").click()
    assert_usable(page)
    tap(gap, "Do without it")
    expect(gap).to_have_count(0)
