"""Real Chromium, found on PATH or in FOURFOLD_CHROMIUM."""

import os
import shutil

import pytest

from pages import PATIENCE_MS


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    pytest.importorskip("fastapi")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        names = (os.environ.get("FOURFOLD_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
        program = next(filter(None, map(shutil.which, names)), None)
        assert program, "install Chromium, or name it in FOURFOLD_CHROMIUM"
        yield driver.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
