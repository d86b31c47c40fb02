"""Scores every checkpoint that a run kept."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fourfold.agents.names import split_budget
from fourfold.core.errors import FourfoldError
from fourfold_lab.evaluation.curves import draw_curves
from fourfold_lab.evaluation.evaluation import Evaluation, evaluate, game_json
from fourfold_lab.models.run_layout import kept_checkpoints
from fourfold_lab.plots import check_plot_path


@dataclass(frozen=True)
class History:
    run: str
    steps: list[int]
    evaluations: list[Evaluation]
    plot: Path

    @property
    def names(self) -> list[str]:
        return [f"step {steps:,}" for steps in self.steps]

    def to_json(self) -> dict[str, Any]:
        first = self.evaluations[0]
        checkpoints = [
            {"steps": steps, "agent": evaluation.agent, "results": evaluation.to_json()["results"]}
            for steps, evaluation in zip(self.steps, self.evaluations, strict=True)
        ]
        about = {"agent": self.run, "seed": first.seed, "plot": str(self.plot)}
        return {**game_json(first.game), **about, "checkpoints": checkpoints}


def evaluate_run(
    run: str, plot: Path | None = None, progress: Callable[[float, float], None] | None = None, **settings: Any
) -> History:
    """Evaluate each checkpoint on the same deals, and draw the curve. `RUN@N` searches; `settings` are `evaluate`'s."""
    name, simulations = split_budget(run)
    kept = kept_checkpoints(Path(name))
    if not kept:
        raise FourfoldError(f"--all needs a run folder with kept checkpoints, and {name} is not one")
    plot = plot or Path(name) / "eval.png"
    check_plot_path(plot)
    evaluations: list[Evaluation] = []

    def on_games(done: int, total: int) -> None:
        if progress:
            progress(len(evaluations) + done / total, len(kept))

    for path in kept.values():
        evaluations.append(evaluate(f"{path}@{simulations}" if simulations else path, progress=on_games, **settings))
    game = evaluations[0].game
    columns = {results[0].opponent: results for results in zip(*(each.results for each in evaluations), strict=True)}
    scores = {opponent: [result.score for result in results] for opponent, results in columns.items()}
    intervals = {opponent: [result.interval for result in results] for opponent, results in columns.items()}
    draw_curves(plot, f"{run} in {game}", list(kept), scores, 1 / game.players, intervals)
    return History(run, list(kept), evaluations, plot)
