"""Programs that follow the last release's manual keep working, and the stored files of every release still open.

Each release wrote its own folder in fixtures/released, and left out what an earlier one had pinned already. Only the
last has a manual, names and flags.
"""

import functools
import inspect
import json
import pkgutil
import shutil
import sys
from pathlib import Path

import pytest
import typer

import fourfold
import fourfold_lab
from commands import run_here
from fourfold_lab.cli import make_app
from fourfold_lab.evaluation.records import read_records
from manual import run_examples, runnable_blocks
from paths import FIXTURES, ROOT
from released import outputs, seeded_games

RELEASED = FIXTURES / "released"
INTERFACES = {file.parent.name: json.loads(file.read_text()) for file in sorted(RELEASED.glob("*/interface.json"))}
#: Today's names for the settings in a run of 0.1.0, by trainer.
RENAMED = {
    "ppo": {
        "epochs": "n_epochs",
        "envs": "n_envs",
        "rollout_steps": "n_steps",
        "trace_decay": "gae_lambda",
        "entropy": "ent_coef",
    },
    "alphazero": {
        "epochs": "n_epochs",
        "envs": "n_envs",
        "simulations": "num_simulations",
        "considered": "num_considered",
        "trace_decay": "td_lambda",
        "opening": "opening_actions",
        "buffer": "buffer_size",
    },
}


def each(section):
    """Run a test for every entry of that section in every release, as `release`, `name` and `pinned`."""
    cases = [
        pytest.param(release, name, pinned, id=f"{release} {name}")
        for release, interface in INTERFACES.items()
        for name, pinned in interface.get(section, {}).items()
    ]
    assert cases, section
    return pytest.mark.parametrize(("release", "name", "pinned"), cases)


def loading_options(release, name):
    """What a user must say to open a stored model, beyond its name."""
    return INTERFACES[release].get("loading", {}).get(name, {})


@pytest.fixture
def in_its_folder(release, tmp_path, monkeypatch):
    """Work in a copy, since runs name their networks and positions relative to it."""
    monkeypatch.chdir(shutil.copytree(RELEASED / release, tmp_path / release))
    monkeypatch.setattr(sys, "path", sys.path.copy())


def has_changed(page):
    """Where today's page has just the same examples, test_docs.py runs them."""
    today = ROOT / "README.md" if page.stem == "README" else ROOT / "docs" / f"{page.stem}.md"
    return not today.exists() or runnable_blocks(today) != runnable_blocks(page)


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(has_changed, sorted(RELEASED.glob("*/manual/*")))), ids=lambda p: p.stem)
def test_the_examples_of_its_manual_run(page, tmp_path, monkeypatch):
    assert run_examples(page, tmp_path, monkeypatch) > 0


def assert_takes(name, pinned):
    """`pinned` lists the arguments in order. `*name` is a keyword, and `**name` stands for any other keywords."""
    found = pkgutil.resolve_name(name)
    if not pinned:
        return
    if inspect.isclass(found) and "__init__" in vars(found):  # A metaclass, as TorchRL's, hides the signature.
        found = functools.partial(found.__init__, None)
    positional = [word for word in pinned.split() if not word.startswith("*")]
    keywords = [word.lstrip("*") for word in pinned.split() if word.startswith("*")]
    bound = inspect.signature(found).bind(*positional, **dict.fromkeys(keywords))
    assert [bound.arguments.get(word) for word in positional] == positional


@each("names")
def test_the_names_in_its_reference_take_their_arguments(release, name, pinned):
    assert_takes(name, pinned)


@pytest.mark.integration
@each("adapters")
def test_the_adapters_in_its_reference_take_their_arguments(release, name, pinned):
    assert_takes(name, pinned)


@each("flags")
def test_its_flags_exist(release, name, pinned):
    group = typer.main.get_command(make_app())
    parameters = (group if name == "fourfold" else group.commands[name]).params
    assert set(pinned.split()) <= {
        flag for parameter in parameters for flag in parameter.opts + parameter.secondary_opts
    }


@each("json")
def test_its_commands_print_the_same_keys_and_figures(release, name, pinned, in_its_folder):
    code, values = outputs.printed(name)
    assert code == pinned.get("exit", 0)
    assert set(pinned["keys"].split()) - values.keys() == set()
    for path, expected in pinned["values"].items():
        assert values[path] == pytest.approx(expected, abs=1e-6), path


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
    """A pinned choice is null where it is so close that another processor's rounding could tip it."""
    spec, game = name.split()
    agent = fourfold.agent(spec, seeded_games.game_named(game), 5)
    choices = agent.act(*seeded_games.middle_games(agent.game, len(pinned))).tolist()
    assert [None if expected is None else choice for choice, expected in zip(choices, pinned, strict=True)] == pinned


@each("games")
def test_its_runs_and_zips_know_their_game(release, name, pinned, in_its_folder):
    assert str(fourfold.agent(name, **loading_options(release, name)).game) == pinned


@each("answers")
def test_its_runs_and_zips_answer_the_same(release, name, pinned, in_its_folder):
    loading = loading_options(release, name)
    assert seeded_games.answers(name, **loading) == pytest.approx(pinned, abs=1e-6)


@each("sb3")
def test_stable_baselines3_loads_its_zips_into_todays_environments(release, name, pinned):
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    algorithm = {"MaskablePPO": MaskablePPO, "PPO": PPO}[pinned["algorithm"]]
    env = make_vec_env(pinned["id"], 2, seed=5, env_kwargs=pinned["arguments"])
    model = algorithm.load(RELEASED / release / name, env=env)
    assert seeded_games.answers(model) == pytest.approx(INTERFACES[release]["answers"][name], abs=1e-6)
    assert model.learn(16).num_timesteps == 16


def as_typed(setting, stored):
    """Before format 3, a run stored its lists as text with commas, and None as empty text."""
    if setting in ("against", "eval_against", "baselines", "against_weights"):
        kind = float if setting == "against_weights" else str
        return tuple(kind(item) for item in stored.split(",") if item)
    return None if stored == "" else stored


@each("runs")
def test_its_runs_resume_and_their_settings_train_again(release, name, pinned, in_its_folder):
    loading = loading_options(release, name)
    before = json.loads(Path(name, "run.json").read_text())
    assert fourfold_lab.evaluate(name, against="random", games=6, **loading).results[0].games == 6

    flags = ["--trust-code"] if loading.get("trust_code") else []
    done = run_here("train", pinned, "--config", f"{name}/settings.toml", "--steps", 0, "--out", "again", *flags)
    assert done.returncode == 0, done.stderr
    assert fourfold.agent("again", **loading).game == fourfold.agent(name, **loading).game

    renamed = RENAMED[before["algo"]]
    settings = {renamed.get(key, key): as_typed(key, value) for key, value in before["settings"].items()}
    settings["steps"] = before["steps"] + 1
    run = fourfold_lab.train(pinned, name, resume=True, steps=settings["steps"], **loading)
    assert [row["steps"] for row in run.history] == [0, before["steps"], run.steps]
    assert {setting: getattr(run.settings, setting) for setting in settings} == settings
    assert json.loads(Path(name, "run.json").read_text()).keys() >= before.keys()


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
