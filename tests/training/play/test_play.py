"""Playing in the terminal: typed moves, refusals, advice, undo and recording."""

import io
import os
import re
import subprocess
import sys
import time
from unittest import mock

import numpy as np
import pytest

import fourfold
from commands import COMMAND, assert_refused, run_here
from fourfold import FourfoldError
from fourfold.core.errors import AgentError
from fourfold_lab.evaluation.records import RecordWriter, read_records
from fourfold_lab.games.quarto.play import oracle
from fourfold_lab.kits import KITS
from fourfold_lab.play.advice import Choice
from fourfold_lab.play.session import Setup
from paths import FIXTURES

QUARTO, UNO = fourfold.game("quarto"), fourfold.game("uno-quatro")
QUARTO_START, THREE_TALL = "..../..../..../.... -", "135./c.../.a../e0.8"
TRAYS = "R0,G0m,Y1,G1,Y2,B2s/-/-/G2s/-/-/Y5"
PLACING, SWAPPING = f"{TRAYS} R1s,R1p,R4/B0 0 place", f"{TRAYS} R4/B0 0 swap"
DRAWN, PUSHING = f"{TRAYS} R4,B5m/B0 0 drawn:B5m", "-/R1p/-/-/-/-/- R4/B0 0 push:2"
STUCK = "R0/G1/R2/G1s/R2m/G2/R1s Y3,Y5,B3/B0 0 discard"


def sit(position, against="random"):
    game = QUARTO if "." in position else UNO
    return Setup(game, against, position=position, seed=0).deal(int(game.load(position)["seat"][0]))


def typed(session, text):
    return session.game.moves().parse(session.state, text)


def play(lines, *arguments):
    """Run `fourfold play` with lines piped in, and return its exit code and all that it printed."""
    with mock.patch.object(sys, "stdin", io.StringIO(lines)):
        result = run_here("play", *arguments)
    return result.returncode, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("position", "action", "spellings"),
    [
        (f"{THREE_TALL} 7", 11, ["d3", " D 3 ", "3d", "place on d3", "d-3", "d3.", "put it at d3", "place 7 on d3"]),
        (QUARTO_START, 19, ["tall dark round solid", "Solid, round, black, BIG", "3", "give 3", "(D*)", "#3"]),
        (f"{THREE_TALL} -", 20, ["short light square", "4", "[l*]"]),
        (PLACING, 15, ["R4 2", "r4,2", "red 4 2", "place R4 in tray 2", "▲R4 2", "R42", "R4"]),
        (PLACING, 1, ["R1s 2", "red 1 swap 2"]),
        (SWAPPING, 34, ["swap 2 5", "5 2", "swap trays 2 and 5", "swap 2-5", "25", "swap tray 2 with tray 5"]),
        (DRAWN, 12, ["6", "B5 6", "blue 5 minus 2 6", "b5m 6"]),
        (STUCK, 22, ["discard Y5", "y5", "discard yellow 5"]),
        (STUCK, 25, ["pass", "PASS"]),
        (PUSHING, 47, ["push", "push out"]),
    ],
)
def test_moves_are_read_as_people_type_them(position, action, spellings):
    session = sit(position)
    assert [typed(session, text) for text in spellings] == [action] * len(spellings)
    assert action in session.legal_actions()


@pytest.mark.parametrize(
    ("position", "text", "reason"),
    [
        (f"{THREE_TALL} 7", "a1", "Cell a1 is taken"),
        (f"{THREE_TALL} 7", "e5", "columns run from a to d"),
        (f"{THREE_TALL} 7", "tall", "First place the tall dark square solid piece"),
        (f"{THREE_TALL} -", "d1", "first choose a piece to give"),
        (f"{THREE_TALL} -", "tall dark round solid", "already on b1"),
        (f"{THREE_TALL} -", "tall short", "all at once"),
        (f"{THREE_TALL} -", "short light round", "No short light round piece is left"),
        (f"{THREE_TALL} -", "tall hollow round", "fits 2 pieces.*9 tall light.*b tall dark"),
        (f"{THREE_TALL} 7", "place 3 on b", "did not understand"),
        (f"{THREE_TALL} 7", "place 3 on d3", "The piece to place is 7"),
        (QUARTO_START, "-7", "did not understand"),
        (QUARTO_START, "banana", "did not understand 'banana'"),
        (PLACING, "R4 1", "Tray 1 is full. R4 fits tray 2"),
        (PLACING, "R4 5", "no red one and no 4"),
        (PLACING, "R4 8", "no tray '8'"),
        (PLACING, "G3 2", "You do not hold G3. You hold R1s, R1p, R4"),
        (PLACING, "R1 2", "R1p or R1s"),
        (PLACING, "2", "Which tile"),
        (PLACING, "pass", "must place a tile while one fits"),
        (PLACING, "swap 1 2", "only after you place a Swap tile"),
        (SWAPPING, "swap 2 2", "two different trays"),
        (SWAPPING, "pass", "must now swap"),
        (DRAWN, "R4 2", "Only the tile that you just drew, B5m"),
        (STUCK, "Y3 1", "Y3 fits nowhere"),
        (STUCK, "place Y3", "Y3 fits nowhere"),
        (STUCK, "draw", "first discard one"),
        (PUSHING, "R4 1", "Push your tile out of tray 2"),
    ],
)
def test_a_wrong_move_is_told_why_and_changes_nothing(position, text, reason):
    session = sit(position)
    with pytest.raises(FourfoldError, match=reason):
        session.act(typed(session, text))
    assert session.game.position(session.state) == position


@pytest.mark.parametrize(("game", "position"), [(QUARTO, None), (UNO, STUCK), (UNO, PUSHING)])
def test_every_action_can_be_typed_as_it_is_described_or_has_a_reason(game, position):
    rng, setup, moves = (
        np.random.default_rng(0),
        Setup(game, "random", seed=0, position=position),
        game.moves(),
    )
    words = ["b3", "R4", "3", "swap", "discard", "tall", "٣", "²", "\0", "9" * 30, "-", "red", "give", "m", ""]
    phases = set()
    for _ in range(10):
        session = setup.deal(None)
        while not session.over:
            if not (legal := session.legal_actions()):
                session.reply()
                continue
            state = session.state
            phases.add(game.phase(state))
            for action in rng.permutation(game.action_count)[:8].tolist() + legal[:1]:
                if action in legal:
                    assert typed(session, game.describe(state, action)) == action
                else:
                    assert moves.refusal(state, action).endswith(".")
            try:
                assert 0 <= typed(session, " ".join(rng.choice(words, 2))) < game.action_count
            except FourfoldError as error:
                assert str(error).isprintable()
            session.act(rng.choice(legal))
    assert phases >= {None: {"give", "place"}, STUCK: {"discard", "draw", "drawn"}, PUSHING: {"push", "swap"}}[position]


def test_a_piped_game_with_advice_undo_and_a_record(tmp_path):
    lines = "\ufeffhelp\r\nundo\n\nb2\nundo\nhint\nanalysis\nD1\nb2\nnew\nquit\n"
    code, out = play(lines, "quarto", "--position", f"{THREE_TALL} 7", "--seat", 1, "--record", tmp_path / "g.jsonl")
    assert code == 0
    in_order = [
        "give a piece by its label",
        "no move to take back",
        "You placed it on b2",
        "Taken back",
        "Try this: place on d1; it forces a win",
        r"place on d1 +100%  win",
        "You win with four tall solid pieces!",
        "The game is over",
        "left unfinished",
    ]
    assert re.search(".*".join(in_order), out, re.DOTALL)
    assert "\x1b" not in out
    (record,) = read_records(tmp_path / "g.jsonl")
    assert (record.agents, record.actions, record.subject, record.seat) == (("careful", "human"), (3,), 1, 1)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_uno_quatro_is_played_to_the_end_from_the_last_seat(tmp_path, players):
    # Whatever the phase and the hand, some line of this is legal.
    tries = [
        f"{colour}{number}{mark} {tray}"
        for tray in "4352617"
        for colour in "RGYB"
        for number in range(6)
        for mark in ("", "s")
    ]
    lines = "\n".join([*tries, "swap 1 2", "pass", "undo"] * 12)
    flags = ("--players", players, "--seat", players - 1, "--seed", 1, "--record", tmp_path / "g.jsonl")
    code, out = play(lines, "uno_quatro", "--against", "greedy", *flags)
    (record,) = read_records(tmp_path / "g.jsonl")
    assert (code, record.end, record.agents[-1], record.game.players) == (0, "won", "human", players)
    assert re.search(r"wins? with four", out)
    assert "UNO Quatro has no undo" in out
    assert not re.search(rf"player_[0-{players - 2}]: [^#-]", out)


def test_only_the_first_ending_of_a_game_is_recorded(tmp_path):
    flags = ("--position", f"{THREE_TALL} 7", "--seat", 1, "--record", tmp_path / "g.jsonl")
    code, out = play("d1\nundo\nd1\n", "quarto", *flags)
    assert (code, out.count("You win"), out.count("first ending counts")) == (0, 2, 1)
    assert len(read_records(tmp_path / "g.jsonl")) == 1


@pytest.mark.parametrize(("failures", "expected_code"), [(1, 0), (2, 2)])
def test_a_game_that_cannot_be_recorded_is_shown_and_tried_again_at_the_end(tmp_path, failures, expected_code):
    flags = ("--position", f"{THREE_TALL} 7", "--seat", 1, "--record", tmp_path / "g.jsonl")
    with mock.patch.object(
        RecordWriter, "write", side_effect=[*[FourfoldError("disk full")] * failures, None]
    ) as write:
        code, out = play("d1\n", "quarto", *flags)
    assert re.search(r"You win.*A game is not recorded: disk full", out, re.DOTALL)
    assert (code, write.call_count) == (expected_code, 2)


def test_colour_is_a_choice_and_typed_text_stays_text():
    assert "\x1b[" in play("", "quarto", "--colour")[1]
    assert "\x1b" not in play("\x1b[31m [red]\n", "quarto")[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["chess"], "unknown game"),
        (["quarto", "--against", "carefull"], "Did you mean 'careful'"),
        (["quarto", "--seat", "2"], "Known: 0, 1, random"),
        (["quarto", "--players", "3"], "unknown quarto option"),
        (["quarto", "--position", "x"], "bad Quarto position"),
        (["quarto", "--port", "9"], "go with --web"),
        (["quarto", "--record", __file__], "not a game record"),
        (["uno-quatro", "--against", "perfect"], "no perfect agent"),
    ],
)
def test_a_wrong_flag_exits_2_with_its_cause(arguments, cause):
    code, out = play("", *arguments)
    assert code == 2
    assert cause in out


def test_advice_and_undo_do_not_change_what_the_agent_plays():
    def reply(session):
        session.act(16)
        session.reply()
        session.reply()
        return session.game.position(session.state)

    setup = Setup(QUARTO, "random", seed=5)
    session = setup.deal(0)
    first = reply(session)
    session.undo()
    assert QUARTO.position(session.state) == QUARTO_START
    setup.adviser.opinion(session.view())
    assert reply(session) == first == reply(Setup(QUARTO, "random", seed=5).deal(0))
    assert len({reply(setup.deal(0)) for _ in range(5)}) > 1


@pytest.mark.parametrize("values", [[0.5], [[0.5, -0.5]], [np.nan]])
def test_an_agents_own_priors_and_value_are_shown(values):
    class Guide:
        def act(self, observations, action_masks):
            return action_masks.argmax(axis=1)

        def evaluate(self, observations, action_masks):
            return np.arange(48.0)[None], np.array(values)

    adviser, view = Setup(UNO, Guide()).adviser, sit(PUSHING).view()
    if np.isnan(values).any():
        with pytest.raises(AgentError, match="finite"):
            adviser.opinion(view)
    else:
        opinion = adviser.opinion(view)
        assert opinion.choices == [Choice(47, "push out", 47 / 72), Choice(25, "pass", 25 / 72)]
        assert opinion.value == 0.5


def test_verdicts_are_the_solvers_and_wait_for_no_longer_than_asked():
    adviser, position = Setup(QUARTO, "random").adviser, f"{THREE_TALL} -"
    assert set(adviser.verdicts(sit(position).view(), 0).values()) == {None}
    verdicts = adviser.verdicts(sit(position).view(), 60)
    assert verdicts == fourfold.solve(position).actions
    assert verdicts[16 + 7] == -1


def test_a_hint_keeps_a_win_at_once_when_there_is_time_to_judge_only_two_actions():
    setup = Setup(fourfold.game("quarto", squares=True), "random", position="c.../.13./.5../e..8 7")
    with mock.patch.object(oracle.SolverOracle, "value", side_effect=[1, 1, *[None] * 16]):
        assert setup.adviser.hint(setup.deal(1).view()).words == "Try this: place on c3; it forces a win."


def test_each_of_the_two_quartos_gets_its_own_verdicts():
    position, found = "c.../.13./.5../e0.8 -", []
    for squares in (False, True):
        setup = Setup(fourfold.game("quarto", squares=squares), "random", position=position)
        found.append(setup.adviser.verdicts(setup.deal(1).view(), 60))
        assert found[-1] == fourfold.solve(position, squares=squares).actions
    assert found[0] != found[1]


@pytest.mark.parametrize(("flags", "part"), [((), "scenes for play and replay"), (("--web",), "page for the browser")])
def test_a_game_with_no_display_is_refused_before_anything_starts(tmp_path, monkeypatch, flags, part):
    if flags:
        pytest.importorskip("fastapi")
    monkeypatch.delitem(KITS, "quarto")
    assert_refused(run_here("play", "quarto", "--record", tmp_path / "g.jsonl", *flags), f"Quarto has no {part}")
    assert not (tmp_path / "g.jsonl").exists()
    assert_refused(run_here("replay", FIXTURES / "record-v2.jsonl", *flags), f"Quarto has no {part}")


def test_a_long_search_is_left_at_its_deadline_and_the_solver_stays_right(monkeypatch):
    monkeypatch.setattr(oracle, "shipped_book", lambda squares: None)
    bookless = oracle.SolverOracle()
    assert bookless.value(QUARTO.load(QUARTO_START)[0], time.monotonic() + 0.05) is None
    assert bookless.value(QUARTO.load(f"{THREE_TALL} 7")[0], time.monotonic() + 60) == 1


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_real_terminal_gets_colour_unless_it_asks_for_none(no_color):
    keyboard, terminal = os.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    command = [*COMMAND, "play", "uno-quatro"]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, env=environment) as process:
        os.close(terminal)
        out = b""
        while b"Place a tile> " not in out:
            out += os.read(keyboard, 4096)
        os.write(keyboard, b"quit\n")
        assert process.wait(60) == 0
    os.close(keyboard)
    assert (b"48;5;" in out) == (not no_color)


@pytest.mark.parametrize(
    ("flags", "position", "move", "words"),
    [
        (["quarto", "--squares"], "5cb./12e6/.9ad/.847 f", "d1", r"pieces in a line and four .* pieces in a 2x2 block"),
        (["quarto"], "135./...2/...a/...e 7", "d1", "four tall solid pieces and four dark pieces"),
        (["uno-quatro"], "R0/R2/R4/-/Y5s/B5/Y5 R5/B0 0 place", "4", "four red tiles and four 5s"),
    ],
)
def test_a_move_that_wins_twice_is_told_in_full(flags, position, move, words):
    seat = fourfold.game(flags[0]).load(position)["seat"][0]
    assert re.search(f"You win with .*{words}!", play(f"{move}\n", *flags, "--position", position, "--seat", seat)[1])


@pytest.mark.parametrize(("method", "code"), [("choose", 2), ("watch", 0)])
def test_a_players_fault_names_its_file_and_line(tmp_path, method, code):
    """`watch` fails on the person's winning move, so that game still ends well."""
    file = tmp_path / "faulty.py"
    file.write_text(f"class Player:\n    def choose(self, *_): ...\n    def {method}(self, *_):\n        1 / 0\n")
    seat = "1" if method == "choose" else "0"
    flags = ("--against", f"{file}:Player", "--position", "135./..../..../.... 7", "--seat", seat)
    found, out = play("d1\n", "quarto", *flags)
    assert found == code
    assert f"({file}, line 4)" in out
    assert ("You win" in out) == (method == "watch")
