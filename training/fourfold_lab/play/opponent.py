"""The agent in all seats but the person's. Users' code runs here, and may take for ever, so callers hold no lock."""

from collections.abc import Callable, Sequence
from typing import Protocol

from fourfold.agents.checks import CheckedAgent
from fourfold.agents.specs import AgentSpec
from fourfold.core import Game, State
from fourfold.core.errors import AgentError
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.play.advice import AgentPool
from fourfold_lab.tracebacks import print_error


class Opponent(Protocol):
    """It takes one call at a time. Each is given all states of the game so far, from its start."""

    def choose(self, states: Sequence[State]) -> int:
        """Return its action in the last state."""

    def watch(self, states: Sequence[State]) -> None:
        """Show it the states that it has not seen."""


class BatchedOpponent:
    """It is seeded for each reply, by the number of steps so far, so that an undo changes nothing that it plays."""

    def __init__(self, agents: AgentPool, game: Game, seed_after: Callable[[int], int]) -> None:
        self._agents = agents
        self._seed_after = seed_after
        self._board = _Board(game)

    def choose(self, states: Sequence[State]) -> int:
        self._board.put(states[-1])
        with self._agents.lend(self._seed_after(len(states) - 1)) as agent:
            return self._board.action_of(agent)

    def watch(self, states: Sequence[State]) -> None:
        pass


class PlayerOpponent:
    """A player, which follows the game. It is made when it is first needed, and catches up before it chooses."""

    def __init__(self, spec: AgentSpec, game: Game, seed: int, persons_seat: int) -> None:
        self._spec = spec
        self._seed = seed
        self._persons_seat = persons_seat
        self._board = _Board(game)
        self._player: CheckedAgent | None = None
        self._states_seen = 0

    def choose(self, states: Sequence[State]) -> int:
        self.watch(states)
        assert self._player is not None
        return self._board.action_of(self._player)

    def watch(self, states: Sequence[State]) -> None:
        board = self._board
        seen = self._states_seen
        self._states_seen = 0  # If it fails on the way, the next try shows it the game from the start.
        if seen == 0:
            self._player = self._player or self._spec.checked(board.game, self._seed)
            board.put(states[0])
            board.seat_player(self._player, 0, taken=[self._persons_seat])
            seen = 1
        for state in states[seen:]:
            board.put(state)
            board.show_players([0])
        self._states_seen = len(states)


def show_ending(opponent: Opponent, states: Sequence[State]) -> None:
    """Let it watch a game's last steps. The result stands, even if it fails."""
    try:
        opponent.watch(states)
    except AgentError as error:
        print_error(error)


class _Board(GameArray):
    """An opponent's own copy of the game, which stays as it is while the person undoes a move."""

    def __init__(self, game: Game) -> None:
        super().__init__(game, size=1, seed=0, on_illegal="raise")
        self.started = True

    def put(self, state: State) -> None:
        self.states[0] = state

    def action_of(self, agent: CheckedAgent) -> int:
        return int(self.ask(agent, self.all_rows)[0])
