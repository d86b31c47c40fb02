"""Three ways to play one game against an opponent. They give the same games, and `stepper_for` takes the fastest."""

from collections.abc import Callable
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np

from fourfold.agents.scripted import ScriptedAgent
from fourfold.core import Array
from fourfold.core.status import LIVE
from fourfold.interfaces.loops import ENDED, ILLEGAL, reply_loop
from fourfold.interfaces.versus import Versus
from fourfold.jit.decorators import direct_call


@runtime_checkable
class QuickAgent(Protocol):
    """An agent that can answer one observation without the checks and the arrays of `act`."""

    def quick_action(self, observation: Array) -> int:
        """Return what `act` would for one observation that an environment wrote, or -1 to be asked through `act`."""


class Stepper:
    """Plays as the vector environments do, which suits any opponent or pool. Only this way shows a player each step.

    Each method lets the opponent reply, and then writes the learner's view into `observation` and `mask`.
    """

    def __init__(self, versus: Versus, observation: Array, mask: Array) -> None:
        self._versus = versus
        self._games = versus.games
        self._observation = observation
        self._mask = mask
        #: Views of the game's fields, made once, since finding a field takes longer than reading it.
        self.status = self._games.states["status"]
        self.last_seat = self._games.states["seat"]
        #: Takes the learner's seat and action, and returns LIVE or ENDED. After ILLEGAL, nothing has changed.
        self.play: Callable[[int, int], int] = self._play

    def begin(self) -> None:
        """Begin a game that then waits for the learner."""
        self.restart()

    def restart(self, loaded: Array | None = None) -> None:
        """Begin any game, such as a `loaded` one, and deal again if it ends before the learner acts."""
        self._versus.restart(self._games.all_rows, loaded)
        self._look()

    def play_or_forfeit(self, action: int) -> int:
        self._versus.play(self._games.all_rows, np.array([action], np.int64))
        return self._look()

    def _play(self, seat: int, action: int) -> int:
        return self.play_or_forfeit(action) if self._mask[action] else ILLEGAL

    def _look(self) -> int:
        games = self._games
        games.loops.look_one(games.states, self._versus.seats.item(), self._observation, self._mask)
        return LIVE if self.status.item() == LIVE else ENDED


class AgentStepper(Stepper):
    """Against an agent that is called through Python. Everything else is a compiled call for one game."""

    def __init__(self, versus: Versus, observation: Array, mask: Array) -> None:
        super().__init__(versus, observation, mask)
        games = self._games
        self._begin_one = direct_call(games.loops.begin_one, games.states, games.positions, True, observation, mask)
        self._play_one = direct_call(games.loops.play_one, games.states, 0, observation, mask)
        agent = versus.opponents[0].agent
        # The class is asked, since a wrapper that passes on unknown attributes may have an `act` of its own.
        self._quick_agent: QuickAgent | None = agent if issubclass(type(agent), QuickAgent) else None

    def begin(self) -> None:
        versus = self._versus
        games = self._games
        if len(games.positions):
            self.restart()
            return
        games.started = True
        acting = self._begin_one(games.states, games.positions, True, self._observation, self._mask)
        for _ in range(versus.opening_actions()):
            if acting != ENDED:
                action = int(versus.random_legal(self._mask))
                acting = self._play_one(games.states, action, self._observation, self._mask)
        if self._reply(versus.draw_seat(), acting) == ENDED:
            self.restart()

    def _play(self, seat: int, action: int) -> int:
        acting = self._play_one(self._games.states, action, self._observation, self._mask)
        if acting == seat:
            return LIVE
        return ILLEGAL if acting == ILLEGAL else self._reply(seat, acting)

    def _reply(self, seat: int, acting: int) -> int:
        """Let the opponent play until the learner's `seat` is to act. The view begins as that of the `acting` seat."""
        agent = self._quick_agent
        games = self._games
        while agent is not None and acting != seat and acting >= 0:
            action = agent.quick_action(self._observation)
            if not 0 <= action < len(self._mask):
                break
            acting = self._play_one(games.states, action, self._observation, self._mask)
        if acting == seat:
            return LIVE
        self._versus.let_opponents_play(games.all_rows)
        return self._look()


class ScriptedStepper(Stepper):
    """Against `random`, `greedy` or `careful`, a whole step is one compiled call."""

    def __init__(self, versus: Versus, observation: Array, mask: Array) -> None:
        super().__init__(versus, observation, mask)
        game = versus.game
        opponent = versus.opponents[0].agent
        loop = reply_loop(game.rules(), game.action_count, opponent.choose)
        arrays = self._games.states, opponent.reader.blank, game.new_states(1), observation, mask
        advance = direct_call(loop, *arrays, True, 0, 0)
        # Compiled code takes no keywords. The flag after the arrays is `is_new`.
        self._begin_and_reply = partial(advance, *arrays, True)
        self.play = partial(advance, *arrays, False)
        self._has_positions = len(self._games.positions) > 0

    def begin(self) -> None:
        if self._has_positions or self._versus.random_openings:
            self.restart()
            return
        self._games.started = True
        unused_action = 0
        if self._begin_and_reply(self._versus.draw_seat(), unused_action) == ENDED:
            self.restart()


def stepper_for(versus: Versus, observation: Array, mask: Array) -> Stepper:
    """Return the stepper for the one game of `versus`."""
    opponent = versus.opponents[0]
    if opponent.is_player or len(versus.opponents) > 1:
        return Stepper(versus, observation, mask)
    agent = opponent.agent
    if type(agent) is ScriptedAgent and agent.game.without_limits() == versus.game.without_limits():
        return ScriptedStepper(versus, observation, mask)
    return AgentStepper(versus, observation, mask)
