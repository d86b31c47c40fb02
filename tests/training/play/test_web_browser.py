"""The pages in real Chromium, found on PATH or in FOURFOLD_CHROMIUM. FOURFOLD_SCREENSHOTS names a folder for shots."""

import contextlib
import dataclasses
import os
import re
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest

import fourfold
from fourfold_lab.evaluation.records import RecordWriter, read_records
from fourfold_lab.play.replays import ReplayList
from fourfold_lab.play.session import Setup
from paths import FIXTURES

pytestmark = pytest.mark.browser
playwright = pytest.importorskip("playwright.sync_api")
pytest.importorskip("fastapi")
expect = playwright.expect

FIXTURE = FIXTURES / "record-v1.jsonl"
DESKTOP, PHONE = {"width": 1280, "height": 760}, {"width": 375, "height": 740}
QUARTO, UNO = fourfold.game("quarto"), fourfold.game("uno-quatro")
PATIENCE_MS = 90_000


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("FOURFOLD_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "install Chromium, or name it in FOURFOLD_CHROMIUM"
    expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@contextlib.contextmanager
def served(app):
    from fourfold_lab.play.web.server import listen, new_server

    with listen(0) as listener:
        server = new_server(app)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def visit(browser):
    """Open a page on a setup or a shelf. Afterwards, no script may have failed, nor any request have left."""
    from fourfold_lab.play.web.playing import play_app
    from fourfold_lab.play.web.replaying import replay_app

    problems = []
    with contextlib.ExitStack() as stack:

        def open_page(source, size=DESKTOP, motion="reduce"):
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


def shoot(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page scrolls sideways"
    if folder := os.environ.get("FOURFOLD_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}-{page.viewport_size['width']}.png", animations="disabled")


def settled(page):
    """Wait until the person is to act or the game is over, and return the game's revision."""
    expect(page.locator("#table")).to_have_attribute("aria-busy", "false")
    return int(page.locator("#table").get_attribute("data-revision"))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return settled(page)


def is_over(page):
    return page.locator("#status").get_attribute("class") in ("won", "drawn", "lost")


def recording(setup):
    records = []
    setup.on_record = records.append
    return records


def follow_hint(page):
    page.click("#hint")
    suggested = page.locator("#table .suggested")
    expect(suggested.first).to_be_visible()
    for button in suggested.element_handles():
        button.click()


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
@pytest.mark.parametrize("game", [QUARTO, fourfold.game("uno-quatro", players=4)], ids=str)
def test_a_game_is_played_to_the_end_by_clicking(visit, game, size):
    setup = Setup(game, "greedy", seat=1, seed=4)
    records, page = recording(setup), visit(setup, size, "no-preference" if size == DESKTOP else "reduce")
    shown = False
    while (revision := settled(page)) >= 0 and not is_over(page):
        if revision >= (13 if game == QUARTO else 6) and not shown:
            shown = True
            shoot(page, game.name)
            page.check("#analyse")
            expect(page.locator("#analysis li").first).to_contain_text("%")
            expect(page.locator("#table .badge").first).to_be_visible()
            expect(page.locator("#analysis .verdict", has_text="…")).to_have_count(0)
            shoot(page, f"{game.name}-analysis")
            page.uncheck("#analyse")
        follow_hint(page)
        assert settled(page) > revision
    (record,) = records
    assert shown
    assert len(record.states()) == page.locator("#log li").count() + 1
    expect(page.locator("#status")).to_contain_text("draw" if record.end == "drawn" else "win")
    assert (page.locator(".winning").count() >= 4) == (record.end == "won")
    shoot(page, f"{game.name}-end")


def test_quarto_by_keyboard_with_a_refusal_undo_and_a_win(visit):
    page = visit(Setup(QUARTO, "careful", position="135./..../..../2... 0", seat=1))
    assert settled(page) == 0
    expect(page.locator(".cell.legal")).to_have_count(12)
    assert press(page, "a", "1") == 0
    expect(page.locator("#message")).to_have_text("Cell a1 is taken; choose an empty one.")
    press(page, "d", "1")
    expect(page.locator("#status")).to_have_text("You win with four solid pieces!")
    expect(page.locator(".cell.winning")).to_have_count(4)
    expect(page.locator("#tally")).to_have_text("1 won · 0 drawn · 0 lost")
    press(page, "u")
    press(page, "ArrowRight")
    press(page, "ArrowDown", "Enter")
    expect(page.locator("#log li").last).to_have_text("You placed it on d2")
    press(page, "7", "Enter")
    expect(page.locator("#status")).to_contain_text("careful wins with four")
    expect(page.locator("#tally")).to_have_text("0 won · 0 drawn · 1 lost")


def test_uno_quatro_by_keyboard_with_tiles_that_drop_and_trays_that_swap(visit):
    position = "R0/R2/R5/-/-/G1/Y3 R4s,G4,B5/Y0s,Y1,B1 0 place"
    page = visit(Setup(UNO, "careful", position=position), motion="no-preference")
    page.evaluate("""() => {
        const animate = Element.prototype.animate;
        window.moved = [];
        Element.prototype.animate = function (...args) {
            moved.push(this.classList[0]);
            return animate.apply(this, args);
        };
    }""")
    expect(page.locator(".rivals .paint-back")).to_have_count(3)
    expect(page.locator(".tray .placed .symbol")).to_have_count(5)
    assert press(page, "a", "7") == 0
    expect(page.locator("#message")).to_contain_text("but no red one and no 4")
    assert press(page, "1") == 1
    assert "level" in page.evaluate("moved")
    expect(page.locator("#status")).to_have_text("Swap two trays")
    press(page, "1", "4")
    assert page.evaluate("moved").count("tray") >= 2
    expect(page.locator("#log li").nth(1)).to_have_text("You swapped trays 1 and 4")
    expect(page.locator("[data-tray='3']")).to_have_attribute("aria-label", re.compile("red 4 swap"))


def test_discarding_drawing_and_pushing_have_buttons(visit):
    page = visit(Setup(UNO, "random", position="R0/G1/R2/G1s/R2m/G2/R1s Y3,Y5,B3/B0 0 discard", seed=0), PHONE)
    page.tap("[data-slot='1']")
    shoot(page, "uno-quatro-discard")
    page.tap("#discard")
    assert (settled(page), press(page, "Enter")) == (1, 2)
    expect(page.locator("#status")).to_contain_text("You drew")
    assert press(page, "p") > 3
    expect(page.locator("#log li").first).to_have_text("You discarded Y5")
    page = visit(Setup(UNO, "random", position="-/-/-/-/-/-/- R1p/B0 0 place", seed=0), motion="no-preference")
    page.click("[data-tray='2']")
    page.click("#push")
    expect(page.locator("#log li").nth(1)).to_have_text("You pushed it out")


def test_a_reload_keeps_the_game_and_two_tabs_are_two_games(visit):
    first = visit(Setup(QUARTO, "random", seed=0))
    assert press(first, "5", "Enter") == 3
    log = first.locator("#log").inner_text()
    first.reload()
    assert (settled(first), first.locator("#log").inner_text()) == (3, log)
    second = first.context.new_page()
    second.goto(first.url)
    # A window that a page opens inherits its session storage, as a duplicated tab does.
    with first.expect_popup() as opened:
        first.evaluate("open(location.href)")
    for other in (second, opened.value):
        assert (settled(other), press(other, "2", "Enter")) == (0, 3)
    first.reload()
    assert (settled(first), first.locator("#log").inner_text()) == (3, log)
    assert press(first, "n") == 0
    first.select_option("#seat", "1")
    expect(first.locator("#status")).to_contain_text("Place the")


class Even:
    name = "<img src=x onerror=alert(1)>"

    def act(self, observations, action_masks):
        return action_masks.argmax(axis=1)

    def evaluate(self, observations, action_masks):
        return action_masks / action_masks.sum(axis=1, keepdims=True), np.full(len(observations), -0.25)


def test_analysis_shows_probabilities_value_and_verdicts_and_a_name_stays_text(visit):
    page = visit(Setup(QUARTO, Even(), position="135./c.../.a../e0.8 7", seat=1))
    settled(page)
    page.keyboard.press("i")
    expect(page.locator("#value")).to_contain_text("−0.25")
    expect(page.locator("[data-action='3'] .badge")).to_have_text("W 13%")
    expect(page.locator("#subtitle")).to_have_text(f"against {Even.name}")
    assert page.locator("main img").count() == 0
    shoot(page, "quarto-value")


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_replay_steps_filters_marks_mistakes_and_saves_a_gif(visit, size, tmp_path):
    records = read_records(FIXTURE)
    with RecordWriter(tmp_path / "games.jsonl") as writer:
        for record in (*records, dataclasses.replace(records[0], end="drawn")):
            writer.write(record)
    page = visit(ReplayList(tmp_path / "games.jsonl"), size)
    page.check("#losses")
    expect(page.locator("#games option")).to_have_count(2)
    expect(page.locator("#status")).to_have_text("0/26 · The start")
    expect(page.locator("#mistake")).to_have_text("Next mistake (7)")
    page.click("#mistake")
    expect(page.locator("#message")).to_contain_text("turns a draw into a loss")
    page.reload()
    expect(page.locator("#status")).to_contain_text("12/26")
    expect(page.locator("#log .mistake")).to_have_count(7)
    shoot(page, "replay-quarto")
    page.keyboard.press("n")
    expect(page.locator("#title")).to_have_text("UNO Quatro")
    for key in ("End", "ArrowLeft", "ArrowLeft", " "):
        page.keyboard.press(key)
    expect(page.locator("#message")).to_contain_text("wins with four")
    assert page.locator(".paint-back").count() == 0
    shoot(page, "replay-uno-quatro")
    with page.expect_download() as saved:
        page.click("#gif")
    assert Path(saved.value.path()).read_bytes().startswith(b"GIF89a")
    page.select_option("#games", "4")
    expect(page.locator("#message")).to_contain_text("game 4: it is marked drawn")
