"""Plays one agent against copies of another, with seats rotated on the same deals, here or on any worker."""

import functools
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from fourfold.agents.scripted import ScriptedAgent
from fourfold.core import Array, Game, child_seed, streams
from fourfold.core.status import FORFEITED, TRUNCATED, WON
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.evaluation.contestants import Contestant
from fourfold_lab.evaluation.entrants import Entrant, Refereed
from fourfold_lab.evaluation.records import ENDS, GameRecord
from fourfold_lab.evaluation.results import Fault, MaskedChoices, MatchResult, SeatResult
from fourfold_lab.evaluation.statistics import mean_interval, padded_moments

WIN, DRAW, LOSS = range(3)
_DEALS, _OPENINGS, _AGENT, _OPPONENT = range(4)
_thread_pools = functools.cache(ThreadpoolController)


class MatchJob(NamedTuple):
    game: Game
    agent: Contestant | Entrant
    opponent: Contestant | Entrant
    seed: int
    deals: int
    #: A position for each deal, or none for the game's own deals and random openings.
    starts: list[str]
    recorded: bool


class Played(NamedTuple):
    """A job's games. Arrays are `[the agent's seat, deal]`."""

    outcomes: Array
    statuses: Array
    fingerprints: Array
    #: The agent's and the opponent's (illegal, all), where they have such counts.
    masked_choices: list[tuple[int, int] | None]
    records: list[GameRecord]
    faults: list[Fault]
    given_up: list[str]
    #: The agent's and the opponent's (seconds, moves).
    times: Array


class Match:
    """The games of one pairing. With `deals_repeat`, a deal that is played again move for move is no new evidence."""

    def __init__(self, jobs: Sequence[Played], opponent: str, deals_repeat: bool) -> None:
        outcomes, statuses, fingerprints = (np.concatenate([job[part] for job in jobs], axis=1) for part in range(3))
        players, deals = outcomes.shape
        #: Each deal's mean over the seats.
        self.deal_scores: Array = np.array([1, 1 / players, 0])[outcomes].mean(axis=0)
        #: `[seat, deal]`, if deals may repeat.
        self.fingerprints: Array | None = fingerprints if deals_repeat else None
        counts = (outcomes[:, :, None] == np.arange(3)).sum(axis=1)
        wins, draws, losses = counts.sum(axis=0).tolist()
        score = (wins + draws / players) / outcomes.size
        units = distinct_deals([self])
        moments = (units, score * units, float(np.square(self.deal_scores).sum()) * (units / deals))
        sides = zip(*(job.masked_choices for job in jobs), strict=True)
        masked = [None if None in side else MaskedChoices.of(*np.sum(side, axis=0)) for side in sides]
        self.result = MatchResult(
            opponent=opponent,
            games=outcomes.size,
            wins=wins,
            draws=draws,
            losses=losses,
            score=score,
            interval=mean_interval(*moments),
            standard_error=padded_moments(*moments)[1] ** 0.5,
            by_seat=tuple(
                SeatResult(seat, deals, won, drawn, lost, (won + drawn / players) / deals)
                for seat, (won, drawn, lost) in enumerate(counts.tolist())
            ),
            distinct_games=len(np.unique(fingerprints)),
            forfeits=int(((statuses == FORFEITED) & (outcomes == LOSS)).sum()),
            truncated=int((statuses == TRUNCATED).sum()),
            masked_choices=masked[0],
            opponent_masked_choices=masked[1],
        )


def distinct_deals(matches: Sequence[Match]) -> int:
    """Count the deals of some matches, without those that repeat another deal in every one of them."""
    if not (fingerprints := [match.fingerprints for match in matches if match.fingerprints is not None]):
        return len(matches[0].deal_scores)
    return int(np.unique(np.concatenate(fingerprints), axis=1).shape[1])


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Set the threads of NumPy's BLAS and of torch for a block."""
    with _thread_pools().limit(limits=count, user_api="blas"), ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(count)
        yield


@threads(1)  # Sums round differently on more threads, which could tip a network's choice. A worker has just one.
def play_job(job: MatchJob) -> Played:
    games = _JobGames(job)
    sides = [job.agent.seeded(child_seed(job.seed, _AGENT)), job.opponent.seeded(child_seed(job.seed, _OPPONENT))]
    if any(isinstance(side, Refereed) or side.is_player for side in sides):
        for row in games.all_rows.reshape(-1, job.deals).T.ravel().tolist():
            games.play_alone(row, sides)
    else:
        games.play_out(games.all_rows, sides)

    # A forfeit by one of the other seats is a win.
    statuses, acted_last = games.states["status"], games.states["seat"] == games.own_seats
    decided = (statuses == WON) | (statuses == FORFEITED)
    outcomes = np.where(decided, np.where((statuses == WON) == acted_last, WIN, LOSS), DRAW)
    shape = (job.game.players, job.deals)
    return Played(
        outcomes.astype(np.int8).reshape(shape),
        statuses.reshape(shape).copy(),
        games.fingerprints().reshape(shape),
        [side.masked_choices for side in sides],
        games.records(),
        [fault for side in sides if isinstance(side, Refereed) for fault in side.faults],
        [side.name for side in sides if isinstance(side, Refereed) and side.is_given_up],
        games.times,
    )


class _JobGames(GameArray):
    """A job's games from their openings on, with a running hash of each, and its full record if that is wanted."""

    def __init__(self, job: MatchJob) -> None:
        game, self._job = job.game, job
        self.own_seats = np.repeat(np.arange(game.players), job.deals)
        super().__init__(game, job.deals * game.players, 0, "forfeit")
        self.states["rng"] = np.tile(streams(job.seed, job.deals, _DEALS), game.players)
        starts = np.tile(game.load_positions(job.starts), game.players) if job.starts else None
        self.start(self.all_rows, starts)
        self._hashes = self._view_hashes()
        self._actions: list[list[int]] = [[] for _ in range(self.size)]
        self._texts = [[self.position(row)] for row in range(self.size) if job.recorded]
        self._opening = 0 if job.starts else game.opening_actions
        self._openings: list[Array] = []
        self.times = np.zeros((2, 2))
        opener = ScriptedAgent("random", game, child_seed(job.seed, _OPENINGS))

        def same_for_every_seat(observations: Array, masks: Array) -> Array:
            self._openings.append(self.states.copy())
            deals = len(masks) // game.players
            return np.tile(opener.act(observations[:deals], masks[:deals]), game.players)

        self.play_opening(self.all_rows, self._opening, same_for_every_seat)

    def play_out(self, rows: Array, sides: Sequence[Any]) -> None:
        for _ in self.game.steps_allowed():
            for index, side in enumerate(sides):
                rows = rows[self.states["legal"][rows] != 0]
                if len(own := rows[(self.states["seat"][rows] == self.own_seats[rows]) != index]):
                    started = time.perf_counter()
                    actions = self.ask(side, own)
                    self.times[index] += time.perf_counter() - started, (actions >= 0).sum()
                    self.play(own, actions)
            if not len(rows):
                return

    def play_alone(self, row: int, sides: Sequence[Any]) -> None:
        """Play one game by itself, so that a player needs one instance a seat, and a fault belongs to this game."""
        opened, others = self.states[row].copy(), set(range(self.game.players)) - {self.own_seats[row]}
        for side, taken in zip(sides, (others, [self.own_seats[row]]), strict=True):
            if isinstance(side, Refereed):
                side.begin_game()
            self.seat_player(side, row, taken, slot=0)
        for state in [*(states[row] for states in self._openings), opened][1:]:
            self.states[row] = state
            self.show_players([row])
        self.play_out(self.all_rows[row : row + 1], sides)

    def play(self, rows: Array, actions: Array) -> None:
        super().play(rows, actions)
        self._hashes[rows] = (self._hashes[rows] ^ actions.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        self._hashes[rows] ^= self._hashes[rows] >> np.uint64(29)
        if self._job.recorded:
            for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
                self._actions[row].append(action)
                self._texts[row].append(self.position(row))

    def _view_hashes(self) -> Array:
        observations = self.look(self.all_rows)[0].view(np.uint8)
        hashes: Array = observations @ streams(0, observations.shape[1])
        return hashes

    def fingerprints(self) -> Array:
        """Hash each game by how it began, its actions and how it ended, but not by who sat where."""
        fingerprints: Array = self._hashes + self._view_hashes()
        return fingerprints

    def records(self) -> list[GameRecord]:
        job, records = self._job, []
        for row, positions in enumerate(self._texts):
            own, state, actions = int(self.own_seats[row]), self.states[row], tuple(self._actions[row])
            names = tuple((job.agent if seat == own else job.opponent).name for seat in range(job.game.players))
            end, seat, opening = ENDS[int(state["status"])], int(state["seat"]), min(self._opening, len(actions))
            records.append(GameRecord(job.game, names, actions, tuple(positions), end, seat, own, opening))
        return records
