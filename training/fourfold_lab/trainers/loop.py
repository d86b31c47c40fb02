"""The loop that both trainers share: improve, score, save, and stop safely."""

import math
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace

import numpy as np
import torch

from fourfold.agents.specs import AgentSpec
from fourfold.core import Game, child_seed
from fourfold.core.errors import AgentError, FourfoldError
from fourfold.core.limits import MAX_THREADS
from fourfold.core.threads import threads_at_most
from fourfold_lab.evaluation.evaluation import evaluate
from fourfold_lab.models import networks
from fourfold_lab.models.checkpoints import Checkpoint
from fourfold_lab.models.network_agent import NetworkAgent, NotFiniteError
from fourfold_lab.parallel.threads import threads
from fourfold_lab.signals import handled
from fourfold_lab.trainers.learner import Learner, Matchup, Metrics, mean_metrics
from fourfold_lab.trainers.metrics import MetricFiles
from fourfold_lab.trainers.opponents import Opponents
from fourfold_lab.trainers.runs import Run, RunFolder, Start, score_columns

#: The most training that a kill can lose.
SAVE_SECONDS = 30
#: The random streams that branch from a run's seed.
_WEIGHTS, _LEARNING, _SCORING, _OPPONENTS, _DROPOUT = range(5)
#: The baselines' branch of the learner's seed. A learner that has baselines keeps to the others.
_BASELINES = 2

Progress = Callable[[Run], object]


def run_training(start: Start, folder: RunFolder, opponents: Opponents, progress: Progress | None) -> None:
    """Train until the budget is spent or a signal asks to stop."""
    run = start.run

    def ask_to_stop(number: int, _: object) -> None:
        """Ask for a save and a stop. A second Ctrl-C stops at once, but `timeout` always sends its SIGTERM twice."""
        if run.interrupted and number == signal.SIGINT:
            raise KeyboardInterrupt
        run.interrupted = True

    torch_seed = child_seed(run.settings.seed, _DROPOUT, run.steps)
    with (
        threads(run.settings.threads or 1),  # More of torch's would round differently, and so train other weights.
        threads_at_most(run.settings.threads or MAX_THREADS),
        networks.seeded_torch(torch_seed),
    ):
        learner = _learner(start, opponents)
        with learner.resources, closing(MetricFiles(run, folder.path)) as metric_files:
            trainer = _Trainer(
                run=run, folder=folder, learner=learner, metric_files=metric_files, rivals=opponents.scoring
            )
            is_new = not run.history
            if is_new:
                trainer.score()  # The untrained control. It also meets a bad opponent before any file is written.
            with handled(ask_to_stop, signal.SIGINT, signal.SIGTERM):
                if is_new:
                    folder.create(run, trainer.checkpoint())
                else:
                    folder.save(run, trainer.checkpoint())
                metric_files.publish()
                trainer.train(progress)


def _learner(start: Start, opponents: Opponents) -> Learner:
    run = start.run
    seed = child_seed(run.settings.seed, _LEARNING, run.steps)
    matchup = _matchup(run, opponents, learner_seed=seed)
    learner = run.settings.learner(_network(start), matchup, seed)
    if start.checkpoint is not None and run.history:  # A resumed run. After `init`, the optimiser starts afresh.
        _restore(learner, start.checkpoint)
    return learner


def _restore(learner: Learner, state: Checkpoint) -> None:
    try:
        learner.restore(state.trainer_state)
    except (LookupError, ValueError, TypeError, RuntimeError) as error:
        learner.resources.close()
        raise FourfoldError(f"cannot resume from {state.path}: its trainer state is damaged ({error})") from None


def _matchup(run: Run, opponents: Opponents, learner_seed: int) -> Matchup:
    opponents_seed = child_seed(run.settings.seed, _OPPONENTS, run.steps)
    against = []
    for index, spec in enumerate(opponents.against):
        seed = child_seed(opponents_seed, index)
        agent = spec.checked(run.game, seed)
        agent.seed(seed)  # An object was made before it had this seed.
        against.append(agent)
    baselines = []
    for index, spec in enumerate(opponents.baselines):
        baselines.append(spec.checked(run.game, child_seed(learner_seed, _BASELINES, index)))
    return Matchup(against=against, baselines=baselines, positions=run.positions)


def _network(start: Start) -> networks.Network:
    game = start.run.game
    seed = child_seed(start.run.settings.seed, _WEIGHTS)
    if start.checkpoint is None:
        return networks.new_network(game, start.run.settings.architecture, seed)
    if start.checkpoint.game.players == game.players:
        return networks.restored_network(start.checkpoint, game)
    return _for_other_players(start.checkpoint, game, seed)


def _for_other_players(checkpoint: Checkpoint, game: Game, seed: int) -> networks.Network:
    """With another number of players, a layer that gives each seat's value keeps just the acting seat's row."""
    learned = networks.restored_network(checkpoint).arrays()
    fresh = networks.new_network(game, checkpoint.architecture, seed).arrays()
    for name in fresh.keys() & learned.keys():
        had_row_for_each_seat = learned[name].shape[:1] == (checkpoint.game.players,)
        has_row_for_each_seat = fresh[name].shape[:1] == (game.players,)
        if had_row_for_each_seat and has_row_for_each_seat:
            learned[name] = np.concatenate([learned[name][:1], fresh[name][1:]])
    return networks.restored_network(replace(checkpoint, game=game, weights=learned, probe=None, seat_values=False))


def _scoring_positions(run: Run) -> list[str] | None:
    """Sample a position for each deal of `eval_games`. With too few, they repeat."""
    if not run.positions:
        return None
    deals = math.ceil(run.settings.eval_games / run.game.players)
    random = np.random.default_rng(child_seed(run.settings.seed, _SCORING))
    chosen = np.sort(random.permutation(len(run.positions))[:deals])
    return [run.positions[index] for index in np.resize(chosen, deals)]


class _Trainer:
    def __init__(
        self,
        *,
        run: Run,
        folder: RunFolder,
        learner: Learner,
        metric_files: MetricFiles,
        rivals: Mapping[str, AgentSpec],
    ) -> None:
        self._run = run
        self._folder = folder
        self._learner = learner
        self._metric_files = metric_files
        self._rivals = rivals
        self._scoring_positions = _scoring_positions(run)
        #: The metrics of each improvement since the last row of the history.
        self._unlogged: list[Metrics] = []

    def train(self, progress: Progress | None) -> None:
        """Spend the budget. After an error, the folder holds the last weights that were sound."""
        try:
            self._spend_budget(progress)
        except NotFiniteError:
            raise self._diverged() from None
        except AgentError as error:
            if isinstance(error.__cause__, NotFiniteError):
                raise self._diverged() from None
            self._save()  # An opponent failed, so the weights are sound.
            raise

    def _diverged(self) -> NotFiniteError:
        return NotFiniteError(
            f"training stopped near step {self._run.steps:,}: the loss turned NaN or infinite. The last good "
            f"checkpoint is {self._run.last}. Try a lower --learning-rate."
        )

    def _spend_budget(self, progress: Progress | None) -> None:
        run = self._run
        started = time.monotonic() - run.seconds
        seconds_at_save = run.seconds
        milestone = self._milestone()

        def must_stop() -> bool:
            run.seconds = time.monotonic() - started
            if progress is not None:
                progress(run)
            return run.interrupted or run.progress >= 1

        while not must_stop():
            improvement = self._learner.improve(run.progress, must_stop)
            if improvement is None:
                continue
            metrics = torch.tensor(list(improvement.metrics.values()))
            networks.require_finite(metrics, *self._learner.network.parameters())
            run.steps += improvement.steps
            run.games += improvement.games
            self._unlogged.append(improvement.metrics)
            if must_stop():
                break
            if self._milestone() > milestone:
                milestone = self._milestone()
                seconds_at_save = run.seconds
                self._score_and_save()
            elif run.seconds - seconds_at_save >= SAVE_SECONDS:
                seconds_at_save = run.seconds
                self._save()
        if run.interrupted or run.is_scored:  # Before scoring, which a second Ctrl-C may cut short.
            self._save()
        if not run.is_scored:
            self._score_and_save()

    def _milestone(self) -> int:
        """Return how many of the run's `evaluations` are due by now."""
        return math.floor(self._run.progress * self._run.settings.evaluations)

    def score(self) -> None:
        """Add a row to the history. Its games come from one seed, so that rows differ by the network alone."""
        run = self._run
        evaluation = evaluate(
            NetworkAgent(self._learner.network),
            run.game,
            against=list(self._rivals.values()),
            games=run.settings.eval_games,
            seed=child_seed(run.settings.seed, _SCORING),
            positions=self._scoring_positions,
        )
        scores = [result.score for result in evaluation.results]
        row = {"steps": run.steps, "games": run.games, "seconds": run.seconds, "mean_score": sum(scores) / len(scores)}
        row.update(zip(score_columns(run, self._rivals), scores, strict=True))
        row.update(mean_metrics(self._unlogged))
        self._unlogged.clear()
        run.history.append(row)

    def _score_and_save(self) -> None:
        self.score()
        self._folder.save(self._run, self.checkpoint())
        self._metric_files.publish()

    def _save(self) -> None:
        # Finite weights can still overflow, so the network must play before it replaces a good checkpoint.
        evaluate(NetworkAgent(self._learner.network), self._run.game, against="random", games=8)
        self._folder.save(self._run, self.checkpoint())

    def checkpoint(self) -> Checkpoint:
        return replace(self._learner.network.checkpoint(), trainer_state=self._learner.state())
