"""The play page in a real browser."""

import re

import numpy as np
import pytest

import fourfold
from fourfold_lab.evaluation.records import RecordWriter, read_records
from fourfold_lab.play.session import Setup
from pages import DESKTOP, PHONE, expect, press, settled, shoot, until

pytestmark = pytest.mark.browser

QUARTO, UNO = fourfold.game("quarto"), fourfold.game("uno-quatro")
UNO_4 = fourfold.game("uno-quatro", players=4)
#: Placing on d1 wins.
NEAR_WIN = "135./..../..../2... 0"
STUCK = "R0/G1/Y2/R3s/G0m/Y1/R2 B4s,B5,B5m/Y0s,Y3,B1/G3,G4,R4/R5,Y5,B0 0 discard"


def is_over(page):
    return page.locator("#status").get_attribute("class") in ("won", "drawn", "lost")


def recording(setup):
    records = []
    setup.tally.write = records.append
    return records


def follow_hint(page):
    page.click("#hint")
    suggested = page.locator("#table .suggested")
    expect(suggested.first).to_be_visible()
    for button in suggested.element_handles():
        button.click()


@pytest.mark.parametrize(("game", "size"), [(QUARTO, DESKTOP), (UNO_4, PHONE)], ids=["quarto", "uno-quatro"])
def test_a_game_is_played_to_the_end_by_clicking(visit, game, size):
    setup = Setup(game, "greedy", seat=1, seed=4)
    records, page = recording(setup), visit(setup, size)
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
    page = visit(Setup(QUARTO, "careful", position=NEAR_WIN, seat=1), motion="no-preference")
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
    press(page, "3")
    expect(page.locator("#message")).to_have_text("The tall dark round solid piece is already on b1.")
    press(page, "7", "Enter")
    expect(page.locator("#status")).to_contain_text("careful wins with four")
    expect(page.locator("#tally")).to_have_text("1 won · 0 drawn · 0 lost")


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
    assert settled(page) == 1
    expect(page.locator("[data-slot='2']")).to_have_accessible_name("Empty slot")
    expect(page.locator("#legend")).to_contain_text("m for Minus 2")
    assert press(page, "Enter") == 2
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


def test_an_arrow_key_in_the_seat_menu_keeps_the_game_and_the_focus(visit):
    page = visit(Setup(QUARTO, "random", seed=0))
    page.focus("#seat")
    assert press(page, "ArrowDown") == 0
    expect(page.locator("#message")).to_contain_text("Your next game starts from that seat")
    expect(page.locator("#seat")).to_be_focused()
    assert press(page, "n") == 1


class Even:
    name = "<img src=x onerror=alert(1)>"
    value = -0.25

    def act(self, observations, action_masks):
        return action_masks.argmax(axis=1)

    def evaluate(self, observations, action_masks):
        return action_masks / action_masks.sum(axis=1, keepdims=True), np.full(len(observations), self.value)


def test_analysis_shows_probabilities_value_and_verdicts_and_a_name_stays_text(visit):
    agent = Even()
    page = visit(Setup(QUARTO, agent, position="135./c.../.a../e0.8 7", seat=1))
    settled(page)
    page.keyboard.press("i")
    expect(page.locator("#value")).to_contain_text("−0.25")
    expect(page.locator("[data-action='3'] .badge")).to_have_text("W 13%")
    expect(page.locator("#subtitle")).to_have_text(f"against {Even.name}")
    assert page.locator("main img").count() == 0
    shoot(page, "quarto-value")
    agent.value = -0.001
    press(page, "n")
    expect(page.locator("#value")).to_contain_text("+0.00")


def centre(page, selector):
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def double_click(page, selector):
    """The second click waits for the answer to the first, which is the worst case."""
    page.mouse.move(*centre(page, selector))
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        revision = settled(page)
    return revision


def double_tap(page, selector):
    """Two single clicks that are stamped at the same time, so that a slow machine cannot pull them apart."""
    page.evaluate(
        """([x, y]) => window.taps = [0, 4].map(
            (slip) => new MouseEvent("click", { bubbles: true, detail: 1, clientX: x + slip, clientY: y }))""",
        centre(page, selector),
    )
    for _ in range(2):
        page.evaluate("() => { const tap = taps.shift(); document.elementFromPoint(tap.x, tap.y).dispatchEvent(tap) }")
        revision = settled(page)
    return revision


@pytest.mark.parametrize("twice", [double_click, double_tap])
def test_one_gesture_makes_one_move(visit, twice):
    page = visit(Setup(UNO_4, "random", position=STUCK, seed=0), PHONE)
    assert twice(page, "#discard") == 1
    draw = page.locator("#draw").bounding_box()
    page.click("h1")
    assert twice(page, "#draw") == 2
    assert page.locator("#pass").bounding_box()["y"] >= draw["y"] + draw["height"]
    page = visit(Setup(UNO, "random", position="-/-/-/-/-/-/- R4s/B0 0 place", seed=0))
    assert twice(page, "[data-tray='2']") == 1
    expect(page.locator("#status")).to_have_text("Swap two trays")
    assert page.locator(".lifted").count() == 0


def test_a_game_that_ends_again_after_undo_counts_once_in_the_record_and_the_tally(visit):
    setup = Setup(QUARTO, "careful", position=NEAR_WIN, seat=1)
    records, page = recording(setup), visit(setup)
    for keys in ("d1", "u", "d1"):
        press(page, *keys)
    expect(page.locator("#message")).to_have_text("Only this game's first ending counts.")
    assert (len(records), page.inner_text("#tally")) == (1, "1 won · 0 drawn · 0 lost")
    for keys in ("n", "d1"):
        press(page, *keys)
    assert (len(records), page.inner_text("#tally")) == (2, "2 won · 0 drawn · 0 lost")


@pytest.mark.parametrize(
    ("position", "keys", "hint", "move"),
    [
        ("-/-/G2s/-/-/-/- R1p,G1s,B5m/Y0s,Y3,B1 0 place", "a7", "pass", "You left it in the tray"),
        ("R0/R2/R5/-/-/-/- R4,G4/Y1 0 drawn:R4", "", "place R4 in tray 4", "You placed R4 in tray 4"),
        ("R0/R2/R5/G1s/-/-/R4 B5/Y1 0 swap", "2", "swap trays 4 and 7", "You swapped trays 4 and 7"),
    ],
    ids=["pass", "place", "swap"],
)
def test_enter_takes_the_hint(visit, position, keys, hint, move):
    page = visit(Setup(UNO, "random", position=position, seed=0))
    press(page, *keys)
    page.focus("#hint")
    page.keyboard.press("h")
    expect(page.locator("#message")).to_have_text(f"Try this: {hint}.")
    press(page, "Enter")
    expect(page.locator("#log .mine").last).to_have_text(move)


def test_a_failed_record_shows_the_won_game_and_can_be_tried_again(visit, tmp_path):
    setup, path = Setup(QUARTO, "careful", position=NEAR_WIN, seat=1), tmp_path / "games.jsonl"
    setup.tally.write = RecordWriter(path).write
    page = visit(setup)
    path.unlink()
    path.mkdir()
    assert press(page, "d", "1") == 1
    expect(page.locator(".cell.winning")).to_have_count(4)
    expect(page.locator("#message")).to_contain_text("A game is not recorded: cannot record to")
    expect(page.locator("#tally")).to_be_empty()
    path.rmdir()
    page.click("[data-action='9']")
    page.get_by_role("button", name="Retry saving").click()
    expect(page.locator("#tally")).to_have_text("1 won · 0 drawn · 0 lost")
    expect(page.locator("#retry")).to_be_hidden()
    assert len(read_records(path)) == 1


@pytest.mark.parametrize(
    ("fail", "message", "button"),
    [
        (lambda route: route.abort(), "The server does not answer", "Reconnect"),
        (lambda route: route.fulfill(status=502, json={"error": "The agent failed."}), "The agent failed", "Try again"),
    ],
    ids=["no answer", "an error"],
)
def test_a_failed_reply_can_be_tried_again_in_the_same_game(visit, fail, message, button):
    page = visit(Setup(QUARTO, "random", seed=0))
    page.route("**/reply", fail, times=1)
    settled(page)
    assert press(page, "5", "Enter") == 1
    expect(page.locator("#message")).to_contain_text(message)
    page.get_by_role("button", name=button).click()
    assert settled(page) == 3
    expect(page.locator("#retry")).to_be_hidden()


def test_a_winning_square_is_hinted_drawn_and_named(visit):
    page = visit(Setup(fourfold.game("quarto", squares=True), "random", position="c.../.13./.5../e..8 7", seat=1))
    expect(page.locator("#legend")).to_contain_text("2x2")
    expect(page.locator("#subtitle")).to_have_text("with squares against random")
    page.keyboard.press("h")
    expect(page.locator("#message")).to_have_text("Try this: place on c3; it forces a win.")
    press(page, "Enter")
    expect(page.locator("#status")).to_have_text("You win with four tall solid pieces in a 2x2 block!")
    corner, outline = (page.locator(selector).bounding_box() for selector in ("[data-action='5']", ".squares i"))
    assert outline == pytest.approx(corner | {"width": 2 * corner["width"], "height": 2 * corner["height"]}, abs=1)
    shoot(page, "quarto-square")


#: Giving piece 7 loses on d1.
NEAR_LOSS = "135./..../..../2... -"


def give_the_losing_piece(page):
    settled(page)
    page.keyboard.press("7")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_contain_text("is thinking")


def sit_before_a_loss(visit, agent, **options):
    setup = Setup(QUARTO, agent, position=NEAR_LOSS, seat=int(QUARTO.load(NEAR_LOSS)["seat"][0]))
    return recording(setup), visit(setup, **options)


@pytest.mark.parametrize("key", ["u", "n"])
def test_leaving_during_the_pause_before_the_agents_win_records_no_ending(visit, key):
    records, page = sit_before_a_loss(visit, "careful")
    page.clock.install()
    page.clock.pause_at(2**32)
    give_the_losing_piece(page)
    page.wait_for_timeout(500)  # An answer that was asked for at once has come by now.
    press(page, key)
    page.clock.resume()
    page.wait_for_timeout(200)
    expect(page.locator("#log li")).to_have_count(0)
    assert (records, page.inner_text("#tally"), page.inner_text("#message")) == ([], "", "")


@pytest.mark.parametrize("key", ["u", "n"])
def test_an_ending_that_is_recorded_is_shown_even_if_a_key_crosses_it(visit, key):
    records, page = sit_before_a_loss(visit, "careful")
    page.route("**/reply", lambda route: route.fetch())  # The server gets it, and its answer is still on the way.
    give_the_losing_piece(page)
    until(page, lambda: records)
    press(page, key)
    assert (page.inner_text("#status")[:12], page.inner_text("#tally")) == ("careful wins", "0 won · 0 drawn · 1 lost")


@pytest.mark.parametrize(
    ("game", "position", "keys", "spot"),
    [(QUARTO, NEAR_WIN, "d1", "[data-action='9']"), (UNO, "R0/R2/R4/-/-/-/- R5/B0 0 place", "4", "[data-tray='6']")],
    ids=["quarto", "uno-quatro"],
)
def test_a_click_after_the_end_changes_nothing(visit, game, position, keys, spot):
    page = visit(Setup(game, "random", position=position, seat=int(game.load(position)["seat"][0])))
    settled(page)
    press(page, *keys)
    before = page.inner_text("#stage")
    page.click(spot)
    settled(page)
    assert is_over(page)
    assert page.inner_text("#stage") == before


@pytest.mark.parametrize("twice", [double_click, double_tap])
def test_one_gesture_undoes_one_step_and_starts_one_game(visit, twice):
    page = visit(Setup(QUARTO, Even()))
    settled(page)
    press(page, "5", "Enter")
    press(page, "d", "4")
    twice(page, "#undo")
    assert page.locator("#log li").count() == 3
    dealt = []
    page.on("request", lambda sent: sent.url.endswith("/api/games") and dealt.append(sent))
    twice(page, "#new")
    assert len(dealt) == 1


@pytest.mark.parametrize("how", ["n", "a", "mouse"])
def test_enter_is_for_the_game_again_after_the_seat_menu(visit, how):
    page = visit(Setup(UNO_4, "random", position=STUCK, seed=0))
    settled(page)
    if how == "mouse":
        press(page, "Enter")  # In a game under way, the menu only says when the seat changes.
        page.focus("#seat")
        page.select_option("#seat", "1")
    else:
        page.focus("#seat")
        press(page, how)
    assert settled(page) + 1 == press(page, "Enter")


def test_the_analysis_list_keeps_its_scroll_and_the_focus_when_verdicts_arrive(visit):
    page, asked = visit(Setup(QUARTO, Even())), []
    page.route("**/verdicts?*", lambda route: asked.append(route))
    settled(page)
    page.keyboard.press("i")
    actions = page.locator("#analysis ol")
    expect(actions.locator("li")).to_have_count(16)
    actions.evaluate("(list) => { list.focus(); list.scrollTop = 60 }")
    until(page, lambda: asked)
    asked[0].fulfill(json={"verdicts": {16: 0}})
    expect(actions.locator(".verdict.draw")).to_have_count(1)
    assert actions.evaluate("(list) => [list.scrollTop, list === document.activeElement]") == [60, True]
