"""Scores one agent against several opponents."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from fourfold.core.agent import LoadOptions
from fourfold.core.errors import FourfoldError, one_of, whole_number
from fourfold.core.game import Game
from fourfold.core.limits import MAX_SEED
from fourfold_lab.evaluation.contestants import Contestant
from fourfold_lab.evaluation.matches import Pairing, Referee
from fourfold_lab.evaluation.position_files import Positions, PositionSet, position_set, starts_note
from fourfold_lab.evaluation.results import MatchResult, keeping_partial
from fourfold_lab.models.loading import game_of
from fourfold_lab.parallel.workers import Workers
from fourfold_lab.printing import decimal, percent


@dataclass(frozen=True)
class Evaluation:
    game: Game
    agent: str
    seed: int
    results: tuple[MatchResult, ...]
    positions: PositionSet | None = None

    def to_json(self) -> dict[str, Any]:
        results = [asdict(result) for result in self.results]
        return {**game_json(self.game, self.positions), "agent": self.agent, "seed": self.seed, "results": results}

    def __str__(self) -> str:
        return "\n".join(
            f"{self.agent} against {result.opponent}: score {decimal(result.score)} "
            f"({' to '.join(map(decimal, result.interval))}), {result.games} games, {result.forfeits} forfeits"
            + "".join(
                f"; masked for {name}, {percent(counts.illegal_share, 1)} of whose own choices were illegal"
                for name, counts in (
                    (self.agent, result.masked_choices),
                    (result.opponent, result.opponent_masked_choices),
                )
                if counts
            )
            for result in self.results
        )


def game_json(game: Game, positions: PositionSet | None = None) -> dict[str, Any]:
    starts = {"openings": starts_note(game, positions), "positions": positions and positions.to_json()}
    return {"game": game.name, "version": game.version, "options": game.options, **starts}


def agent_list(agents: Any) -> list[Any]:
    """Take one agent, a list of agents, or names joined by commas."""
    if isinstance(agents, str) and not os.path.exists(agents):  # noqa: PTH110
        return [name.strip() for name in agents.split(",") if name.strip()]
    return list(agents) if isinstance(agents, list | tuple) else [agents]


def evaluate(
    agent: Any,
    game: Game | str | None = None,
    against: Any = None,
    games: int = 2000,
    seed: int = 0,
    *,
    positions: Positions | None = None,
    column: str | None = None,
    sample: bool = False,
    trust_code: bool = False,
    trust_pickle: bool = False,
    vecnormalize: str | os.PathLike[str] | None = None,
    device: str = "cpu",
    on_illegal: str = "raise",
    workers: int = 1,
    ray: str | None = None,
    record: Path | str | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Evaluation:
    """Play `games` against each opponent, which fills all other seats. Agents are names, or objects with `act`.

    `positions`, as texts or a file, replace the game's own deals and openings. `sample` applies to the evaluated agent
    only. So does `on_illegal="forfeit"`, which counts an illegal action as a loss where the default raises. `options`
    are the game's. An error's `partial` is the evaluation of the opponents that were finished, or None.
    """
    opponents = [] if against is None else agent_list(against)
    if against is not None and not opponents:
        raise FourfoldError("name at least one opponent")
    seed = whole_number("seed", seed, 0, MAX_SEED)
    may_forfeit = one_of("on_illegal value", on_illegal, ("raise", "forfeit")) == "forfeit"
    game = game_of([agent, *opponents], game, options)
    referee = Referee(game, Workers(workers, ray), position_set(positions, game, column), record, progress)
    games = referee.whole_deals(games)
    loading = LoadOptions(False, trust_code or trust_pickle, device, vecnormalize)
    results: list[MatchResult] = []

    def so_far() -> Evaluation:
        return Evaluation(game, subject.name, seed, tuple(results), referee.positions)

    # Going to the current folder brings the caller back to it, wherever an agent goes.
    with contextlib.chdir(referee.folder), keeping_partial(lambda _: so_far() if results else None):
        subject = Contestant(agent, game, replace(loading, sample=sample), may_forfeit)
        rivals = [Contestant(each, game, loading, folder=referee.folder) for each in opponents or game.baselines]
        with referee.workers:
            results.extend(referee.matches([Pairing(subject, rival, seed) for rival in rivals], games))
    return so_far()
