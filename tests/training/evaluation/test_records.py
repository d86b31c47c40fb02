import dataclasses
import json
import pickle
import re
import shutil

import numpy as np
import pytest

import fourfold
from fourfold import FourfoldError
from fourfold_lab.evaluation.records import ENDS, GameRecord, RecordWriter, read_records
from paths import FIXTURES

FIXTURE = FIXTURES / "record-v2.jsonl"
FEW_TILES = "R0 R1s R2m G3 G4p G5m Y0 Y1m Y2p B3s B4 B5 B0m R5"


def random_game(game, seed, forfeit_at=None):
    batch, rng = fourfold.batch(game, 1, seed, autoreset=False), np.random.default_rng(seed)
    step = batch.reset()
    actions, positions = [], [batch.position(0)]
    while (mask := step.action_mask[0]).any():
        actions.append(int(rng.choice(np.flatnonzero(mask == (len(actions) != forfeit_at)))))
        step = batch.step(actions[-1:])
        positions.append(batch.position(0))
    last = batch.get_states()[0]
    agents = tuple(f"random {seat}" for seat in range(game.players))
    return GameRecord(game, agents, tuple(actions), tuple(positions), ENDS[last["status"]], int(last["seat"]), 0)


def written(path, records):
    writer = RecordWriter(path)
    for record in records:
        writer.write(record)
    return path


@pytest.fixture(scope="module")
def games():
    return [random_game(fourfold.game(name), seed) for seed, name in enumerate(["quarto", "uno-quatro", "quarto"])]


@pytest.mark.parametrize(
    ("name", "options", "ends"),
    [
        ("quarto", {}, {"won", "forfeited"}),
        ("uno-quatro", {"players": 3, "win_before_action": True}, {"won", "forfeited"}),
        ("uno-quatro", {"players": 4, "max_turns": 9}, {"truncated", "forfeited"}),
        ("uno-quatro", {"tiles": FEW_TILES, "max_turns": 40}, {"drawn", "forfeited"}),
    ],
)
def test_games_come_back_unchanged(tmp_path, name, options, ends):
    game = fourfold.game(name, **options)
    records = [random_game(game, seed, forfeit_at=seed if seed % 3 == 0 else None) for seed in range(24)]
    assert ends <= {record.end for record in records}
    assert read_records(written(tmp_path / "new" / "games.jsonl", records)) == records
    for record in records[:4]:
        assert tuple(game.position(state) for state in record.states()) == record.positions
        assert pickle.loads(pickle.dumps(record)) == record


def test_version_1_reads_with_the_openings_of_evaluations_marked(tmp_path):
    assert [record.game.players for record in read_records(FIXTURES / "record-v1.jsonl")] == [2, 2, 3]
    evaluated = FIXTURES / "released" / "0.1.0" / "games.jsonl"
    assert [record.opening for record in read_records(evaluated)] == [5, 5, 5, 5, 0, 0, 0]
    for old, new in (('"greedy"', '"human"'), ('"subject":0', '"subject":null')):
        (path := tmp_path / "other.jsonl").write_text(evaluated.read_text().replace(old, new))
        assert read_records(path)[0].opening == 0


def test_version_2_reads():
    records = read_records(FIXTURE)
    assert [(record.opening, record.end) for record in records] == [(5, "won"), (5, "forfeited"), (0, "won")]
    assert records[1].actions[-1] == -1


def test_version_3_reads_and_is_written_the_same(tmp_path):
    stored = FIXTURES / "record-v3.jsonl"
    lost, sound = read_records(stored)
    assert (lost.fault.kind, sound.fault) == ("died", None)
    assert "exit code 3" in lost.fault.message
    assert written(tmp_path / "again.jsonl", [lost, sound]).read_text() == stored.read_text()


def test_a_cut_off_line_costs_only_its_game_wherever_it_is(tmp_path, games, caplog):
    whole = written(tmp_path / "whole.jsonl", games).read_bytes()
    path, last_start = tmp_path / "cut.jsonl", whole.rindex(b"\n", 0, -1) + 1
    for size in (last_start + 1, last_start + 12, last_start + 200, len(whole) - 2):
        path.write_bytes(whole[:size])
        assert read_records(path) == games[:2]
        assert read_records(written(path, games[:1])) == [*games[:2], games[0]]
        caplog.clear()
        path.write_bytes(whole[:size] + whole)
        assert read_records(path) == [*games[:2], *games]
        assert len(caplog.messages) == 1
        assert "line 3: it is cut off" in caplog.text
    path.write_bytes(whole[:-1] + whole + b"\xff\x81 junk\n" + whole[:-1])
    assert read_records(written(path, games[:1])) == [*games * 3, games[0]]
    for size in (1, 5, 20, 30):
        path.write_bytes(whole[:size])
        assert read_records(written(path, games)) == games


def test_a_writer_outlasts_what_happens_to_its_file(tmp_path, games):
    path = tmp_path / "folder" / "games.jsonl"
    writer = RecordWriter(path)
    writer.write(games[0])
    shutil.rmtree(path.parent)
    writer.write(games[1])
    with path.open("ab") as other_writer:
        other_writer.write(b'{"format":"fourfold-game","vers')
    writer.write(games[2])
    assert read_records(path) == games[1:]
    path.write_text("my notes")
    with pytest.raises(FourfoldError, match="not a game record"):
        writer.write(games[0])
    assert path.read_text() == "my notes"


@pytest.mark.parametrize("content", [b"notes\n", b'{"a": 1}\n', b"{\n}\n", b"\x89PNG\r\n\x1a\n\xff", b'{"format": 1'])
def test_another_file_is_never_written_to(tmp_path, content):
    path = tmp_path / "precious"
    path.write_bytes(content)
    with pytest.raises(FourfoldError, match="not a game record"):
        RecordWriter(path)
    with pytest.raises(FourfoldError, match=r"line 1: .*not a game record"):
        read_records(path)
    assert path.read_bytes() == content


def test_folders_and_missing_files_are_named(tmp_path):
    with pytest.raises(FourfoldError, match="not a plain file"):
        RecordWriter(tmp_path)
    with pytest.raises(FourfoldError, match="no such file"):
        read_records(tmp_path / "missing.jsonl")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_saved_on_windows_reads(tmp_path, games, encoding):
    path = written(tmp_path / "games.jsonl", games)
    path.write_bytes(path.read_text().replace("\n", "\r\n\r\n").encode(encoding))
    assert read_records(path) == games


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "up to version 3, not 4"),
        ({"opening": 99}, "opening must be from 0"),
        ({"game": "quarto-v7"}, "not version 7"),
        ({"game": None}, "unknown game"),
        ({"options": {"players": 3}}, "unknown quarto option"),
        ({"agents": ["a"]}, "expected 2 agents"),
        ({"actions": [16]}, "1 actions need 2 positions"),
        ({"actions": [True]}, "list of integers"),
        ({"actions": [99], "positions": ["..../..../..../.... -"] * 2}, "replays as forfeited"),
        ({"actions": [16], "positions": ["..../..../..../.... -", "..../..../..../.... 1"]}, "cannot lead to"),
        ({"actions": [16], "positions": ["..../..../..../.... -", "..../..../..../.... 0"]}, "as unfinished"),
        ({"end": "drawn"}, "marked drawn"),
        ({"subject": 2}, "subject must be from 0 to 1"),
    ],
)
def test_a_wrong_game_is_left_out_with_its_cause(tmp_path, games, change, message, caplog):
    path = written(tmp_path / "games.jsonl", games[:1])
    good = path.read_text()
    bad = json.dumps(json.loads(good) | change)
    path.write_text(f"{good}{bad}\n{good}")
    assert read_records(path) == games[:1] * 2
    assert re.search(f"line 2: .*{message}", caplog.text)
    path.write_text(bad)
    with pytest.raises(FourfoldError, match=f"line 1: .*{message}"):
        read_records(path)


@pytest.mark.parametrize(
    ("after", "possible"),
    [
        ("R2m/-/-/-/-/-/- R0,G1,B5/Y3 1 place", True),
        ("R2m/-/-/-/-/-/- R0,G1,Y1/Y3 1 place", True),  # What the Minus 2 took can be drawn at once.
        ("R2m/-/-/-/-/-/- R0,G2,B5/Y3 1 place", False),
        ("R2m/-/-/-/-/-/- R0,G1,B5/Y5 1 place", False),
        ("R2m/-/-/-/-/-/- R0,G1,B5/Y1,Y3 1 place", False),
        ("-/R2m/-/-/-/-/- R0,G1,B5/Y3 1 place", False),
    ],
)
def test_only_luck_may_differ_from_the_rules(after, possible):
    start = "-/-/-/-/-/-/- R0,R2m,G1/Y1,Y2,Y3 0 place"
    record = GameRecord(fourfold.game("uno-quatro"), ("a", "b"), (7,), (start, after), "won", 0)
    with pytest.raises(FourfoldError, match="replays as unfinished" if possible else "cannot lead to"):
        record.states()


def test_who_lost(games):
    ends = {"won": [False, True], "forfeited": [True, False], "drawn": [False, False], "truncated": [False, False]}
    for end, losers in ends.items():
        assert [dataclasses.replace(games[0], end=end, seat=0).lost_by(seat) for seat in (0, 1)] == losers


@pytest.mark.parametrize("fault", ['{"kind":"sulked","message":""}', '"died"', '{"kind":"died"}'])
def test_a_fault_that_is_malformed_costs_its_game(tmp_path, fault):
    line = (FIXTURES / "record-v3.jsonl").read_text().splitlines()[0]
    (tmp_path / "games").write_text(f'{line.partition(chr(34) + "fault")[0]}"fault":{fault}}}')
    with pytest.raises(fourfold.FourfoldError, match="fault"):
        read_records(tmp_path / "games")
