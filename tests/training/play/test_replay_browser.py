"""The replay page, and a tournament's report, in a real browser."""

import dataclasses
import json
import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import fourfold
from commands import assert_refused, run_here
from fourfold_lab.evaluation.records import RecordedFault, RecordWriter, read_records
from fourfold_lab.kits import KITS
from fourfold_lab.play import replay_list
from fourfold_lab.play.replay_list import ReplayList
from pages import DESKTOP, PHONE, expect, served, shoot, until
from paths import FIXTURES

pytestmark = pytest.mark.browser

FIXTURE = FIXTURES / "record-v1.jsonl"


def test_replay_steps_filters_marks_mistakes_and_saves_a_gif(visit, tmp_path):
    records = read_records(FIXTURE)
    writer = RecordWriter(tmp_path / "games.jsonl")
    for record in (*records, dataclasses.replace(records[0], end="drawn")):
        writer.write(record)
    page = visit(ReplayList(tmp_path / "games.jsonl"))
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
    page.uncheck("#losses")
    page.select_option("#games", "4")
    expect(page.locator("#message")).to_contain_text("game 4: it is marked drawn")
    expect(page.locator("#controls :is(button, input):enabled, #table *, #details *")).to_have_count(0)
    page.keyboard.press("p")
    expect(page.locator("#forward")).to_be_enabled()


def test_a_reload_keeps_every_choice(visit):
    page = visit(ReplayList(FIXTURE, start=2))
    page.keyboard.press("End")
    for on, listed in ((True, 2), (False, 3)):
        page.set_checked("#losses", on)
        page.click("#help summary")
        until(page, lambda on=on: str(on).lower() in page.evaluate("Object.values(sessionStorage)"))
        page.reload()
        expect(page.locator("#status")).to_contain_text("26/26")
        assert page.is_checked("#losses") == on
        assert page.is_visible("#help-text") == on
        assert page.locator("#games option").count() == listed
        assert page.input_value("#games") == "2"


@pytest.mark.parametrize(
    ("choice", "ending", "is_on"),
    [
        ({}, "#2.3-losses", True),
        ({}, "#1.3-losses", False),
        ({}, "#2.3", False),
        ({"losses": True}, "#2.3", True),
    ],
)
def test_a_link_opens_the_list_that_it_names_if_that_holds_its_game(visit, choice, ending, is_on):
    page = visit(ReplayList(FIXTURE, **choice))
    page.evaluate("(ending) => { location.hash = ending }", ending)
    expect(page.locator("#status")).to_contain_text("3/")
    assert page.is_checked("#losses") == is_on
    assert page.url.endswith("-losses") == is_on


def test_keys_work_after_a_click_on_any_control_and_each_step_has_its_position(visit):
    page, positions = visit(ReplayList(FIXTURE)), read_records(FIXTURE)[0].positions
    for control in ("[type=range]", "#forward", "#losses", "#losses", "#log li >> nth=2"):
        page.click(control)
        for _ in range(50):  # The filter may open another game, and keys do nothing until it has loaded.
            page.keyboard.press(" ")
            if page.inner_text("#play") == "Pause":
                break
            page.wait_for_timeout(100)
        expect(page.locator("#play")).to_have_text("Pause")
        for key in ("Home", "ArrowRight"):
            page.keyboard.press(key)
        expect(page.locator("#status")).to_contain_text("1/")
    page.focus("#games")
    page.keyboard.press("ArrowUp")
    expect(page.locator("#status")).to_have_text("0/24 · The start")
    for key in ("End", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.locator("#games")).to_be_focused()
    command = f'fourfold solve "{positions[-2]}" --actions'
    expect(page.locator("#details dd")).to_have_text([positions[-2], command, "random 0", "random 1"])


def test_the_losses_of_a_tournament_need_an_agent_whose_name_the_page_shows(visit, tmp_path):
    path = tmp_path / "t.jsonl"
    run_here("tournament", "careful", "greedy", "random", "--game", "quarto", "--games", 6, "--record", path)
    assert_refused(run_here("replay", path, "--losses", "--web"), "--agent", "careful, greedy, random")
    lost = [
        each for each in read_records(path) if "random" in each.agents and each.lost_by(each.agents.index("random"))
    ]
    page = visit(ReplayList(path, losses=True, agent="random"))
    expect(page.locator("#subtitle")).to_have_text(f"{len(lost)} losses of random in t.jsonl")
    expect(page.locator("#games option")).to_have_count(len(lost))
    expect(page.locator("#losses")).to_be_checked()


@pytest.mark.parametrize("file", ["released/0.1.0/games.jsonl", "record-v2.jsonl"])
def test_the_random_opening_is_credited_to_no_agent(visit, file):
    page = visit(ReplayList(FIXTURES / file))
    expect(page.locator("#message")).to_contain_text("The first 5 steps are random")
    expect(page.locator(".hand b")).to_have_text("The random opening gives")
    credited = [line.startswith("The random opening") for line in page.locator("#log li").all_inner_texts()]
    assert credited == [step < 5 for step in range(len(credited))]


def test_a_fault_is_told_and_its_message_stays_text(visit, holding):
    fault = RecordedFault(kind="timeout", message="<img src=x> took more than 1 s")
    forfeit = read_records(FIXTURES / "record-v2.jsonl")[1]
    page = visit(ReplayList(holding(dataclasses.replace(forfeit, fault=fault))))
    expect(page.locator("#games option")).to_contain_text("careful ran out of time, and forfeited")
    expect(page.locator("#details")).not_to_contain_text("Fault")
    page.keyboard.press("End")
    expect(page.locator("#status")).to_contain_text("careful ran out of time")
    expect(page.locator("#details dd").first).to_have_text(fault.message)
    assert page.locator("main img").count() == 0
    shoot(page, "replay-fault")


def test_the_page_shows_the_game_that_its_address_and_heading_name(visit):
    from fourfold_lab.play.web.routes import replay_app

    with served(replay_app(ReplayList(FIXTURE, agent="random 1"))) as address:
        page = visit(address)
        page.check("#losses")
        page.evaluate("location.hash = '#2.12'")
        expect(page.locator("#status")).to_contain_text("12/26")
        expect(page.locator("#games")).to_have_value("2")
        page.evaluate("location.hash = '#84.12'")
        for _ in range(2):
            expect(page.locator("#message")).to_contain_text("game 84 is not among the chosen games")
            expect(page.locator("#table")).to_be_empty()
            page.reload()
        page.select_option("#games", "3")
        expect(page.locator("#title")).to_have_text("UNO Quatro")
    with served(replay_app(ReplayList(FIXTURES / "record-v2.jsonl")), urlsplit(address).port):
        page.keyboard.press("p")
        expect(page.locator("#message")).to_contain_text("Another fourfold command now serves this address")
        expect(page.locator("#table")).to_be_empty()
        page.reload()
        expect(page.locator("#subtitle")).to_have_text("3 games in record-v2.jsonl")


def test_the_page_says_what_it_lists_and_finds_losses_past_the_cut(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(replay_list, "MAX_LISTED", 4)
    won, lost, _ = FIXTURE.read_text().splitlines(keepends=True)
    (tmp_path / "long.jsonl").write_text((won + won + lost) * 3)
    page = visit(ReplayList(tmp_path / "long.jsonl"), PHONE)
    expect(page.locator("#subtitle")).to_have_text("4 of 9 games in long.jsonl")
    page.check("#losses")
    expect(page.locator("#subtitle")).to_have_text("3 losses of random 0 in long.jsonl")
    expect(page.locator("#subtitle")).to_be_visible()
    page.select_option("#games", "9")
    page.reload()
    expect(page.locator("#status")).to_have_text("0/26 · The start")
    expect(page.locator("#games")).to_have_value("9")


def test_long_checkpoint_paths_leave_the_numbers_and_the_seats_readable(visit, tmp_path):
    weights = KITS["uno-quatro"].pretrained / "v0-3p.safetensors"
    agents = [tmp_path / ("a-long-folder-name-" * 4) / run / "checkpoints" / "step-0001000.safetensors" for run in "ab"]
    for agent in agents:
        agent.parent.mkdir(parents=True)
        shutil.copy(weights, agent)
    flags = ("--games", 6, "--json", "--record", tmp_path / "t.jsonl", "--report", tmp_path / "t.html")
    result = run_here("tournament", *agents, agents[0], *flags)
    assert len(json.loads(result.stdout)["ratings"]) == 3

    listed = ReplayList(tmp_path / "t.jsonl")
    page = visit(listed)
    for number in range(1, len(listed.records) + 1, 3):
        page.locator("#details").evaluate("details => details.replaceChildren()")  # The last game's could match too.
        page.select_option("#games", str(number))
        expect(page.locator("#details dd")).to_contain_text(listed.records[number].agents)
        names = page.locator(".seat > b:visible").all_inner_texts()
        assert [name[:7] for name in names] == ["Seat 0:", "Seat 1:", "Seat 2:"]
        assert len({name[7:] for name in names}) == 2
        assert max(map(len, names)) < 40
    shoot(page, "long-names")

    report = page.context.browser.new_page(viewport=DESKTOP)
    report.set_content((tmp_path / "t.html").read_text("utf-8"))
    shoot(report, "report")
    numbers = report.locator("td", has_text=re.compile(r"^\d"))
    rights = numbers.evaluate_all("cells => cells.map((cell) => cell.getBoundingClientRect().right)")
    assert len(rights) > 9
    assert max(rights) <= DESKTOP["width"]
    assert str(agents[1]) in report.content()
    report.close()


def test_at_a_mistake_the_position_to_solve_still_has_the_better_move(visit):
    page, record, asked = visit(ReplayList(FIXTURE, start=3)), read_records(FIXTURE)[1], []
    page.route("**/2/mistakes", lambda route: asked.append(route))
    page.evaluate("location.hash = '#2.21'")
    expect(page.locator("#status")).to_contain_text("21/26")
    page.locator("#log").evaluate("(log) => { log.scrollTop = 5 }")
    until(page, lambda: asked)
    asked[0].fulfill(json={"mistakes": {21: "Mistake."}, "unjudged": 0})
    expect(page.locator("#message")).to_contain_text("Mistake")
    shown = page.locator("#details dd").all_inner_texts()[:2]
    assert shown == [record.positions[21], f'fourfold solve "{record.positions[20]}" --actions']
    assert page.locator("#log").evaluate("(log) => log.scrollTop") == 5


def test_a_traps_command_opens_its_game_at_the_mistake(visit, tmp_path, monkeypatch):
    from fourfold_lab.play.web import server

    path, apps = shutil.copy(FIXTURE, tmp_path / "earlier games.jsonl"), []
    printed = run_here("exploit", "greedy", "--game", "quarto", "--games", 2, "--budget", 8, "--record", path).stdout
    solve, position, replay = re.search(r'(fourfold solve "(.*)" --actions).* fourfold (replay .*)', printed).groups()
    monkeypatch.setattr(server, "serve", lambda app, *_: apps.append(app))
    assert run_here(*shlex.split(replay), "--web").returncode == 0
    with served(apps[0]) as address:
        page = visit(address)
        expect(page.locator("#message")).to_contain_text("Mistake: this turns a draw into a loss")
        assert page.locator("#details dd").nth(1).inner_text() == solve
        assert fourfold.solve(position).value == 0
        page.check("#losses")
        expect(page.locator("#subtitle")).to_contain_text("or greedy in")
