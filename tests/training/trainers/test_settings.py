"""A trainer's settings: their types, and how runs of every format store them."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

import fourfold
from commands import run_here
from fourfold_lab import compare, train
from fourfold_lab.models import run_layout
from fourfold_lab.models.checkpoints import read_training
from fourfold_lab.trainers.ppo import PpoSettings
from fourfold_lab.trainers.upgrades import upgraded_run
from paths import FIXTURES

SMALL = {"steps": 1, "width": 4, "n_envs": 2, "evaluations": 1, "eval_games": 2}
FORMAT_1 = FIXTURES / "released" / "0.1.0" / "run-against-pretrained"
#: These two were trained with the same settings.
FORMAT_2 = FIXTURES / "released" / "0.2.0-08e7b9f" / "run-against"
FORMAT_3 = FIXTURES / "run-v3"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored_in(folder):
    return read_training(folder / "resume.safetensors")["run"]


def test_an_item_of_a_list_is_never_split():
    names = ("lr=0.1,seed=2.zip", "greedy")
    shutil.copy(FIXTURES / "maskable-ppo-0.3.0.zip", names[0])
    run = train("quarto", "run", against=list(names), **SMALL)
    assert run.settings.against == run.settings.eval_against == names
    assert tuple(run_layout.scores_in(run.history[-1])) == names
    assert train("quarto", "run", resume=True, steps=run.steps + 1).settings.against == names
    assert train("quarto", "again", config="run/settings.toml").settings.against == names


def test_flags_keywords_and_files_give_the_same_settings():
    Path("lists.toml").write_text('against = ["random", "greedy"]\nagainst_weights = [1, 3]')
    Path("texts.toml").write_text('against = "random, greedy"\nagainst_weights = "1,3"')
    forms = [
        {"against": ["random", "greedy"], "against_weights": [1, 3]},
        {"against": "random,greedy", "against_weights": "1,3"},
        {"against": ["random", ("greedy", 3)]},
        {"against": {"random": 1, "greedy": 3}},
        {"config": "lists.toml"},
        {"config": "texts.toml"},
    ]
    for number, form in enumerate(forms):
        settings = train("quarto", f"run-{number}", steps=0, eval_games=2, **form).settings
        assert settings.against == ("random", "greedy")
        assert settings.against_weights == (1.0, 3.0)

    flags = "--against random,greedy --against-weights 1,3 --steps 0 --eval-games 2 --out flags"
    assert run_here("train", "quarto", *flags.split()).returncode == 0
    assert stored_in(Path("flags"))["settings"] == settings.stored()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"against": ["random,greedy"]}, "'random,greedy'"),
        ({"against": ["random", ""]}, "must be a name or a path"),
        ({"against": "random", "against_weights": [1, 3]}, "2 weights were given for 1"),
        ({"against": "random", "against_weights": [0]}, "not all 0"),
        ({"against": {"random": 1}, "against_weights": [2]}, "against holds the weights"),
        ({"eval_against": []}, "at least one opponent"),
        ({"init": ["a", "b"]}, "init must be text"),
    ],
    ids=str,
)
def test_bad_lists_name_the_cause(settings, cause):
    with pytest.raises(fourfold.FourfoldError, match=cause):
        train("quarto", "run", **SMALL, **settings)
    assert not Path("run").exists()


@pytest.mark.parametrize("name", ["n_steps", "against", "misspelt"])
def test_settings_are_frozen(name):
    with pytest.raises(AttributeError, match="do not change"):
        setattr(PpoSettings(), name, 4)


def test_settings_toml_holds_any_name():
    name = "l\x7fte é.txt"  # JSON allows this control character in a string, and TOML does not.
    Path(name).write_text("9.3./..e6/d.../.4.a -")
    train("quarto", "run", positions=name, eval_against="random", **SMALL)
    written = tomllib.loads(Path("run/settings.toml").read_text("utf-8"))
    assert written["positions"] == name
    assert written["eval_against"] == ["random"]


def test_one_step_upgrades_each_format_to_todays():
    assert upgraded_run(stored_in(FORMAT_2), FORMAT_2)["settings"] == stored_in(FORMAT_3)["settings"]
    first = upgraded_run(stored_in(FORMAT_1), FORMAT_1)["settings"]
    assert first["against"] == ["pretrained-v0"]
    assert first["n_envs"] == 4


def test_a_later_format_is_refused():
    with pytest.raises(fourfold.FourfoldError, match="cannot resume; upgrade it"):
        upgraded_run(stored_in(FORMAT_3) | {"format_version": 4}, FORMAT_3)


@pytest.mark.parametrize("fixture", [FORMAT_2, FORMAT_3], ids=["2", "3"])
def test_a_stored_run_resumes_with_its_opponents(fixture):
    shutil.copytree(fixture, "run")
    run = train("quarto", "run", resume=True, steps=33)
    assert [row["steps"] for row in run.history] == [0, 32, 64]
    assert run.settings.against == ("random", "greedy")
    assert run.settings.against_weights == (1.0, 3.0)
    assert run.settings.init is None
    assert json.loads(Path("run/run.json").read_text())["format_version"] == 3


def test_compare_finds_the_same_settings_in_runs_of_two_formats():
    def differing(new):
        return compare({"old": [FORMAT_2], "new": [new]}, against="random", games=4).settings.keys()

    assert not differing(FORMAT_3)

    about = json.loads((FORMAT_3 / "run.json").read_text())
    about["settings"]["against"] = ["random,greedy"]
    one_opponent = shutil.copytree(FORMAT_3, Path("one"))
    (one_opponent / "run.json").write_text(json.dumps(about))
    assert differing(one_opponent) == {"against"}


def test_positions_leave_room_for_no_opening_actions_only():
    assert "opening_actions" not in PpoSettings(positions="traps.tsv", opening_actions=0).unused()
    assert "opening_actions" in PpoSettings(positions="traps.tsv", opening_actions=4).unused()
