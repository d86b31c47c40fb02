"""The PettingZoo AEC environment."""

import copy
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Space
from pettingzoo import AECEnv

from fourfold.core import Array, Game, find_game
from fourfold.core.checked_arrays import OwnsArrays
from fourfold.core.encodings import Encoder, state_space
from fourfold.core.errors import OrderError, one_of, whole_number
from fourfold.core.seeding import reset_seed
from fourfold.core.status import FORFEITED, TRUNCATED, WON, payments
from fourfold.interfaces.attributes import fixed_property
from fourfold.interfaces.game_array import GameArray, load_option
from fourfold.interfaces.loops import ILLEGAL
from fourfold.interfaces.rendering import RENDER_METADATA, Renderer
from fourfold.jit.decorators import direct_call


class TurnEnv(OwnsArrays, AECEnv):  # type: ignore[misc]
    """`fourfold.env`: a PettingZoo AEC game, with agents `player_0`, `player_1`, … taking turns.

    Infos hold `forfeit` and `winner` (-1 if none).

    Args:
        game: A `Game` or its name.
        render_mode: "ansi", "rgb_array" or "human".
        on_illegal: What an illegal action does: "forfeit" the game, or "raise". By default it forfeits, but raises
            once most games have ended so.
        positions: Texts of positions. Every game then starts from one of them.
        max_cycles: Truncates a game after this many steps for each player.
        observation: "flat", "lookahead" or "planes".
        **options: The game's options, such as `players=3`.
    """

    _prepared = ("_begin_one", "_play_one", "_look_one")
    #: If a generator is assigned, each reset without a seed draws one from it.
    np_random: np.random.Generator | None = None

    def __init__(
        self,
        game: Game | str,
        render_mode: str | None = None,
        on_illegal: str | None = None,
        positions: Iterable[str] | None = None,
        max_cycles: int | None = None,
        observation: str = "flat",
        **options: Any,
    ) -> None:
        self._games = GameArray(find_game(game, **options), 1, None, on_illegal, positions)
        self.max_cycles = None if max_cycles is None else whole_number("max_cycles", max_cycles, 1, 2**63)
        self.metadata = {"name": self.game.id.replace("-", "_"), **RENDER_METADATA, "is_parallelizable": False}
        self._renderer = Renderer(self.game, render_mode)
        self._arguments = {
            "on_illegal": on_illegal,
            "positions": self._games.position_texts,
            "observation": observation,
        }
        self.possible_agents = [f"player_{seat}" for seat in range(self.game.players)]
        self._enter_agents([])
        encoder = Encoder(self.game, observation)
        self._encode: Callable[[Array], Array] = np.ndarray.copy if observation == "flat" else encoder
        self._action_count = self.game.action_count
        self.observation_spaces = {
            name: Dict({"observation": encoder.space(), "action_mask": Box(0, 1, (self._action_count,), np.int8)})
            for name in self.possible_agents
        }
        self.action_spaces = {name: Discrete(self._action_count) for name in self.possible_agents}
        self.state_space = state_space(self.game)
        # While the game is live, these hold the acting agent's view, so that a step needs one compiled call.
        self._acting: str | None = None
        self._observation = np.zeros(self.game.observation_size, np.int8)
        self._mask = np.zeros(self.game.action_count, np.int8)
        self._prepare()

    def _prepare(self) -> None:
        games = self._games
        view = (self._observation, self._mask)
        self._begin_one = direct_call(games.loops.begin_one, games.states, games.positions, True, *view)
        self._play_one = direct_call(games.loops.play_one, games.states, 0, *view)
        self._look_one = direct_call(games.loops.look_one, games.states, 0, *view)

    @property
    def game(self) -> Game:
        return self._games.game

    @property
    def render_mode(self) -> str | None:
        return self._renderer.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._renderer = self._renderer.with_mode(mode)

    # `FixedArguments` would slow every assignment, and PettingZoo's steps make many.
    on_illegal = fixed_property("on_illegal")
    positions = fixed_property("positions")
    observation = fixed_property("observation")

    def clone(self, seed: int | None = None) -> Self:
        """Return a copy that goes on by itself. The two share their spaces, and their count of forfeits.

        Args:
            seed: Gives the copy future draws of its own. Without one, it draws what the original would.
        """
        games = object.__new__(GameArray)
        games.__dict__ = self._games.__dict__.copy()
        # NumPy's own copy of a record goes field by field, and would take longer than all the rest.
        games.states = np.frombuffer(bytearray(games.states.tobytes()), games.states.dtype)
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__.copy()
        twin._games = games
        twin._observation = self._observation.copy()
        twin._mask = self._mask.copy()
        twin.agents = self.agents.copy()
        twin.rewards = self.rewards.copy()
        twin._cumulative_rewards = self._cumulative_rewards.copy()
        twin.terminations = self.terminations.copy()
        twin.truncations = self.truncations.copy()
        twin.infos = infos = self.infos.copy()
        for agent in infos:
            infos[agent] = infos[agent].copy()
        if seed is not None:
            twin.np_random = None
            games.seed(seed, games.all_rows)
        elif self.np_random is not None:
            twin.np_random = copy.deepcopy(self.np_random)
        return twin

    __copy__ = clone

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Begin a game.

        Args:
            seed: Fixes this game and all later ones.
            options: With `{"position": text}`, this game starts there.
        """
        games = self._games
        loaded = None if options is None else load_option(self.game, options)
        if seed is not None or self.np_random is not None:
            games.seed(reset_seed(seed, self.np_random), games.all_rows)
        if seed is not None:
            self.np_random = None
        if loaded is not None:
            games.start(games.all_rows, loaded)
        games.started = True
        seat = self._begin_one(games.states, games.positions, loaded is None, self._observation, self._mask)
        self._steps_left = self.max_cycles * self.game.players if self.max_cycles else -1
        self._enter_agents(self.possible_agents.copy())
        self.agent_selection = self._acting = self.agents[seat]
        if self._renderer.mode == "human":
            self.render()

    def _enter_agents(self, agents: list[str]) -> None:
        self.agents = agents
        self.rewards = dict.fromkeys(agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(agents, False)
        self.truncations = self.terminations.copy()
        self.infos = {agent: {"forfeit": False, "winner": -1} for agent in agents}

    def step(self, action: Any) -> None:
        agent = self._acting
        if agent is None or agent != self.agent_selection or self.truncations[agent] or self.terminations[agent]:
            self._leave(action)
            return
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action < self._action_count:
            action = whole_number("an action", action, 0, self._action_count - 1)
        seat = self._play_one(self._games.states, action, self._observation, self._mask)
        if seat == ILLEGAL:
            self._games.illegal.admit(self._games.states[0], action)
            self._games.play(self._games.all_rows, np.array([action], np.int64))
        self._steps_left -= 1
        if seat >= 0 and self._steps_left:
            self.agent_selection = self._acting = self.possible_agents[seat]
        else:
            if seat >= 0:
                self._truncate(agent)
            self._finish()
        if self._renderer.mode == "human":
            self.render()

    def _truncate(self, last_agent: str) -> None:
        state = self._games.states[0]
        state["status"] = TRUNCATED
        state["legal"] = 0
        state["seat"] = self.possible_agents.index(last_agent)
        self._acting = None

    def _finish(self) -> None:
        agents = self.agents
        state = self._games.states[0]
        seat = int(state["seat"])
        status = int(state["status"])
        self._acting = None
        if self._games.illegal.is_counting:
            self._games.illegal.count(games=1, forfeits=int(status == FORFEITED))
        # Only the last step pays, so no earlier reward is left to add or to clear.
        self.rewards = dict(zip(agents, payments(status, seat, len(agents)), strict=True))
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(agents, status != TRUNCATED)
        self.truncations = dict.fromkeys(agents, status == TRUNCATED)
        winner = seat if status == WON else -1
        self.infos = {agent: {"forfeit": status == FORFEITED, "winner": winner} for agent in agents}
        self.agent_selection = agents[(seat + 1) % len(agents)]

    def _leave(self, action: Any) -> None:
        """Take the selected agent out of a finished game."""
        agents = self.agents
        if not agents:
            self._games.require_started()
            raise OrderError("the game is over and every agent has left; call reset()")
        agent = self.agent_selection
        if not (self.terminations[agent] or self.truncations[agent]):
            raise OrderError(f"agent_selection is {agent}, but {self._acting} is to act")
        if action is not None:
            raise OrderError("the game is over, so the only valid action is None")
        if self._acting is not None:  # A wrapper ended this agent's game, and the others cannot go on without it.
            self._truncate(self._acting)
            self.truncations.update({other: True for other in agents if not self.terminations[other]})
        agents.remove(agent)
        del self.terminations[agent], self.truncations[agent], self.infos[agent], self._cumulative_rewards[agent]
        self.rewards = dict.fromkeys(agents, 0.0)
        if agents:
            self.agent_selection = agents[0]

    def observe(self, agent: str) -> dict[str, Array]:
        if isinstance(agent, str) and agent == self._acting:
            return {"observation": self._encode(self._observation), "action_mask": self._mask.copy()}
        seat = self.possible_agents.index(one_of("agent", agent, self.possible_agents))
        observation, mask = self._look(seat)
        return {"observation": self._encode(observation), "action_mask": mask}

    def _look(self, seat: int) -> tuple[Array, Array]:
        self._games.require_started()
        observation = np.empty_like(self._observation)
        mask = np.empty_like(self._mask)
        self._look_one(self._games.states, seat, observation, mask)
        return observation, mask

    def last(self, observe: bool = True) -> tuple[dict[str, Array] | None, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise OrderError("no game is under way; call reset()")
        agent = self.agent_selection
        if observe and agent == self._acting:  # The usual case, without the cost of a call.
            view: Any = {"observation": self._encode(self._observation), "action_mask": self._mask.copy()}
        else:
            view = self.observe(agent) if observe else None
        return (
            view,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent].copy(),
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        self._games.require_started()
        for _ in itertools.repeat(None, int(min(max_iter, sys.maxsize))):
            if not self.agents:
                return
            yield self.agent_selection

    def state(self) -> Array:
        """Return all agents' flat observations end to end, for a centralised critic. It shows every hand."""
        return np.concatenate([self._look(seat)[0] for seat in range(self.game.players)])

    def position(self) -> str:
        """Return the position text, which shows every hand."""
        return self._games.position(0)

    def render(self) -> Any:
        self._games.require_started()
        return self._renderer.render(self._games.states[0])

    def close(self) -> None:
        self._renderer.close()
