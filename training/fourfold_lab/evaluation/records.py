"""Recorded games: JSON Lines that replay exactly, since every chance outcome is stored."""

from __future__ import annotations

import codecs
import json
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np

from fourfold.arrays import Array
from fourfold.core.errors import FourfoldError, one_of, shown, whole_number
from fourfold.core.game import Game
from fourfold.core.limits import MAX_RECORD_BYTES
from fourfold.core.registry import find_game
from fourfold.core.status import DRAWN, FORFEITED, LIVE, TRUNCATED, WON
from fourfold_lab.kits import kit_for

FORMAT, VERSION = "fourfold-game", 1
#: What a record's `end` calls each status of a finished game.
ENDS = {WON: "won", DRAWN: "drawn", TRUNCATED: "truncated", FORFEITED: "forfeited"}
#: Above the longest game that the options allow.
MAX_LINE_BYTES = 32 * 2**20
_LINE_START = f'{{"format":"{FORMAT}"'

logger = logging.getLogger("fourfold")


@dataclass(frozen=True)
class GameRecord:
    game: Game
    #: By seat.
    agents: tuple[str, ...]
    actions: tuple[int, ...]
    #: The start, then the position text after every action.
    positions: tuple[str, ...]
    #: One of the values of `ENDS`.
    end: str
    #: The last seat to act: the winner, or the one that forfeited.
    seat: int
    #: The seat of the evaluated agent or of the human.
    subject: int | None = None

    def lost_by(self, seat: int) -> bool:
        return self.seat != seat if self.end == "won" else self.end == "forfeited" and self.seat == seat

    def states(self) -> Array:
        """Replay the game by the rules, and return the state at every position. Raise if it cannot have happened."""
        from fourfold.interfaces.loops import loops_for

        game, row = self.game, np.zeros(1, np.int64)
        play, kit = loops_for(game.rules(), game.action_count).play, kit_for(game)
        states = game.load(self.positions[0], allow_finished=not self.actions).repeat(len(self.positions))
        for step, (action, recorded) in enumerate(zip(self.actions, self.positions[1:], strict=True), 1):
            before, played = states[step - 1], states[step - 1 : step].copy()
            if before["status"] != LIVE:
                raise FourfoldError(f"step {step} comes after the end of the game")
            play(played, row, np.array([whole_number("an action", action, 0, game.action_count - 1)], np.int64))
            after = kit.recorded_step(before, action, played, recorded)
            if after is None:
                words = game.describe(before, action)
                raise FourfoldError(f"step {step} ({words}) cannot lead to the position {shown(recorded, 200)}")
            states[step] = after[0]
        end, seat = ENDS.get(int(states[-1]["status"]), "unfinished"), int(states[-1]["seat"])
        if (end, seat) != (self.end, self.seat):
            raise FourfoldError(f"it is marked {self.end} at seat {self.seat}, but replays as {end} at seat {seat}")
        return states


class RecordWriter:
    """Appends games to a record, each in one write, so that an interruption can cut off only the last."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        try:
            if self.path.exists() and not self.path.is_file():
                raise FourfoldError(f"cannot record to {shown(str(path), 200)}: it is not a plain file")
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._prepare()
            self._file = self.path.open("ab", buffering=0)
        except OSError as error:
            raise self._failure(error) from None

    def _prepare(self) -> None:
        """Check that what the file holds is a record, and make it end at the end of a line."""
        with self.path.open("a+b") as file:
            file.seek(0)
            if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
                raise FourfoldError(f"cannot add games to {shown(str(self.path), 200)}: it is saved as UTF-16")
            try:
                first = next(_lines(self.path), None)
                if first is not None and not (first[2] and _is_cut_off(first[1])):
                    _entry(first[1])
            except FourfoldError as error:
                raise FourfoldError(
                    f"{shown(str(self.path), 200)} exists and is left as it is, since {error}; record to another file"
                ) from None
            start = _last_line_start(file)
            file.seek(start)
            last = file.read(MAX_LINE_BYTES).decode("utf-8-sig", "replace").strip()
            if last and _is_cut_off(last):
                logger.warning("%s ended in a cut-off game, which is dropped.", shown(str(self.path), 200))
                file.truncate(start)
            elif last and file.seek(-1, os.SEEK_END) >= 0 and file.read(1) != b"\n":
                file.write(b"\n")

    def write(self, record: GameRecord) -> None:
        entry = {
            "format": FORMAT,
            "version": VERSION,
            "game": record.game.id,
            "options": record.game.options,
            "agents": list(record.agents),
            "subject": None if record.subject is None else int(record.subject),
            "end": record.end,
            "seat": int(record.seat),
            "actions": [int(action) for action in record.actions],
            "positions": list(record.positions),
        }
        line = (json.dumps(entry, separators=(",", ":")) + "\n").encode()
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError as error:
            raise self._failure(error) from None

    def _failure(self, error: OSError) -> FourfoldError:
        return FourfoldError(f"cannot record to {shown(str(self.path), 200)}: {error.strerror or error}")

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def read_records(path: str | os.PathLike[str]) -> list[GameRecord]:
    """Read every game of a record, and verify each against the rules."""
    records = []
    for number, record in enumerate(scan_records(path), 1):
        try:
            record.states()
        except FourfoldError as error:
            raise FourfoldError(f"{shown(str(path), 200)}, game {number}: {error}") from None
        records.append(record)
    return records


def scan_records(path: str | os.PathLike[str]) -> Iterator[GameRecord]:
    """Yield the games of a record, checking their form only; `GameRecord.states` checks one against the rules."""
    name, number = shown(str(path), 200), 0
    try:
        if not Path(path).is_file():
            raise FourfoldError("there is no such file")
        if Path(path).stat().st_size > MAX_RECORD_BYTES:
            raise FourfoldError(f"a record has at most {MAX_RECORD_BYTES:,} bytes")
        for number, line, is_last in _lines(Path(path)):
            if is_last and _is_cut_off(line):
                logger.warning("%s: the last line, %d, is cut off, so its game is left out.", name, number)
            else:
                yield _record(_entry(line))
    except OSError as error:
        raise FourfoldError(f"cannot read {name}: {error.strerror or error}") from None
    except FourfoldError as error:
        raise FourfoldError(f"{name}{f', line {number}' if number else ''}: {error}") from None


def _lines(path: Path) -> Iterator[tuple[int, str, bool]]:
    """Yield each line that is not blank, with its number and whether it is the last."""
    with path.open("rb") as raw:
        wide = raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    with path.open(encoding="utf-16" if wide else "utf-8", errors="replace") as file:
        held = None
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), ""), 1):
            too_long = len(line) == MAX_LINE_BYTES
            # Records that were joined into one may each begin with a byte order mark.
            if (line := line.strip("\ufeff\x00 \t\r\n")) or too_long:
                if held:
                    yield *held, False
                if too_long:
                    raise FourfoldError(f"line {number} is too long to be a recorded game")
                held = number, line
        if held:
            yield *held, True


def _last_line_start(file: BinaryIO) -> int:
    """Return where the last line that is not blank begins."""
    offset = max(0, file.seek(0, os.SEEK_END) - MAX_LINE_BYTES)
    file.seek(offset)
    return offset + file.read().rstrip().rfind(b"\n") + 1


def _is_cut_off(line: str) -> bool:
    """Tell whether a line begins as a game does, and stops short."""
    start = line[:100].replace(" ", "").strip("\x00")
    if not (start.startswith(_LINE_START) or _LINE_START.startswith(start)):
        return False
    try:
        json.JSONDecoder().raw_decode(line)
    except (ValueError, RecursionError):
        return True
    return False


def _entry(line: str) -> dict[str, Any]:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        raise FourfoldError("it is not a game record, which has one whole JSON object on each line") from None
    if not isinstance(entry, dict) or entry.get("format") != FORMAT:
        raise FourfoldError(f'it is not a game record, whose lines have "format": "{FORMAT}"')
    if entry.get("version") != VERSION:
        raise FourfoldError(
            f"this fourfold has version {VERSION} of the record format, not {shown(entry.get('version'))}"
        )
    return entry


def _record(entry: dict[str, Any]) -> GameRecord:
    def listed(key: str, kind: type) -> tuple[Any, ...]:
        values = entry.get(key)
        if not isinstance(values, list) or any(type(value) is not kind for value in values):
            raise FourfoldError(f"{key} must be a list of {'texts' if kind is str else 'integers'}")
        return tuple(values)

    if not isinstance(options := entry.get("options", {}), dict):
        raise FourfoldError(f"options must be an object, not {shown(options)}")
    game = find_game(entry.get("game", ""), **options)
    agents, actions, positions = listed("agents", str), listed("actions", int), listed("positions", str)
    if len(agents) != game.players:
        raise FourfoldError(f"expected {game.players} agents, found {len(agents)}")
    if len(positions) != len(actions) + 1:
        raise FourfoldError(f"{len(actions)} actions need {len(actions) + 1} positions, not {len(positions)}")
    end, subject, last_seat = one_of("end", entry.get("end"), ENDS.values()), entry.get("subject"), game.players - 1
    seat = whole_number("seat", entry.get("seat"), 0, last_seat)
    subject = None if subject is None else whole_number("subject", subject, 0, last_seat)
    return GameRecord(game, agents, actions, positions, end, seat, subject)
