import os

import pytest

from tests.browser.driving import find_browser, launched, offline_page, serving_app


@pytest.fixture(scope="package")
def browser():
    if find_browser() is None:
        reason = "no browser: install Chromium, or name one in AITOOLS_VIZ_BROWSER"
        pytest.fail(reason) if os.environ.get("AITOOLS_VIZ_REQUIRE_BROWSER") else pytest.skip(reason)
    with launched() as running:
        yield running


@pytest.fixture(scope="package")
def app(browser):
    """The address of the app, started by its command. It must log no traceback."""
    log = []
    with serving_app(log=log) as address:
        yield address
    assert "Traceback" not in "".join(log), "".join(log)


@pytest.fixture
def new_page(browser):
    """Opens tabs, none of which may make an outside request or log an error."""
    problems, pages = [], []

    def open_page(**size):
        pages.append(offline_page(browser, problems, **size))
        return pages[-1]

    yield open_page
    for page in pages:
        page.close()
    browser.clear_cookies()
    assert problems == []


@pytest.fixture
def page(new_page):
    return new_page()
