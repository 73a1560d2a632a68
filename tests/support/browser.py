"""Real Chromium, for tests that use the pages as a person does."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.programs import program

DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}


@contextmanager
def chromium():
    """Hold it for one module at most: while it is open, Playwright's event loop keeps `asyncio.run` from starting."""
    path = program("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser


@contextmanager
def open_page(browser, base_url, **options):
    """A fresh tab. The test fails on a script error, a breach of the content policy or a request to another host."""
    faults = []
    with browser.new_context(base_url=base_url, **DESKTOP | options) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(base_url) or faults.append(request.url))
        yield page
    assert not faults
