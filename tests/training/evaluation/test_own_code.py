"""Two users' files never become one, whatever they are called."""

import json
import pickle
import sys
import textwrap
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


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_folder_has_its_own_modules(layout):
    names = [entrant(Path(who), name, layout) for who, name in (("alice", "greedy"), ("bob", "random"))]
    agents = [fourfold.agent(name, "quarto") for name in names]
    assert [agent.name_now() for agent in agents * 2] == ["greedy", "random"] * 2
    assert tournament(names, "quarto", 40).cross_table[names[0]][names[1]] > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("as_objects", [False, True])
def test_each_folder_has_its_own_modules_on_workers(as_objects):
    agents = [entrant(Path(who), name, "helper") for who, name in (("alice", "greedy"), ("bob", "random"))]
    agents = [fourfold.agent(name, "quarto") for name in agents] if as_objects else agents
    alone, spread = (evaluate(agents[0], "quarto", agents[1], 600, workers=count) for count in (1, 2))
    assert alone == spread
    assert spread.results[0].score > 0.9


def test_an_agent_finds_its_own_modules_by_name_in_the_middle_of_a_game(monkeypatch):
    late = "import pickle; pickle.dumps(Agent); NAME = importlib.import_module('helper').NAME"
    monkeypatch.setitem(LAYOUTS, "dynamic", ("import importlib", late, ["helper.py"]))
    names = [entrant(Path(who), name, "dynamic") for who, name in (("alice", "greedy"), ("bob", "random"))]
    assert tournament(names, "quarto", 40).cross_table[names[0]][names[1]] > 0.85


def test_packages_that_extend_the_path_stay_apart(monkeypatch):
    top = "import sys; sys.path.insert(0, __file__[:-8]); from helper import NAME"
    monkeypatch.setitem(LAYOUTS, "dotted", (top, "", ["helper.py"]))
    for who, name in (("alice", "greedy"), ("bob", "random")):
        entrant(Path("pupils", who), name, "dotted")
    agents = [fourfold.agent(f"pupils.{who}.agent:Agent", "quarto") for who in ("alice", "bob")]
    assert [agent.name_now() for agent in agents] == ["greedy", "random"]


def test_a_missing_helper_is_not_taken_from_another_folder():
    alice, bob = entrant(Path("alice"), "greedy", "helper"), entrant(Path("bob"), "random", "helper", "other.py")
    Path("bob/helper.py").unlink()
    assert_refused(run_here("tournament", alice, bob, "--game", "quarto"), "other.py", "No module named 'helper'")


def test_the_callers_own_module_is_neither_used_nor_replaced(monkeypatch):
    Path("helper.py").write_text("NAME = 'careful'")
    monkeypatch.syspath_prepend(Path.cwd())
    import helper

    try:
        assert fourfold.agent(entrant(Path("alice"), "greedy", "helper"), "quarto").name_now() == "greedy"
        assert sys.modules["helper"] is helper
    finally:
        del sys.modules["helper"]


def test_a_file_named_as_a_library_plays_and_leaves_the_library_alone():
    import random

    assert fourfold.agent(entrant(Path("alice"), "greedy", "itself", "random.py"), "quarto").name_now() == "greedy"
    assert sys.modules["random"] is random


def test_an_edited_file_plays_as_it_is_now_and_its_agent_pickles():
    for name in ("greedy", "random"):
        agent = fourfold.agent(entrant(Path("alice"), name, "itself", "edited_agent.py"), "quarto")
        assert pickle.loads(pickle.dumps(agent)).name_now() == name


def test_networks_of_one_name_stay_apart():
    for who, width in (("alice", 3), ("bob", 5)):
        Path(who).mkdir()
        Path(who, "sizes.py").write_text(f"WIDTH = {width}")
        Path(who, "net.py").write_text(
            "from own_networks import Net\nimport sizes\n"
            "def make(game):\n    net = Net(game)\n    net.width = sizes.WIDTH\n    return net\n"
        )
    assert [network(f"{who}/net.py:make", "quarto").module.width for who in ("alice", "bob")] == [3, 5]


@pytest.mark.slow
def test_a_random_py_in_the_current_folder_leaves_the_workers_alone(monkeypatch):
    for name in ("random", "signal"):
        Path(f"{name}.py").write_text("raise SystemExit('not the library')")
    monkeypatch.setattr("commands.COMMAND", [Path(sys.executable).with_name("fourfold")])
    name = entrant(Path(), "greedy", "itself")
    result = run_process("eval", name, "--game", "quarto", "--against", "random", "--workers", 2, "--json")
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout)["results"][0]["score"] > 0.9
