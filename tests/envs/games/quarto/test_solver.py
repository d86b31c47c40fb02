import copy
import csv
import functools
import itertools
import json
import pickle
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from typer.testing import CliRunner

import fourfold
from fourfold.core.errors import FourfoldError
from fourfold.games.quarto.solver import proof
from fourfold.games.quarto.solver import solver as solver_module
from fourfold.games.quarto.solver.solver import Solver
from fourfold.games.quarto.symmetry import BOARD_SYMMETRIES, board_symmetries, canonical, distinct_positions
from fourfold_lab.cli import make_app
from paths import FIXTURES
from reference import quarto as reference

GAME = fourfold.game("quarto")
SQUARES = fourfold.game("quarto", squares=True)
EMPTY = "..../..../..../.... -"
FOUR_PLACED = "..../c.../.843/.... 2"


def outside_values(squares=False):
    lines = (FIXTURES / ("quarto-squares-values.tsv" if squares else "quarto-values.tsv")).read_text().splitlines()[1:]
    return [(row["position"], int(row["value"])) for row in csv.DictReader(lines, delimiter="\t")]


def random_position(rng, placed, in_hand, squares=False):
    """Return the text of a live position. Few have a piece in hand that wins at once."""
    while True:
        pieces, cells = rng.sample(range(16), placed + 1), rng.sample(range(16), placed)
        text = write(dict(zip(cells, pieces, strict=False)), pieces[-1] if in_hand else None)
        try:
            fourfold.game(GAME, squares=squares).load(text)
        except FourfoldError:
            continue
        if rng.random() < 0.05 or brute_force(text, placed + 1, squares) == 0:
            return text


def write(board, hand):
    digits = "".join(f"{board[cell]:x}" if cell in board else "." for cell in range(16))
    return "/".join(digits[row : row + 4] for row in range(0, 16, 4)) + (" -" if hand is None else f" {hand:x}")


@functools.cache
def brute_force(text, horizon=16, squares=False):
    """Plain minimax on the reference rules, in which a game that passes `horizon` placements is drawn."""
    if 16 - text.count(".") >= horizon:
        return 0
    best = -1
    for action in reference.Quarto.from_text(text, squares).legal():
        best = max(best, brute_force_action(text, action, horizon, squares))
        if best == 1:
            break
    return best


def brute_force_action(text, action, horizon=16, squares=False):
    child = reference.Quarto.from_text(text, squares).after(action)
    if any(child.rewards()):
        return 1
    return brute_force(child.text(), horizon, squares) * (-1 if action >= 16 else 1)


@pytest.mark.parametrize(("book", "squares"), [(False, False), (True, False), (True, True)])
def test_agrees_with_an_outside_solver(book, squares):
    rows = outside_values(squares)
    assert len(rows) == 120
    assert [(text, fourfold.solve(text, book=book, squares=squares).value) for text, _ in rows] == rows


def test_one_solver_keeps_the_two_games_apart():
    solver, rows = Solver(), outside_values(squares=True)[15:75]
    standard = [solver.value(GAME.load(text)[0]) for text, _ in rows]
    assert [(text, solver.value(SQUARES.load(text)[0])) for text, _ in rows] == rows
    assert standard != [value for _, value in rows]


@pytest.mark.parametrize("squares", [False, True])
@pytest.mark.parametrize("in_hand", [False, True])
@pytest.mark.parametrize("placed", [*range(11, 16), *(pytest.param(few, marks=pytest.mark.slow) for few in (9, 10))])
def test_every_action_agrees_with_brute_force(placed, in_hand, squares):
    rng = random.Random(placed)
    for _ in range(12 if placed > 10 else 4):
        text = random_position(rng, placed, in_hand, squares)
        solution = fourfold.solve(text, squares=squares)
        legal = reference.Quarto.from_text(text).legal()
        assert solution.actions == {action: brute_force_action(text, action, 16, squares) for action in legal}, text
        assert solution.value == brute_force(text, 16, squares) == max(solution.actions.values())


@pytest.mark.slow
def test_the_soonest_win_agrees_with_brute_force():
    rng, solver, delays = random.Random(0), Solver(), set()
    for _ in range(60):
        text = random_position(rng, 11, rng.random() < 0.5)
        expected = next((horizon for horizon in range(12, 17) if brute_force(text, horizon) == 1), None)
        assert solver.soonest_win(GAME.load(text)[0]) == expected, text
        delays.add(expected)
    assert {None, 13, 14, 15} <= delays


def test_a_value_is_the_best_of_its_actions_whatever_the_table_holds():
    rng, shared = random.Random(1), Solver(memory_mb=1)
    for placed, in_hand, _ in itertools.product((6, 7, 8, 9), (False, True), range(6)):
        state = GAME.load(random_position(rng, placed, in_hand))[0]
        assert max(shared.action_values(state).values()) == shared.value(state) == Solver().value(state)


@pytest.mark.parametrize(("game", "count"), [(GAME, 32), (SQUARES, 8)])
def test_each_symmetry_of_the_board_keeps_the_lines(game, count):
    symmetries = board_symmetries(game.squares)
    assert len(np.unique(symmetries, axis=0)) == count
    for symmetry in symmetries:
        assert {frozenset(symmetry[list(line)]) for line in game.lines} == set(map(frozenset, game.lines))


@pytest.mark.parametrize(("placed", "in_hand"), [(3, True), (7, False), (13, True), (15, False)])
def test_all_12288_images_share_one_canonical_form(placed, in_hand):
    rng = random.Random(placed)
    pieces, cells = rng.sample(range(16), placed + 1), rng.sample(range(16), placed)
    forms = []
    for order, negated in itertools.product(itertools.permutations(range(4)), range(16)):
        images = [sum((piece >> old & 1) << new for new, old in enumerate(order)) ^ negated for piece in pieces]
        lanes = [sum((image >> bit & 1) << 16 * bit for bit in range(4)) for image in images]
        for moved in BOARD_SYMMETRIES[:, cells].tolist():
            has = sum(lane << cell for lane, cell in zip(lanes, moved, strict=False))
            signed = has - (has >> 63 << 64)
            forms.append(canonical(signed, sum(1 << cell for cell in moved), images[-1] if in_hand else -1, False))
    assert len(forms) == 12_288
    assert len(set(forms)) == 1


def test_distinct_positions_match_the_published_counts():
    assert [len(distinct_positions(placed)) for placed in (1, 2, 3, 4)] == [8, 148, 3_382, 91_746]


def test_a_table_keeps_its_entries_when_it_doubles():
    rows = proof.new_table(64)
    keys = [(first * 977, first) for first in range(1, 25)]
    for first, second in keys:
        proof.remember(rows, 32, first, second, second % 2 == 1, 7)
    proof.double(rows, 32)
    assert [proof.recall(rows, 64, *key) for key in keys] == [second % 2 for _, second in keys]
    assert proof.recall(rows, 64, 977, 2) == proof.UNKNOWN
    assert np.count_nonzero(rows[32:]) > 0


@pytest.mark.parametrize("memory_mb", [1, 3])
def test_memory_is_bounded(memory_mb):
    solver = Solver(memory_mb)
    assert solver._table is None
    assert solver.value(GAME.load(FOUR_PLACED)[0]) == 0
    assert memory_mb * 2**19 < solver._table.nbytes <= memory_mb * 2**20


def test_a_search_reports_progress_and_can_be_stopped_and_asked_again(monkeypatch):
    monkeypatch.setattr(solver_module, "_SLICE_NODES", 1000)
    seen = []

    def interrupt(nodes):
        seen.append(nodes)
        if len(seen) == 5:
            raise KeyboardInterrupt

    solver = Solver(progress=interrupt)
    with pytest.raises(KeyboardInterrupt):
        solver.value(GAME.load(EMPTY)[0])
    assert seen == sorted(set(seen))
    rows = outside_values()[8:30]
    assert [(text, solver.value(GAME.load(text)[0])) for text, _ in rows] == rows


def test_actions_are_searched_only_on_demand_and_solutions_copy():
    solution = fourfold.solve("..02/..e6/d.../.... 1")
    before = solution.nodes
    for twin in (copy.deepcopy(solution), pickle.loads(pickle.dumps(solution))):
        assert twin.actions == solution.actions
    assert solution.nodes > before
    assert solution.best_actions == [action for action, value in solution.actions.items() if value == 0]
    assert "draw" in repr(solution)


@pytest.mark.parametrize(
    ("position", "options", "cause"),
    [
        ("0123/..../..../.... 4", {}, "finished"),
        ("00../..../..../.... -", {}, "more than once"),
        (None, {}, "must be text"),
        (EMPTY, {"memory_mb": 0}, "memory_mb"),
        (EMPTY, {"memory_mb": 10**9}, "memory_mb"),
        (EMPTY, {"memory_mb": "64"}, "memory_mb"),
        (EMPTY, {"progress": True}, "progress"),
    ],
)
def test_bad_input_names_its_cause(position, options, cause):
    with pytest.raises(FourfoldError, match=cause):
        fourfold.solve(position, **options)


@pytest.mark.slow
def test_ctrl_c_stops_a_long_search_in_a_new_process():
    script = f"import fourfold; fourfold.solve({EMPTY!r}, book=False, progress=lambda nodes: print(nodes, flush=True))"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert int(process.stdout.readline()) > 0
            process.send_signal(signal.SIGINT)
            sent = time.monotonic()
            _, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert b"KeyboardInterrupt" in errors
    assert time.monotonic() - sent < 5


def test_the_command_gives_values_as_text_and_json():
    def run(*words):
        return CliRunner().invoke(make_app(), ["solve", *words], catch_exceptions=False).stdout

    assert run("..02/..E6/d.../...b", "-").strip() == "..02/..e6/d.../...b -: loss (-1) for player_0, who is to give"
    document = json.loads(run("..02/..e6/d.../.... 1", "--actions", "--json", "--no-book", "--memory-mb", "8"))
    assert document["value"] == 0
    assert {row["action"]: row["value"] for row in document["actions"]} == fourfold.solve(document["position"]).actions

    assert "with squares: win" in run("01../2.../..../.... 3", "--squares")
