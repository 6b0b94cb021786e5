"""A phone's screen, in the Chromium or Chrome that is installed."""

import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="session")
def browser():
    found = map(shutil.which, ["chromium", "google-chrome"])
    path = os.environ.get("VNM_BAYES_BROWSER") or next(filter(None, found), None)
    if path is None:
        pytest.fail("Install Chromium or Chrome, or give its path in VNM_BAYES_BROWSER.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def phone(browser):
    """A page that fails its test if a script raises, or if it reaches for another machine."""
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    with browser.new_context(**PHONE, permissions=["clipboard-read"]) as context:
        context.route(lambda url: urlsplit(url).hostname not in (None, "127.0.0.1"), refuse)
        page = context.new_page()
        page.on("pageerror", faults.append)
        yield page
    assert faults == []


@pytest.fixture
def fits_the_screen(phone):
    """Tells whether the page needs no scrolling sideways."""
    width = PHONE["viewport"]["width"]
    return lambda: phone.evaluate("document.documentElement.scrollWidth") <= width


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
