"""What was written against the first release keeps working. That release wrote the files in fixtures/released."""

import importlib
import inspect
import json
import shutil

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
from released import seeded_games
from servers import serving

RELEASED = FIXTURES / "released"
INTERFACE = json.loads((RELEASED / "interface.json").read_text())


@pytest.mark.parametrize("page", sorted((RELEASED / "manual").iterdir()), ids=lambda page: page.stem)
def test_the_examples_of_its_manual_run(page, tmp_path, monkeypatch):
    assert run_examples(page, tmp_path, monkeypatch) > 0


@pytest.mark.parametrize(("name", "arguments"), INTERFACE["imports"].items())
def test_its_names_import_and_take_their_arguments(name, arguments):
    module, attribute = name.split(":")
    found = getattr(importlib.import_module(module), attribute)
    if arguments:
        positional = [word for word in arguments.split() if not word.startswith("*")]
        assert list(inspect.signature(found).parameters)[: len(positional)] == positional
        inspect.signature(found).bind(**dict.fromkeys(arguments.replace("*", "").split()))


@pytest.mark.parametrize(("command", "flags"), INTERFACE["flags"].items())
def test_its_flags_exist(command, flags):
    parameters = typer.main.get_command(app).commands[command].params
    assert set(flags.split()) <= {
        flag for parameter in parameters for flag in parameter.opts + parameter.secondary_opts
    }


@pytest.mark.parametrize("algo", INTERFACE["settings"])
def test_its_settings_are_keywords_and_attributes(algo, tmp_path):
    settings = INTERFACE["settings"][algo] | {"steps": 0}
    run = fourfold_lab.train("quarto", tmp_path / "run", **settings)
    assert {name: getattr(run.settings, name) for name in settings} == settings


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", [("play", "quarto"), ("replay", RELEASED / "games.jsonl")], ids=lambda command: command[0]
)
def test_its_routes_answer(command):
    with serving(*command) as client:
        key = client.post("/api/games", json={"seat": 0}).json().get("key")
        bodies = {"act": {"revision": 0, "action": 16}, "reply": {"revision": 1}}
        # In this order each request is one that the page could make.
        order = ("hint", "opinion", "verdicts", "act", "reply", "undo", "")
        routes = [route.split() for route in INTERFACE["routes"][command[0]]]
        routes.sort(key=lambda route: (route[0] == "DELETE", [route[1].endswith(end) for end in order].index(True)))
        for method, path in routes:
            body = bodies.get(path.rpartition("/")[2], {}) if method == "POST" else None
            address = path.format(key=key, number=1, name="quarto.js")
            assert client.request(method, address, params={"revision": 0}, json=body).status_code == 200, path


@pytest.mark.both_builds
@pytest.mark.parametrize(("name", "digest"), INTERFACE["seeded"].items())
def test_its_seeded_games_are_the_same(name, digest):
    assert seeded_games.digest(*name.split()) == digest


@pytest.mark.parametrize(("name", "expected"), INTERFACE["answers"].items())
def test_its_runs_and_zips_answer_the_same(name, expected):
    assert seeded_games.answers(RELEASED / name) == pytest.approx(expected, abs=1e-6)


@pytest.mark.both_builds
@pytest.mark.parametrize(("name", "expected"), INTERFACE["pretrained"].items())
def test_its_pretrained_agents_play_the_same(name, expected):
    game, _, options = seeded_games.GAMES[name]
    result = fourfold_lab.evaluate("pretrained-v0", game, "random", 60, 5, **options).results[0]
    assert [result.wins, result.draws, result.losses] == expected


@pytest.mark.parametrize(("algo", "game"), [("ppo", "uno-quatro"), ("alphazero", "quarto")])
def test_its_runs_resume_and_their_settings_train_again(algo, game, tmp_path):
    folder = shutil.copytree(RELEASED / f"run-{algo}", tmp_path / "run")
    before = json.loads((folder / "run.json").read_text())["steps"]
    run = fourfold_lab.train(game, folder, resume=True, steps=before + 1)
    assert [row["steps"] for row in run.history] == [0, before, run.steps]
    assert run.settings.trace_decay == INTERFACE["settings"][algo]["trace_decay"]
    config = RELEASED / f"run-{algo}" / "settings.toml"
    assert run_here("train", game, "--config", config, "--steps", 0, "--out", tmp_path / "again").returncode == 0


def test_its_record_opens():
    games = [record.game for record in read_records(RELEASED / "games.jsonl")]
    assert games == [fourfold.game("quarto")] * 4 + [fourfold.game("uno-quatro", players=3)] * 3


def test_every_alias_is_the_moved_module_itself():
    for old, new in MOVED.items():
        assert importlib.import_module(old) is importlib.import_module(new)
