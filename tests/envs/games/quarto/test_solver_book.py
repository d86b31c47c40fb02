import io
import json
import random

import numpy as np
import pytest
from typer.testing import CliRunner

import fourfold
from fourfold.core.errors import FourfoldError
from fourfold.games.quarto.solver.book import MAX_PLACED, Book, shipped_book
from fourfold.games.quarto.solver.solver import Solver
from fourfold_lab.cli import make_app
from fourfold_lab.games.quarto import book_building
from fourfold_lab.games.quarto.book_building import build_book, count_values, live_positions
from paths import FIXTURES

FIXTURE = FIXTURES / "book-v1.npz"


def run(*words):
    return CliRunner().invoke(make_app(), [str(word) for word in words], catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def levels():
    return [live_positions(count) for count in range(MAX_PLACED + 1)]


@pytest.fixture(autouse=True)
def listed_once(levels, monkeypatch):
    monkeypatch.setattr(
        book_building,
        "live_positions",
        lambda count, squares: live_positions(count, True) if squares else levels[count],
    )


def book_without(keys):
    return Book({key: value for key, value in shipped_book().values.items() if key not in keys})


@pytest.mark.slow
def test_the_shipped_book_matches_the_published_counts():
    *early, last = (count_values(shipped_book(), count) for count in range(MAX_PLACED + 1))
    assert [row.positions for row in early] == [1, 8, 148, 3_382]
    assert all(row.draws + row.immediate_wins == row.positions for row in early)
    assert (last.positions, last.finished, last.later_wins, last.unsolved) == (91_746, 188, 2_959, 0)
    assert fourfold.solve("..../..../..../.... -").actions == dict.fromkeys(range(16, 32), 0)


@pytest.mark.parametrize("count", [4, pytest.param(100, marks=pytest.mark.slow)])
def test_entries_are_proved_by_a_search_without_the_book(levels, count):
    rng, states, values = random.Random(0), levels[4][0], shipped_book().values
    for value in set(values.values()):
        keys = [key for key in states if values[key] == value]
        for key in rng.sample(keys, min(count, len(keys))):
            assert Solver().value(states[key]) == value


def test_a_build_resumes_in_parallel_and_ends_with_the_shipped_book(levels, tmp_path, monkeypatch):
    monkeypatch.setattr(book_building, "_CHUNK", 2)
    lacking = {*list(levels[4][0])[-6:], *list(levels[3][0])[-3:], *levels[1][0], *levels[0][0]}
    (path := tmp_path / "book.npz").write_bytes(book_without(lacking).to_bytes())
    build_book(book := Book.read(path), lambda built: path.write_bytes(built.to_bytes()), limit=2)
    assert len(Book.read(path).values) == len(book.values) == len(shipped_book().values) - len(lacking) + 2
    counts = json.loads(run("book", path, "--workers", 2, "--json"))
    assert [row["unsolved"] for row in counts] == [0] * 5
    assert Book.read(path).values == shipped_book().values


def test_ctrl_c_saves_what_is_proved(levels, monkeypatch):
    monkeypatch.setattr(book_building, "_CHUNK", 1)
    book, saved = book_without(set(list(levels[4][0])[-50:])), []

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_book(book, lambda built: saved.append(len(built.values)), workers=2, progress=interrupt)
    assert saved == [len(shipped_book().values) - 49]


def test_format_1_reads_and_settles_only_what_it_holds():
    book, game = Book.read(FIXTURE), fourfold.game("quarto")
    assert len(book.values) == 3
    assert book.value(game.load("..../c.../.843/.... 2")[0]) == 0
    assert book.value(game.load("012./..../..../.... 3")[0]) == 1
    assert book.value(game.load("012./..../..../.... -")[0]) is None


def newer_book():
    np.savez(file := io.BytesIO(), quarto_book_version=2)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"my notes", "not an opening book"), (FIXTURE.read_bytes()[:-30], "damaged"), (newer_book(), "format 2")],
    ids=["text", "cut short", "newer"],
)
def test_another_file_is_refused_and_left_alone(tmp_path, content, message):
    (path := tmp_path / "book.npz").write_bytes(content)
    with pytest.raises(FourfoldError, match=message):
        run("book", path)
    assert path.read_bytes() == content


def test_the_squares_book_is_complete_and_shows_that_every_opening_is_a_draw():
    counts = json.loads(run("book", "--squares", "--json"))
    assert [(row["positions"], row["draws"]) for row in counts] == [(1, 1), (12, 12), (381, 381)]
    assert fourfold.solve("..../..../..../.... -", squares=True).value == 0


def test_a_book_answers_only_for_its_own_game(tmp_path):
    position = "01../2.../..../.... 3"
    for squares in (False, True):
        state = fourfold.game("quarto", squares=squares).load(position)[0]
        assert Solver(book=shipped_book(not squares)).value(state) == int(squares)
    assert shipped_book(True).value(fourfold.game("quarto").load("..../..../..../.... 3")[0]) is None
    (path := tmp_path / "book.npz").write_bytes(FIXTURE.read_bytes())
    with pytest.raises(FourfoldError, match="without --squares"):
        run("book", path, "--squares")
    assert path.read_bytes() == FIXTURE.read_bytes()


def test_a_squares_build_resumes_and_ends_with_the_shipped_book(tmp_path):
    whole = shipped_book(True).values
    lacking = {*live_positions(1, True)[0], list(live_positions(2, True)[0])[-1]}
    (path := tmp_path / "book.npz").write_bytes(
        Book({key: whole[key] for key in whole.keys() - lacking}, True).to_bytes()
    )
    run("book", path, "--squares")
    assert Book.read(path).values == whole
