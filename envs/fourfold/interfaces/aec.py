"""The PettingZoo AEC environment."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Space
from pettingzoo import AECEnv

from fourfold.arrays import Array
from fourfold.core.errors import FourfoldError, OrderError, one_of, shown, whole_number
from fourfold.core.game import Game
from fourfold.core.registry import find_game
from fourfold.core.status import FORFEITED, TRUNCATED, WON
from fourfold.interfaces import spaces
from fourfold.interfaces.game_array import GameArray
from fourfold.interfaces.loops import REFUSED
from fourfold.interfaces.rendering import RENDER_FPS, RENDER_MODES, Renderer
from fourfold.jit.decorators import entry_point


def load_option(game: Game, options: Mapping[str, Any] | None) -> Array | None:
    """Load the position in a reset's options, if there is one. Other keys are ignored."""
    if options is not None and not isinstance(options, Mapping):
        raise FourfoldError(f'options must be a dict, such as {{"position": text}}, not {shown(options)}')
    position = options.get("position") if options else None
    return None if position is None else game.load(position)


class TurnEnv(AECEnv):  # type: ignore[misc]
    """One game, with agents `player_0`, `player_1`, … taking turns. Infos hold `forfeit` and `winner` (-1 if none)."""

    def __init__(
        self, game: Game | str, render_mode: str | None = None, on_illegal: str = "forfeit", **options: Any
    ) -> None:
        self.game = find_game(game, **options)
        self.metadata = {
            "name": self.game.id.replace("-", "_"),
            "render_modes": list(RENDER_MODES),
            "render_fps": RENDER_FPS,
            "is_parallelizable": False,
        }
        self._renderer = Renderer(self.game, render_mode)
        self.render_mode = render_mode
        self._games = GameArray(self.game, 1, None, on_illegal)
        self.possible_agents = [f"player_{seat}" for seat in range(self.game.players)]
        self.agents: list[str] = []
        self.observation_spaces = {name: spaces.masked_observation_space(self.game) for name in self.possible_agents}
        self.action_spaces = {name: spaces.action_space(self.game) for name in self.possible_agents}
        self.state_space = spaces.observation_space(self.game, copies=self.game.players)
        self._states = self._games.states
        self._action_count = self.game.action_count
        # While the game is live, these hold the acting agent's view, so that a step needs one compiled call.
        self._acting: str | None = None
        self._observation = np.zeros(self.game.observation_size, np.int8)
        self._mask = np.zeros(self.game.action_count, np.int8)
        self._bind()

    def _bind(self) -> None:
        self._play_one = entry_point(self._games.loops.play_one, self._states, 0, self._observation, self._mask)
        self._look_one = entry_point(self._games.loops.look_one, self._states, 0, self._observation, self._mask)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name not in ("_play_one", "_look_one")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        # Some object stores hand back read-only arrays, and compiled code writes to these.
        self._observation, self._mask = self._observation.copy(), self._mask.copy()
        self._games = copy.copy(self._games)
        self._states = self._games.states = self._states.copy()
        self._bind()

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Begin a game; `options={"position": text}` starts this one game from a position."""
        games = self._games
        loaded = None if options is None else load_option(self.game, options)
        if seed is not None:
            games.seed(seed, games.all_rows)
        games.start(games.all_rows, loaded)
        seat = 0 if loaded is None else int(loaded["seat"][0])
        self._look_one(self._states, seat, self._observation, self._mask)
        self.agents = agents = self.possible_agents.copy()
        self.agent_selection = self._acting = agents[seat]
        self.rewards = dict.fromkeys(agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(agents, False)
        self.truncations = self.terminations.copy()
        self.infos = {agent: {"forfeit": False, "winner": -1} for agent in agents}
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        if self._acting is None:
            self._leave(action)
            return
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action < self._action_count:
            action = whole_number("an action", action, 0, self._action_count - 1)
        seat = self._play_one(self._states, action, self._observation, self._mask)
        if seat >= 0:
            self.agent_selection = self._acting = self.possible_agents[seat]
        else:
            if seat == REFUSED:
                self._games.illegal.meet(self._states[0], action)
                self._games.play(self._games.all_rows, np.array([action], np.int64))
            self._finish()
        if self.render_mode == "human":
            self.render()

    def _finish(self) -> None:
        state, agents = self._states[0], self.agents
        seat, status = int(state["seat"]), int(state["status"])
        self._acting = None
        # Only the last step pays, so no earlier reward is left to add or to clear.
        self.rewards = dict(zip(agents, self.game.rewards(state), strict=True))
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
        if action is not None:
            raise OrderError("the game is over, so the only valid action is None")
        agent = self.agent_selection
        agents.remove(agent)
        del self.terminations[agent], self.truncations[agent], self.infos[agent], self._cumulative_rewards[agent]
        self.rewards = dict.fromkeys(agents, 0.0)
        if agents:
            self.agent_selection = agents[0]

    def observe(self, agent: str) -> dict[str, Array]:
        if isinstance(agent, str) and agent == self._acting:
            return {"observation": self._observation.copy(), "action_mask": self._mask.copy()}
        self._games.require_started()
        seat = self.possible_agents.index(one_of("agent", agent, self.possible_agents))
        observation, mask = np.empty_like(self._observation), np.empty_like(self._mask)
        self._look_one(self._states, seat, observation, mask)
        return {"observation": observation, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[dict[str, Array] | None, float, bool, bool, dict[str, Any]]:
        agent = self._acting
        if agent is not None and observe:
            view = {"observation": self._observation.copy(), "action_mask": self._mask.copy()}
            return view, 0.0, False, False, self.infos[agent].copy()
        if not self.agents:
            raise OrderError("no game is under way; call reset()")
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent].copy(),
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        self._games.require_started()
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    def state(self) -> Array:
        """Return all agents' observations end to end, for a centralised critic. It shows every hand."""
        return np.concatenate([self.observe(agent)["observation"] for agent in self.possible_agents])

    def position(self) -> str:
        """Return the position text, which shows every hand."""
        return self._games.position(0)

    def render(self) -> Any:
        self._games.require_started()
        return self._renderer.render(self._states[0])

    def close(self) -> None:
        self._renderer.close()
