"""Two users' files never become one, whatever they are called."""

import builtins
import contextlib
import json
import pickle
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

import pytest

import fourfold
from commands import assert_refused, run_here, run_process
from fourfold_lab import evaluate, network, tournament

AGENT = """
    {top}

    class Agent:
        def __init__(self, game, seed):
            self.game, self.agents = game, {{}}

        def seed(self, seed):
            self.seed_value, self.agents = seed, {{}}

        def name_now(self):
            {late}
            return NAME

        def act(self, observations, masks):
            import fourfold

            name = self.name_now()
            agent = self.agents.setdefault(name, fourfold.agent(name, self.game, self.seed_value))
            return agent.act(observations, masks)
"""
#: How each entrant's code comes by the name of the baseline that it plays as: its two imports, and its other files.
LAYOUTS = {
    "itself": ("NAME = '{name}'", "", []),
    "helper": ("from helper import NAME", "", ["helper.py"]),
    "late": ("", "from helper import NAME", ["helper.py"]),
    "package": ("", "from parts.inner import NAME", ["parts/__init__.py", "parts/inner.py"]),
    "namespace": ("from pieces.inner import NAME", "", ["pieces/inner.py"]),
    "own path": ("import sys; sys.path.insert(0, __file__[:-8] + 'lib')", "from deep import NAME", ["lib/deep.py"]),
    "by name": ("import importlib; NAME = importlib.import_module('helper').NAME", "", ["helper.py"]),
}


def entrant(folder, name, layout, file="agent.py"):
    top, late, others = LAYOUTS[layout]
    files = {file: textwrap.dedent(AGENT).format(top=top.format(name=name), late=late)}
    for path, text in (files | dict.fromkeys(others, f"NAME = '{name}'")).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return f"{folder / file}:Agent"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def two_entrants(layout):
    return [entrant(Path(who), name, layout) for who, name in (("alice", "greedy"), ("bob", "random"))]


def lead(names, **settings):
    """Greedy's score against random, if each plays as itself."""
    return tournament(names, "quarto", 40, **settings).cross_table[names[0]][names[1]]


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "itself"])
def test_in_one_process_a_clash_of_helpers_is_refused_by_name(layout):
    alice, bob = two_entrants(layout)
    agent = fourfold.agent(alice, "quarto")
    helper = LAYOUTS[layout][2][0].removeprefix("lib/").removesuffix(".py").partition("/")[0]
    with pytest.raises(fourfold.FourfoldError, match=f" {helper}\\b.*alice"):
        fourfold.agent(bob, "quarto")
    assert agent.name_now() == "greedy"


def test_in_one_process_files_of_one_name_stay_two():
    agents = [fourfold.agent(name, "quarto") for name in two_entrants("itself")]
    assert [agent.name_now() for agent in agents * 2] == ["greedy", "random"] * 2
    assert vars(sys.modules[type(agents[0]).__module__])["__builtins__"] is vars(builtins)


def test_folders_play_in_a_process_each_and_batched_as_they_would_alone(monkeypatch):
    late = "import pickle; pickle.dumps(Agent); NAME = importlib.import_module('hel' + 'per').NAME"
    monkeypatch.setitem(LAYOUTS, "dynamic", ("import importlib", late, ["helper.py"]))
    alice, bob = two_entrants("dynamic")
    (apart,) = evaluate(alice, "uno-quatro", bob, 300).results
    assert "helper" not in sys.modules
    assert replace(apart, opponent="random") == evaluate("greedy", "uno-quatro", "random", 300).results[0]


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["package", "own path"])
def test_each_folder_has_its_own_modules_on_workers(layout):
    alice, bob = two_entrants(layout)
    alone, spread = (evaluate(alice, "quarto", bob, 600, workers=count) for count in (1, 2))
    assert alone == spread
    assert spread.results[0].score > 0.9


@pytest.mark.slow
def test_objects_from_files_of_one_name_stay_two_on_workers():
    alice, bob = (fourfold.agent(name, "quarto") for name in two_entrants("itself"))
    assert evaluate(alice, "quarto", bob, 600, workers=2).results[0].score > 0.9


@pytest.mark.slow
def test_packages_that_extend_the_path_stay_apart(monkeypatch):
    top = "import sys; sys.path.insert(0, __file__[:-8]); from helper import NAME"
    monkeypatch.setitem(LAYOUTS, "dotted", (top, "", ["helper.py"]))
    two_entrants("dotted")
    assert lead(["alice.agent:Agent", "bob.agent:Agent"]) > 0.85


def test_entrants_that_change_the_folder_play_with_their_own_weights(monkeypatch):
    top = "import os; os.chdir(os.path.dirname(__file__))"
    monkeypatch.setitem(LAYOUTS, "moves", (top, "NAME = open('weights.txt').read().split(chr(39))[1]", ["weights.txt"]))
    alice, bob = two_entrants("moves")
    assert lead([alice, bob]) > 0.85
    with contextlib.chdir(Path.cwd()), pytest.raises(fourfold.FourfoldError, match="each change the current folder"):
        [fourfold.agent(name, "quarto") for name in (Path(alice).absolute(), Path(bob).absolute())]


def test_one_that_a_pattern_matched_runs_in_its_own_folder(monkeypatch):
    top = "NAME = open('weights.json').read().split(chr(39))[1]"
    monkeypatch.setitem(LAYOUTS, "opens", (top, "", ["weights.json"]))
    entrant(Path("class/alice"), "greedy", "opens")
    assert evaluate("random", "quarto", "class/*/agent.py:Agent", 40).results[0].score < 0.15


@pytest.mark.slow
def test_a_missing_helper_is_not_taken_from_another_folder():
    alice, bob = entrant(Path("alice"), "greedy", "helper"), entrant(Path("bob"), "random", "helper", "other.py")
    Path("bob/helper.py").unlink()
    fourfold.agent(alice, "quarto")
    with pytest.raises(fourfold.FourfoldError, match="has no module helper"):
        fourfold.agent(bob, "quarto")
    assert_refused(run_here("tournament", alice, bob, "--game", "quarto"), "other.py", "No module named 'helper'")


def test_the_callers_own_module_is_neither_used_nor_replaced(monkeypatch):
    Path("helper.py").write_text("NAME = 'random'")
    monkeypatch.syspath_prepend(Path.cwd())
    import helper

    try:
        alice = entrant(Path("alice"), "greedy", "helper")
        with pytest.raises(fourfold.FourfoldError, match="takes helper from"):
            fourfold.agent(alice, "quarto")
        assert lead([alice, "random"]) > 0.85
        assert sys.modules["helper"] is helper
    finally:
        del sys.modules["helper"]


def test_helpers_outside_the_agents_folders_clash_too(monkeypatch):
    top = "import os, sys; sys.path.insert(0, os.path.dirname(__file__) + '/../lib'); from far import NAME"
    monkeypatch.setitem(LAYOUTS, "outside", (top, "", ["../lib/far.py"]))
    fourfold.agent(entrant(Path("alice/src"), "random", "outside"), "quarto")
    bob = entrant(Path("bob/src"), "greedy", "outside")
    with pytest.raises(fourfold.FourfoldError, match=r"takes far from .*alice"):
        fourfold.agent(bob, "quarto")
    assert lead([bob, "random"]) > 0.85


def test_a_helper_with_a_librarys_name_is_never_passed_over(monkeypatch):
    monkeypatch.setitem(LAYOUTS, "library", ("from sched import NAME", "", ["sched.py"]))
    alice = entrant(Path("alice"), "greedy", "library")
    with pytest.raises(fourfold.FourfoldError, match="takes sched from"):
        fourfold.agent(alice, "quarto")
    assert lead([alice, "random"]) > 0.85


def test_a_module_that_the_caller_has_changed_plays_as_it_is(monkeypatch):
    entrant(Path(), "random", "itself", "tuned.py")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr("tuned.NAME", "greedy")
    assert lead(["tuned:Agent", entrant(Path("bob"), "random", "itself")]) > 0.85


def test_factories_that_change_the_folder_clash_too():
    for who in ("alice", "bob"):
        Path(who).mkdir()
        Path(who, "agent.py").write_text(
            "import os, fourfold\n"
            "def make(game, seed):\n    os.chdir(os.path.dirname(__file__))\n    return fourfold.agent('random', game)"
        )
    alice, bob = (f"{Path(who).absolute()}/agent.py:make" for who in ("alice", "bob"))
    fourfold.agent(alice, "quarto")
    with pytest.raises(fourfold.FourfoldError, match="each change the current folder"):
        fourfold.agent(bob, "quarto")


def test_a_file_named_as_a_library_plays_and_leaves_the_library_alone():
    import random

    assert fourfold.agent(entrant(Path("alice"), "greedy", "itself", "random.py"), "quarto").name_now() == "greedy"
    assert sys.modules["random"] is random


def test_an_edited_file_plays_as_it_is_now_and_its_agent_pickles():
    for name in ("greedy", "random"):
        agent = fourfold.agent(entrant(Path("alice"), name, "itself", "edited_agent.py"), "quarto")
        assert pickle.loads(pickle.dumps(agent)).name_now() == name


def test_networks_whose_helpers_clash_are_refused():
    for who, width in (("alice", 3), ("bob", 5)):
        Path(who).mkdir()
        Path(who, "sizes.py").write_text(f"WIDTH = {width}")
        Path(who, "net.py").write_text(
            "from own_networks import Net\nimport sizes\n"
            "def make(game):\n    net = Net(game)\n    net.width = sizes.WIDTH\n    return net\n"
        )
    assert network("alice/net.py:make", "quarto").module.width == 3
    with pytest.raises(fourfold.FourfoldError, match="takes sizes from"):
        network("bob/net.py:make", "quarto")


@pytest.mark.slow
@pytest.mark.skipif(not Path(sys.executable).with_name("fourfold").exists(), reason="needs the installed script")
def test_a_random_py_in_the_current_folder_leaves_the_workers_alone(monkeypatch):
    for name in ("random", "signal"):
        Path(f"{name}.py").write_text("raise SystemExit('not the library')")
    monkeypatch.setattr("commands.COMMAND", [Path(sys.executable).with_name("fourfold")])
    name = entrant(Path(), "greedy", "itself")
    result = run_process("eval", name, "--game", "quarto", "--against", "random", "--workers", 2, "--json")
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout)["results"][0]["score"] > 0.9


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_an_error_names_the_users_file_and_line_once(tmp_path, workers):
    file = tmp_path / "faulty.py"
    file.write_text("class Player:\n    def choose(self, *_):\n        1 / 0\n")
    result = run_here("eval", f"{file}:Player", "--game", "quarto", "--workers", workers)
    assert (result.returncode, result.stderr.count(f"({file}, line 3)")) == (2, 1)
