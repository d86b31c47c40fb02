"""A native Stable-Baselines3 `VecEnv`: the learner holds one seat in each game, and agents play the others."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from fourfold.agents.specs import AgentLike
from fourfold.core import Array, Game, find_game
from fourfold.core.checked_arrays import OwnsArrays
from fourfold.core.encodings import Encoder, state_space
from fourfold.core.errors import FourfoldError, OrderError, quoted, whole_number
from fourfold.interfaces.attributes import VersusArguments
from fourfold.interfaces.game_array import load_option
from fourfold.interfaces.rendering import RENDER_METADATA, Renderer
from fourfold.interfaces.versus import Results, Versus

#: These answer for each game by itself.
_ROW_METHODS = ("action_masks", "position", "render", "state")
#: These take or give values for all games at once, which is not what `env_method` means.
_BATCH_METHODS = ("reset", "step", "step_async", "step_wait", "get_images")


class VersusVecEnv(VersusArguments, OwnsArrays, VecEnv):
    """An SB3 `VecEnv`. Its games share their settings, so `set_attr` cannot change only some.

    The info of a finished game holds `terminal_observation`, `TimeLimit.truncated`, `forfeit`, `winner`, the learner's
    seat, the index of its opponent, and `episode` as from SB3's Monitor. Other infos are empty, but under
    `on_illegal="replace"` each says whether its action was `replaced`.

    Args:
        game: A `Game` or its name.
        num_envs: How many games step together.
        opponent: The agent in all other seats, by default `greedy`.
        seat: The learner's seat. None draws one for each game, or takes the seat to act in a given position.
        seed: Fixes the games.
        on_illegal: What an illegal action does: "forfeit" the game, "raise", or "replace" it by a random legal one. By
            default it forfeits, but raises once most games have ended so.
        render_mode: "ansi", "rgb_array" or "human".
        random_openings: Whether Quarto's first moves are random. By default they are if an opponent is deterministic.
        positions: Texts of positions. Every game then starts from one of them.
        observation: "flat", "lookahead" or "planes".
        action: "index", or "scores" for a number for each move, of which the highest legal one is played.
        **options: The game's options, such as `players=3`.
    """

    def __init__(
        self,
        game: Game | str,
        num_envs: int = 256,
        opponent: AgentLike | None = None,
        seat: int | None = None,
        seed: int | None = None,
        on_illegal: str | None = None,
        render_mode: str | None = None,
        random_openings: bool | None = None,
        positions: Iterable[str] | None = None,
        observation: str = "flat",
        action: str = "index",
        **options: Any,
    ) -> None:
        self.game = find_game(game, **options)
        self._renderer = Renderer(self.game, render_mode)
        self._versus = Versus(
            self.game,
            size=num_envs,
            opponent=opponent,
            seat=seat,
            on_illegal=on_illegal,
            random_openings=random_openings,
            positions=positions,
            action=action,
        )
        self._encode = Encoder(self.game, observation)
        self._actions: Array | None = None
        self._masks: Array | None = None
        size = self._versus.games.size
        self._lengths = np.zeros(size, np.int64)
        super().__init__(size, self._encode.space(), self._versus.action_space())
        #: Of one game, as SB3's other spaces are.
        self.state_space = state_space(self.game)
        self.metadata = dict(RENDER_METADATA)
        texts = self._versus.games.position_texts
        self._fix(
            self.game, num_envs=size, on_illegal=on_illegal, positions=texts, observation=observation, action=action
        )
        if seed is not None:
            self.seed(seed)

    def action_masks(self) -> Array:
        """Return the learner's legal actions as bool `[n, A]`."""
        if self._masks is None:
            raise OrderError("call reset() first")
        return self._masks.copy()

    def state(self) -> Array:
        """Return, for each game, every seat's flat observation end to end, the learner's first."""
        return self._versus.seat_views(self._versus.games.all_rows)

    def position(self, row: int = 0) -> str:
        return self._versus.games.position(row)

    def reset(self) -> Array:
        versus = self._versus
        loaded = [load_option(versus.game, options) for options in self._options]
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
        self._actions = self._versus.checked_actions(actions)

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        versus = self._versus
        actions = self._actions
        self._actions = None
        if actions is None:
            raise OrderError("call step_async() before step_wait()")
        versus.step(versus.games.all_rows, actions)
        self._lengths += 1
        results = versus.results()
        dones = results.terminated | results.truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if versus.replaces:
            infos = [{"replaced": is_replaced} for is_replaced in versus.replaced.tolist()]
        rows = np.flatnonzero(dones)
        if len(rows):
            for row, info in zip(rows.tolist(), self._final_infos(rows, results), strict=True):
                infos[row] |= info
            self._lengths[rows] = 0
            versus.restart(rows)
        observations, self._masks = versus.look()
        return self._encode(observations), results.rewards.astype(np.float32), dones, infos

    def _final_infos(self, rows: Array, results: Results) -> list[dict[str, Any]]:
        """Return the info of each of some games that have just ended."""
        versus = self._versus
        observations, _ = versus.look(rows)
        observations = self._encode(observations)
        return [
            {
                "terminal_observation": observation,
                "TimeLimit.truncated": results.truncated.item(row),
                "forfeit": results.forfeited.item(row),
                "winner": results.winners.item(row),
                "seat": versus.seats.item(row),
                "opponent": versus.opponent_of.item(row),
                "episode": {"r": results.rewards.item(row), "l": self._lengths.item(row)},
            }
            for row, observation in zip(rows.tolist(), observations, strict=True)
        ]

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
        rows = self._rows(indices)
        if attr_name == "opponent":
            pool = self.opponents
            return [pool[self._versus.opponent_of[row]] for row in rows]
        if attr_name in _ROW_METHODS:
            return [partial(self._call_row, attr_name, row) for row in rows]
        return [getattr(self, attr_name)] * len(rows)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        is_property = isinstance(getattr(type(self), attr_name, None), property)
        if not is_property and attr_name not in vars(self):
            raise FourfoldError(
                f"setting {quoted(attr_name)} would have no effect; set opponent, seat, random_openings or render_mode"
            )
        rows = self._rows(indices)
        if rows:
            self._require_all(rows, attr_name)
            setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        rows = self._rows(indices)
        if method_name == "action_masks" and not (args or kwargs):  # MaskablePPO asks before every step.
            masks = self.action_masks()
            return list(masks if indices is None else masks[rows])
        if method_name in _ROW_METHODS:
            return [self._call_row(method_name, row, *args, **kwargs) for row in rows]
        if method_name in _BATCH_METHODS:
            raise FourfoldError(f"env_method cannot {method_name} single games; call {method_name}() on the VecEnv")
        method: Callable[..., Any] = self.set_attr if method_name == "set_wrapper_attr" else getattr(self, method_name)
        if not rows:
            return []
        self._require_all(rows, method_name)
        return [method(*args, **kwargs)] * len(rows)

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        return [False] * len(self._rows(indices))

    def _rows(self, indices: VecEnvIndices) -> Sequence[int]:
        size = self.num_envs
        if indices is None:
            return range(size)
        listed = indices if isinstance(indices, Iterable) else [indices]
        return [whole_number("an index", index, -size, size - 1) % size for index in listed]

    def _require_all(self, rows: Sequence[int], name: str) -> None:
        if len(set(rows)) < self.num_envs:
            raise FourfoldError(
                f"{name} applies to all {self.num_envs} games of a VersusVecEnv, so leave out indices. "
                "To mix opponents, use set_opponents. For other settings by game, use SB3's DummyVecEnv."
            )

    def _call_row(self, method_name: str, row: int) -> Any:
        if method_name == "action_masks":
            return self.action_masks()[row]
        if method_name == "state":
            return self._versus.seat_views(np.array([row]))[0]
        if method_name == "render":
            return self._versus.render(self._renderer, row)
        return self.position(row)
