"""Results as CSV, at the prompt and in a notebook."""

import csv
import json
import shutil
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from rich.text import Text

from commands import assert_refused, run_here
from fourfold.agents.specs import missing_from
from fourfold_lab import compare, evaluate, exploit, tournament, train
from fourfold_lab.evaluation.results import Shown
from fourfold_lab.games.quarto.grading import grade
from fourfold_lab.views.sections import Section, Table
from fourfold_lab.views.spreadsheet import write_csv
from fourfold_lab.views.terminal import rendered
from paths import FIXTURES

RUN = FIXTURES / "released" / "0.1.0" / "run-alphazero"
SMALL = {"steps": 1, "n_envs": 4, "eval_games": 2, "eval_against": "random"}
COUNTS = ("opponent", "games", "wins", "draws", "losses", "score", "forfeits", "opponent_forfeits")


class Named:
    def __init__(self, name):
        self.name = name

    def act(self, observations, masks):
        return masks.argmax(axis=1)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("unruly.py").write_text("class Fails:\n    def act(self, *_):\n        raise TimeoutError('no answer')\n")


def read_rows():
    """A cell without quotes must be a number."""
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC))


def both(command, code=0):
    result = run_here(*command.split(), "--csv", "out.csv", "--json")
    assert result.returncode == code, result.stderr
    return read_rows(), json.loads(result.stdout)


def assert_same_match(row, result):
    assert {name: row[name] for name in COUNTS} == {name: result[name] for name in COUNTS}
    assert [row["score_low"], row["score_high"]] == result["interval"]


def test_eval_has_a_row_for_each_opponent():
    shutil.copytree(RUN, "run")
    rows, document = both("eval run/last.safetensors --against random,greedy --games 20 --seed 5 --squares")
    for row, result in zip(rows, document["results"], strict=True):
        assert_same_match(row, result)
        assert (row["agent"], row["steps"], row["seed"], row["failures"]) == ("run/last.safetensors", 37, 5, "")
        assert (row["game"], row["warnings"]) == ("quarto-v0 (squares=True)", "'" + document["warnings"][0])


@pytest.mark.parametrize("game", ["quarto", "uno-quatro --players 3"])
def test_a_tournaments_rows_are_its_cross_table_and_ratings(game):
    rows, document = both(f"tournament random careful greedy --games 30 --game {game}")
    assert len(rows) == 6
    ratings = [(each["agent"], each["elo"], *each["interval"]) for each in document["ratings"]]
    assert [(row["agent"], row["elo"], row["elo_low"], row["elo_high"]) for row in rows[::2]] == ratings
    for row in rows:
        assert row["score"] == document["cross_table"][row["agent"]][row["opponent"]]
        players = document["options"].get("players", 2)
        assert row["score"] == pytest.approx((row["wins"] + row["draws"] / players) / row["games"])
        assert row["score_low"] <= row["score"] <= row["score_high"]


def test_compare_has_a_row_for_each_run():
    rows, document = both("compare greedy,careful random --game quarto --against random --games 20")
    pair, single = document["groups"]
    assert [(row["group"], row["agent"]) for row in rows[1:]] == [("greedy,careful", "careful"), ("random", "random")]
    for row, result in zip(rows, pair["results"] + single["results"], strict=True):
        assert_same_match(row, result)
    cells = [[row["group_score"], row["group_score_low"], row["group_score_high"]] for row in rows[1:]]
    assert cells == [[pair["score"], *pair["interval"]], [single["score"], "", ""]]


@pytest.mark.parametrize(
    "command",
    [
        "eval greedy --against random,unruly:Fails",
        "tournament greedy random unruly:Fails",
        "compare greedy,unruly:Fails",
    ],
)
def test_a_partial_result_is_written_and_says_so(command):
    rows, _ = both(f"{command} --game quarto --games 4", code=2)
    assert rows
    assert all("no answer" in row["failures"] and "unruly" not in row["agent"] for row in rows)


def test_a_csv_replaces_one_of_ours_until_the_user_has_added_to_it():
    both("tournament greedy random --game quarto --games 4")
    both("compare greedy --game quarto --games 4")
    assert len(both("eval greedy --game quarto --games 4")[0]) == 3
    edited = Path("out.csv").read_bytes().replace(b"\r\n", b',"grade"\r\n')
    Path("out.csv").write_bytes(edited)
    assert_refused(run_here("eval", "greedy", "--game", "quarto", "--csv", "out.csv"), "left as it is")
    assert Path("out.csv").read_bytes() == edited


def written_name(name):
    write_csv(Path("out.csv"), evaluate(Named(name), "quarto", "random", 2), [])
    return read_rows()[0]["agent"]


@pytest.mark.parametrize(
    "name",
    [
        *("=1+1", "+1", "-1", "@SUM(A1)", " =1", "'quoted"),
        *("007", "1e5", ".5", "$5", "(5)", "50%", "inf", "Infinity"),
        *("2024-01-02", "1/2", "12:30", "3p", "MARCH1", "sept2", "May 5, 2020"),
        *("TRUE", "false", "NA", "n/a", "nan", "NULL", "None", "#N/A", "<NA>"),
    ],
)
def test_a_name_that_could_be_read_as_something_else_is_marked_as_text(name):
    assert written_name(name) == f"'{name}"


@pytest.mark.parametrize(
    "name", ["greedy", "runs/a-1", "/runs/1", "../1", "mario2", "may", "Zoë", "李", 'a,"b"', "a;b"]
)
def test_any_other_name_is_written_as_it_is(name):
    assert written_name(name) == name


def test_a_name_begins_no_other_cell_or_row():
    assert written_name("a\r\n=1;=2\t=3") == r"a\r\n=1;'=2\t=3"


class Markup(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


HOSTILE = "<b>&amp;</b>"
RESULTS = {
    "evaluate": lambda agent: evaluate(agent, "quarto", "random", 2),
    "tournament": lambda agent: tournament([agent, "random"], "quarto", 2),
    "compare": lambda agent: compare([[agent], RUN], "quarto", "random", 4),
    "exploit": lambda agent: exploit(agent, "quarto", 2, budget=0),
    "grade": lambda agent: grade(agent, positions=["5cb./12e6/.9ad/.847 f"]),
    "train": lambda agent: train("quarto", "run", **SMALL | {"eval_against": [agent]}),
}


@pytest.mark.parametrize("command", RESULTS)
def test_a_result_shows_the_same_tables_in_print_at_the_prompt_and_in_a_notebook(command):
    result = RESULTS[command](Named(HOSTILE))
    assert repr(result) == str(result)
    assert "─" in repr(result)
    markup = Markup(result._repr_html_())
    assert markup.tags == {"div", "p", "strong", "table", "thead", "tbody", "tr", "th", "td"}
    assert any(HOSTILE in text for text in markup.texts)
    assert " ".join(markup.texts).split() == str(result).replace("─", "").split()


@pytest.mark.parametrize(
    "command",
    [
        "eval random --against {}",
        "eval runs/a --all --against {}",
        "tournament random {}",
        "compare {} --against random",
    ],
)
def test_every_command_names_a_folder_that_a_pattern_found_nothing_in(command):
    shutil.copytree(RUN, "runs/a")
    Path("runs/b").mkdir()
    command = command.format("runs/*/last.safetensors") + " --games 4"
    rows, document = both(command)
    assert document["missing"] == [{"folder": str(Path("runs/b")), "file": "last.safetensors"}]
    assert rows[0]["missing"] == str(Path("runs/b"))
    assert f"{Path('runs/b')}  last.safetensors" in run_here(*command.split()).stdout


@pytest.mark.parametrize(
    ("patterns", "missing"),
    [
        ("class/*/src/agent.py:make", [("class/b", "src/agent.py"), ("class/c", "src/agent.py")]),
        ("class/*/*/*.py:make", [("class/c", "*/*.py"), ("class/a/data", "*.py")]),
        ("class/*/src/agent.py:make,class/*/src/other.py:make", [("class/c", "src/agent.py")]),
        ("class/*", []),
        ("class/a/src/agent.py:make", []),
    ],
)
def test_only_the_outermost_folder_that_no_pattern_matched_in_is_missing(patterns, missing):
    for folder in ("a/src", "a/data", "b/src", "c/src", "__pycache__", ".git"):
        Path("class", folder).mkdir(parents=True)
    for file in ("a/src/agent.py", "b/src/other.py", "notes.txt"):
        Path("class", file).touch()
    assert [(Path(folder).as_posix(), Path(file).as_posix()) for folder, file in missing_from(patterns)] == missing


def test_a_terminal_wraps_long_labels_and_no_number_or_command(monkeypatch):
    label = "x" * 70
    numbers = Section("", Table(("a", "b", "95% interval"), [(label, label, "-0.326 to +0.459")]))
    commands = Section("", Table(("command", "path"), [(label, label)], is_text=True))
    monkeypatch.setenv("COLUMNS", "80")
    assert label in rendered([numbers], is_styled=True)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    text = Text.from_ansi(rendered([numbers], is_styled=True)).plain
    assert max(map(len, text.splitlines())) <= 80
    assert (text.count("x"), "-0.326 to +0.459" in text) == (140, True)
    assert label in rendered([commands], is_styled=True)


def test_no_kind_of_result_has_the_repr_of_a_dataclass():
    import fourfold_lab.views.results  # noqa: F401

    kinds = Shown.__subclasses__()
    for kind in kinds:  # The list grows as it is read.
        kinds += kind.__subclasses__()
    assert {"History", "Run"} <= {kind.__name__ for kind in kinds}
    assert [kind for kind in kinds if kind.__repr__ is not Shown.__repr__] == []


def test_train_prints_its_run_as_a_table_or_as_json():
    command = ("train", "quarto", "--n-envs", 4, "--eval-games", 2, "--eval-against", RUN, "--squares", "--out", "run")
    document = json.loads(run_here(*command, "--steps", 1, "--json").stdout, parse_constant=pytest.fail)
    stored = json.loads(Path("run/run.json").read_text())
    for name in ("game", "options", "settings", "steps", "games", "best_steps"):
        assert document[name] == stored[name]
    assert (Path(document["last"]), document["interrupted"]) == (Path("run/last.safetensors"), False)
    assert [row["steps"] for row in document["history"]] == [0, stored["steps"]]
    assert "now plays" in document["warnings"][-1]

    text = run_here(*command, "--resume").stdout
    assert text.startswith(f"run: {stored['steps']:,} steps and ")
    assert text.rstrip() == str(train("quarto", "run", resume=True))
