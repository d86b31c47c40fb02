"""What was written against a release keeps working. Each release wrote its own folder in fixtures/released.

A folder leaves out the entries and the pages of the manual that an earlier release has pinned already.
"""

import importlib
import inspect
import json
import operator
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from fourfold_lab.judge.records import read_records

import fourfold
import fourfold_lab
from commands import run_here
from fourfold.aliases import MOVED
from fourfold_lab.cli import app
from manual import run_examples
from paths import FIXTURES
from released import outputs, seeded_games
from servers import serving

RELEASED = FIXTURES / "released"
INTERFACES = {file.parent.name: json.loads(file.read_text()) for file in sorted(RELEASED.glob("*/interface.json"))}


def each(section):
    """Run a test for every entry of that section in every release, as `release`, `name` and `pinned`."""
    cases = [
        pytest.param(release, name, pinned, id=f"{release} {name}")
        for release, interface in INTERFACES.items()
        for name, pinned in interface.get(section, {}).items()
    ]
    assert cases, section
    return pytest.mark.parametrize(("release", "name", "pinned"), cases)


def assert_chooses(agent, pinned):
    """A pinned choice is null where it is so close that another processor's rounding could tip it."""
    choices = agent.act(*seeded_games.middle_games(agent.game, len(pinned))).tolist()
    assert [None if expected is None else choice for choice, expected in zip(choices, pinned, strict=True)] == pinned


@pytest.fixture
def in_its_folder(release, tmp_path, monkeypatch):
    """Work in a copy, since runs name their networks and positions relative to it."""
    monkeypatch.chdir(shutil.copytree(RELEASED / release, tmp_path / release))
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(RELEASED.glob("*/manual/*")), ids=lambda page: f"{page.parts[-3]} {page.stem}")
def test_the_examples_of_its_manual_run(page, tmp_path, monkeypatch):
    assert run_examples(page, tmp_path, monkeypatch) > 0


@pytest.mark.slow
@each("programs")
def test_its_programs_with_parts_of_their_own_run_the_same(release, name, pinned, in_its_folder):
    """Each is the command with something added. It prints JSON, or else trains into `run`."""
    done = subprocess.run([sys.executable, *name.split()], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    values = outputs.by_path(done.stdout if "--json" in name else Path("run/run.json").read_text())
    assert {path: values[path] for path in pinned} == pinned


@each("modules")
def test_its_modules_import(release, name, pinned):
    for module in pinned:
        importlib.import_module(module)


@each("imports")
def test_its_names_import_and_take_their_arguments(release, name, pinned):
    """`*name` is a keyword, and `**name` stands for any other keywords."""
    module, attribute = name.split(":")
    found = operator.attrgetter(attribute)(importlib.import_module(module))
    if pinned:
        positional = [word for word in pinned.split() if not word.startswith("*")]
        assert list(inspect.signature(found).parameters)[: len(positional)] == positional
        inspect.signature(found).bind(**dict.fromkeys(pinned.replace("*", "").split()))


@pytest.mark.integration
@each("adapters")
def test_its_adapters_import_and_take_their_arguments(release, name, pinned):
    test_its_names_import_and_take_their_arguments(release, name, pinned)


@pytest.mark.parametrize("release", [release for release in INTERFACES if "attributes" in INTERFACES[release]])
def test_its_objects_have_their_attributes(release, in_its_folder):
    objects, pinned = outputs.objects(), INTERFACES[release]["attributes"]
    for kind, names in pinned.items():
        assert [name for name in names.split() if not hasattr(objects[kind], name)] == [], kind


@each("flags")
def test_its_flags_exist(release, name, pinned):
    group = typer.main.get_command(app)
    parameters = (group if name == "fourfold" else group.commands[name]).params
    assert set(pinned.split()) <= {
        flag for parameter in parameters for flag in parameter.opts + parameter.secondary_opts
    }


@each("settings")
def test_its_settings_are_keywords_and_attributes(release, name, pinned, in_its_folder):
    settings = pinned if "minutes" in pinned else pinned | {"steps": 0}
    run = fourfold_lab.train("quarto", "run", **settings)
    assert {name: getattr(run.settings, name) for name in settings} == settings


@each("json")
def test_its_commands_print_the_same_keys_and_figures(release, name, pinned, in_its_folder):
    code, values = outputs.printed(name)
    assert code == pinned.get("exit", 0)
    assert set(pinned["keys"].split()) - values.keys() == set()
    for path, expected in pinned["values"].items():
        assert values[path] == pytest.approx(expected, abs=1e-6), path


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", [("play", "quarto"), ("replay", RELEASED / "0.1.0" / "games.jsonl")], ids=lambda command: command[0]
)
def test_the_routes_of_every_release_answer(command):
    pinned = [route for interface in INTERFACES.values() for route in interface["routes"].get(command[0], ())]
    with serving(*command) as client:
        key = client.post("/api/games", json={"seat": 0}).json().get("key")
        bodies = {"act": {"revision": 0, "action": 16}, "reply": {"revision": 1}}
        # In this order each request is one that the page could make.
        order = ("hint", "opinion", "verdicts", "act", "reply", "undo", "")
        routes = [route.split() for route in pinned]
        routes.sort(key=lambda route: (route[0] == "DELETE", [route[1].endswith(end) for end in order].index(True)))
        for method, path in routes:
            body = bodies.get(path.rpartition("/")[2], {}) if method == "POST" else None
            address = path.format(key=key, number=1, name="quarto.js")
            assert client.request(method, address, params={"revision": 0}, json=body).status_code == 200, path


@pytest.mark.both_builds
@each("seeded")
def test_its_seeded_games_are_the_same(release, name, pinned):
    assert seeded_games.digest(*name.split()) == pinned


@pytest.mark.both_builds
@each("pretrained")
def test_its_pretrained_agents_play_the_same(release, name, pinned):
    agent, game = name.split()
    result = fourfold_lab.evaluate(agent, seeded_games.game_named(game), "random", 60, 5).results[0]
    assert [result.wins, result.draws, result.losses] == pinned


@pytest.mark.both_builds
@each("pretrained_answers")
def test_its_pretrained_agents_answer_the_same(release, name, pinned):
    agent, game = name.split()
    assert seeded_games.answers(agent, seeded_games.game_named(game)) == pytest.approx(pinned, abs=1e-4)


@pytest.mark.both_builds
@each("searches")
def test_its_guided_searches_choose_the_same(release, name, pinned):
    agent, game = name.split()
    assert_chooses(fourfold.agent(agent, seeded_games.game_named(game), 5), pinned)


@each("answers")
def test_its_runs_and_zips_answer_the_same(release, name, pinned, in_its_folder):
    loading = INTERFACES[release].get("loading", {}).get(name, {})
    assert seeded_games.answers(name, **loading) == pytest.approx(pinned, abs=1e-6)


@each("runs")
def test_its_runs_resume_and_their_settings_train_again(release, name, pinned, in_its_folder):
    loading = INTERFACES[release].get("loading", {}).get(name, {})
    before = json.loads(Path(name, "run.json").read_text())
    assert fourfold_lab.evaluate(name, against="random", games=6, **loading).results[0].games == 6

    flags = ["--trust-code"] if loading else []
    done = run_here("train", pinned, "--config", f"{name}/settings.toml", "--steps", 0, "--out", "again", *flags)
    assert done.returncode == 0, done.stderr
    assert fourfold.agent("again", **loading).game == fourfold.agent(name, **loading).game

    settings = before["settings"] | {"steps": before["steps"] + 1}
    run = fourfold_lab.train(pinned, name, resume=True, steps=settings["steps"], **loading)
    assert [row["steps"] for row in run.history] == [0, before["steps"], run.steps]
    assert {name: getattr(run.settings, name) for name in settings} == settings
    assert json.loads(Path(name, "run.json").read_text()).keys() >= before.keys()


@each("environments")
def test_its_pickled_environments_play_on(release, name, pinned):
    assert seeded_games.played_on(pickle.loads((RELEASED / release / name).read_bytes())) == pinned


@each("agents")
def test_its_pickled_agents_play_on(release, name, pinned):
    assert_chooses(pickle.loads((RELEASED / release / name).read_bytes()), pinned)


def test_its_solved_positions_with_squares_open():
    from fourfold_lab.games.quarto.solved import Solved

    solved, game = Solved.read(RELEASED / "0.2.0" / "solved-squares.tsv"), fourfold.game("quarto", squares=True)
    assert len(solved.states) == 3
    for state, values in zip(solved.states, solved.values, strict=True):
        exact = fourfold.solve(game.position(state), squares=True).actions
        assert {action: values[action] for action in exact} == exact


@each("records")
def test_its_records_open(release, name, pinned):
    assert [outputs.outline(record) for record in read_records(RELEASED / release / name)] == pinned


def test_every_alias_is_the_moved_module_itself():
    for old, new in MOVED.items():
        assert importlib.import_module(old) is importlib.import_module(new)
