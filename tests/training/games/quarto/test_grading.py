import json
import re
import shlex
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from typer.testing import CliRunner

import fourfold
from fourfold.core.errors import AgentError, FourfoldError
from fourfold.games.quarto.solver.solver import placed
from fourfold.games.quarto.symmetry import canonical
from fourfold_lab.cli import make_app
from fourfold_lab.games.quarto.grading import grade
from fourfold_lab.games.quarto.solved import SHIPPED, SHIPPED_SQUARES, Solved
from fourfold_lab.views.results import sections_of
from paths import FIXTURES, ROOT

GAME = fourfold.game("quarto")
#: With the lowest legal action: a win passed over, a winning piece given, a deeper mistake, and no mistake possible.
CASES = ["..../012./..../.... 3", "123./..../..../.... -", "..02/..e6/d.../.... 1", "..../..../..../.... -"]


class Lowest:
    def act(self, observations, action_masks):
        return action_masks.argmax(axis=1)


@pytest.fixture(scope="module")
def shipped():
    return Solved.read()


@pytest.fixture
def cases(tmp_path):
    path = tmp_path / "cases.txt"
    path.write_text("\n".join(CASES))
    return path


def run(*words):
    return CliRunner().invoke(make_app(), [str(word) for word in words], catch_exceptions=False).stdout


def test_shipped_positions_are_distinct_spread_out_and_allow_mistakes(shipped):
    forms = {canonical(int(state["has"]), int(state["occupied"]), int(state["hand"])) for state in shipped.states}
    assert len(forms) == len(shipped.states) >= 2000
    assert shipped.mistakes.any(axis=1).all()
    counts = Counter((placed(state), GAME.phase(state)) for state in shipped.states)
    assert all(counts[stage, phase] >= 50 for stage in range(5, 15) for phase in ("give", "place"))


@pytest.mark.parametrize("stride", [97, pytest.param(1, marks=pytest.mark.slow)])
def test_shipped_values_are_the_solvers(shipped, stride):
    assert np.array_equal(Solved.by_search(shipped.states[::stride]).values, shipped.values[::stride])


def test_format_1_reads_and_writes(tmp_path):
    path = FIXTURES / "solved-positions-v1.tsv"
    solved = Solved.read(path)
    assert solved.values[0, [0, 2, 4]].tolist() == [-1, -2, 0]
    assert np.array_equal(solved.values, Solved.by_search(solved.states).values)
    assert solved.to_text() == path.read_text()
    (newer := tmp_path / "newer.tsv").write_text(path.read_text().replace("format 1", "format 2"))
    with pytest.raises(FourfoldError, match="format 1"):
        Solved.read(newer)


def test_counts_each_kind_among_the_positions_where_it_is_possible(cases):
    result = grade(Lowest(), cases)
    counts = {kind: (rate.mistakes, rate.positions) for kind, rate in result.rates.items()}
    assert counts == {"all": (3, 3), "gives": (1, 1), "placements": (2, 2), "one_move": (2, 2), "deeper": (1, 1)}
    assert result.positions == 4
    assert result.by_placed[5]["all"].by_chance == pytest.approx(8 / 11)
    assert result.by_placed[5]["gives"].rate is None
    assert [(each.position, each.kind, each.value_before) for each in result.examples] == [
        (CASES[0], "one_move", 1),
        (CASES[1], "one_move", 0),
        (CASES[2], "deeper", 0),
    ]


def test_perfect_grades_zero_on_a_sample(tmp_path):
    (path := tmp_path / "sample.tsv").write_text("\n".join(SHIPPED.read_text().splitlines()[1::61]))
    rate = grade("perfect", path).rates["all"]
    assert (rate.mistakes, rate.rate) == (0, 0)
    assert rate.positions > 30


@pytest.mark.slow
def test_perfect_grades_zero():
    rate = grade("perfect").rates["all"]
    assert rate.mistakes == 0
    assert rate.positions >= 2000


def test_baselines_grade_as_their_definitions_imply():
    random, greedy, careful = (grade(name).rates for name in ("random", "greedy", "careful"))
    assert random["all"].rate == pytest.approx(random["all"].by_chance, abs=0.03)
    assert greedy["one_move"].mistakes == careful["one_move"].mistakes == 0 < random["one_move"].mistakes
    assert 0 < careful["all"].interval[1] < greedy["all"].interval[0] < greedy["all"].interval[1] < random["all"].rate


def test_squares_are_graded_by_their_own_values_and_positions():
    position = "01../2.../..../.... 3"  # b2 completes a square.

    class Completes:
        def act(self, observations, action_masks):
            return np.full(len(observations), 5)

    assert grade(Lowest(), [position], squares=True).rates["one_move"].mistakes == 1
    assert grade(Completes(), [position], squares=True).rates["all"].rate == 0
    assert grade(Lowest(), [position]).rates["one_move"].positions == 0

    solved = Solved.read(SHIPPED_SQUARES)
    assert solved.states["squares"].all()
    assert solved.to_text() == SHIPPED_SQUARES.read_text()
    assert np.array_equal(Solved.by_search(solved.states[50::37]).values, solved.values[50::37])
    document = json.loads(run("grade", "greedy", "--squares", "--json"))
    assert (document["options"]["squares"], document["positions"]) == (True, len(solved.states))
    assert document["rates"]["one_move"]["mistakes"] == 0 < document["rates"]["deeper"]["mistakes"]
    assert '" --squares --actions' in run("grade", "greedy", "--squares")


def test_a_rare_mistake_and_masking_both_show():
    class Unmasked(Lowest):
        masked_choices = (1, 4000)

    sections = sections_of(grade(Unmasked(), ["..../012./..../.... 3"] + [".012/..../..../.... 3"] * 199))
    assert sections[1].table.rows == [("Unmasked", "4,000", "1", "0.03%")]
    assert sections[2].table.rows[0][2].startswith("0.5% ")


def test_json_follows_the_seed():
    first, again, other = (json.loads(run("grade", "random", "--json", "--seed", seed)) for seed in (1, 1, 2))
    assert first == again
    assert first["rates"] != other["rates"]
    assert sum(row["all"]["mistakes"] for row in first["by_placed"]) == first["rates"]["all"]["mistakes"]


def test_examples_paste_into_solve(cases):
    rows = re.findall(
        r"^(fourfold solve .* --actions) +(\w+ (?:on )?\w+) +(\w+) to (\w+)", run("grade", "greedy"), re.M
    )
    assert len(rows) == 6
    for command, played, before, after in rows:
        heading, *lines = run(*shlex.split(command)[1:]).splitlines()
        assert f": {before} (" in heading
        assert [after in line for line in lines if line.startswith(f"{played} ")] == [True]


def test_writes_a_plot_and_a_report(tmp_path, cases):
    pytest.importorskip("matplotlib")
    run("grade", "random", "--positions", cases, "--plot", tmp_path / "a.SVG", "--report", tmp_path / "a.html")
    assert "pieces placed" in (tmp_path / "a.SVG").read_text()
    assert "Mistakes of random" in (tmp_path / "a.html").read_text("utf-8")
    with pytest.raises(FourfoldError, match="picture format"):
        run("grade", "random", "--plot", tmp_path / "a.txt")


def test_positions_without_a_possible_mistake_give_no_rate(tmp_path):
    (path := tmp_path / "start.txt").write_text(CASES[3])
    assert "in 0 of the 1 positions" in run("grade", "random", "--positions", path)
    assert grade("random", path).rates["all"].rate is None


def test_an_illegal_action_names_the_agent_and_the_position(cases):
    class Illegal:
        def act(self, observations, action_masks):
            return action_masks.argmin(axis=1)

    with pytest.raises(AgentError, match=rf"Illegal.*{re.escape(CASES[0])}"):
        grade(Illegal(), cases)


@pytest.mark.slow
def test_the_positions_can_be_rebuilt(tmp_path):
    script = ROOT / "benchmarks" / "solved_positions.py"
    subprocess.run([sys.executable, script, tmp_path / "few.tsv", "--each", "1", "--games", "2"], check=True)
    solved = Solved.read(tmp_path / "few.tsv")
    assert len(solved.states) > 12
    assert solved.mistakes.any(axis=1).all()
