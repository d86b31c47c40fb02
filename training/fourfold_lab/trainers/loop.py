"""The loop that both trainers share: improve, score, save, and stop safely."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch

from fourfold.core.errors import AgentError, FourfoldError
from fourfold.core.seeding import child_seed
from fourfold_lab.evaluation.curves import draw_curves, write_events
from fourfold_lab.evaluation.evaluation import agent_list, evaluate
from fourfold_lab.models import run_layout as layout
from fourfold_lab.models.checkpoints import Checkpoint
from fourfold_lab.models.network_agent import NetworkAgent
from fourfold_lab.models.networks import NotFiniteError, new_network, require_finite, restored_network, torch_device
from fourfold_lab.trainers.learner import Learner, Matchup
from fourfold_lab.trainers.runs import SCORE, Run, RunFolder, scores_in

#: The most training that a kill can lose.
SAVE_SECONDS = 30
_WEIGHTS, _LEARNING, _SCORING = range(3)


def run_training(run: Run, folder: RunFolder, stored: Checkpoint | None, progress: Callable[[Run], None]) -> None:
    """Train until the budget is spent or a signal asks to stop. `stored` is the state to resume from."""
    torch_device(run.settings.device)
    with _torch_threads(run.settings.threads):
        learner = _learner(run, stored)
        with learner.resources:
            trainer = _Trainer(run, folder, learner)
            if stored is None:
                trainer.score()  # The untrained control. It also meets a bad opponent before any file is written.
            with _stop_on_signal(run):
                (folder.save if stored else folder.create)(run, trainer.checkpoint())
                trainer.publish_curves(0)
                try:
                    trainer.spend_budget(progress)
                except (NotFiniteError, AgentError) as error:
                    if isinstance(error, AgentError) and not isinstance(error.__cause__, NotFiniteError):
                        raise
                    raise NotFiniteError(
                        f"training stopped near step {run.steps:,}: the loss turned NaN or infinite. The last good "
                        f"checkpoint is {run.last}. Try a lower --learning-rate."
                    ) from None


def _learner(run: Run, stored: Checkpoint | None) -> Learner:
    settings = run.settings
    seed = child_seed(settings.seed, _LEARNING, run.steps)
    if stored is None:
        network = new_network(run.game, settings.architecture, child_seed(settings.seed, _WEIGHTS))
    else:
        network = restored_network(stored)
    learner = settings.learner(network, Matchup(agent_list(settings.in_use().get("against", ""))), seed)
    if stored is not None:
        try:
            learner.restore(stored.trainer_state)
        except (KeyError, ValueError, TypeError) as error:
            learner.resources.close()
            raise FourfoldError(f"cannot resume from {stored.path}: its trainer state is damaged ({error})") from None
    return learner


class _Trainer:
    def __init__(self, run: Run, folder: RunFolder, learner: Learner) -> None:
        self._run, self._folder, self._learner = run, folder, learner
        self._unlogged: list[dict[str, float]] = []

    def spend_budget(self, progress: Callable[[Run], None]) -> None:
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
            require_finite(torch.tensor(list(improvement.metrics.values())), *self._learner.network.parameters())
            run.steps, run.games = run.steps + improvement.steps, run.games + improvement.games
            self._unlogged.append(improvement.metrics)
            if must_stop():
                break
            if self._milestone() > milestone:
                milestone, saved = self._milestone(), run.seconds
                self._keep()
            elif run.seconds - saved >= SAVE_SECONDS:
                saved = run.seconds
                self._save()
        if run.interrupted or run.is_scored:  # Before scoring, which a second Ctrl-C may cut short.
            self._save()
        if not run.is_scored:
            self._keep()

    def _milestone(self) -> int:
        return math.floor(self._run.progress * self._run.settings.evaluations)

    def score(self) -> None:
        """Add a row to the history. Its games come from one seed, so that rows differ by the network alone."""
        run, settings = self._run, self._run.settings
        agent, seed = NetworkAgent(self._learner.network), child_seed(settings.seed, _SCORING)
        results = evaluate(agent, run.game, settings.eval_against, settings.eval_games, seed).results
        row = {"steps": run.steps, "games": run.games, "seconds": run.seconds}
        row["mean_score"] = sum(result.score for result in results) / len(results)
        row |= {SCORE + result.opponent: result.score for result in results}
        for name in self._unlogged[0] if self._unlogged else ():
            row[name] = sum(metrics[name] for metrics in self._unlogged) / len(self._unlogged)
        self._unlogged.clear()
        run.history.append(row)

    def _keep(self) -> None:
        self.score()
        self._folder.save(self._run, self.checkpoint())
        self.publish_curves(len(self._run.history) - 1)

    def _save(self) -> None:
        # Finite weights can still overflow, so the network must play before it replaces a good checkpoint.
        evaluate(NetworkAgent(self._learner.network), self._run.game, "random", 8)
        self._folder.save(self._run, self.checkpoint())

    def checkpoint(self) -> Checkpoint:
        return replace(self._learner.network.checkpoint(), trainer_state=self._learner.state())

    def publish_curves(self, first_new_row: int) -> None:
        run = self._run
        write_events(run.path / layout.TENSORBOARD, run.history, first_new_row)
        scores = {name: [scores_in(row)[name] for row in run.history] for name in scores_in(run.history[0])}
        steps = [row["steps"] for row in run.history]
        draw_curves(run.path / layout.CURVE, f"{run.settings.algo} on {run.game}", steps, scores, 1 / run.game.players)


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _stop_on_signal(run: Run) -> Iterator[None]:
    """Let Ctrl-C or SIGTERM ask for a save and a stop. A second one stops at once."""

    def ask_to_stop(*_: object) -> None:
        if run.interrupted:
            raise KeyboardInterrupt
        run.interrupted = True

    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, ask_to_stop) for number in signals}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
