"""Plays the games of one job, here or on any worker."""

from collections.abc import Iterator

import numpy as np

from fourfold.agents.scripted import ScriptedAgent
from fourfold.core import Array, child_seed, streams
from fourfold.core.errors import AgentError
from fourfold.core.status import FORFEITED, WON
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.evaluation.match_jobs import DRAW, LOSS, WIN, Finished, MatchJob, Subject
from fourfold_lab.evaluation.records import ENDS, GameRecord, RecordedFault
from fourfold_lab.evaluation.results import Fault
from fourfold_lab.evaluation.sides import Side
from fourfold_lab.parallel.threads import threads

#: The purposes of a job's random streams.
_DEALS, _OPENINGS, _AGENT, _OPPONENT, _FRESH_DEALS = range(5)


def play_job(job: MatchJob) -> Iterator[Finished]:
    """Yield the games as they end: all at once between batched agents, and otherwise one by one."""
    with threads(1):  # Sums round differently on more threads, which could tip a network's choice.
        agent = Side(job.pairing.agent, child_seed(job.seed, _AGENT))
        opponent = Side(job.pairing.opponent, child_seed(job.seed, _OPPONENT))
        one_by_one = agent.needs_single_games or opponent.needs_single_games
        # Whoever plays the games of one deal in turn could remember the hand that its opponent now holds.
        fresh_deals = one_by_one and not job.game.perfect_information
        games = _JobGames(job, agent, opponent, fresh_deals)
        if not one_by_one:
            yield games.play_together()
            return
        for row in np.argsort(games.rounds, kind="stable").tolist():
            yield games.play_alone(row)
            if agent.so_far.is_hopeless or opponent.so_far.is_hopeless:
                return


def _mixed(hashes: Array, actions: Array) -> Array:
    """Add an action to each running hash, by one round of multiplying and shifting."""
    products = (hashes ^ actions.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(products ^ (products >> np.uint64(29)))


class _JobGames(GameArray):
    """A job's games from their openings on, with a running hash of each, and its full record if that is wanted."""

    def __init__(self, job: MatchJob, agent: Side, opponent: Side, fresh_deals: bool) -> None:
        game = job.game
        super().__init__(game, size=len(job.rounds) * game.players, seed=0, on_illegal="forfeit")
        self._job = job
        self._agent = agent
        self._opponent = opponent
        self._fresh_deals = fresh_deals
        #: Each row's round, and the agent's seat in it.
        self.rounds = np.tile(job.rounds, game.players)
        self._seats = np.repeat(np.arange(game.players), len(job.rounds))
        self._deal()
        self._view_weights = streams(0, game.observation_size)
        self._hashes = self._view_hashes(self.all_rows)
        self._actions: list[list[int]] = [[] for _ in range(self.size)]
        self._texts = [[self.position(row)] for row in range(self.size)] if job.is_recorded else []
        self._opening_length = 0 if job.starts else game.opening_actions
        #: All states after each action of the opening, for players to watch.
        self._opening_states: list[Array] = []
        self._play_openings()

    def _deal(self) -> None:
        job, players = self._job, self.game.players
        if self._fresh_deals:
            self.states["rng"] = streams(job.seed, self.size, _FRESH_DEALS, job.earlier_matches)
        else:
            self.states["rng"] = np.tile(streams(job.seed, len(job.rounds), _DEALS), players)
        starts = np.tile(self.game.load_positions(job.starts), players) if job.starts else None
        self.start(self.all_rows, starts)

    def _play_openings(self) -> None:
        opener = ScriptedAgent("random", self.game, child_seed(self._job.seed, _OPENINGS))

        def same_for_every_seat(observations: Array, masks: Array) -> Array:
            deals = len(masks) // self.game.players
            return np.tile(opener.act(observations[:deals], masks[:deals]), self.game.players)

        for _ in range(self._opening_length):
            self.play_opening(self.all_rows, 1, opener.act if self._fresh_deals else same_for_every_seat)
            self._opening_states.append(self.states.copy())

    def play_together(self) -> Finished:
        self._play_out(self.all_rows)
        return self._finished(self.all_rows)

    def play_alone(self, row: int) -> Finished:
        rows = self.all_rows[row : row + 1]
        try:
            self._seat_sides(row)
            self._play_out(rows)
        except AgentError as error:
            raise AgentError(self._with_game(error, row), error.kind) from error.__cause__
        ending_fault = None
        for side in (self._agent, self._opponent):
            fault = self._fault_of(side, row)
            side.end_game(fault, was_forfeited=self.states["status"][row] == FORFEITED)
            if fault is not None and self._has_forfeited(side, row):
                ending_fault = RecordedFault(fault.kind, fault.message)
        return self._finished(rows, ending_fault)

    def _seat_sides(self, row: int) -> None:
        """Start the players of a game, and show them its opening."""
        agents_seat = int(self._seats[row])
        other_seats = set(range(self.game.players)) - {agents_seat}
        self._agent.begin_game()
        self.seat_player(self._agent.agent, row, taken=other_seats, slot=0)
        self._opponent.begin_game()
        self.seat_player(self._opponent.agent, row, taken={agents_seat}, slot=0)
        for states in self._opening_states:
            self.states[row] = states[row]
            self.show_players([row])

    def _play_out(self, rows: Array) -> None:
        for _ in self.game.steps_allowed():
            for side in (self._agent, self._opponent):
                rows = rows[self.states["legal"][rows] != 0]
                if len(own_rows := rows[self._is_turn_of(side, rows)]):
                    self.play(own_rows, side.choose(self, own_rows))
            if not len(rows):
                return

    def _is_turn_of(self, side: Side, rows: Array | int) -> Array:
        """In a finished game, the turn stays with the side that acted last."""
        is_agents: Array = self.states["seat"][rows] == self._seats[rows]
        return is_agents if side is self._agent else ~is_agents

    def play(self, rows: Array, actions: Array) -> None:
        super().play(rows, actions)
        self._hashes[rows] = _mixed(self._hashes[rows], actions)
        if self._job.is_recorded:
            for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
                self._actions[row].append(action)
                self._texts[row].append(self.position(row))

    def _view_hashes(self, rows: Array) -> Array:
        observations, _ = self.look(rows)
        hashes: Array = observations.view(np.uint8) @ self._view_weights
        return hashes

    def _fault_of(self, side: Side, row: int) -> Fault | None:
        """A fault in `start` or `watch` costs nothing if the game ends before the side's next turn."""
        if side.fault is None:
            return None
        games = 1 if self._has_forfeited(side, row) else 0
        return Fault(agent=side.agent.name, kind=side.fault.kind, games=games, message=self._with_game(side.fault, row))

    def _has_forfeited(self, side: Side, row: int) -> bool:
        return bool(self.states["status"][row] == FORFEITED and self._is_turn_of(side, row))

    def _with_game(self, error: AgentError, row: int) -> str:
        if error.kind == "load":
            return str(error)
        number = self.rounds[row] * self.game.players + self._seats[row] + 1
        return f"{error}, in game {number} of {self._job.pairing}"

    def _finished(self, rows: Array, fault: RecordedFault | None = None) -> Finished:
        return Finished(
            match=self._job.match,
            rounds=self.rounds[rows],
            seats=self._seats[rows],
            outcomes=self._outcomes(rows),
            statuses=self.states["status"][rows],
            fingerprints=self._hashes[rows] + self._view_hashes(rows),
            fresh_deals=self._fresh_deals and not self._job.starts,  # A position fixes the hands.
            records=[self._record(row, fault) for row in rows.tolist()] if self._job.is_recorded else [],
            agent=self._agent.hand_on(),
            opponent=self._opponent.hand_on(),
        )

    def _outcomes(self, rows: Array) -> Array:
        is_won = self.states["status"][rows] == WON
        is_forfeited = self.states["status"][rows] == FORFEITED
        agent_acted_last = self._is_turn_of(self._agent, rows)
        outcomes = np.full(len(rows), DRAW, np.int8)
        outcomes[is_won & agent_acted_last] = WIN
        outcomes[is_won & ~agent_acted_last] = LOSS
        outcomes[is_forfeited & agent_acted_last] = LOSS
        outcomes[is_forfeited & ~agent_acted_last] = WIN
        return outcomes

    def _record(self, row: int, fault: RecordedFault | None) -> GameRecord:
        pairing, state = self._job.pairing, self.states[row]
        names = [pairing.opponent.name] * self.game.players
        names[self._seats[row]] = pairing.agent.name
        return GameRecord(
            game=self.game,
            agents=tuple(names),
            actions=tuple(self._actions[row]),
            positions=tuple(self._texts[row]),
            end=ENDS[int(state["status"])],
            seat=int(state["seat"]),
            subject=self._subjects_seat(row),
            opening=min(self._opening_length, len(self._actions[row])),
            fault=fault,
        )

    def _subjects_seat(self, row: int) -> int | None:
        agents_seat, last_seat = int(self._seats[row]), int(self.states["seat"][row])
        match self._job.pairing.subject:
            case Subject.AGENT:
                return agents_seat
            case Subject.OPPONENT:
                # The winner's if it can be, so that the subject's losses are just the other side's wins.
                return last_seat if last_seat != agents_seat else (agents_seat + 1) % self.game.players
            case Subject.NEITHER:
                return None
