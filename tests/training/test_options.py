"""No flag or keyword is lost: each has its effect, or a warning says that it has none."""

import json
import shutil
import signal
import subprocess
import sys
import time
import tomllib

import pytest

import fourfold
from commands import COMMAND, assert_refused, run_here
from fourfold_lab import VersusVecEnv, network, save_checkpoint, train
from paths import FIXTURES

ZIP, ONNX = FIXTURES / "maskable-ppo-quarto.zip", FIXTURES / "export-v1.onnx"
RUN = FIXTURES / "released" / "0.2.0" / "run-alphazero"
SMALL = {"steps": 1, "n_envs": 4, "eval_games": 2, "eval_against": "random"}
COMMANDS = {
    "eval": ("--against", "random", "--games", 2, "--game", "quarto"),
    "tournament": ("random", "--games", 2, "--game", "quarto"),
    "compare": ("--against", "random", "--games", 4, "--game", "quarto"),
    "exploit": ("--games", 2, "--budget", 0, "--game", "quarto"),
    "grade": ("--positions", "late.txt"),
}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "late.txt").write_text("5cb./12e6/.9ad/.847 f")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_output_has_the_warning_of_a_flag_without_effect(command, tmp_path, caplog):
    arguments = (command, "greedy", *COMMANDS[command], "--sample", "--device", "cuda", "--vecnormalize", "late.txt")
    warnings = json.loads(run_here(*arguments, "--json", "--report", "page.html").stdout)["warnings"]
    assert [text.split()[0] for text in warnings] == ["--sample", "--device", "--vecnormalize"]
    for output in (run_here(*arguments).stdout, (tmp_path / "page.html").read_text("utf-8"), caplog.text):
        assert all(text in output for text in warnings)


@pytest.mark.parametrize(
    ("agent", "unused"),
    [
        ("pretrained", ["--vecnormalize"]),
        ("pretrained@2", ["--sample", "--vecnormalize"]),
        (RUN / "last.safetensors", ["--vecnormalize"]),
        (RUN.with_name("plain-ppo.zip"), ["--vecnormalize"]),
        (ONNX, ["--device", "--vecnormalize"]),
    ],
    ids=["pretrained", "search", "run", "zip", "onnx"],
)
def test_each_kind_of_agent_says_which_options_it_has_no_use_for(agent, unused, caplog):
    fourfold.agent(agent, "quarto", sample=True, device="auto", vecnormalize="late.txt", trust_code=True)
    assert [record.message.split()[0] for record in caplog.records] == unused


@pytest.mark.parametrize(
    ("settings", "unused"),
    [
        ({"network": "own_networks:Net", "width": 64, "depth": 3}, ["width", "depth"]),
        ({"network": "mlp", "features": 2}, ["features"]),
        ({"against": "greedy", "baselines": "random", "past_share": 0.5}, ["baselines", "past_share"]),
        ({"positions": "late.txt", "opening": 3}, ["opening"]),
        ({"sample": True, "pool_size": 4}, ["sample", "pool_size"]),
        ({"baseline_share": 1, "past_share": 0.5}, ["past_share"]),
        ({"baselines": "", "baseline_share": 0.5}, ["baseline_share"]),
        ({"against": "greedy", "sample": True}, ["--sample"]),
        ({"against": "pretrained", "sample": True, "width": 8}, []),
    ],
)
def test_training_says_which_settings_have_no_effect(settings, unused, caplog):
    run = train("quarto", "run", **SMALL, **settings)
    assert [record.message.split()[0] for record in caplog.records] == unused
    assert ("width" in tomllib.loads((run.path / "settings.toml").read_text())) == ("depth" not in unused)


@pytest.mark.slow
def test_other_keywords_without_effect_are_pointed_out(caplog):
    module = network("own_networks:Net", "quarto", width=64)
    save_checkpoint(network("mlp", "quarto"), "quarto", "saved", network="own_networks:Net")
    VersusVecEnv("quarto", 2, random_openings=True, positions=["0.../..../..../.... 1"])
    run_here("book", "--workers", 2)
    assert module.architecture.is_factory
    assert caplog.text.count("no effect here") == 4


def test_baselines_may_be_objects_and_files_that_need_trust():
    class Counting:
        calls = 0

        def act(self, observations, masks):
            self.calls += 1
            return masks.argmax(axis=1)

    save_checkpoint(network("own_networks:Net", "quarto"), "quarto", "own.safetensors")
    counting, settings = Counting(), SMALL | {"n_envs": 16, "baseline_share": 1.0}
    with pytest.raises(ValueError, match="--trust-code"):
        train("quarto", "run", baselines=[counting, "own.safetensors"], **settings)
    run = train("quarto", "run", baselines=[counting, "own.safetensors"], trust_code=True, **settings)
    assert run.settings.baselines == "<Counting>,own.safetensors"
    assert counting.calls > 0


@pytest.mark.parametrize("rivals", ["pretrained", "pretrained,pretrained-v0", "pretrained-v0,pretrained@2"])
def test_the_same_command_resumes(rivals):
    command = ("train", "quarto", "--init", "pretrained-v0", "--eval-against", rivals, "--out", "run")
    for more in (("--steps", 0), ("--steps", 1, "--resume")):
        assert run_here(*command, "--n-envs", 4, "--eval-games", 2, *more).returncode == 0


def test_a_file_is_told_by_its_contents(tmp_path):
    for source, name in (
        (ZIP, "gamma_0.99"),
        (ZIP, "a.safetensors"),
        (ONNX, "b.zip"),
        (RUN / "best.safetensors", "c.onnx"),
    ):
        shutil.copy(source, name)
        assert type(fourfold.agent(name).network) is type(fourfold.agent(source).network)
    for name in ("logged", "lr@3", "run:final"):
        shutil.copy(ZIP, f"{name}.zip")
    (tmp_path / "logged").mkdir()
    assert fourfold.agent("logged").name == fourfold.agent("lr@3").name == fourfold.agent("run:final").name == "network"


def test_traps_are_played_under_their_own_rules_only():
    traps = FIXTURES / "released" / "0.2.0" / "traps-squares.tsv"
    for command in (
        ("eval", "greedy", "--game", "quarto", "--games", 2),
        ("grade", "greedy"),
        ("train", "quarto", "--steps", 0),
    ):
        assert_refused(run_here(*command, "--positions", traps), "squares=True", "--squares")
    assert (
        run_here("eval", "greedy", "--game", "quarto", "--games", 2, "--positions", traps, "--squares").returncode == 0
    )


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
@pytest.mark.parametrize(
    "arguments",
    [("quarto", "--games", 10**5, "--workers", 2, "--record", "games"), ("uno-quatro", "--minutes", 5)],
    ids=["playing", "training"],
)
def test_sigterm_acts_as_ctrl_c(arguments, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    # `timeout` hands the signal on to the command, and then to its whole group.
    command = ["timeout", 300, *COMMAND, "exploit", "greedy", "--json", "--game", *arguments]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        while process.poll() is None and not (
            list(scratch.glob("*/rival/run.json"))
            or sum(file.read_text().count("\n") for file in tmp_path.glob("games")) > 20
        ):
            time.sleep(0.1)
        process.send_signal(signal.SIGTERM)
        printed = process.communicate()[0]
    assert process.returncode == 130
    assert not list(scratch.glob("fourfold-*"))
    if "--record" in arguments:
        assert json.loads(printed)["games"] >= 20
