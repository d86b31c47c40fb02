"""Scores one agent against several opponents."""

from dataclasses import asdict, dataclass
from typing import Any

from fourfold.agents.specs import AgentLike, Agents, AgentSpec, Entry, missing_from, parse_agent
from fourfold.core import AnyPath, Game, LoadOptions
from fourfold_lab.evaluation.commands import Outcome, Progress, command
from fourfold_lab.evaluation.lineup import checkpoint_of, numbered, read_lineup
from fourfold_lab.evaluation.match_jobs import Pairing
from fourfold_lab.evaluation.plan import MatchPlan
from fourfold_lab.evaluation.position_files import Positions
from fourfold_lab.evaluation.referee import Referee
from fourfold_lab.evaluation.results import MatchResult, RefereedResult, Scored
from fourfold_lab.evaluation.scores import Scoresheet


@dataclass(frozen=True, kw_only=True, repr=False)
class Evaluation(RefereedResult):
    agent: str
    #: The checkpoint or zip that played, if the agent is one.
    checkpoint: Scored | None
    #: One for each opponent.
    results: tuple[MatchResult, ...]

    def _own_json(self) -> dict[str, Any]:
        return {
            "agent": self.agent,
            "checkpoint": self.checkpoint and asdict(self.checkpoint),
            "results": [asdict(result) for result in self.results],
        }


def evaluate(
    agent: AgentLike,
    game: Game | str | None = None,
    against: Agents | None = None,
    games: int = 2000,
    seed: int = 0,
    *,
    positions: Positions | None = None,
    column: str | None = None,
    sample: bool = False,
    trust_code: bool = False,
    vecnormalize: AnyPath | None = None,
    device: str = "cpu",
    on_illegal: str = "raise",
    on_fault: str = "raise",
    move_time: float | None = None,
    workers: int = 1,
    ray: str | None = None,
    record: AnyPath | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Evaluation:
    """Score an agent. The result has `results`, one for each opponent, `faults`, `warnings` and `to_json()`.

    Each of `results` has a `score`, its 95% `interval`, and the `wins`, `draws` and `losses`.

    An error or Ctrl-C has the result of the finished games as its `partial`, or None.

    Args:
        agent: A name, a path, an SB3 model, or an object with `act` or `choose`.
        game: A `Game` or its name. A model's file knows its own.
        against: The opponents, by default the game's baselines. Each fills all other seats.
        games: The games for each opponent, rounded up so that the agent has every seat equally often.
        seed: Fixes the deals and every agent's choices.
        positions: Texts of positions, or a file of them, to start from in place of the game's own deals.
        column: The heading or number of the positions' column in that file.
        sample: The agent's network draws its actions, instead of playing its likeliest. Opponents never do.
        trust_code: Let a model's file run code: a pickle, or a network's factory.
        vecnormalize: The file of statistics for an SB3 zip that was trained under `VecNormalize`, or "none".
        device: Where networks run: cpu, cuda, cuda:1, mps or auto.
        on_illegal: What an illegal action of `agent` does: "raise", or "forfeit" the game.
        on_fault: What any fault of a user's agent does: "raise", or "forfeit" the game, which gives each a process.
        move_time: The seconds that a user's agent has for each decision, in a process of its own.
        workers: How many processes play. The result is the same for any number.
        ray: The address of a Ray cluster to play on, or "local".
        record: A file to which the games are added, for `fourfold replay`.
        progress: Called now and then as `progress(done, total)`.
        **options: The game's options, such as `players=3`.
    """
    plan = MatchPlan(
        game=game,
        options=options,
        games=games,
        seed=seed,
        positions=positions,
        column=column,
        loading=LoadOptions(sample=sample, trust_code=trust_code, device=device, vecnormalize=vecnormalize),
        on_illegal=on_illegal,
        on_fault=on_fault,
        move_time=move_time,
        workers=workers,
        ray=ray,
        record=record,
    )
    return run_evaluation(agent, against, plan, progress)


@command
def run_evaluation(
    agent: AgentLike, against: Agents | None, plan: MatchPlan, progress: Progress | None
) -> Outcome[Evaluation]:
    (spec,), opponents = read_lineup([Entry.of(agent)], against, plan)
    missing = missing_from(against)
    sheet = score_agents([spec], opponents, plan, progress)
    results = tuple(match.result() for match in sheet.matches if match.games)
    if not results:
        return Outcome(None, sheet.error)
    evaluation = Evaluation(
        **sheet.refereed_fields(),
        missing=missing,
        agent=spec.label,
        checkpoint=checkpoint_of(spec),
        results=results,
    )
    return Outcome(evaluation, sheet.error)


def score_agents(
    specs: list[AgentSpec], opponents: list[AgentSpec], plan: MatchPlan, progress: Progress | None
) -> Scoresheet:
    """Play each agent against each opponent, or else each of the game's baselines, all with the same seed."""
    with Referee(plan, [*specs, *opponents]) as referee:
        rounds = referee.rounds_for(plan.games)
        if not opponents:
            opponents = [parse_agent(name) for name in referee.game.baselines]
        if plan.is_refereed:  # Faults are kept by name.
            opponents = numbered(opponents, taken=[spec.label for spec in specs if not spec.is_ours])
        agents = [referee.admit(spec, may_forfeit=plan.on_illegal == "forfeit") for spec in specs]
        rivals = [referee.admit(spec) for spec in opponents]
        pairings = [
            Pairing(agent=agent, opponent=rival, rounds=rounds, seed=referee.seed)
            for agent in agents
            for rival in rivals
        ]
        sheet = Scoresheet(referee, pairings)
        sheet.fill(referee.play(pairings), progress)
    return sheet
