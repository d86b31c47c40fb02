"""A game in one file outside the package gets every interface, and the command line."""

import json
import os
import runpy
import shutil
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import fourfold
from commands import assert_refused, run_here
from fourfold import FourfoldError
from fourfold.core import registry
from fourfold.interfaces.gymnasium import VersusEnv
from fourfold.interfaces.vector import VersusVectorEnv
from paths import EXAMPLES

EXAMPLE = EXAMPLES / "tic_tac_toe.py"


@pytest.fixture(scope="module")
def kind():
    yield runpy.run_path(str(EXAMPLE))["TicTacToe"]
    del registry.GAMES["tic-tac-toe"]


def test_its_interfaces_pass_the_libraries_checks(kind, random_actions):
    with pytest.warns(UserWarning, match="all zeros"):  # An empty board is.
        api_test(fourfold.env("tic-tac-toe"), num_cycles=50)
    check_env(gymnasium.make("fourfold/TicTacToe-v0").unwrapped, skip_render_check=True)
    envs = gymnasium.make_vec("fourfold/TicTacToe-v0", 2000, seat=0, opponent="random")
    infos, total = envs.reset(seed=0)[1], 0
    for _ in range(5):  # No second game can end so soon.
        _, rewards, _, _, infos = envs.step(random_actions(infos["action_mask"]))
        total += rewards.mean()
    assert total == pytest.approx(0.585 - 0.288, abs=0.06)  # The known odds of random play.


def test_its_states_enumerate_the_whole_game(kind):
    game = fourfold.game("tic-tac-toe")
    states, masks, games = game.load("........."), np.ones((1, 9)), 0
    while masks.any():
        rows, actions = masks.nonzero()
        batch = fourfold.batch(game, len(rows), autoreset=False)
        batch.set_states(states[rows])
        step = batch.step(actions)
        states, masks, games = batch.get_states(), step.action_mask, games + step.terminated.sum()
    assert games == 255_168


def test_search_is_evaluated_and_its_games_are_recorded(kind, tmp_path):
    from fourfold_lab.evaluation.records import read_records

    record = tmp_path / "games.jsonl"
    done = run_here("eval", "mcts", "--game", "tic-tac-toe", "--games", 60, "--record", record, "--json")
    assert json.loads(done.stdout)["results"][0]["score"] > 0.8
    assert all(len(each.states()) == len(each.positions) for each in read_records(record))


def test_what_it_lacks_is_named(kind):
    game = fourfold.game("tic-tac-toe")
    observations = fourfold.batch(game, 1).reset().observation
    assert game.read_action(observations[0], "Play 4") == 4
    for part, call in {
        "greedy": lambda: fourfold.agent("greedy", game),
        "perfect": lambda: fourfold.agent("perfect", game),
        "symmetries": lambda: game.random_symmetry(observations),
        "planes": lambda: fourfold.env(game, observation="planes"),
        "lookahead": lambda: game.encode(observations, "lookahead"),
        "text": lambda: game.show(observations[0]),
    }.items():
        with pytest.raises(FourfoldError, match=f"has no {part}"):
            call()


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"name": "quarto"}, "taken by fourfold"),
        ({"name": "My Game"}, "lower-case"),
        ({"action_count": 65}, "action_count must be from 1 to 64"),
        ({"players": 3}, "games of two players"),
        ({"max_legal": 10}, "max_legal"),
        ({"players": 5}, "players must be from 2 to 4"),
        ({"players": fourfold.option(2, "", 1, 4)}, "players must be from 2 to 4"),
        ({"fields": (fourfold.Field("all", (300, 300)),)}, "size of an observation"),
        ({"fields": (fourfold.Field("all", (3,), 200),)}, "highest value"),
        ({"state_fields": (("seat", "i8"),)}, "seat"),
        ({"state_fields": (("notes", object),)}, "must hold numbers"),
        ({"perfect_information": False}, "lacks resample"),
        ({"seed": fourfold.option(0, "", 0, 9)}, "cannot be named seed"),
    ],
)
def test_register_checks_what_shared_code_relies_on(kind, members, cause):
    with pytest.raises(FourfoldError, match=cause):
        fourfold.register(type("Other", (kind,), {"name": "other", **members}))
    assert "other" not in registry.GAMES


def test_an_observation_that_overruns_its_row_is_an_error(kind):
    small = type("Small", (kind,), {"fields": (fourfold.Field("own", (3, 3)),)})
    with pytest.raises(IndexError):
        fourfold.batch(small(), 1).reset()


#: Ordinary slips in the example, each with the words that must name it.
SLIPS = {
    "hang": ("state.marks[state.seat] |= ", "state.marks[state.seat] = ", "must end within"),
    "no draw": ("LIVE if free else DRAWN", "LIVE", "a live game must have a legal action"),
    "plays on": ("free if state.status == LIVE else 0", "free", "a finished game must have no legal action"),
    "wrong seat": ("    if state.status != LIVE:", "    if False:", "must be the winner"),
    "plain helper": ("@fourfold.compiled\n", "", "@fourfold.compiled on its helpers .*'settle'"),
    "stray bits": ("BOARD = 0o777", "BOARD = 0o1777", "no bit past action_count"),
    "unwritten": ("out[9 + cell] = ", "out[cell] |= 0 * ", "leaves number 9 unwritten"),
    "not cleared": (
        "start(state):\n        state.marks[0] = state.marks[1] =",
        "start(state):\n        state.marks[0] =",
        "start",
    ),
    "restore": ("(observation[cell] & 1) << cell % 9", "(observation[cell] & 1) << cell % 3", "restore"),
    "text": ('state["seat"] = lead', 'state["seat"] = 0', "must give back the same"),
    "one side": (
        "        for cell in range(9):\n",
        "        seat = 0\n        for cell in range(9):\n",
        "from its own side",
    ),
}


@pytest.mark.parametrize(("right", "wrong", "words"), SLIPS.values(), ids=SLIPS)
def test_a_slip_is_named_by_check_game_and_by_the_commands(kind, tmp_path, monkeypatch, right, wrong, words):
    monkeypatch.setattr("fourfold.core.conformance.MAX_GAME_STEPS", 100)
    text = EXAMPLE.read_text()
    assert right in text
    (tmp_path / "slip.py").write_text(text.replace(right, wrong).replace("@fourfold.register\n", ""))
    monkeypatch.setitem(
        registry.GAMES, "tic-tac-toe", slipped := runpy.run_path(str(tmp_path / "slip.py"))["TicTacToe"]
    )
    with pytest.raises(FourfoldError, match=words) as caught:
        fourfold.check_game(slipped)
    assert "in position" in str(caught.value) or "compile" in str(caught.value)
    for command in (("eval", "random", "--game"), ("train", "--out", tmp_path / "run")):
        assert_refused(run_here(*command, "tic-tac-toe"), "breaks a promise")


def test_it_may_offer_the_other_observations(kind):
    class Offering(kind):
        board_shape, lookahead_size = (3, 3), 1

        @staticmethod
        def lookahead(state, out):
            out[4] = state.legal >> 4 & 1

    step = fourfold.batch(Offering(), 1).reset(position="x........")
    assert Offering().encode(step.observation, "planes")[0, :, 0, 0].tolist() == [0, 1]
    assert Offering().encode(step.observation, "lookahead")[0].tolist() == [0, 0, 0, 0, 1, 0, 0, 0, 0]
    fourfold.check_game(Offering, 2)

    class TooLarge(Offering):
        @staticmethod
        def lookahead(state, out):
            out[4] = 5

    with pytest.raises(FourfoldError, match="from -1 to 1"):
        fourfold.check_game(TooLarge, 2)
    for members, cause in ({"board_shape": (9,)}, "board_shape"), ({"lookahead_size": 1}, "lacks lookahead"):
        with pytest.raises(FourfoldError, match=cause):
            fourfold.check_game(type("Other", (kind,), members))


def test_sound_games_pass_the_check(kind, game):
    fourfold.check_game(kind, 20)
    fourfold.check_game(game, 3)


def test_no_loop_plays_for_ever(kind, monkeypatch):
    class Endless(kind):
        @staticmethod
        def apply(state, action):
            pass

    monkeypatch.setattr("fourfold.core.game.MAX_GAME_STEPS", 50)
    with pytest.raises(FourfoldError, match="has not ended after 50 steps"):
        VersusVectorEnv(Endless(), 2, seat=1).reset()
    with pytest.raises(RuntimeError, match="neither ends"):
        VersusEnv(Endless(), seat=1).reset()


def python(folder, *words):
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}
    return subprocess.run([sys.executable, *map(str, words)], cwd=folder, env=variables, capture_output=True, text=True)


def install(folder, *entry_points):
    shutil.copy(EXAMPLE, folder)
    (info := folder / "games-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: games\nVersion: 1\n")
    (info / "entry_points.txt").write_text("\n".join(["[fourfold.games]", *entry_points]))


@pytest.mark.slow
@pytest.mark.parametrize("installed", [False, True])
def test_the_command_line_has_it_in_workers_too(tmp_path, installed):
    if installed:
        install(tmp_path, "broken = no_such_module:Game", "tic-tac-toe = tic_tac_toe:TicTacToe")
    command = ["-m", "fourfold_lab"] if installed else [EXAMPLE]
    options = ["--game", "tic-tac-toe", "--games", 20, "--workers", 2, "--record", "games.jsonl"]
    done = python(tmp_path, *command, "tournament", "random", "mcts@50", *options)
    assert done.returncode == 0, done.stderr
    assert ("plug-in broken" in done.stderr) == installed
    assert len((tmp_path / "games.jsonl").read_text().splitlines()) == 20
    if not installed:  # The record names a game, and a module of that name is at hand.
        shutil.copy(EXAMPLE, tmp_path)
        assert "unknown game" in python(tmp_path, "-m", "fourfold_lab", "replay", "games.jsonl", "--list").stderr


@pytest.mark.slow
@pytest.mark.parametrize(("algo", "steps"), [("ppo", 40_000), ("alphazero", 12_000)])
def test_both_trainers_learn_it(kind, tmp_path, algo, steps):
    from fourfold_lab import evaluate, train

    quick = {"width": 64, "learning_rate": 0.005, "batch_size": 128, "n_envs": 64, "n_epochs": 4, "evaluations": 1}
    train("tic-tac-toe", tmp_path, algo=algo, network="mlp", steps=steps, eval_games=20, **quick)
    assert evaluate(tmp_path / "last.safetensors", games=400).results[0].score > 0.7


@pytest.mark.slow
def test_the_compile_cache_notices_an_edit_to_a_constant_in_another_module(tmp_path):
    (tmp_path / "sizes.py").write_text("BOARD = 0o777")
    (tmp_path / "mine.py").write_text(EXAMPLE.read_text().replace("BOARD = 0o777", "from sizes import BOARD"))
    code = "import mine, fourfold; print(fourfold.batch('tic-tac-toe', 1).reset().action_mask.sum())"
    assert python(tmp_path, "-c", code).stdout == "9\n"
    (tmp_path / "sizes.py").write_text("BOARD = 0o77")
    assert python(tmp_path, "-c", code).stdout == "6\n"
