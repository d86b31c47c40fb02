"""Scores one agent, or every checkpoint of a run, against several opponents."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import fourfold
from fourfold.agents.specs import AgentLike, Agents, agent_list, matching_agents, parse_agent, split_simulations
from fourfold.core import AnyPath, Game, LoadOptions, borrows_arguments
from fourfold.core.errors import FourfoldError, collected_warnings, one_of
from fourfold_lab.evaluation import results as views
from fourfold_lab.evaluation.curves import Chart, Point
from fourfold_lab.evaluation.position_files import Positions, PositionSet
from fourfold_lab.evaluation.referee import Pairing, Progress, Referee
from fourfold_lab.evaluation.reports import Section, Table
from fourfold_lab.evaluation.results import MatchResult
from fourfold_lab.models.checkpoints import read_checkpoint
from fourfold_lab.models.run_layout import kept_checkpoints
from fourfold_lab.printing import decimal, percent, short_labels


@dataclass(frozen=True)
class Evaluation(views.RefereedResult):
    game: Game
    agent: str
    seed: int
    results: tuple[MatchResult, ...]
    positions: PositionSet | None = None

    def _json(self) -> dict[str, Any]:
        results = [asdict(result) for result in self.results]
        return {**views.setup_json(self.game, self.seed, self.positions), "agent": self.agent, "results": results}

    def _sections(self) -> list[Section]:
        labels, full_names = views.labelled([self.agent, *(result.opponent for result in self.results)])
        agent, rows = labels[self.agent], [(labels[result.opponent], result) for result in self.results]
        by_seat = [(name, str(seat.seat), *views.count_cells(seat)) for name, result in rows for seat in result.by_seat]
        note = views.method_note(self.game, self.seed, self.positions)
        return [
            views.scores_section(f"{agent} in {self.game}", "opponent", rows, self.game, note),
            views.both_sides_masked(((agent, result) for result in self.results), labels),
            Section("By seat", Table(("opponent", "seat", *views.COUNT_COLUMNS), by_seat)),
            full_names,
        ]

    def __str__(self) -> str:
        lines = []
        for result in self.results:
            score = f"score {decimal(result.score)} ({' to '.join(map(decimal, result.interval))})"
            line = f"{self.agent} against {result.opponent}: {score}, {result.games} games, {result.forfeits} forfeits"
            sides = (self.agent, result.masked_choices), (result.opponent, result.opponent_masked_choices)
            for name, counts in sides:
                if counts:
                    line += f"; masked for {name}, {percent(counts.illegal_share, 1)} of whose own choices were illegal"
            lines.append(line)
        return "\n".join([*lines, *(f"{fault.games} games lost: {fault.message}" for fault in self.faults)])


@borrows_arguments(fourfold.agent)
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

    An error or Ctrl-C has the result of the finished matches as its `partial`, or None. Opponents never sample.

    Args:
        agent: A name, a path, an SB3 model, or an object with `act` or `choose`.
        against: The opponents, by default the game's baselines. Each fills all other seats.
        games: The games for each opponent, rounded up so that each deal is played from every seat.
        seed: Fixes the deals and every agent's choices.
        positions: Texts of positions, or a file of them, to start from in place of the game's own deals.
        column: The heading or number of the positions' column in that file.
        on_illegal: What an illegal action of `agent` does: "raise", or "forfeit" the game.
        on_fault: What any fault of a user's agent does: "raise", or "forfeit" the game, which gives each a process.
        move_time: The seconds that a user's agent has for each decision, in a process of its own.
        workers: How many processes play. The result is the same for any number.
        ray: The address of a Ray cluster to play on, or "local".
        record: A file to which the games are added, for `fourfold replay`.
        progress: Called now and then as `progress(done, total)`.
        **options: The game's options, such as `players=3`.
    """
    if against is not None and not agent_list(against):
        raise FourfoldError("name at least one opponent")
    may_forfeit = one_of("on_illegal value", on_illegal, ("raise", "forfeit")) == "forfeit"
    loading = LoadOptions(sample=sample, trust_code=trust_code, device=device, vecnormalize=vecnormalize)
    with Referee(seed, workers, ray, record, progress, on_fault, move_time) as referee:
        spec = referee.parse(agent, loading)
        named, unsampled = matching_agents(against), replace(loading, sample=False)
        opponents = [replace(referee.parse(each, unsampled), label=name) for each, name in named]
        game = referee.settle([spec, *opponents], loading, game, options, positions, column)
        games, subject = referee.whole_deals(games), referee.contestant(spec, may_forfeit)
        rivals = [referee.contestant(each) for each in opponents or map(parse_agent, game.baselines)]
        return referee.run(
            [Pairing(subject, rival, referee.seed) for rival in rivals],
            games,
            lambda matches: Evaluation(
                game, spec.label, referee.seed, tuple(m.result for m in matches), referee.positions
            ),
        )


@dataclass(frozen=True)
class History(views.RefereedResult):
    run: str
    #: By the checkpoint's steps.
    evaluations: dict[int, Evaluation]
    plot: Path

    @property
    def first(self) -> Evaluation:
        return next(iter(self.evaluations.values()))

    @property
    def seed(self) -> int:
        return self.first.seed

    def by_opponent(self) -> dict[str, dict[int, MatchResult]]:
        found: dict[str, dict[int, MatchResult]] = {}
        for steps, evaluation in self.evaluations.items():
            for result in evaluation.results:
                found.setdefault(result.opponent, {})[steps] = result
        return found

    def charts(self) -> list[Chart]:
        game, by_opponent = self.first.game, self.by_opponent()
        curves = {
            f"against {label}": [Point(steps, result.score, result.interval) for steps, result in curve.items()]
            for label, curve in zip(short_labels(by_opponent), by_opponent.values(), strict=True)
        }
        return [Chart(f"{short_labels([self.run])[0]} in {game}", curves, mark=1 / game.players)]

    def _json(self) -> dict[str, Any]:
        about = {key: value for key, value in self.first.to_json().items() if key != "results"}
        checkpoints = [
            {"steps": steps, "agent": evaluation.agent, "results": evaluation.to_json()["results"]}
            for steps, evaluation in self.evaluations.items()
        ]
        return {**about, "agent": self.run, "plot": str(self.plot), "checkpoints": checkpoints}

    def _sections(self) -> list[Section]:
        game, curves = self.first.game, self.by_opponent()
        labels, full_names = views.labelled(curves)
        rows = {name: [(f"step {steps:,}", result) for steps, result in curves[name].items()] for name in curves}
        note = views.method_note(game, self.seed, self.first.positions)
        scores = [
            views.scores_section(f"Against {labels[name]} in {game}", "checkpoint", own, game, note)
            for name, own in rows.items()
        ]
        return [*scores, views.both_sides_masked((row for own in rows.values() for row in own), labels), full_names]


def evaluate_run(run: str, plot: Path | None = None, progress: Progress | None = None, **settings: Any) -> History:
    """Evaluate each checkpoint on the same deals. `RUN@N` searches; `settings` are `evaluate`'s.

    A damaged checkpoint is passed over, and its error is raised once the others are scored.
    """
    name, simulations = split_simulations(run)
    if not (kept := kept_checkpoints(Path(name))):
        raise FourfoldError(f"--all needs a run folder with kept checkpoints, and {name} is not one")
    history, damaged = History(run, {}, plot or Path(name) / "eval.png"), list[str]()

    def on_games(done: int, total: int) -> None:
        if progress:
            progress(len(history.evaluations) + len(damaged) + done / total, len(kept))

    def with_notes() -> History:
        done = history.evaluations.values()
        faults = views.summed(fault for each in done for fault in each.faults)
        seconds = {name: mean for each in done for name, mean in each.move_seconds.items()}
        return replace(history, warnings=tuple(warnings), faults=faults, move_seconds=seconds)

    with collected_warnings() as warnings:
        try:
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
        except BaseException as error:
            if unfinished := getattr(error, "partial", None):
                history.evaluations[steps] = unfinished
            vars(error)["partial"] = with_notes() if history.evaluations else None
            raise
    return with_notes()
