"""No flag or keyword is lost: each has its effect, or is refused."""

import json
import shutil
import signal
import subprocess
import sys
import time

import pytest

import fourfold
from commands import COMMAND, assert_refused, run_here
from fourfold_lab import evaluate, network, save_checkpoint, train
from paths import FIXTURES

ZIP, ONNX = FIXTURES / "maskable-ppo-0.3.0.zip", FIXTURES / "export-v1.onnx"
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


@pytest.mark.parametrize("flags", [("--sample",), ("--device", "cuda"), ("--vecnormalize", "none")], ids=str)
@pytest.mark.parametrize("command", COMMANDS)
def test_a_flag_without_effect_is_refused(command, flags):
    assert_refused(run_here(command, "greedy", *COMMANDS[command], *flags), f"{flags[0]} has no effect")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_output_has_a_warning(command, tmp_path, caplog):
    arguments = (command, ZIP, *COMMANDS[command], "--squares")
    (warning,) = json.loads(run_here(*arguments, "--json", "--report", "page.html").stdout)["warnings"]
    assert "now plays" in warning
    for output in (run_here(*arguments).stdout, (tmp_path / "page.html").read_text("utf-8"), caplog.text):
        assert "was trained on quarto-v0, and now plays quarto-v0 (squares=True)" in output


@pytest.mark.parametrize(
    ("agent", "unused"),
    [
        ("pretrained", ["vecnormalize"]),
        ("pretrained@2", ["sample", "vecnormalize"]),
        (RUN / "last.safetensors", ["vecnormalize"]),
        (RUN.with_name("plain-ppo.zip"), ["vecnormalize"]),
        (ONNX, ["device", "vecnormalize"]),
    ],
    ids=["pretrained", "search", "run", "zip", "onnx"],
)
def test_each_kind_of_agent_refuses_the_options_that_it_has_no_use_for(agent, unused):
    options = {"sample": True, "device": "auto", "vecnormalize": RUN.with_name("statistics.pkl")}
    game = "quarto" if isinstance(agent, str) else None
    for name in unused:
        with pytest.raises(fourfold.FourfoldError, match=f"{name} has no effect"):
            fourfold.agent(agent, game, trust_code=True, **{name: options.pop(name)})
    fourfold.agent(agent, game, **options)


@pytest.mark.parametrize(
    ("settings", "unused"),
    [
        ({"network": "own_networks:Net"}, {"width": 64}),
        ({"network": "mlp"}, {"features": 2}),
        ({"against": "greedy"}, {"baselines": "random"}),
        ({"positions": "late.txt"}, {"opening_actions": 3}),
        ({}, {"sample": True}),
        ({}, {"pool_size": 4}),
        ({"baseline_share": 1}, {"past_share": 0.5}),
        ({"baselines": ""}, {"baseline_share": 0.5}),
        ({"against": "greedy"}, {"sample": True}),
    ],
    ids=str,
)
def test_a_setting_without_effect_is_refused_as_a_keyword_and_not_in_a_file(settings, unused, tmp_path):
    ((name, value),) = unused.items()
    with pytest.raises(fourfold.FourfoldError, match=f"{name} has no effect"):
        train("quarto", "run", **SMALL, **settings, **unused)
    assert not (tmp_path / "run").exists()
    (tmp_path / "stored.toml").write_text(f"{name} = {json.dumps(value)}")
    assert train("quarto", "run", config="stored.toml", **SMALL, **settings).steps > 0
    assert train("quarto", "run", resume=True, trust_code=True).steps > 0


def test_other_keywords_without_effect_are_refused():
    with pytest.raises(fourfold.FourfoldError, match="width has no effect"):
        network("own_networks:Net", "quarto", width=64)
    with pytest.raises(fourfold.FourfoldError, match="has no effect"):
        save_checkpoint(network("mlp", "quarto"), "quarto", "saved", network="own_networks:Net")
    assert_refused(run_here("book", "--workers", 2), "no effect")
    assert_refused(run_here("replay", FIXTURES / "record-v2.jsonl", "--list", "--step", 2), "no effect")
    assert_refused(run_here("play", "quarto", "--web", "--no-colour"), "no effect")


def test_more_agents_than_the_limit_are_refused():
    with pytest.raises(fourfold.FourfoldError, match="at most 200 agents"):
        evaluate("random", "quarto", ["random"] * 201, games=2)
    with pytest.raises(fourfold.FourfoldError, match="from 0 to 200"):
        train("quarto", "run", against=["random"] * 201, **SMALL)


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
    assert run.settings.baselines == ("<Counting>", "own.safetensors")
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
