"""Scores every checkpoint that a run kept."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fourfold.agents.names import split_budget
from fourfold.core.errors import FourfoldError
from fourfold_lab.evaluation.curves import draw_curves
from fourfold_lab.evaluation.evaluation import Evaluation, evaluate
from fourfold_lab.evaluation.labels import short_labels
from fourfold_lab.evaluation.results import MatchResult, keeping_partial
from fourfold_lab.models.checkpoints import read_checkpoint
from fourfold_lab.models.run_layout import kept_checkpoints


@dataclass(frozen=True)
class History:
    run: str
    #: By the checkpoint's steps.
    evaluations: dict[int, Evaluation]
    plot: Path

    @property
    def first(self) -> Evaluation:
        return next(iter(self.evaluations.values()))

    def by_opponent(self) -> dict[str, dict[int, MatchResult]]:
        found: dict[str, dict[int, MatchResult]] = {}
        for steps, evaluation in self.evaluations.items():
            for result in evaluation.results:
                found.setdefault(result.opponent, {})[steps] = result
        return found

    def to_json(self) -> dict[str, Any]:
        about = {key: value for key, value in self.first.to_json().items() if key != "results"}
        checkpoints = [
            {"steps": steps, "agent": evaluation.agent, "results": evaluation.to_json()["results"]}
            for steps, evaluation in self.evaluations.items()
        ]
        return {**about, "agent": self.run, "plot": str(self.plot), "checkpoints": checkpoints}

    def draw(self) -> None:
        game, curves = self.first.game, self.by_opponent()
        scores = {opponent: [each.score for each in curve.values()] for opponent, curve in curves.items()}
        intervals = {opponent: [each.interval for each in curve.values()] for opponent, curve in curves.items()}
        title = f"{short_labels([self.run])[0]} in {game}"
        draw_curves(self.plot, title, list(self.evaluations), scores, 1 / game.players, intervals)


def evaluate_run(
    run: str, plot: Path | None = None, progress: Callable[[float, float], None] | None = None, **settings: Any
) -> History:
    """Evaluate each checkpoint on the same deals. `RUN@N` searches; `settings` are `evaluate`'s.

    A damaged checkpoint is passed over, and its error is raised once the others are scored.
    """
    name, simulations = split_budget(run)
    kept = kept_checkpoints(Path(name))
    if not kept:
        raise FourfoldError(f"--all needs a run folder with kept checkpoints, and {name} is not one")
    history = History(run, {}, plot or Path(name) / "eval.png")
    damaged: list[str] = []

    def on_games(done: int, total: int) -> None:
        if progress:
            progress(len(history.evaluations) + len(damaged) + done / total, len(kept))

    def so_far(unfinished: Evaluation | None) -> History | None:
        if unfinished:
            history.evaluations[steps] = unfinished
        return history if history.evaluations else None

    with keeping_partial(so_far):
        for steps, path in kept.items():
            try:
                read_checkpoint(path)
            except FourfoldError as error:
                damaged.append(str(error))
                continue
            agent = f"{path}@{simulations}" if simulations else path
            history.evaluations[steps] = evaluate(agent, progress=on_games, **settings)
        if damaged:
            raise FourfoldError("\n".join(damaged))
    return history
