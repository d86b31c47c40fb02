"""The native Gymnasium vector environment."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from fourfold.agents.specs import AgentLike
from fourfold.core import Array, Game, checked_seed, child_seed, find_game
from fourfold.core.checked_arrays import given_array
from fourfold.core.encodings import Encoder, state_space
from fourfold.core.errors import FourfoldError, one_of
from fourfold.interfaces.attributes import VersusArguments
from fourfold.interfaces.game_array import load_option
from fourfold.interfaces.rendering import RENDER_METADATA, Renderer
from fourfold.interfaces.versus import ASSIGNED_GENERATOR, Results, Versus, seed_of


class VersusVectorEnv(VersusArguments, VectorEnv[Array, Array, Array]):
    """What `gymnasium.make_vec` gives: many games in one call, with the infos of the single environment.

    Args:
        game: A `Game` or its name.
        num_envs: How many games step together.
        opponent: The agent in all other seats, by default `greedy`.
        seat: The learner's seat. None draws one for each game, or takes the seat to act in a given position.
        render_mode: "ansi", "rgb_array" or "human".
        on_illegal: What an illegal action does: "forfeit" the game, "raise", or "replace" it by a random legal one. By
            default it forfeits, but raises once most games have ended so.
        autoreset_mode: Gymnasium's mode. By default a finished game restarts on the next step, and ignores its action.
        positions: Texts of positions. Every game then starts from one of them.
        observation: "flat", "lookahead" or "planes".
        random_openings: Whether Quarto's first moves are random. By default they are if an opponent is deterministic.
        action: "index", or "scores" for a number for each move, of which the highest legal one is played.
        **options: The game's options, such as `players=3`.
    """

    metadata = RENDER_METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        game: Game | str,
        num_envs: int = 1,
        opponent: AgentLike | None = None,
        seat: int | None = None,
        render_mode: str | None = None,
        on_illegal: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        positions: Iterable[str] | None = None,
        observation: str = "flat",
        random_openings: bool | None = None,
        action: str = "index",
        **options: Any,
    ) -> None:
        self.game = find_game(game, **options)
        modes = [mode.value for mode in AutoresetMode]
        mode_name = getattr(autoreset_mode, "value", autoreset_mode)
        self._mode = AutoresetMode(one_of("autoreset_mode", mode_name, modes))
        self.metadata = {**self.metadata, "autoreset_mode": self._mode}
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
        self.num_envs = self._versus.games.size
        self._encode = Encoder(self.game, observation)
        self.single_observation_space = self._encode.space()
        self.single_action_space = self._versus.action_space()
        self.single_state_space = state_space(self.game)
        self.state_space = batch_space(self.single_state_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._fix(
            self.game,
            num_envs=self.num_envs,
            on_illegal=on_illegal,
            autoreset_mode=self._mode,
            positions=self._versus.games.position_texts,
            observation=observation,
            action=action,
        )

    def reset(
        self, *, seed: int | list[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Begin games.

        Args:
            seed: Fixes these games and all later ones. A list acts as one seed.
            options: May hold a "position" to start from, and a bool "reset_mask" that chooses the rows.
        """
        versus = self._versus
        size = versus.games.size
        loaded = load_option(versus.game, options)
        chosen = given_array("reset_mask", (options or {}).get("reset_mask", np.ones(size, np.bool_)))
        if chosen.shape != (size,) or chosen.dtype != np.bool_:
            raise FourfoldError(f"reset_mask must be a bool array of shape ({size},)")
        rows = np.flatnonzero(chosen)
        if isinstance(seed, list | tuple):
            if len(seed) != size:
                raise FourfoldError(f"expected one seed or a list of {size}, not of {len(seed)}")
            given = [checked_seed(seed[row]) for row in rows]
            seeds = [each for each in given if each is not None]
            seed = child_seed(0, *seeds) if seeds else None
        super().reset(seed=checked_seed(seed))
        if seed is not None or not versus.is_seeded or self._np_random_seed == ASSIGNED_GENERATOR:
            versus.seed(seed_of(self), None if chosen.all() else rows)
        versus.restart(rows, loaded)
        return self._render_and_view(self._versus.results())

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        versus = self._versus
        actions = versus.checked_actions(actions)
        if self._mode is AutoresetMode.NEXT_STEP:
            over = versus.games.states["legal"] == 0
            rows = np.flatnonzero(~over)
            versus.step(rows, actions[rows])
            versus.restart(np.flatnonzero(over))
        else:
            versus.step(versus.games.all_rows, actions)
        results = versus.results()
        final = {}
        over = results.terminated | results.truncated
        if self._mode is AutoresetMode.SAME_STEP and over.any():
            final = self._final_info(results, over)
            versus.restart(np.flatnonzero(over))
        observations, infos = self._render_and_view(versus.results() if final else results)
        return observations, results.rewards, results.terminated, results.truncated, infos | final

    def _view(self, results: Results, present: Array) -> tuple[Array, dict[str, Any]]:
        observations, masks = self._versus.look()
        infos = {
            "action_mask": masks.view(np.int8),
            "seat": self._versus.seats.copy(),
            "forfeit": results.forfeited,
            "winner": results.winners,
        }
        if self._versus.replaces:
            infos["replaced"] = self._versus.replaced.copy()
        return self._encode(observations), infos | {f"_{key}": present.copy() for key in infos}

    def _render_and_view(self, results: Results) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return self._view(results, np.ones(self.num_envs, np.bool_))

    def _final_info(self, results: Results, over: Array) -> dict[str, Any]:
        observations, infos = self._view(results, over)
        final = np.full(self.num_envs, None, object)
        for row in np.flatnonzero(over):
            final[row] = observations[row]
        return {"final_obs": final, "_final_obs": over, "final_info": infos, "_final_info": over.copy()}

    def action_masks(self) -> Array:
        """Return the learner's legal actions as bool `[n, A]`; none in a row that waits for its reset."""
        return self._versus.look()[1]

    def state(self) -> Array:
        """Return, for each game, every seat's flat observation end to end, the learner's first."""
        return self._versus.seat_views(self._versus.games.all_rows)

    def position(self, row: int = 0) -> str:
        return self._versus.games.position(row)

    def render(self) -> Any:
        """Return a frame for each row; the `human` window shows row 0."""
        if self.render_mode in (None, "human"):
            return self._versus.render(self._renderer, 0)
        return tuple(self._versus.render(self._renderer, row) for row in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_renderer"):  # Gymnasium 1.1 also closes an environment whose constructor raised.
            self._renderer.close()
