"""No command destroys a user's file, or loses a result that it has."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from commands import COMMAND, assert_refused, run_here
from fourfold.core.errors import AgentError
from fourfold_lab import evaluate
from fourfold_lab.evaluation.records import read_records
from paths import FIXTURES

EVAL = "eval greedy --game quarto --games 4 --against random"
AGENTS = """
import ctypes, os

class First:
    def __init__(self, game, seed):
        pass

    def act(self, observations, masks):
        self.misbehave()
        return masks.argmax(axis=1)

class Fails(First):
    def misbehave(self):
        raise TimeoutError("no answer")

class Interrupts(First):
    def misbehave(self):
        raise KeyboardInterrupt

class SpoilsRecord(First):
    def misbehave(self):
        with open("games.jsonl", "w") as file:
            file.write("notes")

class Wanders(First):
    def __init__(self, game, seed):
        os.chdir("elsewhere")

    def seed(self, seed):
        pass

    def misbehave(self):
        assert os.getcwd().endswith("elsewhere")

class Shouts(First):
    def misbehave(self):
        os.write(1, b"raw")
        ctypes.CDLL(None).printf(b"buffered")
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "unruly.py").write_text(AGENTS)
    shutil.copytree(FIXTURES / "released" / "0.1.0" / "run-alphazero", tmp_path / "run")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def run(command):
    return run_here(*command.split())


def link_to(target):
    with contextlib.suppress(OSError):
        Path("link.html").symlink_to(target)
    if not Path("link.html").is_symlink():
        pytest.skip("this system makes no symbolic links")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (f"{EVAL} --report games.jsonl", "not an HTML page"),
        (f"{EVAL} --report run/best.safetensors", "not an HTML page"),
        (f"{EVAL} --report link.html", "not an HTML page"),
        (f"{EVAL} --record mine.csv", "not a game record"),
        (f"{EVAL} --csv mine.csv", "not a table that --csv wrote"),
        (f"{EVAL} --csv new --report ./new", "both the report and the csv"),
        (f"{EVAL} --positions mine.csv --csv mine.csv", "also an input"),
        ("eval run --all --csv run/metrics.csv", "not a table that --csv wrote"),
        ("tournament random unruly:Fails --game quarto --csv run", "it is a folder"),
        ("compare unruly:Fails --game quarto --csv mine.csv/table.csv", "not a writable folder"),
        (f"{EVAL} --record new --report ./new", "both the report and the record"),
        (f"{EVAL} --report mine.csv/page.html", "not a writable folder"),
        ("tournament random greedy --game quarto --report unruly.py", "not an HTML page"),
        ("grade random --positions mine.csv --report mine.csv", "also an input"),
        ("grade random --plot notes.png", "not a picture"),
        ("eval run --all --plot notes.png", "not a picture"),
    ],
)
def test_an_output_replaces_only_a_file_of_its_own_kind(command, words):
    shutil.copy(FIXTURES / "record-v2.jsonl", "games.jsonl")
    for name in ("mine.csv", "notes.png"):
        Path(name).write_text("..02/..e6/d.../.... 1\n")
    if "link.html" in command:
        link_to("games.jsonl")
    before = files()
    assert_refused(run(command), words)
    assert files() == before


@pytest.mark.parametrize(
    "command",
    [f"{EVAL} --record --report", f"{EVAL} --report --jsn", "play quarto --record --web", "grade a --plot --"],
)
def test_a_flag_is_never_taken_for_a_files_name(command):
    before = files()
    assert_refused(run(command), f"{command.split()[-2]} needs a value")
    assert files() == before


def test_a_report_is_replaced_through_its_link_and_keeps_its_mode():
    link_to("page.html")
    assert run(f"{EVAL} --report link.html").returncode == 0
    Path("page.html").chmod(0o640)
    assert run(f"{EVAL} --report link.html --seed 77").returncode == 0
    assert Path("link.html").is_symlink()
    assert "Seed 77" in Path("page.html").read_text("utf-8")
    assert sys.platform == "win32" or Path("page.html").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("second", "code", "finished", "cause"),
    [("Fails", 2, 1, "no answer"), ("Interrupts", 130, 1, "interrupted"), ("SpoilsRecord", 2, 3, "not a game record")],
)
def test_finished_scores_come_before_the_failure(second, code, finished, cause):
    result = run(f"{EVAL},unruly:{second},greedy --json --report page.html --record games.jsonl")
    document = json.loads(result.stdout)
    assert (result.returncode, len(document["results"])) == (code, finished)
    assert document["results"][0] == json.loads(run(f"{EVAL} --json").stdout)["results"][0]
    assert cause in document["failures"][0]
    first_section = Path("page.html").read_text("utf-8").split("<h2>")[1]
    assert first_section.startswith("Failure")
    assert cause in first_section


def test_python_finds_finished_scores_on_the_error():
    with pytest.raises(AgentError) as caught:
        evaluate("greedy", "quarto", "random,unruly:Fails", 4)
    assert caught.value.partial == evaluate("greedy", "quarto", "random", 4)
    with pytest.raises(AgentError) as caught:
        evaluate("unruly:Fails", "quarto", "random", 4)
    assert caught.value.partial is None


@pytest.mark.parametrize("players", [2, 3])
def test_a_tournament_that_fails_rates_those_who_played(players):
    result = run(f"tournament random greedy careful unruly:Fails --game uno-quatro --players {players} --games 6")
    ratings = result.stdout.partition("Cross table")[0]
    assert result.returncode == 2
    assert [name in ratings for name in ("random", "greedy", "careful", "unruly")] == [True, True, True, False]
    assert "no answer" in result.stdout


@pytest.mark.parametrize("damaged", [0, 1])
def test_all_scores_every_sound_checkpoint_whatever_else_fails(damaged):
    path = sorted(Path("run/checkpoints").iterdir())[damaged]
    path.write_bytes(path.read_bytes()[:100])
    Path("run/eval.png").mkdir()
    result = run("eval run --all --games 4 --against random --json")
    assert result.returncode == 2
    assert [each["steps"] for each in json.loads(result.stdout)["checkpoints"]] == [(37, 0)[damaged]]
    assert path.name in result.stderr
    assert "eval.png" in result.stderr


def test_all_keeps_the_part_of_a_checkpoint_that_was_scored():
    result = run("eval run --all --games 4 --against random,unruly:Interrupts")
    assert result.returncode == 130
    assert "step 0" in result.stdout
    assert Path("run/eval.png").read_bytes().startswith(b"\x89PNG")


def test_an_agent_that_changes_directory_moves_nothing(tmp_path):
    Path("elsewhere").mkdir()
    result = run("eval unruly:Wanders --against run --games 4 --report page.html --record games.jsonl")
    assert result.returncode == 0, result.stderr
    evaluate("unruly:Wanders", against="run", games=4, record="games.jsonl")
    assert Path.cwd() == tmp_path
    assert Path("page.html").exists()
    assert len(read_records("games.jsonl")) == 8
    assert not list(Path("elsewhere").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_writes_to_file_descriptor_1_stay_out_of_the_json(workers):
    command = f"{EVAL},unruly:Shouts --json --workers {workers}".split()
    result = subprocess.run([*COMMAND, *command], capture_output=True, text=True, check=True)
    assert len(json.loads(result.stdout)["results"]) == 2
    assert "raw" in result.stderr


@pytest.mark.slow
def test_a_closed_pipe_costs_no_report():
    reading, writing = os.pipe()
    os.close(reading)
    command = ["tournament", "random", "greedy", "--game", "quarto", "--games", "4", "--report", "page.html"]
    result = subprocess.run([*COMMAND, *command], stdout=writing, stderr=subprocess.PIPE, check=True)
    os.close(writing)
    assert result.stderr == b""
    assert "Cross table" in Path("page.html").read_text("utf-8")
