"""The play page against a player that is slow, silent or faulty."""

import signal
import subprocess
import sys
import threading

import pytest

import fourfold
from commands import COMMAND
from fourfold_lab.play.session import Setup
from fourfold_lab.play.web import routes
from pages import expect, press, settled, until

pytestmark = pytest.mark.browser

QUARTO = fourfold.game("quarto")
#: Giving piece 7 loses on d1, which is the first free cell.
NEAR_LOSS = "135./..../..../.... -"
SILENT = """
import time
from concurrent.futures import ThreadPoolExecutor

class Silent:
    def choose(self, observation, action_mask):
        print("asked", flush=True)
        time.sleep(999)

class SilentInAThread:
    def choose(self, *arguments):
        return ThreadPoolExecutor().submit(Silent().choose, *arguments).result()
"""


@pytest.fixture
def gate():
    """What a `Held` player waits for, and the names of the methods that have begun to wait."""

    class Gate(threading.Event):
        def __init__(self):
            super().__init__()
            self.waiting = []

    shut = Gate()
    yield shut
    shut.set()


def held_in(slow_method, gate):
    """Return a player's class. It takes the first legal action, and one of its methods waits for the gate."""

    class Held:
        def enter(self, method):
            if method == slow_method:
                gate.waiting.append(method)
                assert gate.wait(300)

        def start(self, seat):
            self.enter("start")

        def watch(self, observation):
            self.enter("watch")

        def choose(self, observation, action_mask):
            self.enter("choose")
            return action_mask.argmax()

    return Held


def sit(visit, agent):
    setup, records = Setup(QUARTO, agent, position=NEAR_LOSS, seat=1), []
    setup.tally.write = records.append
    page = visit(setup)
    settled(page)
    return page, records


def give(page, piece="7"):
    page.keyboard.press(piece)
    page.keyboard.press("Enter")


def give_and_let_it_think(page, gate):
    count = len(gate.waiting)
    give(page)
    until(page, lambda: len(gate.waiting) > count)
    expect(page.locator("#status")).to_have_text("Held is thinking")


def agents_have_stopped():
    return not any(thread.name == "fourfold-agent" for thread in threading.enumerate())


@pytest.mark.parametrize(
    ("method", "keys"), [("start", "u"), ("watch", "n"), *(("choose", keys) for keys in ("u", "n", "uuu", "nu"))]
)
def test_undo_and_new_game_cancel_its_move_at_once(visit, gate, method, keys):
    page, records = sit(visit, held_in(method, gate))
    give_and_let_it_think(page, gate)
    press(page, *keys)
    expect(page.locator("#log li")).to_have_count(0)
    gate.set()
    until(page, agents_have_stopped)
    assert (records, page.inner_text("#tally"), page.inner_text("#message")) == ([], "", "")
    give(page)
    expect(page.locator("#tally")).to_have_text("0 won · 0 drawn · 1 lost")


def test_undo_does_nothing_while_a_new_game_is_on_its_way(visit):
    page, _ = sit(visit, "random")
    press(page, "0", "Enter")
    dealing = []
    page.route("**/api/games", lambda route: dealing.append(route))
    page.keyboard.press("n")
    until(page, lambda: dealing)
    expect(page.locator("#undo")).to_be_disabled()
    page.keyboard.press("u")
    dealing[0].continue_()
    assert settled(page) == 0
    assert press(page, "0", "Enter") == 3


def test_a_game_that_the_server_has_dropped_does_not_look_live(visit, monkeypatch):
    monkeypatch.setattr(routes, "MAX_OPEN_GAMES", 1)
    monkeypatch.setattr(routes, "IDLE_SECONDS", 0)
    page, _ = sit(visit, "random")
    other_tab = page.context.new_page()
    other_tab.goto(page.url)
    settled(other_tab)
    press(page, "0", "Enter")
    expect(page.locator("#status")).to_have_text("This game is closed")
    expect(page.locator("#hint")).to_be_disabled()
    expect(page.locator("#table .legal")).to_have_count(0)


def test_a_reload_shows_the_board_and_does_not_ask_again(visit, gate):
    page, records = sit(visit, held_in("choose", gate))
    give_and_let_it_think(page, gate)
    with page.expect_response("**/reply"):
        page.reload()
    expect(page.locator("#status")).to_have_text("Held is thinking")
    expect(page.locator("#log li")).to_have_count(1)
    expect(page.locator("#hint")).to_be_disabled()
    for _ in range(2):
        page.wait_for_event("response")
    gate.set()
    expect(page.locator("#status")).to_contain_text("Held wins")
    assert (len(records), gate.waiting) == (1, ["choose"])


def test_a_new_game_after_a_reload_records_nothing(visit, gate):
    page, records = sit(visit, held_in("choose", gate))
    give_and_let_it_think(page, gate)
    page.reload()
    expect(page.locator("#log li")).to_have_count(1)
    assert press(page, "n") == 0
    gate.set()
    until(page, agents_have_stopped)
    assert records == []


def test_a_silent_player_never_uses_up_the_browsers_connections(visit, gate):
    page, _ = sit(visit, held_in("choose", gate))
    page.keyboard.press("i")  # Its analysis never comes either.
    for rounds in range(1, 9):
        until(page, lambda count=2 * rounds - 1: len(gate.waiting) == count)
        give_and_let_it_think(page, gate)
        press(page, "u")
    expect(page.locator("#table .badge").first).to_be_visible()


def test_a_slow_players_analysis_arrives(visit, gate):
    page, _ = sit(visit, held_in("choose", gate))
    with page.expect_response("**/opinion?*"):
        page.keyboard.press("i")
    gate.set()
    expect(page.locator("#analysis li").first).to_contain_text("100%")


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("player", ["Silent", "SilentInAThread"])
def test_ctrl_c_ends_the_server_while_a_player_is_silent(visit, tmp_path, player):
    (tmp_path / "mine.py").write_text(SILENT)
    command = [*COMMAND, "play", "quarto", "--against", f"mine.py:{player}", "--seat", "1", "--web", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            visit(server.stdout.readline().split()[1])
            assert server.stdout.readline() == "asked\n"
            server.send_signal(signal.SIGINT)
            assert (server.wait(30), server.stderr.read()) == (0, "")
        finally:
            server.kill()


@pytest.mark.parametrize("method", ["start", "watch", "choose"])
def test_a_fault_is_shown_on_the_new_board_with_its_line_in_the_terminal(visit, capsys, gate, method):
    class Faulty(held_in(method, gate)):
        def enter(self, entered):
            if entered == method and not gate.is_set():
                raise RuntimeError("out of ideas")

    page, records = sit(visit, Faulty)
    assert press(page, "7", "Enter") == 1
    expect(page.locator("#status")).to_have_text("Faulty has not moved")
    expect(page.locator("#message")).to_contain_text("The agent failed")
    expect(page.locator("#log li")).to_have_count(1)
    assert f"({__file__}, line {Faulty.enter.__code__.co_firstlineno + 2})" in capsys.readouterr().err
    gate.set()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#status")).to_contain_text("Faulty wins")
    assert len(records) == 1


def test_a_fault_in_watching_the_end_leaves_the_result_standing(visit, capsys):
    class SoreLoser:
        def watch(self, observation):
            raise RuntimeError("cannot look")

        def choose(self, observation, action_mask):
            raise AssertionError

    page = visit(Setup(QUARTO, SoreLoser, position="135./..../..../.... 7"))
    settled(page)
    press(page, "d", "1")
    expect(page.locator("#tally")).to_have_text("1 won · 0 drawn · 0 lost")
    until(page, agents_have_stopped)
    assert "cannot look in its watch method" in capsys.readouterr().err
