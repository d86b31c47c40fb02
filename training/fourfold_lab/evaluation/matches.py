"""Plays one agent against copies of another, with seats rotated on the same deals, here or on any worker."""

from __future__ import annotations

import copy
import functools
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from threadpoolctl import ThreadpoolController

from fourfold.agents.checks import CheckedAgent
from fourfold.agents.scripted import ScriptedAgent
from fourfold.agents.specs import AgentSpec, ObjectSpec, parse_agent
from fourfold.core import Array, Game, child_seed, streams
from fourfold.core.errors import AgentError, error_text
from fourfold.core.seeding import OwnGenerators
from fourfold.core.status import FORFEITED, TRUNCATED, WON
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.evaluation.records import ENDS, GameRecord
from fourfold_lab.evaluation.results import MaskedChoices, MatchResult, SeatResult
from fourfold_lab.evaluation.statistics import mean_interval, padded_moments
from fourfold_lab.parallel.jobs import SharedBytes

WIN, DRAW, LOSS = range(3)
_DEALS, _OPENINGS, _AGENT, _OPPONENT = range(4)
_thread_pools = functools.cache(ThreadpoolController)
#: The agents that this process has built as a worker, the latest used last.
_built: dict[tuple[str, int], CheckedAgent] = {}
_MOST_BUILT = 16


class Contestant:
    """An agent that plays each job of a match from that job's seed.

    Each worker builds its own from the spec, once, and needs no disk in common with the caller.
    `folder` is where relative paths start, even if another agent has changed directory since.
    """

    def __init__(self, spec: AgentSpec, game: Game, folder: Path, may_forfeit: bool = False) -> None:
        self.name, self.game, self.folder, self._may_forfeit = spec.label, game, folder, may_forfeit
        self.spec: AgentSpec | None = spec
        self._sent: SharedBytes | None = None
        self._agent: CheckedAgent | None = self._build(0)
        self._identity = id(self._agent.agent)
        # An agent without a `seed` method can take a seed only through its factory, which is called for each job.
        self._is_rebuilt = not isinstance(spec, ObjectSpec) and not hasattr(self._agent.agent, "seed")

    def __getstate__(self) -> dict[str, Any]:
        try:
            self._sent = self._sent or SharedBytes(cloudpickle.dumps((self.spec, self.game)))
        except Exception as error:
            problem = f"agent {self.name} cannot be sent to workers ({error_text(error)})"
            raise AgentError(f"{problem}; name it as module:factory instead") from error
        return {**vars(self), "spec": None, "_agent": None}

    def seeded(self, seed: int) -> CheckedAgent:
        if self._is_rebuilt:
            return self._build(seed)
        agent = CheckedAgent((self._agent or self._cached()).agent, self.name, self.game, self._may_forfeit)
        agent.seed(seed)
        return agent

    def _build(self, seed: int) -> CheckedAgent:
        has_left = Path.cwd() != self.folder and self.folder.is_dir()
        with chdir(self.folder) if has_left else nullcontext():
            agent = (self.spec or self._received()).checked(self.game, seed).agent
        return CheckedAgent(agent, self.name, self.game, self._may_forfeit)

    def _received(self) -> Any:
        assert self._sent
        try:
            return pickle.loads(self._sent.data)[0]
        except Exception as error:
            raise AgentError(f"a worker could not load agent {self.name}: {error_text(error)}") from error

    def _cached(self) -> CheckedAgent:
        assert self._sent
        key = self._sent.digest, self._identity
        _built[key] = _built.pop(key) if key in _built else self._build(0)
        if len(_built) > _MOST_BUILT:
            del _built[next(iter(_built))]
        return _built[key]


class AgentCopy:
    """Can be asked about positions with no effect on the agent that plays, even through the global generators."""

    def __init__(self, contestant: Contestant, seed: int) -> None:
        self.name, self._generators = contestant.name, OwnGenerators(seed)
        with self._generators:
            self._agent = contestant.seeded(seed)

    def act(self, observations: Array, action_masks: Array) -> Array:
        with self._generators:
            return self._agent.act(observations, action_masks)


def copies_of(playing: Contestant) -> Callable[[int], AgentCopy]:
    """Make a second instance of a contestant, and return a function that gives it with a seed."""
    assert playing.spec
    second = Contestant(playing.spec, playing.game, playing.folder)
    # An object comes back as it is, and so does the agent of a factory that has only one.
    if (instance := second.seeded(0).agent) is playing.seeded(0).agent:
        try:
            twin = copy.deepcopy(instance)
        except Exception as error:
            problem = f"agent {playing.name} cannot be copied ({error_text(error)})"
            raise AgentError(f"{problem}; name a module:factory that makes a new one") from error
        second = Contestant(parse_agent(twin), playing.game, playing.folder)
    second.name = playing.name
    return lambda seed: AgentCopy(second, seed)


class MatchJob(NamedTuple):
    game: Game
    agent: Contestant
    opponent: Contestant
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
            forfeits=int((statuses == FORFEITED).sum()),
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
    states, own_seats = games.states, games.own_seats
    agent = job.agent.seeded(child_seed(job.seed, _AGENT))
    opponent = job.opponent.seeded(child_seed(job.seed, _OPPONENT))
    for _ in games.live_rows():
        for player, is_agent in ((agent, True), (opponent, False)):
            rows = np.flatnonzero((states["legal"] != 0) & ((states["seat"] == own_seats) == is_agent))
            if len(rows):
                games.play(rows, games.ask(player, rows))

    statuses = states["status"]
    decided = (statuses == WON) | (statuses == FORFEITED)
    outcomes = np.where(decided, np.where((statuses == WON) & (states["seat"] == own_seats), WIN, LOSS), DRAW)
    shape = (job.game.players, job.deals)
    return Played(
        outcomes.astype(np.int8).reshape(shape),
        statuses.reshape(shape).copy(),
        games.fingerprints().reshape(shape),
        [getattr(player.agent, "masked_choices", None) for player in (agent, opponent)],
        games.records(),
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
        opener = ScriptedAgent("random", game, child_seed(job.seed, _OPENINGS))

        def same_for_every_seat(observations: Array, masks: Array) -> Array:
            deals = len(masks) // game.players
            return np.tile(opener.act(observations[:deals], masks[:deals]), game.players)

        self.play_opening(self.all_rows, self._opening, same_for_every_seat)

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
