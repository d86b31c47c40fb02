"""Plays one agent against copies of another, with seats rotated on the same deals."""

from __future__ import annotations

import functools
import itertools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from fourfold.agents.scripted import ScriptedAgent
from fourfold.arrays import Array
from fourfold.core.errors import FourfoldError, whole_number
from fourfold.core.game import Game
from fourfold.core.limits import MAX_GAMES
from fourfold.core.seeding import child_seed, streams
from fourfold.core.status import FORFEITED, WON
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.evaluation.contestants import Contestant
from fourfold_lab.evaluation.position_files import PositionSet
from fourfold_lab.evaluation.records import ENDS, GameRecord, RecordWriter
from fourfold_lab.evaluation.results import DRAW, LOSS, WIN, MatchResult, Played, Tally
from fourfold_lab.parallel.jobs import pack
from fourfold_lab.parallel.workers import Workers

#: A match is cut into jobs of this many deals, whatever the number of workers, so that its result never varies.
JOB_DEALS = 128
_DEALS, _OPENINGS, _AGENT, _OPPONENT = range(4)
_thread_pools = functools.cache(ThreadpoolController)


class Pairing(NamedTuple):
    """`opponent` fills all other seats. The same seed gives the same deals, whoever plays."""

    agent: Contestant
    opponent: Contestant
    seed: int


class MatchJob(NamedTuple):
    game: Game
    agent: Contestant
    opponent: Contestant
    seed: int
    deals: int
    #: A position for each deal, or none for the game's own deals and random openings.
    starts: list[str]
    recorded: bool


@dataclass(frozen=True)
class Referee:
    """What the matches of one command have in common. Enter `workers` before playing."""

    game: Game
    workers: Workers = field(default_factory=Workers)
    positions: PositionSet | None = None
    record: Path | str | None = None
    #: Called with the games done and their total.
    progress: Callable[[int, int], None] | None = None
    #: Whether records name the first agent of a pairing as the evaluated one.
    has_subject: bool = True
    #: Where relative paths start, even if an agent has changed directory since.
    folder: Path = field(default_factory=Path.cwd)
    #: Smaller jobs spread a short match of slow agents over more workers. The games depend on it.
    job_deals: int = JOB_DEALS
    #: Called with each job's games, in order. They hold records if there is a `record` file, or `keeps_records`.
    on_played: Callable[[Played], None] | None = None
    keeps_records: bool = False

    def whole_deals(self, games: object) -> int:
        """Check a number of games, and round it up so that every deal or position is played from every seat alike."""
        unit = self.game.players * (len(self.positions.texts) if self.positions else 1)
        return math.ceil(whole_number("the number of games", games, 1, MAX_GAMES) / unit) * unit

    def matches(self, pairings: Sequence[Pairing], games: int) -> Iterator[MatchResult]:
        """Yield each match's result. No worker waits for the end of one match to begin the next.

        If the record cannot be written, the games go on without it, and its error follows the last result.
        """
        if self.workers.count > 1 or self.workers.ray:
            pack(play_job, pairings)  # An agent that cannot be sent is refused before any game.
        writer = None if self.record is None else RecordWriter(self.folder / self.record)
        failure, done, deals = None, 0, games // self.game.players
        progress = self.progress or (lambda done, total: None)
        progress(0, games * len(pairings))
        stream = self.workers.map(play_job, (job for pairing in pairings for job in self._jobs(pairing, deals)))
        for pairing in pairings:
            tally = Tally(self.game.players, deals_repeat=self.positions is not None)
            for played in itertools.islice(stream, math.ceil(deals / self.job_deals)):
                tally.add(played)
                if self.on_played:
                    self.on_played(played)
                try:
                    for record in played.records:
                        if writer and not failure:
                            writer.write(record if self.has_subject else replace(record, subject=None))
                except FourfoldError as error:
                    failure = error
                progress(done := done + played.outcomes.size, games * len(pairings))
            yield tally.result(pairing.opponent.name)
        if failure:
            raise failure

    def _jobs(self, pairing: Pairing, deals: int) -> Iterator[MatchJob]:
        starts = itertools.cycle(self.positions.texts if self.positions else ())
        recorded = self.keeps_records or self.record is not None
        for first in range(0, deals, self.job_deals):
            count, seed = min(self.job_deals, deals - first), int(streams(pairing.seed, 1, first)[0])
            own_starts = list(itertools.islice(starts, count))
            yield MatchJob(self.game, pairing.agent, pairing.opponent, seed, count, own_starts, recorded)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums round differently on more threads, which could tip a network's choice. A worker has just one."""
    with _thread_pools().limit(limits=1, user_api="blas"), ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield


@_one_thread()
def play_job(job: MatchJob) -> Played:
    running = _RunningGames(job)
    games, states, own_seats = running.games, running.games.states, running.own_seats
    agent = job.agent.seeded(child_seed(job.seed, _AGENT))
    opponent = job.opponent.seeded(child_seed(job.seed, _OPPONENT))
    while states["legal"].any():
        for player, is_agent in ((agent, True), (opponent, False)):
            rows = np.flatnonzero((states["legal"] != 0) & ((states["seat"] == own_seats) == is_agent))
            if len(rows):
                running.play(rows, player.act(*games.look(rows), running.position_in(rows)))

    statuses = states["status"]
    decided = (statuses == WON) | (statuses == FORFEITED)
    outcomes = np.where(decided, np.where((statuses == WON) & (states["seat"] == own_seats), WIN, LOSS), DRAW)
    shape = (job.game.players, job.deals)
    return Played(
        outcomes.astype(np.int8).reshape(shape),
        statuses.reshape(shape).copy(),
        running.fingerprints().reshape(shape),
        [getattr(player.agent, "masked_choices", None) for player in (agent, opponent)],
        running.records(),
    )


class _RunningGames:
    """A job's games from their openings on, with a running hash of each, and its full record if that is wanted."""

    def __init__(self, job: MatchJob) -> None:
        game, self._job = job.game, job
        self.own_seats = np.repeat(np.arange(game.players), job.deals)
        self.games = games = GameArray(game, job.deals * game.players, 0, "forfeit")
        games.states["rng"] = np.tile(streams(job.seed, job.deals, _DEALS), game.players)
        starts = np.tile(game.load_positions(job.starts), game.players) if job.starts else None
        games.start(games.all_rows, starts)
        self._hashes = self._view_hashes()
        self._actions: list[list[int]] = [[] for _ in range(games.size)]
        self._positions = [[games.position(row)] for row in range(games.size) if job.recorded]
        self._opening = 0 if job.starts else game.opening_actions
        opener = ScriptedAgent("random", game, child_seed(job.seed, _OPENINGS))

        def same_for_every_seat(observations: Array, masks: Array) -> Array:
            deals = len(masks) // game.players
            return np.tile(opener.act(observations[:deals], masks[:deals]), game.players)

        games.play_opening(games.all_rows, self._opening, same_for_every_seat, self.play)

    def position_in(self, rows: Array) -> Callable[[int], str]:
        return lambda index: self.games.position(rows[index])

    def play(self, rows: Array, actions: Array) -> None:
        self.games.play(rows, actions)
        self._hashes[rows] = (self._hashes[rows] ^ actions.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        self._hashes[rows] ^= self._hashes[rows] >> np.uint64(29)
        if self._job.recorded:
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

    def records(self) -> list[GameRecord]:
        job, records = self._job, []
        for row, positions in enumerate(self._positions):
            own, state, actions = int(self.own_seats[row]), self.games.states[row], tuple(self._actions[row])
            names = tuple((job.agent if seat == own else job.opponent).name for seat in range(job.game.players))
            end, seat, opening = ENDS[int(state["status"])], int(state["seat"]), min(self._opening, len(actions))
            records.append(GameRecord(job.game, names, actions, tuple(positions), end, seat, own, opening))
        return records
