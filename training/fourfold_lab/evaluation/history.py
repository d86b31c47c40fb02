"""Scores every checkpoint that a run has kept."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fourfold.agents.specs import Agents, AgentSpec, parse_agent, split_simulations
from fourfold.core.errors import FourfoldError
from fourfold_lab.evaluation.commands import Outcome, Progress, command
from fourfold_lab.evaluation.evaluation import score_agents
from fourfold_lab.evaluation.plan import MatchPlan
from fourfold_lab.evaluation.results import MatchResult, RefereedResult
from fourfold_lab.models.checkpoints import read_checkpoint
from fourfold_lab.models.run_layout import kept_checkpoints


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One checkpoint's scores."""

    steps: int
    agent: str
    #: One for each opponent.
    results: tuple[MatchResult, ...]


@dataclass(frozen=True, kw_only=True)
class History(RefereedResult):
    run: str
    #: In the order of their steps.
    checkpoints: tuple[Stage, ...]
    #: Where the curve is to be drawn.
    plot: Path

    def _own_json(self) -> dict[str, Any]:
        checkpoints = [asdict(stage) for stage in self.checkpoints]
        return {"agent": self.run, "plot": str(self.plot), "checkpoints": checkpoints}


def default_plot(run: str) -> Path:
    folder, _ = split_simulations(run)
    return Path(folder) / "eval.png"


@command
def run_history(
    run: str, against: Agents | None, plan: MatchPlan, plot: Path, progress: Progress | None
) -> Outcome[History]:
    """`RUN@N` searches. A damaged checkpoint is passed over, and its error is raised once the others are scored."""
    folder, simulations = split_simulations(run)
    kept = kept_checkpoints(Path(folder))
    if not kept:
        raise FourfoldError(f"--all needs a run folder with kept checkpoints, and {folder} is not one")
    specs: dict[int, AgentSpec] = {}
    problems = []
    for steps, path in kept.items():
        try:
            read_checkpoint(path)
        except FourfoldError as error:
            problems.append(str(error))
        else:
            specs[steps] = parse_agent(f"{path}@{simulations}" if simulations else path, plan.loading)
    damage = FourfoldError("\n".join(problems)) if problems else None
    if not specs:
        return Outcome(None, damage)

    sheet = score_agents(list(specs.values()), against, plan, progress)
    stages = []
    for steps, spec in specs.items():
        played = [match for match in sheet.matches if match.games and match.pairing.agent.name == spec.label]
        if played:
            stages.append(Stage(steps=steps, agent=spec.label, results=tuple(match.result() for match in played)))
    if not stages:
        return Outcome(None, sheet.error)
    history = History(
        **sheet.refereed_fields(),
        run=run,
        checkpoints=tuple(stages),
        plot=plot,
    )
    return Outcome(history, sheet.error or damage)
