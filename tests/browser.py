"""Pages in headless Chromium, driven by Playwright."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright
from programs import find_program

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@contextmanager
def launch():
    path = find_program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@contextmanager
def open_page(browser, html, folder, **device):
    """Open a page from a file, as a reader does. An error in its script fails the test."""
    path = folder / "page.html"
    path.write_text(html, encoding="utf-8")
    errors = []
    with browser.new_context(**device) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.goto(path.as_uri())
        yield page
    assert errors == []
