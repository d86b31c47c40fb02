"""The package as users get it: from a wheel, an sdist or git, in a clean environment outside the checkout."""

import contextlib
import functools
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import fourfold
from paths import ROOT

# One process runs them all, so that the environment is made once.
pytestmark = pytest.mark.xdist_group("installs")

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
        run(sys.executable, *PIP_INSTALL[:2], "--python", self.scripts / "python", *PIP_INSTALL[2:], requirement)

    def run(self, program, *arguments, **settings):
        return run(self.scripts / program, *arguments, cwd=self.folder, **settings)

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


@functools.cache
def needed_by(name, extra=""):
    """Return the installed distributions that a package needs with an extra, directly or not."""
    wanted = [
        each
        for each in map(Requirement, metadata.requires(name) or ())
        if not each.marker or each.marker.evaluate({"extra": extra})
    ]
    return {
        found for each in wanted for own in each.extras or [""] for found in (each.name, *needed_by(each.name, own))
    }


@pytest.fixture(scope="module")
def with_extra(source, tmp_path_factory):
    """Return the variables that lend an environment just what an extra brings, which is too large to install again."""

    def lend(extra):
        folder, project = tmp_path_factory.mktemp(extra), tomllib.loads((source / "pyproject.toml").read_text())
        direct = [Requirement(line).name for line in project["project"]["optional-dependencies"][extra]]
        for lent in map(metadata.distribution, {name for own in direct for name in (own, *needed_by(own))}):
            for top in {file.parts[0] for file in lent.files} - {"..", "__pycache__"}:
                with contextlib.suppress(FileExistsError):
                    (folder / top).symlink_to(lent.locate_file(top))
        return {"PYTHONPATH": str(folder)}

    return lend


@pytest.fixture(scope="module")
def installed(source, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("installed") / "venv", next(source.glob("dist/*.whl")))
    # The machine code depends only on the sources, so what the checkout has compiled need not be compiled again.
    for compiled in (path for folder in ("envs", "training") for path in (ROOT / folder).rglob("*.nbc")):
        copy = environment.packages.joinpath(*compiled.relative_to(ROOT).parts[1:])
        if copy.parent.parent.is_dir():
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(compiled, copy)
    yield environment
    shutil.rmtree(environment.folder)


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "sdist", "git"])
def test_every_file_of_both_packages_is_installed_and_nothing_else(source, tmp_path, origin):
    def files(package):
        found = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        return {path.relative_to(package).as_posix(): path.stat().st_size for path in found}

    wheel, sdist = (next(source.glob(pattern)) for pattern in ("dist/*.whl", "dist/*.tar.gz"))
    requirement = {"wheel": wheel, "sdist": sdist, "git": f"git+{source.as_uri()}"}[origin]
    run(sys.executable, *PIP_INSTALL, "--no-deps", "--target", tmp_path, requirement)
    for package in (source / "envs" / "fourfold", source / "training" / "fourfold_lab"):
        assert files(tmp_path / package.name) == files(package)
        assert "py.typed" in files(package)
    about = next(tmp_path.glob("fourfold-*.dist-info"))
    assert {path.name for path in tmp_path.iterdir()} == {"bin", "fourfold", "fourfold_lab", about.name}
    for name in ("METADATA", "entry_points.txt"):
        assert (about / name).read_bytes() == zipfile.ZipFile(wheel).read(f"{about.name}/{name}")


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
        ("train", f"eval {ROOT / 'tests/fixtures/maskable-ppo-0.3.0.zip'}"),
        ("onnx", f"eval {ROOT / 'tests/fixtures/export-v1.onnx'}"),
        ("web", "play quarto --web --against random"),
        ("ray", "eval random --game quarto --ray local"),
    ],
    ids=["train", "zip", "onnx", "web", "ray"],
)
def test_a_missing_extra_gives_one_line(installed, extra, command):
    done = installed.run("fourfold", *command.split(" ", 1 if "fixtures" in command else -1), code=2)
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1
    assert f"[{extra}]" in done.stderr
    assert "pip install" in done.stderr


@pytest.mark.slow
def test_an_agent_trains_and_is_evaluated(installed, with_extra):
    arguments = ["--steps", "20000", "--evaluations", "1", "--eval-against", "random", "--out", "run"]
    installed.run("fourfold", "train", "quarto", *arguments, **with_extra("train"))
    assert installed.json("eval", "run", "--against", "random", "--games", "200")["results"][0]["score"] > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("game", ["quarto", "uno-quatro"])
def test_the_pretrained_agents_play_without_torch(installed, game):
    arguments = ["--game", game, "--against", "greedy", "--games", "60"]
    assert installed.json("eval", "pretrained@8", *arguments)["results"][0]["score"] > 0.6


@pytest.mark.slow
def test_exploit_and_onnx_need_no_torch(installed, with_extra):
    assert installed.json("exploit", "pretrained-v0", "--game", "quarto", "--games", "4")["wins"] >= 3
    found = installed.json("eval", ROOT / "tests/fixtures/export-v1.onnx", "--games", "2", **with_extra("onnx"))
    assert found["game"] == "quarto"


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
