"""Helpers for tests in a browser. FOURFOLD_SCREENSHOTS names a folder for their screenshots."""

import contextlib
import os
import threading

DESKTOP, PHONE = {"width": 1280, "height": 760}, {"width": 375, "height": 667}
PATIENCE_MS = 90_000


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)


@contextlib.contextmanager
def served(app, port=0):
    from fourfold_lab.play.web.server import listen, new_server

    with listen(port) as listener:
        server = new_server(app)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


def shoot(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page scrolls sideways"
    if folder := os.environ.get("FOURFOLD_SCREENSHOTS"):
        size = "{width}x{height}".format(**page.viewport_size)
        page.screenshot(path=f"{folder}/{name}-{size}.png", animations="disabled")


def settled(page):
    """Wait until the person is to act or the game is over, and return the game's revision."""
    expect(page.locator("#table")).to_have_attribute("aria-busy", "false")
    return int(page.locator("#table").get_attribute("data-revision"))


def until(page, condition):
    """Wait for something on the server's side, while the page's requests go on being handled."""
    for _ in range(PATIENCE_MS // 20):
        if condition():
            return
        page.wait_for_timeout(20)
    raise TimeoutError


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return settled(page)
