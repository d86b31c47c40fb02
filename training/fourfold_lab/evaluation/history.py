"""Scores every checkpoint that a run has kept."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from fourfold.agents.specs import (
    Agents,
    AgentSpec,
    is_url,
    missing_from,
    no_such_model,
    parse_agent,
    split_simulations,
    with_simulations,
)
from fourfold.core import LoadOptions
from fourfold.core.errors import FourfoldError
from fourfold_lab.evaluation.commands import Outcome, Progress, command
from fourfold_lab.evaluation.evaluation import score_agents
from fourfold_lab.evaluation.lineup import read_lineup
from fourfold_lab.evaluation.plan import MatchPlan
from fourfold_lab.evaluation.results import MatchResult, RefereedResult
from fourfold_lab.models.loading import runs_inside, stored_zip_spec
from fourfold_lab.models.run_layout import kept_checkpoints
from fourfold_lab.models.sb3_folders import Sb3Run

#: An error lists this many checkpoints that cannot be played, and counts the rest.
_PROBLEMS_SHOWN = 3


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One checkpoint's scores."""

    steps: int
    agent: str
    #: One for each opponent.
    results: tuple[MatchResult, ...]


@dataclass(frozen=True, kw_only=True, repr=False)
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
    """`RUN@N` searches. A checkpoint that cannot be read is passed over, and its error is raised at the end."""
    specs, problems = _read_checkpoints(run, plan.loading)
    if not specs:  # They mostly share one cause, such as a missing flag.
        raise FourfoldError(problems[0])

    _, opponents = read_lineup([], against, plan)
    missing = missing_from(against)
    sheet = score_agents(list(specs.values()), opponents, plan, progress)
    stages = []
    for steps, spec in specs.items():
        played = [match for match in sheet.matches if match.games and match.pairing.agent.name == spec.label]
        if played:
            stages.append(Stage(steps=steps, agent=spec.label, results=tuple(match.result() for match in played)))
    if not stages:
        return Outcome(None, sheet.error)
    history = History(
        **sheet.refereed_fields(),
        missing=missing,
        run=run,
        checkpoints=tuple(stages),
        plot=plot,
    )
    return Outcome(history, sheet.error or _error_of(problems))


def _read_checkpoints(run: str, loading: LoadOptions) -> tuple[dict[int, AgentSpec], list[str]]:
    """Return the checkpoints by their steps, earliest first, and the error of each one that cannot be read."""
    name, simulations = split_simulations(run)
    if is_url(name):
        raise no_such_model(name)
    folder = Path(name)
    paths = kept_checkpoints(folder)
    sb3_run = None if paths else Sb3Run.read(folder)
    problems: list[str] = []
    if sb3_run:
        paths = sb3_run.by_steps()
        problems += sb3_run.damage
    if not paths and not problems:
        raise FourfoldError(
            f"--all needs a run folder with kept checkpoints or SB3 zips, and {name} is not one{runs_inside(folder)}"
        )

    specs: dict[int, AgentSpec] = {}
    for steps, path in paths.items():
        try:
            spec = stored_zip_spec(str(path), path, loading, sb3_run) if sb3_run else parse_agent(path, loading)
        except FourfoldError as error:
            problems.append(str(error))
        else:
            label = with_simulations(str(path), simulations)
            specs[steps] = replace(spec, label=label, simulations=simulations)
    return specs, problems


def _error_of(problems: list[str]) -> FourfoldError | None:
    lines = problems[:_PROBLEMS_SHOWN]
    if len(problems) > _PROBLEMS_SHOWN:
        lines.append(f"In all, {len(problems):,} checkpoints were passed over.")
    return FourfoldError("\n".join(lines)) if lines else None
