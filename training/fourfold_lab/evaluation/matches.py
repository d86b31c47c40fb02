"""Plays one agent against a table of another, with seats rotated on the same deals."""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fourfold.agents.scripted import ScriptedAgent
from fourfold.arrays import Array
from fourfold.core.errors import whole_number
from fourfold.core.game import Game
from fourfold.core.limits import MAX_GAMES
from fourfold.core.seeding import child_seed, streams
from fourfold.core.status import DRAWN, FORFEITED, TRUNCATED, WON
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.evaluation.contestants import Contestant
from fourfold_lab.evaluation.records import GameRecord, RecordWriter
from fourfold_lab.evaluation.results import DRAW, LOSS, WIN, MatchResult, Tally
from fourfold_lab.parallel.workers import Workers

#: A match is cut into shares of this many deals, whatever the number of workers, so that its result never varies.
JOB_DEALS = 128
_DEALS, _OPENINGS, _AGENT, _OPPONENT = range(4)
_ENDS = {WON: "won", DRAWN: "drawn", TRUNCATED: "truncated", FORFEITED: "forfeited"}


class MatchJob(NamedTuple):
    """One worker's job."""

    game: Game
    agent: Contestant
    opponent: Contestant
    seed: int
    deals: int
    recorded: bool


class Played(NamedTuple):
    """A share's games. Arrays are `[the agent's seat, deal]`."""

    outcomes: Array
    statuses: Array
    fingerprints: Array
    records: list[GameRecord]


@dataclass(frozen=True)
class Referee:
    """What the matches of one command have in common. `on_games` hears how many more games are done."""

    game: Game
    workers: Workers
    on_record: Callable[[GameRecord], None] | None = None
    on_games: Callable[[int], None] | None = None

    def match(self, agent: Contestant, opponent: Contestant, games: int, seed: int) -> MatchResult:
        """Play `games`, a whole number of deals. The same seed gives the same deals, whoever plays."""
        return self.matches([(agent, opponent, seed)], games)[0]

    def matches(self, pairings: Sequence[tuple[Contestant, Contestant, int]], games: int) -> list[MatchResult]:
        """Play a match for each (agent, opponent, seed). No worker waits for the end of one to begin the next."""
        shares = (share for agent, opponent, seed in pairings for share in self._shares(agent, opponent, games, seed))
        stream = self.workers.map(play_job, shares)
        results = []
        for _, opponent, _ in pairings:
            tally = Tally(self.game.players)
            for played in itertools.islice(stream, math.ceil(games // self.game.players / JOB_DEALS)):
                tally.add(played.outcomes, played.statuses, played.fingerprints)
                if self.on_record:
                    for record in played.records:
                        self.on_record(record)
                if self.on_games:
                    self.on_games(played.outcomes.size)
            results.append(tally.result(opponent.name))
        return results

    def _shares(self, agent: Contestant, opponent: Contestant, games: int, seed: int) -> Iterator[MatchJob]:
        deals = games // self.game.players
        for first in range(0, deals, JOB_DEALS):
            count = min(JOB_DEALS, deals - first)
            own_seed = int(streams(seed, 1, first)[0])
            yield MatchJob(self.game, agent, opponent, own_seed, count, self.on_record is not None)


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Sums round differently on more threads, which could tip a network's choice. A worker has just one."""
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield


@_one_torch_thread()
def play_job(share: MatchJob) -> Played:
    game, players = share.game, share.game.players
    table = _Table(share)
    opener = ScriptedAgent("random", game, child_seed(share.seed, _OPENINGS))
    for _ in range(game.opening_actions):
        actions = opener.act(*table.games.look(table.games.all_rows[: share.deals]))
        table.play(table.games.all_rows, np.tile(actions, players))

    own_seats = np.repeat(np.arange(players), share.deals)
    agent = share.agent.seeded(child_seed(share.seed, _AGENT))
    opponent = share.opponent.seeded(child_seed(share.seed, _OPPONENT))
    states = table.games.states
    while states["legal"].any():
        for player, is_agent in ((agent, True), (opponent, False)):
            rows = np.flatnonzero((states["legal"] != 0) & ((states["seat"] == own_seats) == is_agent))
            if len(rows):
                table.play(rows, player.act(*table.games.look(rows), table.position_in(rows)))

    statuses = states["status"]
    decided = (statuses == WON) | (statuses == FORFEITED)
    outcomes = np.where(decided, np.where((statuses == WON) & (states["seat"] == own_seats), WIN, LOSS), DRAW)
    shape = (players, share.deals)
    return Played(
        outcomes.astype(np.int8).reshape(shape),
        statuses.reshape(shape).copy(),
        table.fingerprints().reshape(shape),
        table.records(own_seats),
    )


class _Table:
    """A share's games, with what is kept of their course: a running hash, and the full record if it is wanted."""

    def __init__(self, share: MatchJob) -> None:
        self._share = share
        self.games = games = GameArray(share.game, share.deals * share.game.players, 0, "forfeit")
        games.states["rng"] = np.tile(streams(share.seed, share.deals, _DEALS), share.game.players)
        games.start(games.all_rows)
        self._hashes = self._view_hashes()
        self._actions: list[list[int]] = [[] for _ in range(games.size)]
        self._positions = [[games.position(row)] for row in range(games.size) if share.recorded]

    def position_in(self, rows: Array) -> Callable[[int], str]:
        return lambda index: self.games.position(rows[index])

    def play(self, rows: Array, actions: Array) -> None:
        self.games.play(rows, actions)
        self._hashes[rows] = (self._hashes[rows] ^ actions.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        self._hashes[rows] ^= self._hashes[rows] >> np.uint64(29)
        if self._share.recorded:
            for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
                self._actions[row].append(action)
                self._positions[row].append(self.games.position(row))

    def _view_hashes(self) -> Array:
        observations = self.games.look(self.games.all_rows)[0].view(np.uint8)
        hashes: Array = observations @ streams(0, observations.shape[1])
        return hashes

    def fingerprints(self) -> Array:
        """Hash each game by how it began, its actions and how it ended, but not by who sat where."""
        fingerprints: Array = self._hashes + self._view_hashes()
        return fingerprints

    def records(self, own_seats: Array) -> list[GameRecord]:
        share, records = self._share, []
        for row, positions in enumerate(self._positions):
            own, state = int(own_seats[row]), self.games.states[row]
            names = tuple((share.agent if seat == own else share.opponent).name for seat in range(share.game.players))
            end = _ENDS[int(state["status"])]
            records.append(
                GameRecord(
                    share.game,
                    names,
                    tuple(self._actions[row]),
                    tuple(positions),
                    end,
                    int(state["seat"]),
                    own,
                    share.game.opening_actions,
                )
            )
        return records


@contextmanager
def refereeing(
    game: Game,
    total_games: int,
    workers: int,
    ray: str | None,
    record: Path | str | None,
    progress: Callable[[int, int], None] | None,
) -> Iterator[Referee]:
    """Open the workers and the record file. `progress` is called with the games done and their total."""
    done = 0

    def on_games(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, total_games)

    with ExitStack() as stack:
        running = stack.enter_context(Workers(workers, ray))
        on_record = None if record is None else stack.enter_context(RecordWriter(Path(record))).write
        on_games(0)
        yield Referee(game, running, on_record, on_games)


def whole_deals(game: Game, games: object) -> int:
    """Check a number of games, and round it up so that every deal is played from every seat."""
    return math.ceil(whole_number("the number of games", games, 1, MAX_GAMES) / game.players) * game.players
