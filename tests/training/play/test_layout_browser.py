"""Both pages at every size, from a small phone to a large monitor, upright and on its side."""

import dataclasses
from pathlib import Path

import pytest

import fourfold
from fourfold_lab import evaluate
from fourfold_lab.evaluation.records import RecordWriter, read_records
from fourfold_lab.play.replays import ReplayList
from fourfold_lab.play.session import Setup
from pages import expect, settled, shoot

pytestmark = pytest.mark.browser

UPRIGHT = [(320, 568), (375, 667), (412, 915), (500, 620), (640, 900), (768, 1024), (1001, 1040), (1080, 1920)]
SIZES = [*UPRIGHT, *((height, width) for width, height in UPRIGHT)]
LONG_NAME = "experiments/2026-sweep/learning-rate-0.003/checkpoints/step-000123456.safetensors"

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


def test_every_control_of_replay_is_on_the_first_screen_and_takes_its_clicks(visit, tmp_path):
    evaluate("random", "quarto", against="random", games=2, record=tmp_path / "short.jsonl")
    evaluate("random", "uno-quatro", against="random", games=4, players=4, record=tmp_path / "short.jsonl")
    with RecordWriter(tmp_path / "games.jsonl") as writer:
        for record in read_records(tmp_path / "short.jsonl")[1:3]:
            writer.write(dataclasses.replace(record, agents=(LONG_NAME,) * record.game.players))
    page = visit(ReplayList(tmp_path / "games.jsonl"))
    sweep(page, "replay-quarto")
    page.keyboard.press("n")
    expect(page.locator("#title")).to_have_text("UNO Quatro")
    sweep(page, "replay-uno-quatro")
