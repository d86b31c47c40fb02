"""Faults met by the real command, in processes of its own."""

import json
import os
import random
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from commands import COMMAND, assert_refused, run_here, run_process
from fourfold_lab.models.checkpoints import read_checkpoint

pytestmark = pytest.mark.slow

SMALL = ["--width", "16", "--envs", "16", "--eval-games", "4", "--eval-against", "random"]
each_algo = pytest.mark.parametrize(
    "algo", [["--algo", "ppo"], ["--algo", "alphazero", "--simulations", "4"]], ids=["ppo", "alphazero"]
)

#: The command, killed just before the Nth time that it puts a file or folder in place.
KILLED_AT_RENAME = """
import os, signal, sys
from fourfold_lab.cli import main
left = int(sys.argv.pop(1))
def watch(event, arguments):
    global left
    if event == "os.rename" and "killed-run" in str(arguments[1]):
        left -= 1
        if not left:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
main()
"""


def start(*arguments):
    return subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def steps_of(out):
    return read_checkpoint(out / "resume.safetensors").training["steps"]


def wait_for_progress(process, out, beyond=0):
    deadline = time.monotonic() + 300
    while not ((out / "resume.safetensors").exists() and steps_of(out) > beyond):
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.05)


def assert_evaluates_and_resumes(out):
    assert run_here("eval", out, "--against", "random", "--games", 4).returncode == 0
    before = steps_of(out)
    result = run_here("train", "quarto", "--out", out, "--resume", "--steps", before + 1)
    assert result.returncode == 0, result.stderr
    about = json.loads((out / "run.json").read_text())
    assert about["steps"] > before
    kept = [int(path.stem[5:]) for path in sorted((out / "checkpoints").iterdir())]
    assert kept == [int(line.split(",")[0]) for line in (out / "metrics.csv").read_text().splitlines()[1:]]
    assert read_checkpoint(out / "best.safetensors").training["steps"] == about["best_steps"]
    assert not list(out.rglob("*.partial"))


@pytest.mark.parametrize("rename", [2, 3, 5, 12, 13, 14, 15, 17])
def test_a_kill_in_the_middle_of_a_save(tmp_path, rename):
    out = tmp_path / "killed-run"
    arguments = ["train", "quarto", "--out", str(out), "--steps", "2000", "--evaluations", "4", *SMALL]
    assert subprocess.run([sys.executable, "-c", KILLED_AT_RENAME, str(rename), *arguments]).returncode == -9
    if rename <= 2:
        assert not out.exists()
    else:
        assert_evaluates_and_resumes(out)


@each_algo
def test_kills_at_random_moments(tmp_path, algo):
    out, delays, steps = tmp_path / "run", random.Random(0), 0
    for attempt in range(3):
        how = ["--resume"] if attempt else [*algo, *SMALL, "--steps", 500_000, "--evaluations", 1000]
        process = start("train", "quarto", "--out", out, *how)
        wait_for_progress(process, out, steps)
        time.sleep(delays.random() / 2)
        process.kill()
        process.communicate()
        steps = steps_of(out)
    assert_evaluates_and_resumes(out)


@each_algo
def test_ctrl_c_saves_and_a_second_trainer_is_kept_out(tmp_path, algo):
    out = tmp_path / "run"
    process = start("train", "quarto", "--out", out, "--minutes", 15, "--evaluations", 1000, *algo, *SMALL)
    try:
        wait_for_progress(process, out)
        assert_refused(run_here("train", "quarto", "--out", out, "--resume"), "another trainer")
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=60)
    finally:
        process.kill()
    assert process.returncode == 130
    assert "Traceback" not in stderr
    assert f"{steps_of(out):,} steps" in stdout
    assert_evaluates_and_resumes(out)


@each_algo
def test_a_full_disk_leaves_the_earlier_checkpoints_whole(tmp_path, algo):
    out = tmp_path / "run"
    assert run_here("train", "quarto", "--out", out, "--steps", 1, *algo, *SMALL).returncode == 0
    before = {path: path.read_bytes() for path in out.rglob("*.safetensors")}

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    result = run_process(
        "train", "quarto", "--out", out, "--resume", "--steps", 5000, preexec_fn=fill_disk, env=environment
    )
    assert_refused(result, "cannot write", "resume.safetensors")
    assert {path: path.read_bytes() for path in out.rglob("*.safetensors")} == before
    assert_evaluates_and_resumes(out)


def test_self_play_gives_the_same_weights_on_any_number_of_workers(tmp_path):
    settings = [
        "--algo",
        "alphazero",
        "--simulations",
        "4",
        "--envs",
        "300",
        "--steps",
        "5000",
        "--eval-games",
        "2",
        "--evaluations",
        "1",
    ]
    for workers in (1, 2):
        result = run_process("train", "quarto", "--out", tmp_path / str(workers), "--workers", workers, *settings)
        assert result.returncode == 0, result.stderr
    one, two = (read_checkpoint(tmp_path / name / "last.safetensors").weights for name in "12")
    assert all(np.array_equal(one[name], two[name]) for name in one)
