"""A native Stable-Baselines3 `VecEnv`: the learner holds one seat in each game, and agents play the others."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from fourfold.agents.specs import AgentLike
from fourfold.core import Array, Game, borrows_arguments, find_game
from fourfold.core.checked_arrays import OwnsArrays, integer_array
from fourfold.core.encodings import Encoder
from fourfold.core.errors import FourfoldError, OrderError
from fourfold.interfaces.game_array import load_option
from fourfold.interfaces.gymnasium import VersusEnv
from fourfold.interfaces.rendering import RENDER_METADATA, Renderer
from fourfold.interfaces.versus import Versus


@borrows_arguments(VersusEnv)
class VersusVecEnv(OwnsArrays, VecEnv):
    """An SB3 `VecEnv` of `num_envs` games. `set_attr` and `env_method` act on all of them, whatever the indices.

    The info of a finished game holds `terminal_observation`, `TimeLimit.truncated`, `forfeit`, `winner`, the learner's
    seat, the index of its opponent, and `episode` as from SB3's Monitor. Other infos are empty.
    With `random_openings`, games begin as they do in evaluation. `seed` fixes the games.
    """

    _encode: Callable[[Array], Array] = staticmethod(np.asarray)  # For the pickles of earlier releases.

    def __init__(
        self,
        game: Game | str,
        num_envs: int = 256,
        opponent: AgentLike | None = None,
        seat: int | None = None,
        seed: int | None = None,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        random_openings: bool = False,
        positions: Iterable[str] | None = None,
        observation: str = "flat",
        **options: Any,
    ) -> None:
        self.game = find_game(game, **options)
        self._renderer = Renderer(self.game, render_mode)
        self.render_mode = render_mode
        self._versus = Versus(self.game, num_envs, opponent, seat, on_illegal, random_openings, positions)
        self._encode = Encoder(self.game, observation)
        self._actions: Array | None = None
        self._masks: Array | None = None
        size = self._versus.games.size
        self._lengths = np.zeros(size, np.int64)
        super().__init__(size, self._encode.space(), Discrete(self.game.action_count))
        self.metadata = dict(RENDER_METADATA)
        if seed is not None:
            self.seed(seed)

    def set_opponent(self, opponent: AgentLike) -> None:
        """Play against one `opponent`, which is any agent."""
        self._versus.set_opponents([opponent])

    def set_opponents(self, opponents: Sequence[AgentLike], weights: Sequence[float] | None = None) -> None:
        """Play against a pool of `opponents`: each new game draws one, by `weights`, for all its other seats."""
        self._versus.set_opponents(opponents, weights)

    def action_masks(self) -> Array:
        """Return the learner's legal actions as bool `[n, A]`."""
        if self._masks is None:
            raise OrderError("call reset() first")
        return self._masks.copy()

    def position(self, row: int = 0) -> str:
        return self._versus.games.position(row)

    def reset(self) -> Array:
        versus, loaded = self._versus, [load_option(self._versus.game, options) for options in self._options]
        if len(loaded) != self.num_envs:
            raise FourfoldError(f"set_options takes one dict or a list of {self.num_envs}, not of {len(loaded)}")
        if self._seeds[0] is not None:  # One seed starts all streams: SB3's seed + row would make runs overlap.
            versus.seed(self._seeds[0])
        versus.restart(versus.games.all_rows)
        for row, state in enumerate(loaded):
            if state is not None:
                versus.restart(versus.games.all_rows[row : row + 1], state)
        self._reset_seeds()
        self._reset_options()
        self._lengths[:] = 0
        observations, self._masks = versus.look()
        return self._encode(observations)

    def step_async(self, actions: Array) -> None:
        self._actions = integer_array("actions", actions)

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        versus, actions, self._actions = self._versus, self._actions, None
        if actions is None:
            raise OrderError("call step_async() before step_wait()")
        versus.step(versus.games.all_rows, actions)
        self._lengths += 1
        results = versus.results()
        dones = results.terminated | results.truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if len(rows := np.flatnonzero(dones)):
            columns = (results.rewards, results.truncated, results.forfeited, results.winners)
            values = (array[rows].tolist() for array in (*columns, versus.seats, versus.opponent_of, self._lengths))
            for row, final, reward, truncated, forfeit, winner, seat, opponent, length in zip(
                rows.tolist(), self._encode(versus.look(rows)[0]), *values, strict=True
            ):
                infos[row] = {
                    "terminal_observation": final,
                    "TimeLimit.truncated": truncated,
                    "forfeit": forfeit,
                    "winner": winner,
                    "seat": seat,
                    "opponent": opponent,
                    "episode": {"r": reward, "l": length},
                }
            self._lengths[rows] = 0
            versus.restart(rows)
        observations, self._masks = versus.look()
        return self._encode(observations), results.rewards.astype(np.float32), dones, infos

    def get_images(self) -> list[Array | None]:
        return [self._versus.render(Renderer(self.game, "rgb_array"), row) for row in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        """Return all games tiled for `rgb_array`, or one after another for `ansi`. The `human` window shows row 0."""
        if self.render_mode not in ("ansi", "human") or mode not in (None, self.render_mode):
            return super().render(mode)
        if self.render_mode == "human":
            return self._versus.render(self._renderer, 0)
        return "\n\n".join(self.env_method("render"))

    def close(self) -> None:
        self._renderer.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name == "opponent":
            self.set_opponent(value)
        else:
            setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        rows = list(self._get_indices(indices))
        if method_name == "action_masks":
            return list(self.action_masks()[rows])
        if method_name == "render":
            return [self._versus.render(self._renderer, row) for row in rows]
        if method_name == "position":
            return [self.position(row) for row in rows]
        return [getattr(self, method_name)(*args, **kwargs)] * len(rows)

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
