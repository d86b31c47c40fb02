"""Records and pages for the tests of play and replay."""

import contextlib

import pytest

from fourfold_lab.evaluation.records import RecordWriter
from fourfold_lab.play.session import Setup
from pages import DESKTOP, PATIENCE_MS, PHONE, expect, served


@pytest.fixture
def holding(tmp_path):
    """Return a function from games to a record that holds just those."""

    def hold(*records):
        path = tmp_path / "held.jsonl"
        path.unlink(missing_ok=True)
        writer = RecordWriter(path)
        for record in records:
            writer.write(record)
        return path

    return hold


@pytest.fixture
def visit(browser):
    """Open a page on a Setup, a ReplayList or an address. No script may fail, and no request may go elsewhere."""
    from fourfold_lab.play.web.routes import play_app, replay_app

    problems = []
    with contextlib.ExitStack() as stack:

        def open_page(source, size=DESKTOP, motion="reduce"):
            address = source
            if not isinstance(source, str):
                address = stack.enter_context(served((play_app if isinstance(source, Setup) else replay_app)(source)))
            context = stack.enter_context(
                browser.new_context(viewport=size, has_touch=size == PHONE, reduced_motion=motion)
            )
            context.set_default_timeout(PATIENCE_MS)
            context.on("weberror", lambda error: problems.append(str(error.error)))
            context.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
            context.on("request", lambda sent: address not in sent.url and problems.append(sent.url))
            context.on("dialog", lambda dialog: dialog.accept())
            page = context.new_page()
            page.goto(address)
            expect(page.locator("#status")).not_to_be_empty()
            return page

        yield open_page
    assert not problems
