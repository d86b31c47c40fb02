"""Faults met by the real command, in processes of its own."""

import json
import os
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from commands import COMMAND, assert_refused, run_here, run_process
from fourfold_lab.models.checkpoints import read_checkpoint

pytestmark = pytest.mark.slow

SMALL = ["--width", "16", "--n-envs", "16", "--eval-games", "4", "--eval-against", "random"]
ALGOS = {"ppo": ["--algo", "ppo"], "alphazero": ["--algo", "alphazero", "--num-simulations", "4"]}

RENAMES = 17
#: The command, killed just before the last of those times that it puts a file or folder in place. Before each one it
#: copies what is on the disk, which is just what a kill at that moment would leave.
KILLED_AT_RENAME = f"""
import os, shutil, signal, sys
from fourfold_lab.cli import main
renames = 0
def watch(event, arguments):
    global renames
    if event == "os.rename" and "killed-run" in str(arguments[1]):
        renames += 1
        shutil.copytree("live", str(renames))
        if renames == {RENAMES}:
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


def test_a_kill_in_the_middle_of_a_save(tmp_path):
    (tmp_path / "live").mkdir()
    arguments = ["train", "quarto", "--out", "live/killed-run", "--steps", "2000", "--evaluations", "4", *SMALL]
    assert subprocess.run([sys.executable, "-c", KILLED_AT_RENAME, *arguments], cwd=tmp_path).returncode == -9
    runs = [tmp_path / str(moment) / "killed-run" for moment in (*range(1, RENAMES), "live")]
    assert [out.exists() for out in runs[:2]] == [False, False]
    for out in runs[2:]:
        assert_evaluates_and_resumes(out)


@pytest.mark.parametrize("algo", ALGOS)
def test_a_run_outlasts_kills_and_ctrl_c_and_keeps_a_second_trainer_out(tmp_path, algo):
    out, delays, steps = tmp_path / "run", random.Random(0), 0
    for how in ([*ALGOS[algo], *SMALL, "--steps", 500_000, "--evaluations", 1000], ["--resume"]):
        process = start("train", "quarto", "--out", out, *how)
        try:
            wait_for_progress(process, out, steps)
            time.sleep(delays.random() / 2)
        finally:
            process.kill()
        process.communicate()
        steps = steps_of(out)
    assert_evaluates_and_resumes(out)

    steps = steps_of(out)
    process = start("train", "quarto", "--out", out, "--resume", "--minutes", 15)
    try:
        wait_for_progress(process, out, steps)
        assert_refused(run_here("train", "quarto", "--out", out, "--resume"), "another trainer")
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=60)
    finally:
        process.kill()
    assert process.returncode == 130
    assert "Traceback" not in stderr
    assert f"{steps_of(out):,} steps" in stdout
    assert_evaluates_and_resumes(out)


def test_a_full_disk_leaves_the_earlier_checkpoints_whole(tmp_path):
    """The loop saves for every trainer, so one of them is enough."""
    resource = pytest.importorskip("resource", reason="Windows has no limit on the size of files")
    out = tmp_path / "run"
    assert run_here("train", "quarto", "--out", out, "--steps", 1, *ALGOS["alphazero"], *SMALL).returncode == 0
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
    settings = [*ALGOS["alphazero"], "--n-envs", 300, "--steps", 5000, "--eval-games", 2, "--evaluations", 1]
    for workers in (1, 2):
        result = run_here("train", "quarto", "--out", tmp_path / str(workers), "--workers", workers, *settings)
        assert result.returncode == 0, result.stderr
    one, two = (read_checkpoint(tmp_path / name / "last.safetensors").weights for name in "12")
    assert all(np.array_equal(one[name], two[name]) for name in one)
