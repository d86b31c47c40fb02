"""A Stable-Baselines3 callback that makes a model's opponents its own earlier selves."""

from collections import deque
from dataclasses import replace

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback

from fourfold.agents.specs import AgentLike, AgentSpec, parse_agent
from fourfold.core import Game, LoadOptions, limits
from fourfold.core.errors import FourfoldError, whole_number
from fourfold.core.seeding import OwnGenerators
from fourfold_lab.evaluation.evaluation import evaluate
from fourfold_lab.models.sb3_setting import AS_A_PLAYER

_MAX_STEPS = 10**12
_MAX_POOL_SIZE = 256
_CURE = "Train without that wrapper or algorithm, or seat players of your own with set_opponents"


class SelfPlay(BaseCallback):
    """Trains against a pool of frozen copies of the model, as in `model.learn(500_000, SelfPlay())`.

    The pool replaces the environment's opponent, and stays after training. Each game draws one copy for all its other
    seats, and copies sample their actions. One `SelfPlay` keeps its pool through a model's calls of `learn`.

    With each copy and at the end, the model's score is logged as `self_play/score`. It is that of `evaluate`, under
    the rules of the first environment, and does not change what the model learns.

    Args:
        every: The steps, of all games together, from one copy to the next. A rollout under way is finished first.
        pool_size: How many copies are kept. When another joins them, the oldest leaves.
        baseline: The agent that the model is scored against, by default `greedy`. The model never trains against it.
        games: The games for each score. With 0, there are no scores.
    """

    def __init__(
        self, every: int = 40_000, pool_size: int = 4, baseline: AgentLike | None = None, games: int = 400
    ) -> None:
        super().__init__()
        self._every = whole_number("every", every, 1, _MAX_STEPS)
        self._pool: deque[AgentSpec] = deque(maxlen=whole_number("pool_size", pool_size, 1, _MAX_POOL_SIZE))
        self._games = whole_number("games", games, 0, limits.MAX_GAMES)
        if baseline is not None and not self._games:
            raise FourfoldError("baseline has no effect with games=0; leave one out")
        self._baseline = None if baseline is None else parse_agent(baseline)
        #: The model whose copies are in the pool.
        self._original: BaseAlgorithm | None = None
        #: The model's own count will not do, since `learn` may reset it.
        self._steps_since_copy = 0

    def _on_training_start(self) -> None:
        if self.parent is not None:
            raise FourfoldError(
                f"SelfPlay cannot work inside {type(self.parent).__name__}, which hides the rollouts from it; "
                "give it to learn(), alone or in a list"
            )
        if not self.training_env.has_attr("set_opponents"):
            raise FourfoldError(
                "SelfPlay needs environments in which fourfold plays the other seats: "
                'a VersusVecEnv, or those of make_vec_env("fourfold/Quarto-v0") and its like'
            )
        # Even a model that has its pool is copied now, so that a new environment is refused before any training.
        copy = self._frozen_copy()
        if self.model is self._original:
            self._seat_pool()
        else:
            self._pool.clear()
            self._add(copy)
            self._original = self.model

    def _on_step(self) -> bool:
        self._steps_since_copy += self.model.n_envs
        return True

    def _on_rollout_start(self) -> None:
        # The weights change only between rollouts, so a second copy within one would be the same.
        if self._steps_since_copy >= self._every:
            self._add(self._frozen_copy())

    def _on_training_end(self) -> None:
        if self._games:
            self._log_score(self._frozen_copy())

    @property
    def _game(self) -> Game:
        game: Game = self.training_env.get_attr("game", indices=0)[0]
        return game.without_limits()

    def _frozen_copy(self) -> AgentSpec:
        """Return a spec, from which each environment builds an agent with a random stream of its own."""
        try:
            with OwnGenerators(0):
                copy = parse_agent(self.model, LoadOptions(sample=True))
                # An error in a subprocess would only end it, so the copy is built here first.
                copy.checked(self._game, seed=0)
        except FourfoldError as error:
            cause, is_about_scoring, _ = str(error).partition(AS_A_PLAYER)
            cure = _CURE if is_about_scoring else ""
            raise FourfoldError(f"SelfPlay cannot copy the model: {cause}{cure}") from error.__cause__
        return copy

    def _add(self, copy: AgentSpec) -> None:
        self._pool.append(copy)
        self._steps_since_copy = 0
        self._seat_pool()
        if self._games:
            self._log_score(copy)

    def _seat_pool(self) -> None:
        self.training_env.env_method("set_opponents", list(self._pool))

    def _log_score(self, copy: AgentSpec) -> None:
        game = self._game
        unsampled = replace(copy, options=replace(copy.options, sample=False))
        # A user's baseline may draw from the global generators, as the training does.
        with OwnGenerators(0):
            evaluation = evaluate(unsampled, game, against=self._baseline or game.default_opponent, games=self._games)
        self.logger.record("self_play/score", evaluation.results[0].score)
        self.logger.record("time/total_timesteps", self.model.num_timesteps, exclude="tensorboard")
        self.logger.dump(self.model.num_timesteps)
