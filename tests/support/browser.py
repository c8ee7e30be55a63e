"""Chromium, signed in to the shared installation."""

import shutil
from contextlib import ExitStack

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.people import PASSWORD

PATIENCE_MS = 30_000
DESKTOP = {"width": 1440, "height": 900}
PHONE = {"width": 390, "height": 844}
# Axe can keep the page from its heartbeat for seconds, and the page then rightly dims its data.
NEVER_DIM = ".lost [data-live] { opacity: 1; filter: none; }"
ADOPT_STYLE = """(css) => {
    document.adoptedStyleSheets = [new CSSStyleSheet()];
    document.adoptedStyleSheets[0].replaceSync(css);
}"""


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, its event loop makes Django refuse queries."""
    expect.set_options(timeout=PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as chromium,
    ):
        yield chromium


def sign_in(browser, installation, name, password=PASSWORD, **context_options):
    options = {"viewport": DESKTOP, "base_url": installation.url, **context_options}
    page = browser.new_context(**options).new_page()
    page.set_default_timeout(PATIENCE_MS)
    page.username, page.faults = name, []
    page.on("pageerror", lambda error: page.faults.append(error.stack))
    page.on(
        "console", lambda line: "Security Policy" in line.text and page.faults.append(line.text)
    )
    page.goto("/login/")
    page.fill("[name=username]", name)
    page.fill("[name=password]", password)
    page.press("[name=password]", "Enter")
    page.wait_for_url("/")
    return page


@pytest.fixture(scope="session")
def known_users():
    return set()


@pytest.fixture
def console(browser, installation, shell, known_users):
    """`console("operator")` gives a signed-in page, and fails the test on a script or CSP error.

    Users are shared between tests by name, which is the role's unless one is given.
    """
    pages = []

    def open_page(role="operator", name=None, **context_options):
        name = name or f"the-{role}"
        if name not in known_users:
            secret = {"MADAIOPS_PASSWORD": PASSWORD}
            shell.cli("user", "add", name, "--role", role, env=secret)
            known_users.add(name)
        pages.append(sign_in(browser, installation, name, **context_options))
        stack.callback(pages[-1].context.close)
        return pages[-1]

    with ExitStack() as stack:
        yield open_page
    assert [fault for page in pages for fault in page.faults] == []


def accessibility_faults(page):
    """What axe-core rates serious or critical, in light and in dark."""
    faults = []
    page.evaluate(ADOPT_STYLE, NEVER_DIM)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        faults += [
            (scheme, each["id"], [node["html"][:200] for node in each["nodes"][:3]])
            for each in Axe().run(page).response["violations"]
            if each["impact"] in ("serious", "critical")
        ]
    page.evaluate(ADOPT_STYLE, "")
    return faults


def assert_usable(page):
    """It fits its window, and axe finds nothing serious."""
    assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0
    assert accessibility_faults(page) == []
