"""Both pages at every size, from a small phone to a large monitor, upright and on its side."""

import dataclasses
import json
import re
from pathlib import Path

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import fourfold
from commands import run_here
from fourfold_lab import evaluate
from fourfold_lab.evaluation.records import GameRecord, RecordWriter, read_records
from fourfold_lab.play.replay_list import ReplayList
from fourfold_lab.play.session import Setup
from pages import PHONE, expect, settled, shoot
from paths import FIXTURES

pytestmark = pytest.mark.browser

UPRIGHT = [(320, 568), (375, 667), (412, 915), (500, 620), (640, 900), (768, 1024), (1001, 1040), (1080, 1920)]
SIZES = [*UPRIGHT, *((height, width) for width, height in UPRIGHT)]
LONG_NAME = "experiments/2026-sweep/learning-rate-0.003/checkpoints/step-000123456.safetensors"
FULL_TRAYS = "G2,Y4p,R2m,B4p/G2s,R3p,B3s,B1m/Y1,R1p,R4s,Y4s,R1s,R3s/B1,B2s,Y5s,Y3,B3,G3/-/-/-"

FIND_FAULTS = Path(__file__).with_name("layout_faults.js").read_text()


class LongNamed:
    name = LONG_NAME

    def act(self, observations, action_masks):
        return action_masks.argmax(axis=1)

    def evaluate(self, observations, action_masks):
        return action_masks, [0.0]


def sweep(page, name):
    faults = {}
    for width, height in SIZES:
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("new Promise(requestAnimationFrame)")  # The page hears of its new size with the next frame.
        if found := page.evaluate(FIND_FAULTS):
            faults[width, height] = found
        shoot(page, f"sweep-{name}")
    assert not faults


@pytest.mark.parametrize(
    ("game", "position"),
    [
        (fourfold.game("quarto"), "135./c.../.a../e0.8 -"),
        (fourfold.game("uno-quatro", players=4), "R0/G1/Y2/R3s/G0m/-/- B4s,B5,R1p/Y0s,Y3/G3/R5,Y5,B0 0 drawn:R1p"),
    ],
    ids=["quarto", "uno-quatro"],
)
def test_every_control_of_play_is_on_the_first_screen_and_takes_its_clicks(visit, game, position):
    setup = Setup(game, LongNamed(), position=position)
    setup.tally.counts["won"] = 10
    page = visit(setup)
    settled(page)
    page.keyboard.press("i")
    expect(page.locator("#table .badge i").first).to_be_visible()
    sweep(page, game.name)


@pytest.mark.parametrize(
    ("game", "position", "seat", "keys"),
    [
        (fourfold.game("quarto"), "0c../6.../..8./...2 -", 1, "i"),
        (fourfold.game("quarto"), "..../1c6b/..../7d09 2", 1, "i"),
        (fourfold.game("uno-quatro"), f"{FULL_TRAYS} G3p,B5,R0/G1,G5p,B0 0 place", 0, "i"),
        (fourfold.game("uno-quatro"), f"{FULL_TRAYS} G3p,B5/G1,G5p,B0 0 swap", 0, "i1"),
    ],
    ids=["giving", "placing", "dropping", "swapping"],
)
def test_no_badge_covers_a_piece_or_a_tile(visit, game, position, seat, keys):
    page = visit(Setup(game, LongNamed(), position=position, seat=seat))
    settled(page)
    page.keyboard.type(keys)
    expect(page.locator("#table .badge i").first).to_be_visible()
    expect(page.locator("#analysis .verdict", has_text="…")).to_have_count(0)
    sweep(page, f"badges-{game.name}-{position[-1]}")


def test_every_control_of_replay_is_on_the_first_screen_and_takes_its_clicks(visit, tmp_path):
    evaluate("random", "quarto", against="random", games=2, record=tmp_path / "short.jsonl")
    evaluate("random", "uno-quatro", against="random", games=4, players=4, record=tmp_path / "short.jsonl")
    writer = RecordWriter(tmp_path / "games.jsonl")
    for record in read_records(tmp_path / "short.jsonl")[1:3]:
        writer.write(dataclasses.replace(record, agents=(LONG_NAME,) * record.game.players))
    page = visit(ReplayList(tmp_path / "games.jsonl"))
    sweep(page, "replay-quarto")
    page.keyboard.press("n")
    expect(page.locator("#title")).to_have_text("UNO Quatro")
    sweep(page, "replay-uno-quatro")


def test_a_mistake_and_a_minus_2_step_are_told_in_full_under_long_names(visit, tmp_path):
    agents = tuple(f"runs/quarto-two-minutes-default-settings-seed-{seed}@4" for seed in (1, 2))
    quarto, uno = fourfold.game("quarto"), fourfold.game("uno-quatro", players=4)
    positions = ("135./c.../.a../.... -", "135./c.../.a../.... 9", "1359/c.../.a../.... -")
    mistake = GameRecord(quarto, agents, (16 + 9, 3), positions, "won", 0)
    before, after = "R0/R2/R4/-/-/-/- R5m/Y0s,Y2p,Y3/G3/Y5 0 place", "R0/R2/R4/-/-/-/R5m B0,B1,B3/Y3/G3/Y5 1 place"
    minus_2 = GameRecord(uno, agents * 2, (6, -1), (before, after, after.replace("place", "over:-")), "forfeited", 1)
    writer = RecordWriter(tmp_path / "games.jsonl")
    writer.write(mistake)
    writer.write(minus_2)
    page = visit(ReplayList(tmp_path / "games.jsonl"))
    page.evaluate("location.hash = '#1.1'")
    expect(page.locator("#message")).to_contain_text("Better: give")
    sweep(page, "mistake")
    page.evaluate("location.hash = '#2.1'")
    expect(page.locator("#status")).to_contain_text("taking Y0s and Y2p")
    sweep(page, "minus-2")


def test_each_seat_shows_what_tells_its_agent_from_the_others(visit, tmp_path):
    pairs = [
        [f"runs/quarto-two-minutes-default-settings-seed-{seed}" for seed in (1, 2)],
        ["runs/quarto-two-minutes-default-settings-long@4", "/home/someone/experiments/quarto/careful"],
    ]
    record = read_records(FIXTURES / "record-v1.jsonl")[1]
    writer = RecordWriter(tmp_path / "games.jsonl")
    for agents in pairs:
        writer.write(dataclasses.replace(record, agents=tuple(agents)))
    page = visit(ReplayList(tmp_path / "games.jsonl"), {"width": 1024, "height": 768})
    for address, ending in (
        ("1.7", "seed-1 (seat 0)"),
        ("1.9", "seed-2 (seat 1)"),
        ("2.7", "runs/quart…ngs-long@4 (seat 0)"),
    ):
        page.evaluate(f"location.hash = '#{address}'")
        expect(page.locator("#status")).to_contain_text(f"{address[2:]}/26")
        assert page.inner_text(".hand b").endswith(f"{ending} places")
        assert page.evaluate(FIND_FAULTS) == []
    assert " v ".join(pairs[1]) in page.locator("#games option").nth(1).inner_text()


def save_as_another_run(path, seed):
    """`compare` refuses copies of one checkpoint, so each gets a seed and weights of its own."""
    source = FIXTURES / "checkpoint-v1-mlp.safetensors"
    with safe_open(source, "numpy") as file:
        metadata = file.metadata()
    metadata["training"] = json.dumps(json.loads(metadata["training"]) | {"seed": seed})
    weights = load_file(source)
    weights["value.4.bias"] = weights["value.4.bias"] + seed
    save_file(weights, path, metadata)


@pytest.mark.parametrize(
    "command",
    [
        "tournament {0}1 {0}2 random random random random random --games 2",
        "compare {0}1,{0}2,{0}3,{0}4,{0}5,{0}6,{0}7,{0}8 {0}9 --games 4 --against random",
        "exploit greedy --game quarto --games 2 --budget 8 --record {0}.jsonl",
    ],
    ids=lambda command: command.split()[0],
)
def test_every_cell_of_a_report_is_on_the_paper_and_on_a_phones_screen(browser, tmp_path, command):
    stem = tmp_path / "quarto-two-minutes-default-settings-seed-"
    for seed in range(1, 10):
        save_as_another_run(f"{stem}{seed}.safetensors", seed)
    words = [word.replace("{0}", str(stem)) for word in re.sub(r"(\{0\}\d)", r"\1.safetensors", command).split()]
    done = run_here(*words, "--report", tmp_path / "page.html")
    assert done.returncode == 0, done.stderr
    with browser.new_page() as page:
        page.set_content((tmp_path / "page.html").read_text("utf-8"))
        # A4 is 718 pixels wide between margins of a centimetre.
        for media, size in (("print", {"width": 718, "height": 1046}), ("screen", PHONE)):
            page.emulate_media(media=media)
            page.set_viewport_size(size)
            shoot(page, f"report-{words[0]}")
            rights = page.locator("td").evaluate_all("cells => cells.map((cell) => cell.getBoundingClientRect().right)")
            assert 0 < min(rights) <= max(rights) <= size["width"]
        name = page.locator("td").nth(4).evaluate("(cell) => getComputedStyle(cell, '::before').content")
        assert name.strip('"') in page.locator("th").all_text_contents()
