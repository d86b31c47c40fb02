"""Scores one agent against several opponents."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fourfold.core.agent import LoadOptions
from fourfold.core.errors import FourfoldError, one_of, whole_number
from fourfold.core.game import Game
from fourfold.core.limits import MAX_SEED
from fourfold_lab.evaluation.contestants import Contestant
from fourfold_lab.evaluation.matches import refereeing, whole_deals
from fourfold_lab.evaluation.results import MatchResult
from fourfold_lab.models.loading import game_of


@dataclass(frozen=True)
class Evaluation:
    game: Game
    agent: str
    seed: int
    results: tuple[MatchResult, ...]

    def to_json(self) -> dict[str, Any]:
        results = [asdict(result) for result in self.results]
        return {**game_json(self.game), "agent": self.agent, "seed": self.seed, "results": results}

    def __str__(self) -> str:
        return "\n".join(
            f"{self.agent} against {result.opponent}: score {result.score:.3f} "
            f"({result.interval[0]:.3f} to {result.interval[1]:.3f}), {result.games} games, {result.forfeits} forfeits"
            for result in self.results
        )


def game_json(game: Game) -> dict[str, Any]:
    return {"game": game.name, "version": game.version, "options": game.options, "openings": game.opening_note}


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

    `sample` applies to the evaluated agent only. So does `on_illegal="forfeit"`, which counts a masked action as a
    loss where the default raises: an opponent's illegal action is always an error. `options` are the game's.
    """
    opponents = [] if against is None else agent_list(against)
    if against is not None and not opponents:
        raise FourfoldError("name at least one opponent")
    seed = whole_number("seed", seed, 0, MAX_SEED)
    may_forfeit = one_of("on_illegal value", on_illegal, ("raise", "forfeit")) == "forfeit"
    game = game_of([agent, *opponents], game, options)
    opponents = opponents or list(game.baselines)
    games = whole_deals(game, games)
    subject = Contestant(
        agent, game, LoadOptions(sample, trust_code or trust_pickle, device, vecnormalize), may_forfeit
    )
    rivals = [
        Contestant(opponent, game, LoadOptions(False, trust_code or trust_pickle, device, vecnormalize))
        for opponent in opponents
    ]
    with refereeing(game, games * len(rivals), workers, ray, record, progress) as referee:
        results = tuple(referee.matches([(subject, rival, seed) for rival in rivals], games))
    return Evaluation(game, subject.name, seed, results)
