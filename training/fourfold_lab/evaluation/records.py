"""Recorded games: JSON Lines that replay exactly, since every chance outcome is stored."""

import json
import operator
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np

from fourfold.core import AnyPath, Array, Game, find_game, limits
from fourfold.core.errors import FaultKind, FourfoldError, one_of, prefixed_errors, quoted, warn, whole_number
from fourfold.core.status import DRAWN, FORFEITED, LIVE, TRUNCATED, WON
from fourfold_lab.files import check_outputs
from fourfold_lab.kits import kit_for

FORMAT = "fourfold-game"
VERSION = 3
#: What a record's `end` calls each status of a finished game.
ENDS = {WON: "won", DRAWN: "drawn", TRUNCATED: "truncated", FORFEITED: "forfeited"}
#: The fields that are stored just as a `GameRecord` has them, in the order of a line.
_PLAIN_FIELDS = ("agents", "subject", "end", "seat", "opening", "actions", "positions")
#: Above the longest game that the options allow.
MAX_LINE_BYTES = 32 * 2**20
#: Where a game begins inside a line, as after a cut-off one. No text within a game can match: its quotes are escaped.
_GAME_START = re.compile(r'(?<=.)(?=\{ ?"format": ?"fourfold-game")')
#: A file with this many bad lines before its first game is no record.
_MAX_BAD_START = 1000
_file_id = operator.attrgetter("st_ino", "st_size", "st_mtime_ns")


@dataclass(frozen=True)
class RecordedFault:
    """Why an agent forfeited a game."""

    kind: FaultKind
    #: A user's text. It may name hidden tiles.
    message: str


@dataclass(frozen=True)
class GameRecord:
    """One game of a record."""

    game: Game
    #: By seat.
    agents: tuple[str, ...]
    #: The last of a forfeited game may be any integer.
    actions: tuple[int, ...]
    #: The start, then the position text after every action.
    positions: tuple[str, ...]
    #: "won", "drawn", "truncated" or "forfeited".
    end: str
    #: The last seat to act: the winner, or the one that forfeited.
    seat: int
    #: The seat of the evaluated agent or of the human.
    subject: int | None = None
    #: How many of the first actions were drawn at random, and so were no agent's choice.
    opening: int = 0
    #: The fault that ended the game, whose last action is then -1.
    fault: RecordedFault | None = field(default=None, kw_only=True)
    #: Its place in the file that it was read from, counted from 1. A damaged game keeps its place.
    number: int = field(default=0, compare=False, kw_only=True)

    def lost_by(self, seat: int) -> bool:
        if self.end == "won":
            return self.seat != seat
        return self.end == "forfeited" and self.seat == seat

    def states(self) -> Array:
        """Replay the game by the rules, and return the state at every position. Raise if it cannot have happened."""
        from fourfold.interfaces.loops import loops_for

        game = self.game
        kit = kit_for(game)
        play = loops_for(game.rules(), game.action_count).play
        row = np.zeros(1, np.int64)
        states = game.load(self.positions[0], allow_finished=not self.actions).repeat(len(self.positions))
        for step, (action, recorded) in enumerate(zip(self.actions, self.positions[1:], strict=True), 1):
            before = states[step - 1]
            played = states[step - 1 : step].copy()
            if before["status"] != LIVE:
                raise FourfoldError(f"step {step} comes after the end of the game")
            is_action = 0 <= action < game.action_count
            play(played, row, np.array([action if is_action else -1], np.int64))
            after = kit.recorded_step(before, action, played, recorded)
            if after is None:
                words = game.describe(before, action) if is_action else f"action {quoted(action)}"
                raise FourfoldError(f"step {step} ({words}) cannot lead to the position {quoted(recorded, 200)}")
            states[step] = after[0]
        end, seat = ENDS.get(int(states[-1]["status"]), "unfinished"), int(states[-1]["seat"])
        if (end, seat) != (self.end, self.seat):
            raise FourfoldError(f"it is marked {self.end} at seat {self.seat}, but replays as {end} at seat {seat}")
        return states


class RecordWriter:
    """Appends games to a record. It is opened for each game, so it may be moved or deleted in between.

    Args:
        path: The record's file, which need not exist yet.
    """

    def __init__(self, path: AnyPath) -> None:
        self.path = Path(path).absolute()
        self._file_id: tuple[int, int, int] | None = None
        self._append(b"")

    def write(self, record: GameRecord) -> None:
        """Append one game.

        Args:
            record: The finished game.
        """
        entry = {"format": FORMAT, "version": VERSION, "game": record.game.id, "options": record.game.options}
        entry |= {name: getattr(record, name) for name in _PLAIN_FIELDS}
        if record.fault is not None:
            entry["fault"] = asdict(record.fault)
        text = json.dumps(entry, separators=(",", ":"), default=lambda numpy_value: numpy_value.tolist())
        self._append(f"{text}\n".encode())

    def _append(self, line: bytes) -> None:
        try:
            if self.path.exists() and not self.path.is_file():
                raise OSError("it is not a plain file")
            if not self.path.exists() or self._file_id != _file_id(self.path.stat()):
                check_outputs(record=self.path)
                self.path.resolve().parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+b", buffering=0) as file:
                size = file.seek(0, os.SEEK_END)
                file.seek(max(0, size - 1))
                if line and file.read(1) not in b"\n":  # The last line was cut off.
                    line = b"\n" + line
                try:
                    while line:
                        line = line[file.write(line) :]
                except OSError:
                    file.truncate(size)
                    raise
            self._file_id = _file_id(self.path.stat())
        except OSError as error:
            raise FourfoldError(f"cannot record to {self.path}: {error.strerror or error}") from None


def read_records(path: AnyPath) -> list[GameRecord]:
    """Read a record's games, and verify each against the rules. A bad one is left out, with a warning.

    Args:
        path: The record's file.
    """
    return list(scan_records(path, GameRecord.states))


def scan_records(path: AnyPath, check: Callable[[GameRecord], object] = lambda record: None) -> Iterator[GameRecord]:
    """Yield the games that are well formed and pass `check`, and warn of the others. Raise if all are bad."""
    name = quoted(str(path), 200)
    found = False
    problems: list[str] = []
    for line, number, text in _game_texts(Path(path)):
        try:
            record = _record(text, number)
            check(record)
        except FourfoldError as error:
            problems.append(f"{name}, line {line}: {error}")
            if not found and len(problems) == _MAX_BAD_START:
                break
        else:
            found = True
            yield record
    if problems and not found:
        raise FourfoldError(problems[0])
    for problem in problems:
        warn(f"{problem}. That game is left out.")


def last_number(path: Path) -> int:
    """Return the number of a record's last game, or 0 if it has none."""
    return max((number for _, number, _ in _game_texts(path)), default=0) if path.is_file() else 0


def _game_texts(path: Path) -> Iterator[tuple[int, int, str]]:
    """Yield (line number, game number, text) for each text that should be a game."""
    with prefixed_errors(f"cannot read {quoted(str(path), 200)}"):
        if not path.is_file():
            raise FourfoldError("there is no such file")
        if path.stat().st_size > limits.MAX_RECORD_BYTES:
            raise FourfoldError(f"a record has at most {limits.MAX_RECORD_BYTES:,} bytes")
        with path.open("rb") as raw:
            encoding = json.detect_encoding(raw.read(4))
        with path.open(encoding=encoding, errors="replace") as file:
            line = 1
            number = 0
            previous = "}"
            while read := file.readline(MAX_LINE_BYTES):
                # Records that were joined into one may each begin with a byte order mark.
                for text in filter(None, (text.strip("\ufeff \t\r\n") for text in _GAME_START.split(read))):
                    if not _is_second_half(text, previous):
                        number += 1
                    previous = text.strip("\0")
                    yield line, number, previous
                if read.endswith("\n"):
                    line += 1


def _is_second_half(text: str, previous: str) -> bool:
    """The two halves of a line that was broken are one game."""
    return not previous.endswith("}") and not text.startswith("{") and text.endswith(('"]}', '"}}'))


def _record(text: str, number: int) -> GameRecord:
    try:
        entry = json.loads(text)
    except (ValueError, RecursionError):
        raise FourfoldError("it is cut off, or not a game record, which has one JSON object on each line") from None
    if not isinstance(entry, dict) or entry.get("format") != FORMAT:
        raise FourfoldError(f'it is not a game record, whose lines have "format": "{FORMAT}"')
    if (version := entry.get("version")) not in range(1, VERSION + 1):
        raise FourfoldError(f"this fourfold reads the record format up to version {VERSION}, not {quoted(version)}")

    def listed(key: str, kind: type) -> tuple[Any, ...]:
        values = entry.get(key)
        if not isinstance(values, list) or any(type(value) is not kind for value in values):
            raise FourfoldError(f"{key} must be a list of {'texts' if kind is str else 'integers'}")
        return tuple(values)

    if not isinstance(options := entry.get("options", {}), dict):
        raise FourfoldError(f"options must be an object, not {quoted(options)}")
    game = find_game(entry.get("game", ""), **options)
    agents, actions, positions = listed("agents", str), listed("actions", int), listed("positions", str)
    if len(agents) != game.players:
        raise FourfoldError(f"expected {game.players} agents, found {len(agents)}")
    if len(positions) != len(actions) + 1:
        raise FourfoldError(f"{len(actions)} actions need {len(actions) + 1} positions, not {len(positions)}")
    last_seat = game.players - 1
    subject = entry.get("subject")
    opening = entry.get("opening", 0)
    if version == 1 and subject is not None and "human" not in agents:
        # Of the commands that wrote version 1, `play` always had a human, and the others always a random opening.
        opening = min(game.opening_actions, len(actions))
    return GameRecord(
        game=game,
        agents=agents,
        actions=actions,
        positions=positions,
        end=one_of("end", entry.get("end"), ENDS.values()),
        seat=whole_number("seat", entry.get("seat"), 0, last_seat),
        subject=None if subject is None else whole_number("subject", subject, 0, last_seat),
        opening=whole_number("opening", opening, 0, len(actions)),
        fault=_fault(entry.get("fault")),
        number=number,
    )


def _fault(stored: object) -> RecordedFault | None:
    match stored:
        case None:
            return None
        case {"kind": str(kind), "message": str(message)}:
            return RecordedFault(cast(FaultKind, one_of("kind of fault", kind, get_args(FaultKind))), message)
    raise FourfoldError(f"fault must be an object with a kind and a message, not {quoted(stored)}")
