"""Administration without a shell, with every process real."""

import csv
import json
import re
import secrets
from base64 import b32decode
from datetime import UTC, datetime

import pytest
import urllib3
from django_otp.oath import TOTP, hotp
from playwright.sync_api import expect

from tests.support.bots import MARKET
from tests.support.browser import assert_usable, sign_in
from tests.support.people import PASSWORD
from tests.support.waiting import wait_until


def fill(page, **fields):
    for name, value in fields.items():
        page.locator(f"#{name}").fill(value)


def press(scope, name):
    scope.get_by_role("button", name=name).click()


@pytest.mark.production
def test_an_account_and_its_token(console, installation, simulator):
    page, name = console("admin"), f"added-{secrets.token_hex(4)}"
    page.goto("/")
    page.get_by_role("link", name="Admin", exact=True).click()
    keys = simulator.control.add_account(can_withdraw=True)
    fill(page, name=name, symbols="BTC/USDT", address=simulator.url, **keys)
    page.select_option("#venue", "binance-spot")
    assert_usable(page)
    press(page, "Test the connection and add")
    expect(page.get_by_text("This key may withdraw")).to_be_visible()
    press(page, "Switch off: Enabled")
    expect(page.get_by_text("Enabled is off")).to_be_visible()
    assert_usable(page)

    page.get_by_role("link", name="Tokens").click()
    fill(page, name="grid")
    page.select_option("#account", name)
    press(page, "Issue")
    bearer = {"Authorization": f"Bearer {page.inner_text('#new-secret')}"}
    url = f"{installation.url}/api/v1/accounts/{name}"
    assert urllib3.request("GET", url, headers=bearer).status == 200
    assert_usable(page)
    row = page.locator("tr", has_text=name)
    row.get_by_text("Revoke…").click()
    press(row, "Revoke grid for good")
    expect(page.get_by_text("is revoked")).to_be_visible()
    assert urllib3.request("GET", url, headers=bearer).status == 401


@pytest.mark.production
def test_a_new_user_enrols_is_locked_out_and_is_let_in_again(console, browser, installation):
    admin, name = console("admin"), f"user-{secrets.token_hex(4)}"
    admin.goto("/manage/users/")
    fill(admin, name=name, password=PASSWORD)
    press(admin, "Add the user")
    expect(admin.get_by_text(f"{name} is added as viewer")).to_be_visible()

    page = sign_in(browser, installation, name)
    page.goto("/profile/")
    page.get_by_label("Your password").fill(PASSWORD)
    press(page, "Enrol an app")
    key = b32decode(page.inner_text("#authenticator code"))
    page.get_by_alt_text("QR code").evaluate("image => image.decode()")
    assert_usable(page)
    enrolled_with = TOTP(key).t()
    fill(page, code=f"{hotp(key, enrolled_with):06}")
    press(page, "Finish enrolling")
    expect(page.get_by_text("also asks for a code")).to_be_visible()
    page.locator(".me summary").click()
    press(page, "Sign out")

    for _ in range(5):
        fill(page, username=name, password="not the password")
        with page.expect_navigation():
            press(page, "Sign in")
    expect(page.get_by_role("heading", name="Locked out")).to_be_visible()
    admin.reload()
    expect(admin.locator("tr", has_text=name)).to_contain_text("locked out")
    assert_usable(admin)
    admin.get_by_role("link", name=name).click()
    press(admin, "Lift a lock-out")
    expect(admin.get_by_text("is unlocked")).to_be_visible()
    assert_usable(admin)

    page.get_by_role("link", name="Try again").click()
    fill(page, username=name, password=PASSWORD)
    assert_usable(page)
    press(page, "Sign in")
    page.wait_for_url("/login/code/")
    assert_usable(page)
    # Each code works once, so the next one is taken only if the first is still current.
    fill(page, code=f"{hotp(key, max(TOTP(key).t(), enrolled_with + 1)):06}")
    press(page, "Sign in")
    page.wait_for_url("/")
    assert page.faults == []


@pytest.mark.production
def test_a_channel_gets_a_test_and_an_alert(console, bot, inbox):
    page = console("admin")
    page.goto("/manage/channels/")
    fill(page, name=bot.account, url=inbox.url)
    press(page, "Add the channel")
    row = page.locator("tr", has_text=bot.account)
    try:
        press(row, "Send a test")
        wait_until(lambda: "MadaiOps: a test" in str(inbox.messages), "the test")
        expect(row).to_contain_text("delivered")
        assert_usable(page)
        bot.venue.trade(bot.key, "BTC/USDT", "buy", "0.2")
        wait_until(lambda: f"({bot.account}, critical)" in str(inbox.messages), "the alert")
    finally:
        row.get_by_text("Remove…").click()
        press(row, "for good")
        expect(page.get_by_text("The channel is removed")).to_be_visible()


def test_a_limit_is_set_fills_up_and_holds(console, bot):
    page = console("admin")
    page.goto("/limits/")
    page.get_by_role("link", name=f"Edit the limits of {bot.account}").click()
    page.get_by_label("Open orders").fill("1")
    assert_usable(page)
    press(page, "Save")
    use = page.locator("section", has_text=bot.account).locator("[data-limit=max_open_orders]")
    expect(use).to_contain_text(" 0%")
    bot.working()
    expect(use).to_contain_text("100%")
    assert bot.post(bot.decision()).status == 422
    assert_usable(page)


@pytest.mark.production
def test_a_webhook_takes_the_pasted_text_and_shows_what_it_refused(console, bot):
    page = console("admin")
    page.goto("/bots/")
    page.select_option("#account", bot.account)
    fill(page, strategy="breakout")
    press(page, "Make the URL")
    url, now = page.inner_text("#new-secret"), datetime.now(UTC).isoformat()
    values = {"exchange": "BINANCE", "ticker": "BTCUSDT", "action": "buy", "contracts": "0.01"}
    values |= {"id": "Long", "position_size": "0.01", "time": now, "timenow": now}
    signal = re.sub(r"{{(?:\w+\.)*(\w+)}}", lambda m: values[m[1]], page.inner_text("#alert-text"))
    bot.wait_for(urllib3.request("POST", url, body=signal).json(), "FILLED")

    urllib3.request("POST", url, json={**json.loads(signal), "side": "sideways"})
    expect(page.locator("#refused tr", has_text=bot.account)).to_contain_text("side: must be")
    assert_usable(page)

    row = page.locator("#webhooks tr", has_text=bot.account)
    row.get_by_text("Revoke…").click()
    press(row, "for good")
    expect(page.get_by_text("is revoked")).to_be_visible()
    assert urllib3.request("POST", url, body=signal).status == 404


@pytest.mark.production
def test_downloads_follow_the_filter_on_the_page(console, bot):
    page = console("viewer")
    bot.wait_for(bot.place(**MARKET, strategy="other"), "FILLED")
    order = bot.wait_for(bot.place(**MARKET), "FILLED")

    def download(name, column):
        with page.expect_download() as started:
            page.locator(f'a[href^="/export/{name}.csv"]').click()
        with open(started.value.path(), encoding="utf-8-sig", newline="") as file:
            return [row[column] for row in csv.DictReader(file)]

    page.goto(f"/?account={bot.account}&strategy=trend")
    assert download("orders", "id") == download("fills", "order_id") == [str(order["id"])]

    page.get_by_role("link", name="Audit").click()
    page.select_option("[name=account]", bot.account)
    with page.expect_navigation():
        press(page, "Filter")
    assert download("audit", "action")[:2] == ["account added", "token issued"]
    assert_usable(page)
