"""Plays an agent against an adversary built for it. The adversary's score is a lower bound on its exploitability."""

import itertools
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from fourfold.agents.specs import AgentLike, AgentSpec, label, parse_agent
from fourfold.core import AnyPath, Game, LoadOptions, child_seed
from fourfold.core.errors import FourfoldError, whole_number
from fourfold_lab.evaluation.commands import Outcome, Progress, command
from fourfold_lab.evaluation.contestants import AgentCopy, Contestant, copies_of
from fourfold_lab.evaluation.match_jobs import Finished, Pairing, Subject
from fourfold_lab.evaluation.plan import MatchPlan
from fourfold_lab.evaluation.records import GameRecord, last_number
from fourfold_lab.evaluation.referee import Referee
from fourfold_lab.evaluation.results import MatchResult, PlayedResult
from fourfold_lab.evaluation.scores import Scoresheet
from fourfold_lab.files import check_outputs, write_whole
from fourfold_lab.kits import Adversary, kit_for
from fourfold_lab.printing import unused

DEFAULT_QUESTIONS = 96
MAX_QUESTIONS = 100_000
DEFAULT_MINUTES = 4.0
#: The default number of games against an adversary that searches, which is slow, and against a trained one.
_SEARCHED_GAMES = 200
_TRAINED_GAMES = 2000
#: A searching adversary's jobs are small enough to share out and to show progress.
_JOB_ROUNDS = 10
#: The purpose of the training's seed.
_TRAINING = 1


@dataclass(frozen=True, kw_only=True)
class ExploitPlan:
    """`exploit` explains each field."""

    match: MatchPlan
    budget: int | None = None
    minutes: float | None = None
    traps: AnyPath | None = None


class Trap(NamedTuple):
    """A position in which the agent, to act, threw the game away."""

    position: str
    played: str
    #: How many actions lead to it from the start of the game.
    steps: int
    #: The number of its first game: in the record if there is one, or else in the match.
    game: int

    @property
    def step(self) -> int:
        """The step of a replay that shows the mistake."""
        return self.steps + 1


@dataclass(frozen=True, kw_only=True, repr=False)
class Exploit(PlayedResult):
    agent: str
    #: How the adversary was made.
    method: str
    #: From the adversary's side; with more than two players, it sits alone among copies of the agent.
    result: MatchResult
    #: Shortest first.
    traps: tuple[Trap, ...]
    record: str | None = field(compare=False)

    def _own_json(self) -> dict[str, Any]:
        return {
            "agent": self.agent,
            "adversary": self.method,
            "bound": "lower",
            **asdict(self.result),
            "record": self.record,
            "traps": [{**trap._asdict(), "step": trap.step} for trap in self.traps],
        }


def exploit(
    agent: AgentLike,
    game: Game | str | None = None,
    games: int | None = None,
    seed: int = 0,
    *,
    budget: int | None = None,
    minutes: float | None = None,
    traps: AnyPath | None = None,
    sample: bool = False,
    trust_code: bool = False,
    vecnormalize: AnyPath | None = None,
    device: str = "cpu",
    workers: int = 1,
    ray: str | None = None,
    record: AnyPath | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Exploit:
    """Build an adversary for an agent, and play it. The result has the adversary's score in `result`, and `traps`.

    In Quarto it is a perfect player that asks a copy of the agent how it would answer. Elsewhere it is trained.

    Args:
        agent: A name, a path, an SB3 model, or an object with `act`.
        game: A `Game` or its name. A model's file knows its own.
        games: By default 200 in Quarto, and 2,000 elsewhere.
        seed: Fixes the deals and every agent's choices.
        budget: In Quarto, the most positions that it asks about in a turn, by default 96.
        minutes: Elsewhere, how long it trains, by default 4.
        traps: In Quarto, a file for the positions where the agent went wrong.
        sample: The agent's network draws its actions, instead of playing its likeliest.
        trust_code: Let a model's file run code: a pickle, or a network's factory.
        vecnormalize: The file of statistics for an SB3 zip that was trained under `VecNormalize`, or "none".
        device: Where networks run: cpu, cuda, cuda:1, mps or auto.
        workers: How many processes play. The result is the same for any number.
        ray: The address of a Ray cluster to play on, or "local".
        record: A file to which the games are added, for `fourfold replay`.
        progress: Called now and then as `progress(done, total)`.
        **options: The game's options, such as `players=3`.
    """
    match = MatchPlan(
        game=game,
        options=options,
        games=games,
        seed=seed,
        loading=LoadOptions(sample=sample, trust_code=trust_code, device=device, vecnormalize=vecnormalize),
        workers=workers,
        ray=ray,
        record=record,
    )
    return run_exploit(agent, ExploitPlan(match=match, budget=budget, minutes=minutes, traps=traps), progress)


@command
def run_exploit(agent: AgentLike, plan: ExploitPlan, progress: Progress | None) -> Outcome[Exploit]:
    record = plan.match.record
    check_outputs(traps=plan.traps, record=record)
    spec = parse_agent(agent, plan.match.loading)
    traps: dict[str, Trap] = {}
    with Referee(plan.match, [spec]) as referee:
        game = referee.game
        target = Contestant(spec, game, referee.folder)  # It is copied and questioned, so it stays in this process.
        questioned = copies_of(target)
        budget = whole_number("the budget", DEFAULT_QUESTIONS if plan.budget is None else plan.budget, 0, MAX_QUESTIONS)
        searcher = kit_for(game).adversary(questioned, budget)
        _refuse_the_other_effort(plan, game, is_searching=searcher is not None)
        default_games = _SEARCHED_GAMES if searcher else _TRAINED_GAMES
        rounds = referee.rounds_for(default_games if plan.match.games is None else plan.match.games)
        if searcher:
            adversary = parse_agent(searcher)
            method = f"a perfect player that asks the agent about up to {budget:,} positions a turn"
        else:
            minutes = DEFAULT_MINUTES if plan.minutes is None else plan.minutes
            adversary, method = _trained_rival(game, questioned, minutes, child_seed(referee.seed, _TRAINING), progress)

        rival = referee.admit(replace(adversary, label=unused("adversary", [target.name])))
        pairings = [Pairing(agent=rival, opponent=target, rounds=rounds, seed=referee.seed, subject=Subject.OPPONENT)]
        if searcher:
            numbers = itertools.count(1 if record is None else last_number(referee.folder / record) + 1)
            games = _noting_traps(referee.play(pairings, _JOB_ROUNDS, with_records=True), searcher, numbers, traps)
        else:
            games = referee.play(pairings)
        sheet = Scoresheet(referee, pairings)
        sheet.fill(games, progress)

    (match,) = sheet.matches
    if not match.games:
        return Outcome(None, sheet.error)
    result = Exploit(
        game=game,
        seed=sheet.seed,
        agent=target.name,
        method=method,
        result=match.result(),
        traps=tuple(sorted(traps.values(), key=lambda trap: trap.steps)),
        record=None if record is None else str(record),
    )
    try:
        if plan.traps is not None:
            _write_traps(referee.folder / plan.traps, result)
    except FourfoldError as error:
        return Outcome(result, error)
    return Outcome(result, sheet.error)


def _refuse_the_other_effort(plan: ExploitPlan, game: Game, is_searching: bool) -> None:
    if is_searching and plan.minutes is not None:
        raise FourfoldError(f"{game.title}'s adversary needs no training; set its effort with --budget")
    if not is_searching and (plan.budget is not None or plan.traps is not None):
        raise FourfoldError(f"{game.title} has no solver, so no --budget or --traps; set the effort with --minutes")


def _noting_traps(
    games: Generator[Finished, None, None], searcher: Adversary, numbers: Iterator[int], traps: dict[str, Trap]
) -> Generator[Finished, None, None]:
    """Pass the games on, and add their traps to `traps`, by position."""
    with closing(games):
        for finished in games:
            for record in finished.records:
                if trap := _trap_in(record, next(numbers), searcher):
                    traps.setdefault(trap.position, trap)
            yield finished


def _trap_in(record: GameRecord, number: int, searcher: Adversary) -> Trap | None:
    if record.end != "won":
        return None
    states = record.states()
    loser = 1 - record.seat
    step = searcher.first_mistake(states, record.actions, loser)
    if step is None:
        return None
    played = record.game.describe(states[step], record.actions[step])
    return Trap(position=record.positions[step], played=played, steps=step, game=number)


def _write_traps(path: Path, result: Exploit) -> None:
    """Write a file that `--positions` takes."""
    rows = "".join(f"{trap.position}\t{trap.played}\t{trap.game}\t{trap.step}\n" for trap in result.traps)
    write_whole(path, f"# fourfold traps, format 2, in {result.game}\nposition\tplayed\tgame\tstep\n{rows}")


def _trained_rival(
    game: Game, copy_of_agent: Callable[[int], AgentCopy], minutes: float, seed: int, progress: Progress | None
) -> tuple[AgentSpec, str]:
    """Return the rival, and how it was made."""
    from fourfold_lab.trainers.training import train

    start: dict[str, Any] = {"init": "pretrained"} if kit_for(game).pretrained else {"network": "mlp"}
    with tempfile.TemporaryDirectory(prefix="fourfold-") as folder:
        run = train(
            game,
            Path(folder, "rival"),
            **start,
            against=copy_of_agent(seed),
            minutes=minutes,
            seed=seed,
            learning_rate=1e-3,
            evaluations=1,
            eval_games=game.players,
            progress=progress and (lambda run: progress(min(run.progress, 1), 1)),
        )
        if run.interrupted:
            raise KeyboardInterrupt
        rival = parse_agent(run.last)
    origin = label("pretrained") if "init" in start else "an untrained MLP"
    return rival, f"PPO from {origin}, trained against the agent for {minutes:g} minutes ({run.steps:,} steps)"
