"""The package as users get it: from a wheel, an sdist or git, in a clean environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import fourfold
from paths import ROOT

PIP_INSTALL = ["-m", "pip", "install", "--quiet", "--no-compile", "-c", ROOT / "constraints.txt"]
BASE_JOB = """
import importlib.util, sys
import fourfold, gymnasium
assert fourfold.__file__.startswith(sys.prefix)
assert importlib.util.find_spec("torch") is None
env = fourfold.env("uno-quatro", players=3, on_illegal="raise")
env.reset(seed=0)
for name in env.agent_iter():
    view, _, terminated, truncated, _ = env.last()
    env.step(None if terminated or truncated else view["action_mask"].argmax())
assert gymnasium.make("fourfold/Quarto-v0", opponent="greedy", seat=1).reset(seed=0)[1]["action_mask"].sum() == 16
"""


def run(*command, cwd=None, code=0, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")} | variables
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=1200)
    assert done.returncode == code, done.stderr[-3000:]
    return done


class Environment:
    """A new virtual environment, whose commands run in a folder of its own."""

    def __init__(self, folder, requirement):
        venv.create(folder, clear=True, symlinks=os.name != "nt")
        self.folder = folder
        paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
        self.scripts, self.packages = Path(paths["scripts"]), Path(paths["purelib"])
        self.run("python", "-m", "ensurepip")
        self.run("python", *PIP_INSTALL, requirement)

    def run(self, program, *arguments, **settings):
        cache = str(self.folder.with_name("compiled"))
        return run(self.scripts / program, *arguments, cwd=self.folder, NUMBA_CACHE_DIR=cache, **settings)

    def json(self, *arguments, **settings):
        return json.loads(self.run("fourfold", *arguments, "--json", **settings).stdout)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the checkout's files as they are now, with its wheel and sdist built."""
    folder = tmp_path_factory.mktemp("source")
    for name in run("git", "ls-files", "-coz", "--exclude-standard", cwd=ROOT).stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "-m", "All files"]):
        run("git", *arguments, cwd=folder)
    run(sys.executable, "-m", "build", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def with_train_extra(source, tmp_path_factory):
    """The variables that lend an environment what the train extra brings, which is too large to install for each."""
    lender = Environment(tmp_path_factory.mktemp("train") / "venv", f"{next(source.glob('dist/*.whl'))}[train]")
    lender.run("python", "-m", "pip", "uninstall", "--yes", "fourfold")
    yield {"PYTHONPATH": str(lender.packages)}
    shutil.rmtree(lender.folder)


@pytest.fixture(scope="module", params=["wheel", "sdist", "git"])
def installed(request, source, tmp_path_factory):
    requirement = {
        "wheel": next(source.glob("dist/*.whl")),
        "sdist": next(source.glob("dist/*.tar.gz")),
        "git": f"git+{source.as_uri()}",
    }[request.param]
    # Each takes the place of the last, so that code is compiled only once.
    environment = Environment(tmp_path_factory.getbasetemp() / "installed" / "venv", requirement)
    yield environment
    shutil.rmtree(environment.folder)


@pytest.mark.slow
def test_every_file_of_both_packages_is_installed_and_nothing_else(installed, source):
    def files(package):
        found = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        return {path.relative_to(package).as_posix(): path.stat().st_size for path in found}

    for package in (source / "envs" / "fourfold", source / "training" / "fourfold_lab"):
        assert files(installed.packages / package.name) == files(package)
        assert "py.typed" in files(package)
    record = next(installed.packages.glob("fourfold-*.dist-info")) / "RECORD"
    tops = {line.split("/")[0] for line in record.read_text().splitlines()}
    assert tops == {"..", "fourfold", "fourfold_lab", record.parent.name}


@pytest.mark.slow
def test_the_base_install_plays_solves_and_evaluates_without_torch(installed):
    installed.run("python", "-c", BASE_JOB)
    evaluation = installed.json("eval", "careful", "--game", "quarto", "--games", "600", "--workers", "2")
    assert [result["score"] > 0.9 for result in evaluation["results"]] == [True, True, False]
    opening = installed.json("solve", "0.../..../..../.... 1")
    assert (opening["value"], opening["nodes"]) == (0, 0)  # No search, so the book gave it.
    assert installed.json("grade", "random")["agent"] == "random"
    assert installed.run("python", "-m", "fourfold_lab", "--version").stdout == f"fourfold {fourfold.__version__}\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("extra", "command"),
    [
        ("train", "train quarto"),
        ("train", f"eval {ROOT / 'tests/fixtures/maskable-ppo-quarto.zip'}"),
        ("web", "play quarto --web --against random"),
        ("ray", "eval random --game quarto --ray local"),
    ],
    ids=["train", "zip", "web", "ray"],
)
def test_a_missing_extra_gives_one_line(installed, extra, command):
    done = installed.run("fourfold", *command.split(" ", 1 if "zip" in command else -1), code=2)
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1
    assert f"[{extra}]" in done.stderr
    assert "pip install" in done.stderr


@pytest.mark.slow
def test_an_agent_trains_and_is_evaluated(installed, with_train_extra):
    installed.run(
        "fourfold", "train", "quarto", "--steps", "20000", "--evaluations", "1", "--out", "run", **with_train_extra
    )
    evaluation = installed.json("eval", "run", "--against", "random", "--games", "200", **with_train_extra)
    assert evaluation["results"][0]["score"] > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("game", ["quarto", "uno-quatro"])
def test_the_pretrained_weights_are_included(installed, with_train_extra, game):
    arguments = ["--game", game, "--against", "greedy", "--games", "100"]
    assert installed.json("eval", "pretrained", *arguments, **with_train_extra)["results"][0]["score"] > 0.6


def test_the_module_runs_as_the_command():
    assert run(sys.executable, "-m", "fourfold_lab", "--version").stdout == f"fourfold {fourfold.__version__}\n"


@pytest.mark.parametrize(("typed", "offered"), [("fourfold ev", "eval"), ("fourfold eval --work", "--workers")])
def test_the_shell_completes_commands_and_flags(typed, offered):
    variables = {"_FOURFOLD_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert run(sys.executable, "-m", "fourfold_lab", **variables).stdout.split() == [offered]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_completion_script_loads_into_bash():
    # The last command keeps bash from handing its process over, so that it can be found as the calling shell.
    script = 'script=$("$0" -m fourfold_lab --show-completion) && eval "$script" && complete -p fourfold'
    assert "_fourfold_completion" in run("bash", "-c", script, sys.executable).stdout
