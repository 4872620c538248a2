"""A page in a real browser that can reach no host."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

MARKUP = "</script></summary><img src=x onerror=alert(1)><script>alert(2)</script>"


@contextmanager
def opened(path):
    """It fails if the page asks for another file, opens a dialog or logs anything."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        page, events = browser.new_page(), []
        page.on("request", lambda request: events.append(request.url))
        for event in ("dialog", "pageerror", "console"):
            page.on(event, lambda happened: events.append(happened))
        page.goto(path.as_uri())
        yield page
        assert events == [path.as_uri()]
