"""The loop that both trainers share: improve, score, save, and stop safely."""

import math
import signal
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np
import torch

from fourfold.agents.specs import AgentSpec
from fourfold.core import child_seed
from fourfold.core.errors import AgentError, FourfoldError
from fourfold_lab.evaluation.evaluation import evaluate
from fourfold_lab.evaluation.matches import threads
from fourfold_lab.models import networks
from fourfold_lab.models.checkpoints import Checkpoint
from fourfold_lab.models.network_agent import NetworkAgent, NotFiniteError
from fourfold_lab.signals import handled
from fourfold_lab.trainers.learner import Learner, Matchup
from fourfold_lab.trainers.metrics import MetricFiles
from fourfold_lab.trainers.opponents import Opponents
from fourfold_lab.trainers.runs import Run, RunFolder, score_columns

#: The most training that a kill can lose.
SAVE_SECONDS = 30
_WEIGHTS, _LEARNING, _SCORING, _OPPONENTS, _DROPOUT = range(5)


def run_training(
    run: Run, folder: RunFolder, start: Checkpoint | None, opponents: Opponents, progress: Callable[[Run], object]
) -> None:
    """Train until the budget is spent or a signal asks to stop. `start` is the state to resume, or the `init`."""
    settings, is_new = run.settings, not run.history

    def ask_to_stop(number: int, _: object) -> None:
        """Ask for a save and a stop. A second Ctrl-C stops at once, but `timeout` always sends its SIGTERM twice."""
        if run.interrupted and number == signal.SIGINT:
            raise KeyboardInterrupt
        run.interrupted = True

    with threads(settings.threads), networks.seeded_torch(child_seed(settings.seed, _DROPOUT, run.steps)):
        learner = _learner(run, start, opponents)
        with learner.resources, closing(MetricFiles(run, folder.path)) as metric_files:
            trainer = _Trainer(run, folder, learner, metric_files, opponents.scoring)
            if is_new:
                trainer.score()  # The untrained control. It also meets a bad opponent before any file is written.
            with handled(ask_to_stop, signal.SIGINT, signal.SIGTERM):
                (folder.create if is_new else folder.save)(run, trainer.checkpoint())
                metric_files.publish()
                try:
                    trainer.spend_budget(progress)
                except (NotFiniteError, AgentError) as error:
                    if isinstance(error, AgentError) and not isinstance(error.__cause__, NotFiniteError):
                        trainer.save()  # An opponent failed, so the weights are sound.
                        raise
                    raise NotFiniteError(
                        f"training stopped near step {run.steps:,}: the loss turned NaN or infinite. The last good "
                        f"checkpoint is {run.last}. Try a lower --learning-rate."
                    ) from None


def _learner(run: Run, start: Checkpoint | None, opponents: Opponents) -> Learner:
    game, seed = run.game, child_seed(run.settings.seed, _LEARNING, run.steps)
    against, rivals_seed = [], child_seed(run.settings.seed, _OPPONENTS, run.steps)
    for index, spec in enumerate(opponents.against):
        against.append(spec.checked(game, child_seed(rivals_seed, index)))
        against[-1].seed(child_seed(rivals_seed, index))
    baselines = [spec.checked(game, child_seed(seed, 2, index)) for index, spec in enumerate(opponents.baselines)]
    matchup = Matchup(against, opponents.weights or None, run.positions, baselines)
    learner: Learner = run.settings.learner(_network(run, start), matchup, seed)
    if start is not None and run.history:
        try:
            learner.restore(start.trainer_state)
        except (LookupError, ValueError, TypeError, RuntimeError) as error:
            learner.resources.close()
            raise FourfoldError(f"cannot resume from {start.path}: its trainer state is damaged ({error})") from None
    return learner


def _network(run: Run, start: Checkpoint | None) -> networks.Network:
    if start is None:
        return networks.new_network(run.game, run.settings.architecture, child_seed(run.settings.seed, _WEIGHTS))
    if start.game.players == run.game.players:
        return networks.restored_network(start, run.game)
    # With another number of players, a layer that gives each seat's value keeps just the acting seat's row.
    learned = networks.restored_network(start).arrays()
    network = networks.new_network(run.game, start.architecture, child_seed(run.settings.seed, _WEIGHTS))
    fresh = network.arrays()
    for name in fresh.keys() & learned.keys():
        if learned[name].shape[:1] == (start.game.players,) and fresh[name].shape[:1] == (run.game.players,):
            learned[name] = np.concatenate([learned[name][:1], fresh[name][1:]])
    return networks.restored_network(replace(start, game=run.game, weights=learned, probe=None, seat_values=False))


class _Trainer:
    def __init__(
        self, run: Run, folder: RunFolder, learner: Learner, metric_files: MetricFiles, rivals: dict[str, AgentSpec]
    ) -> None:
        self._run, self._folder, self._learner = run, folder, learner
        self._metric_files, self._rivals = metric_files, rivals
        # One sample of the positions, a deal for each, scores every checkpoint in `eval_games` games.
        texts, deals = run.positions or [], math.ceil(run.settings.eval_games / run.game.players)
        order = np.random.default_rng(child_seed(run.settings.seed, _SCORING)).permutation(len(texts))
        self._starts = [texts[index] for index in np.resize(np.sort(order[:deals]), deals)] if texts else None
        self._unlogged: list[dict[str, float]] = []

    def spend_budget(self, progress: Callable[[Run], object]) -> None:
        run = self._run
        started, saved = time.monotonic() - run.seconds, run.seconds
        milestone = self._milestone()

        def must_stop() -> bool:
            run.seconds = time.monotonic() - started
            progress(run)
            return run.interrupted or run.progress >= 1

        while not must_stop():
            improvement = self._learner.improve(run.progress, must_stop)
            if improvement is None:
                continue
            metrics = torch.tensor(list(improvement.metrics.values()))
            networks.require_finite(metrics, *self._learner.network.parameters())
            run.steps, run.games = run.steps + improvement.steps, run.games + improvement.games
            self._unlogged.append(improvement.metrics)
            if must_stop():
                break
            if self._milestone() > milestone:
                milestone, saved = self._milestone(), run.seconds
                self._score_and_save()
            elif run.seconds - saved >= SAVE_SECONDS:
                saved = run.seconds
                self.save()
        if run.interrupted or run.is_scored:  # Before scoring, which a second Ctrl-C may cut short.
            self.save()
        if not run.is_scored:
            self._score_and_save()

    def _milestone(self) -> int:
        return math.floor(self._run.progress * self._run.settings.evaluations)

    def score(self) -> None:
        """Add a row to the history. Its games come from one seed, so that rows differ by the network alone."""
        run, settings = self._run, self._run.settings
        agent, seed = NetworkAgent(self._learner.network), child_seed(settings.seed, _SCORING)
        rivals = list(self._rivals.values())
        results = evaluate(agent, run.game, rivals, settings.eval_games, seed, positions=self._starts).results
        row = {"steps": run.steps, "games": run.games, "seconds": run.seconds}
        row["mean_score"] = sum(result.score for result in results) / len(results)
        row |= {name: result.score for name, result in zip(score_columns(run, self._rivals), results, strict=True)}
        for name in self._unlogged[0] if self._unlogged else ():
            row[name] = sum(metrics[name] for metrics in self._unlogged) / len(self._unlogged)
        self._unlogged.clear()
        run.history.append(row)

    def _score_and_save(self) -> None:
        self.score()
        self._folder.save(self._run, self.checkpoint())
        self._metric_files.publish()

    def save(self) -> None:
        # Finite weights can still overflow, so the network must play before it replaces a good checkpoint.
        evaluate(NetworkAgent(self._learner.network), self._run.game, "random", 8)
        self._folder.save(self._run, self.checkpoint())

    def checkpoint(self) -> Checkpoint:
        return replace(self._learner.network.checkpoint(), trainer_state=self._learner.state())
