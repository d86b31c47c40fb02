"""Entrants that fail, under `--on-fault forfeit` and `--move-time`."""

import json
import signal
import subprocess
import time

import psutil
import pytest

from commands import COMMAND, assert_refused, run_here
from fourfold import FourfoldError
from fourfold.agents import specs
from fourfold_lab import evaluate, tournament
from fourfold_lab.evaluation import entrants
from fourfold_lab.evaluation.records import read_records

PLAYER = """import ctypes, os, random, subprocess, sys, time
class make:
    def __init__(self, game, seed): self.random = random.Random(seed)
    def choose(self, observation, action_mask):
        {}
        return self.random.choice(action_mask.nonzero()[0].tolist())
"""
#: Each entrant's slip, and the kind of fault that it is.
FAULTS = {
    "syntax": ("def", "load"),
    "raises": ("1 / 0", "error"),
    "exits": ("sys.exit(1)", "error"),
    "illegal": ("return 99", "illegal"),
    "mumbles": ("return 'no idea'", "illegal"),
    "dies": ("os._exit(0)", "died"),
    "loops": ("sum(range(10**18))", "timeout"),
    "prints": ("while True: print('x' * 999)", "timeout"),
}


@pytest.fixture
def entrant(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, line="pass", folder="class"):
        (tmp_path / folder / name).mkdir(parents=True)
        (tmp_path / folder / name / "agent.py").write_text(PLAYER.format(line))
        return f"{folder}/{name}/agent.py:make"

    return write


@pytest.mark.slow
def test_a_field_plays_on_and_the_sound_ones_games_are_unchanged(entrant, tmp_path):
    before = set(psutil.Process().children(recursive=True))
    for name, (line, _) in FAULTS.items():
        entrant(name, line)
    for name in ("alice", "zoe"):
        entrant(name)
        entrant(name, folder="sound")
    flags = "--game", "quarto", "--on-fault", "forfeit", "--move-time", 0.2, "--games", 6, "--json"
    done = run_here("tournament", "class/*/agent.py:make", *flags, "--record", "games", "--report", "field.html")
    assert (done.returncode, "xxx" in done.stderr) == (0, False)
    field = json.loads(done.stdout)
    faults = {fault["agent"]: fault for fault in field["faults"]}
    assert {name: fault["kind"] for name, fault in faults.items()} == {name: kind for name, (_, kind) in FAULTS.items()}
    assert all(fault["games"] >= 12 and field["cross_table"]["zoe"][name] == 1 for name, fault in faults.items())
    for name in ("syntax", "raises"):
        assert f"{name}/agent.py, line 5" in faults[name]["message"]
    assert 0 < field["move_seconds"]["alice"] < 0.2
    assert "ZeroDivisionError" in (tmp_path / "field.html").read_text("utf-8")
    assert "forfeit" in run_here("replay", "games", "--list").stdout
    assert not [
        each for each in set(psutil.Process().children(recursive=True)) - before if "tracker" not in str(each.cmdline())
    ]

    (alone,) = json.loads(run_here("tournament", "sound/*/agent.py:make", *flags).stdout)["results"]
    (among,) = (each for each in field["results"] if (each["agent"], each["opponent"]) == ("alice", "zoe"))
    assert among == alone


@pytest.mark.parametrize("players", [2, 3])
def test_a_fault_costs_one_game_and_a_hopeless_entrant_is_given_up(entrant, tmp_path, players):
    count = "make.n = getattr(make, 'n', 0) + 1; assert make.n != 2"
    once, always = entrant("once", count), entrant("always", "open('asked', 'a').write('x'); 1 / 0")
    result = evaluate(once, "uno-quatro", ["random", always], games=12, on_fault="forfeit", players=players)
    assert result.results[0].forfeits == 1
    assert (tmp_path / "asked").read_text() == "xxx"
    assert result.results[1].wins == 12
    assert "ZeroDivisionError" in str(result)
    assert [always in text and "unplayed" in text for text in result.warnings] == [True]


@pytest.mark.slow
def test_a_flaky_entrant_plays_on_and_its_fault_names_the_true_position(entrant, tmp_path):
    entrant("flaky", "make.n = getattr(make, 'n', 0) + 1; assert not 300 <= make.n < 303")
    result = evaluate("random", "uno-quatro", "class/*/agent.py:make", games=80, on_fault="forfeit", record="games")
    ((name, _, games, message),) = result.faults
    assert (name, games, result.warnings) == ("flaky", 3, ())
    lost = next(record for record in read_records("games") if record.end == "forfeited")
    assert lost.positions[-2] in message


def test_our_own_agents_are_not_on_the_clock():
    assert not evaluate("pretrained", "quarto", "greedy", games=2, move_time=1e-9, on_fault="forfeit").faults


def test_a_plug_in_that_is_named_like_a_baseline_is_on_the_clock(monkeypatch):
    monkeypatch.setattr(specs, "entry_points", lambda group: ["a loader"])
    assert not specs.parse_agent("greedy2").is_ours


def test_two_hopeless_entrants_are_both_given_up(entrant, tmp_path):
    tournament(
        [entrant(name, "open('asked', 'a').write('x'); 1 / 0") for name in "ab"], "quarto", 40, on_fault="forfeit"
    )
    assert (tmp_path / "asked").read_text() == "x" * 6


def test_without_forfeits_a_fault_is_an_error_as_ever(entrant):
    assert_refused(run_here("eval", entrant("a", "1 / 0"), "--game", "quarto"), "ZeroDivisionError")
    assert_refused(
        run_here("eval", entrant("b", "time.sleep(9)"), "--game", "quarto", "--move-time", 0.1), "more than 0.1 s"
    )
    assert_refused(run_here("eval", "carefull", "--game", "quarto", "--on-fault", "forfeit"), "Did you mean")
    for flag, value in (("--on-fault", "lose"), ("--move-time", 0), ("--move-time", "nan")):
        assert_refused(run_here("eval", "random", "--game", "quarto", flag, value), flag[2:].replace("-", "_"))


def test_a_missing_or_damaged_file_is_a_fault_of_loading(tmp_path):
    (tmp_path / "cut.zip").write_bytes(b"PK")
    field = tournament([tmp_path / "cut.zip", f"{tmp_path}/none.py:make", "random"], "quarto", 2, on_fault="forfeit")
    assert [fault.kind for fault in field.faults] == ["load"] * 2
    assert field.ratings[0].agent == "random"


@pytest.mark.slow
def test_starting_and_compiling_have_a_limit_of_their_own(entrant, tmp_path, monkeypatch):
    name = entrant(
        "slow",
        "self.f = getattr(self, 'f', None) or __import__('numba').njit(lambda x: x.argmax()); self.f(observation)",
    )
    with (tmp_path / "class/slow/agent.py").open("a") as file:
        file.write("time.sleep(1)")
    assert not evaluate(name, "quarto", "random", games=2, move_time=0.25).faults
    dawdler = entrant("dawdler")
    with (tmp_path / "class/dawdler/agent.py").open("a") as file:
        file.write("    def start(self, seat): time.sleep(0.5)")
    assert not evaluate(dawdler, "quarto", "random", games=2, move_time=0.25).faults
    with pytest.raises(FourfoldError, match=r"more than 0\.25 s"):
        evaluate(dawdler, "quarto", "random", games=4, move_time=0.25)
    monkeypatch.setattr(entrants, "START_SECONDS", 0.5)
    with pytest.raises(FourfoldError, match=r"more than 0\.5 s"):
        evaluate(name, "quarto", "random", games=2, move_time=9)


@pytest.mark.slow
@pytest.mark.parametrize(("stop", "workers"), [(signal.SIGINT, 1), (signal.SIGINT, 2), (signal.SIGTERM, 1)])
def test_ctrl_c_names_the_thinker_and_no_process_outlives_the_command(entrant, tmp_path, stop, workers):
    name = entrant("stuck", "subprocess.Popen(['sleep', '99']); open('thinking', 'w'); sum(range(10**18))")
    arguments = ["eval", name, "--game", "quarto", "--move-time", "99", "--workers", str(workers)]
    command = subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True)
    while not (tmp_path / "thinking").exists():
        assert command.poll() is None
        time.sleep(0.05)
    children = psutil.Process(command.pid).children(recursive=True)
    command.send_signal(stop)
    assert name in command.communicate(timeout=30)[1]
    assert command.returncode == 130
    assert not [each for each in psutil.wait_procs(children, 5)[1] if each.status() != psutil.STATUS_ZOMBIE]
