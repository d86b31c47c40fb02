"""`fourfold replay`: choosing games, stepping, mistakes and GIFs."""

import dataclasses
import io
import re
import shlex
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import fourfold
from commands import run_here
from fourfold_lab.evaluation.records import GameRecord, RecordedFault, RecordWriter, read_records
from fourfold_lab.models.run_layout import kept_checkpoint
from fourfold_lab.play import replay_list
from fourfold_lab.play.gif import captions, draw_gif
from fourfold_lab.play.replay import Review
from fourfold_lab.play.replay_list import ReplayList
from fourfold_lab.printing import short_labels
from paths import FIXTURES

FIXTURE = FIXTURES / "record-v1.jsonl"
QUARTO = fourfold.game("quarto")
#: Seat 1 misses the win on d1, and then gives a tall piece.
BLUNDER = GameRecord(
    QUARTO,
    ("patient", "hasty"),
    (14, 16 + 9, 3),
    ("135./c.../.a../e0.8 7", "135./c.../.a../e078 -", "135./c.../.a../e078 9", "1359/c.../.a../e078 -"),
    "won",
    0,
    1,
)
#: Seat 1 places a piece, and then gives no action.
FORFEIT = GameRecord(
    game=QUARTO,
    agents=("ann", "bob"),
    actions=(14, -1),
    positions=(*BLUNDER.positions[:2], BLUNDER.positions[1]),
    end="forfeited",
    seat=1,
)


def run(*arguments, lines=""):
    """Run a command with lines piped in, and return its exit code and all that it printed."""
    with mock.patch.object(sys, "stdin", io.StringIO(lines)):
        result = run_here(*arguments)
    return result.returncode, result.stdout + result.stderr


@pytest.fixture
def record_of(tmp_path):
    def write(*records):
        writer = RecordWriter(tmp_path / "games.jsonl")
        for record in records:
            writer.write(record)
        return writer.path

    return write


def listed(*arguments):
    code, out = run("replay", *arguments, "--list")
    assert code == 0
    return [int(number) for number in re.findall(r"^ +(\d+)  ", out, re.MULTILINE)]


def test_losses_are_the_subjects_or_a_named_agents():
    assert listed(FIXTURE) == [1, 2, 3]
    assert listed(FIXTURE, "--losses") == [2, 3]
    assert listed(FIXTURE, "--losses", "--agent", "random 1") == [1]
    assert listed(FIXTURE, "--agent", "random 2") == [3]


def test_the_losses_of_an_evaluation_are_those_that_it_counted(tmp_path):
    path = tmp_path / "games.jsonl"
    flags = ("--game", "uno-quatro", "--players", 3, "--against", "greedy", "--games", 12, "--record", path, "--json")
    code, out = run("eval", "greedy", *flags)
    assert (code, len(read_records(path))) == (0, 12)
    losses = int(re.search(r'"losses": (\d+)', out)[1])
    assert 0 < losses == len(listed(path, "--losses")) == len(listed(path, "--losses", "--agent", "greedy"))


def test_no_losses_is_an_answer(record_of):
    code, out = run("replay", record_of(BLUNDER), "--losses", "--agent", "patient")
    assert code == 0
    assert "holds no losses of 'patient'" in out


def test_a_file_of_several_subjects_without_a_loss_asks_for_an_agent(record_of):
    """The first release wrote tournaments like this, with each match's first agent as the subject."""
    wins = [dataclasses.replace(BLUNDER, agents=agents, subject=0) for agents in (("a", "b"), ("a", "c"), ("b", "c"))]
    code, out = run("replay", record_of(*wins), "--losses")
    assert code == 2
    assert "name one with --agent: a, b, c" in out


def test_long_names_get_labels_in_lists_captions_and_for_the_agent_flag(record_of):
    first, second = (f"experiments/a-sweep-over-learning-rates/lr/{run}/best.safetensors" for run in ("slow", "fast"))
    path = record_of(*(dataclasses.replace(BLUNDER, agents=(first, other)) for other in (second, first)))
    slow, fast = short_labels([first, second])
    assert len(slow) < len(first)
    assert f"Quarto, {slow} v {fast}: {slow} won" in run("replay", path, "--list")[1]
    assert listed(path, "--agent", fast) == listed(path, "--agent", second) == [1]
    assert f"player_1 is {second}" in run("replay", path)[1]
    move, _, seats = captions(ReplayList(path).open(2), 1, {})
    assert move == f"1/3  {slow} (seat 1) placed it on c4"
    assert seats == f"player_0 is {slow} (seat 0); player_1 is {slow} (seat 1)"


def test_a_long_label_is_whole_in_lists_and_seat_rows_and_cut_in_sentences(record_of):
    first, second = (f"{algorithm}-symmetric-width128-depth2-ent0.01-lr3e-4" for algorithm in ("ppo", "az"))
    path = record_of(dataclasses.replace(BLUNDER, agents=(first, second)))
    assert f"{first} v {second}: {first} won" in run("replay", path, "--list")[1]
    move, _, seats = captions(ReplayList(path).open(1), 1, {})
    assert move == "1/3  az-symmetr….01-lr3e-4 (seat 1) placed it on c4"
    assert seats == f"player_0 is {first}; player_1 is {second}"


def test_the_opening_is_nobodys_move_and_nobodys_mistake(record_of):
    replay = ReplayList(record_of(dataclasses.replace(BLUNDER, opening=1))).open(1)
    assert captions(replay, 1, {})[0] == "1/3  The random opening placed it on c4"
    assert replay.words(2).startswith("hasty gave")
    assert 1 not in replay.review(60).mistakes


def test_a_game_with_squares_is_judged_and_solved_by_its_own_rule(record_of):
    positions = ("c.../.13./.5../e0.8 -", "c.../.13./.5../e0.8 7", "c.../.13./.57./e0.8 -")
    record = GameRecord(fourfold.game("quarto", squares=True), ("a", "b"), (16 + 7, 10), positions, "won", 0, 1)
    code, out = run("replay", record_of(BLUNDER, record), "--game", 2)
    assert code == 0
    assert "Quarto with squares, a v b" in out
    assert "a wins with four tall solid pieces in a 2x2 block." in out
    command = shlex.split(re.findall("^fourfold solve .*", out, re.MULTILINE)[1])
    assert command[2:4] == [positions[1], "--squares"]
    assert re.search(r"place on c3 +10 +win", run(*command[1:])[1])


def test_an_action_that_does_not_exist_is_told(record_of):
    path = record_of(dataclasses.replace(FORFEIT, actions=(14, 99)))
    assert "bob tried to play action 99, which is illegal" in run("replay", path)[1]
    assert "ann v bob: bob forfeited after 2 steps" in run("replay", path, "--list")[1]


def test_an_old_record_without_the_fault_says_only_that_no_legal_action_came():
    path = FIXTURES / "record-v2.jsonl"
    replay = ReplayList(path).open(2)
    last_frame = replay.frame(replay.last)
    assert (last_frame["words"], last_frame["fault"]) == ("careful gave no legal action", None)
    assert replay.review(60) == Review(mistakes={}, unjudged=0)
    assert "careful gave no legal action, and forfeited" in run("replay", path, "--list")[1]


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("load", "could not be loaded"),
        ("error", "raised an error"),
        ("illegal", "gave no legal action"),
        ("timeout", "ran out of time"),
        ("died", "ended its process"),
    ],
)
def test_a_fault_is_told_everywhere_and_its_message_only_beside_the_last_position(holding, kind, words):
    path = holding(dataclasses.replace(FORFEIT, fault=RecordedFault(kind=kind, message="it held \x1b[2JR4")))

    stepped = run("replay", path)[1]
    assert f"Step 2 of 2: bob {words}.\nFault: it held \\x1b[2JR4\n" in stepped
    assert stepped.count("Fault") == 1
    assert run("replay", path, "--list")[1] == f"    1  Quarto, ann v bob: bob {words}, and forfeited after 2 steps\n"

    replay = ReplayList(path).open(1)
    assert [replay.frame(step)["fault"] for step in range(3)] == [None, None, "it held \x1b[2JR4"]
    assert captions(replay, 1, {})[:3] == ["1/2  bob placed it on c4", "", ""]
    assert captions(replay, 2, {})[:3] == [f"2/2  bob {words}", "bob forfeits.", "Fault: it held \x1b[2JR4"]


def test_a_gif_gives_a_long_fault_three_rows_on_its_last_frame(holding):
    images = pytest.importorskip("PIL.Image")
    path = holding(FORFEIT, dataclasses.replace(FORFEIT, fault=RecordedFault(kind="error", message="boom\n" * 1000)))
    without, with_fault = (images.open(io.BytesIO(draw_gif(ReplayList(path).open(number), 0))) for number in (1, 2))
    row_height = 27
    assert with_fault.height == without.height + 3 * row_height

    def colours_in_a_fault_row(step):
        with_fault.seek(step)
        return len(np.unique(np.array(with_fault.convert("L"))[-2 * row_height : -row_height]))

    assert colours_in_a_fault_row(1) == 1
    assert colours_in_a_fault_row(2) > 1


def test_commands_step_through_a_game_and_on_to_the_next():
    code, out = run("replay", FIXTURE, "--game", 3, lines="\n\nb\n7\ne\n\nwhat\ng 9\np\nq\n")
    assert code == 0
    steps = [f"{step} of 23" for step in (0, 1, 2, 1, 7, 23)]
    assert re.findall(r"Step (\d+ of \d+)", out) == [*steps, "0 of 26"]
    for words in ("wins with four yellow tiles", "the last game", "did not understand 'what'", "which are 1, 2, 3"):
        assert words in out
    assert "####" not in out


def test_with_no_input_the_game_is_printed_with_its_mistakes(record_of):
    code, out = run("replay", record_of(BLUNDER))
    assert code == 0
    assert re.findall(r"Step (\d) of 3", out) == ["0", "1", "2", "3"]
    assert re.search(r"hasty placed it on c4.\nMistake: this turns a win into a \w+\. Better: place on d1", out)
    assert "patient wins with four tall pieces." in out


def test_mistakes_are_exactly_the_steps_that_lower_the_solved_value():
    replay = ReplayList(FIXTURE).open(2)
    assert replay.review(0) == Review(mistakes={}, unjudged=26 - replay.record.opening)
    review, expected = replay.review(600), []
    for step in range(13, replay.last + 1):
        solution = fourfold.solve(replay.record.positions[step - 1])
        if replay.record.actions[step - 1] not in solution.best_actions:
            expected.append(step)
    assert review.unjudged == 0
    assert [step for step in review.mistakes if step >= 13] == expected != []


def test_a_forfeit_is_told_and_names_stay_text(record_of):
    forfeit = GameRecord(QUARTO, ("a", "\x1b[2J[red]b"), (0,), BLUNDER.positions[:1] * 2, "forfeited", 1, 1)
    code, out = run("replay", record_of(forfeit), "--losses")
    assert code == 0
    assert "\\x1b[2J[red]b tried to place on a1, which is illegal" in out
    assert "\x1b" not in out


def test_a_game_that_does_not_verify_costs_only_itself(record_of):
    path = record_of(BLUNDER, dataclasses.replace(BLUNDER, actions=(14, 16 + 9, 5)), BLUNDER)
    code, out = run("replay", path, lines="n\nn\nq\n")
    assert code == 0
    assert re.search(r"game 2: step 3 \(place on b2\) cannot lead to.*Game 3", out, re.DOTALL)
    assert run("replay", path, "--game", 2)[0] == 2


def test_a_long_file_opens_from_the_game_asked_for(record_of, monkeypatch):
    monkeypatch.setattr(replay_list, "MAX_LISTED", 2)
    path = record_of(*[BLUNDER] * 6)
    assert (listed(path), listed(path, "--game", 4)) == ([1, 2], [4, 5])
    assert "2 of 6 games are open; --game N opens those from N on" in run("replay", path, "--list")[1]


@pytest.mark.parametrize("number", [1, 3])
def test_the_gif_has_a_frame_for_each_position(tmp_path, number):
    images = pytest.importorskip("PIL.Image")
    assert run("replay", FIXTURE, "--game", number, "--gif", tmp_path / "game.gif")[0] == 0
    record = read_records(FIXTURE)[number - 1]
    with images.open(tmp_path / "game.gif") as gif:
        assert gif.n_frames == len(record.positions)
        for step in (0, 9, len(record.actions)):
            gif.seek(step)
            drawn = record.game.draw_picture(record.states()[step], None)
            assert np.abs(np.array(gif.convert("RGB"), int)[:470] - drawn[:470]).max() < 40


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.jsonl"], "no such file"),
        ([__file__], "not a game record"),
        ([FIXTURE, "--game", 0], "not among the chosen games"),
        ([FIXTURE, "--losses", "--game", 1], "which are 2, 3"),
        ([FIXTURE, "--agent", "randon 1"], "Did you mean 'random 1'"),
        ([FIXTURE, "--gif", FIXTURE], "must end in .gif"),
        ([FIXTURE, "--list", "--web"], "choose one"),
    ],
)
def test_a_wrong_flag_exits_2_with_its_cause(arguments, cause):
    code, out = run("replay", *arguments)
    assert code == 2
    assert cause in out


def test_a_mistake_comes_with_the_position_before_it_and_a_step_can_be_asked_for(record_of):
    code, out = run("replay", record_of(BLUNDER), "--step", 1, lines="q\n")
    assert (code, re.findall(r"Step (\d) of 3", out)) == (0, ["1"])
    assert f'Before the mistake: fourfold solve "{BLUNDER.positions[0]}" --actions' in out
    assert re.findall(r"Step (\d+) of", run("replay", FIXTURE, "--step", 999)[1]) == ["24"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda line: line[:200] + "\n",
        lambda line: line[:200],
        lambda line: line[200:],
        lambda line: line[:200] + "\n" + line[200:],
        lambda line: "junk\n\n",
        lambda line: "\0" * len(line),
        lambda line: line.replace('"end"', '"and"'),
    ],
    ids=["cut", "cut-and-joined", "headless", "broken", "replaced", "zeroed", "malformed"],
)
def test_a_damaged_line_leaves_the_later_games_their_numbers(tmp_path, damage):
    first, second, third = FIXTURE.read_text().splitlines(keepends=True)
    (path := tmp_path / "games.jsonl").write_text(first + damage(second) + third + first)
    assert listed(path) == [record.number for record in read_records(path)] == [1, 3, 4]
    assert ReplayList(path).open(3).record == read_records(FIXTURE)[2]
    assert run("replay", path, "--game", 2)[0] == 2


@pytest.mark.parametrize("search", ["", "@4"])
def test_an_agent_is_found_however_its_path_is_spelt(record_of, search):
    path = record_of(*(dataclasses.replace(BLUNDER, agents=(f"runs/{run}{search}", "b")) for run in ("a", "b/")))
    for number, name in ((1, "runs/a/"), (1, "./runs/a"), (1, Path("runs/a").absolute()), (2, "runs/b")):
        assert listed(path, "--agent", f"{name}{search}") == [number]


@pytest.mark.parametrize("search", ["", "@2"])
def test_a_run_stands_for_the_checkpoints_that_eval_all_scored(tmp_path, monkeypatch, search):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        for steps in (10, 20):
            path = kept_checkpoint(Path("runs", name), steps)
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(FIXTURES / "checkpoint-v1-mlp.safetensors", path)
        flags = ("--all", "--against", "careful", "--games", 4, "--record", "games.jsonl")
        assert run("eval", f"runs/{name}{search}", *flags)[0] == 0
    shutil.rmtree("runs")

    for spelling in ("runs/a", "runs/a/", "./runs/a", ".\\runs\\a\\", "runs/a/checkpoints", tmp_path / "runs/a"):
        assert listed("games.jsonl", "--agent", f"{spelling}{search}") == list(range(1, 9))
    lost = [record.number for record in read_records("games.jsonl")[8:] if record.lost_by(record.subject)]
    losses = ReplayList(Path("games.jsonl"), losses=True, agent=f"runs/b{search}")
    assert list(losses.records) == lost
    assert losses.heading(losses.chosen) == f"{len(lost)} losses of runs/b{search}"
    everyone = ReplayList(Path("games.jsonl"))
    assert everyone.heading(everyone.losses).endswith(" losses of 4 agents")


def evaluated(*names):
    return [dataclasses.replace(BLUNDER, agents=("other", name)) for name in names]


@pytest.mark.parametrize(
    ("asked", "recorded", "numbers"),
    [
        ("logs", ["logs/best_model.zip", "logs-2/best_model.zip"], [1]),
        ("logs/", ["logs/rl_model_8_steps.zip", "logs/final.zip", "logs/older/final.zip"], [1, 2]),
        ("logs@4", ["logs/best_model.zip", "logs/best_model.zip@4"], [2]),
        ("runs/a", ["runs\\a\\checkpoints\\step-000000000010.safetensors", "runs\\b"], [1]),
        ("C:/runs/b", ["C:\\runs\\a", "C:\\runs\\b"], [2]),
        ("runs/a", ["runs/a/last.safetensors", "runs/a"], [2]),
        ("model", ["model.zip", "model-2.zip"], [1]),
        ("model.zip", ["model", "model-2"], [1]),
        ("~/a", [str(Path.home() / "a"), "a"], [1]),
        ("./mine.py:Slow", ["mine.py:Fast", "mine.py:Slow"], [2]),
        ("pretrained", ["pretrained-v0", "pretrained-v1", "pretrained-v1@4"], [2]),
        ("pretrained@4", ["pretrained-v1", "pretrained-v1@4"], [2]),
        ("pretrained #2", ["pretrained-v1", "pretrained-v1 #2"], [2]),
        ("greedy", ["./greedy", "Greedy"], [2]),
        ("x", ["x", "x #2"], [1]),
        ("./x/@4 #2", ["x@4", "x@4 #2", "x #2"], [2]),
    ],
)
def test_a_name_finds_the_agent_that_it_means(record_of, asked, recorded, numbers):
    assert listed(record_of(*evaluated(*recorded)), "--agent", asked) == numbers


@pytest.mark.parametrize(
    ("asked", "agents"),
    [
        ("./runs/a", ("runs/a", "runs/a/")),
        ("logs", ("logs.zip", "logs/best_model.zip")),
        ("models", ("models/dqn.zip", "models/ppo.zip")),
        ("runs/a", ("runs/a/best.safetensors", "runs/a/last.safetensors")),
    ],
)
@pytest.mark.parametrize("subject", [None, 0])
def test_a_name_that_could_mean_two_agents_is_refused_with_both(record_of, asked, agents, subject):
    path = record_of(dataclasses.replace(BLUNDER, agents=agents, subject=subject))
    code, out = run("replay", path, "--agent", asked)
    assert code == 2
    assert f"could mean 2 agents; name one: {', '.join(agents)}" in out
    assert listed(path, "--agent", agents[0]) == listed(path, "--agent", agents[1]) == [1]


@pytest.mark.parametrize("asked", ["runs", "runs/a@4", "runs/", "careful", "class", ""])
def test_a_name_of_no_agent_is_unknown(record_of, asked):
    names = ("runs/a/checkpoints/step-000000000010.safetensors", "careful/", "class/ann.py:make", "model.zip")
    code, out = run("replay", record_of(*evaluated(*names)), "--agent", asked)
    assert code == 2
    assert "unknown agent" in out


def test_names_that_differ_in_an_accent_give_different_gifs(record_of):
    pytest.importorskip("PIL.Image")
    games = ReplayList(record_of(*(dataclasses.replace(BLUNDER, agents=(name, "b")) for name in "öü")))
    assert draw_gif(games.open(1), 0) != draw_gif(games.open(2), 0)
