"""The driver of every command that plays matches."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from fourfold.agents.settling import settle_game
from fourfold.agents.specs import AgentLike, AgentSpec, label, parse_agent
from fourfold.core import AnyPath, Game, LoadOptions, limits, streams
from fourfold.core.conformance import checked_briefly
from fourfold.core.errors import FourfoldError, collected_warnings, one_of, quoted, warn, whole_number
from fourfold_lab.evaluation.contestants import Contestant
from fourfold_lab.evaluation.entrants import Entrant
from fourfold_lab.evaluation.matches import Match, MatchJob, Played, play_job
from fourfold_lab.evaluation.position_files import Positions, position_set
from fourfold_lab.evaluation.records import GameRecord, RecordWriter
from fourfold_lab.evaluation.results import Fault, RefereedResult, Result, summed
from fourfold_lab.models.load_options import check_load_options
from fourfold_lab.parallel.jobs import pack
from fourfold_lab.parallel.workers import Workers

#: A match is cut into jobs of this many deals, whatever the number of workers, so that its result never varies.
JOB_DEALS = 128
Summary = TypeVar("Summary", bound=Result)
#: Called as `progress(done, total)`.
Progress = Callable[[Any, Any], object]


class Pairing(NamedTuple):
    """`opponent` fills all other seats. The same seed gives the same deals, whoever plays."""

    agent: Contestant | Entrant
    opponent: Contestant | Entrant
    seed: int


@dataclass(frozen=True, eq=False)
class _UnreadableSpec(AgentSpec):
    error: FourfoldError

    def _make(self, game: Game | None, seed: int | None) -> Any:
        raise self.error


class Referee:
    """A context manager around all of a command's work. Call `settle`, make the contestants, and `run`.

    It collects the warnings, and restores the current folder if an agent changes it. Any error, Ctrl-C
    included, gets the result of the finished matches as its `partial`, which is None if there are none.
    """

    def __init__(
        self,
        seed: int,
        workers: int = 1,
        ray: str | None = None,
        record: AnyPath | None = None,
        progress: Progress | None = None,
        on_fault: str = "raise",
        move_time: float | None = None,
    ) -> None:
        self.seed = whole_number("seed", seed, 0, limits.MAX_SEED)
        self.workers, self.folder = Workers(workers, ray), Path.cwd()
        self._record, self._progress = record, progress or (lambda done, total: None)
        if move_time is not None and not (isinstance(move_time, int | float) and 0 < move_time <= 10**6):
            raise FourfoldError(f"move_time must be a number of seconds above 0, not {quoted(move_time)}")
        self._forfeits = one_of("on_fault value", on_fault, ("raise", "forfeit")) == "forfeit"
        #: With a clock, users' agents run in processes of their own.
        self.clock = (move_time, self._forfeits) if self._forfeits or move_time else None
        self._playing = ""
        self._faults: tuple[Fault, ...] = ()
        self._times: dict[str, Any] = {}
        #: Gives the seat that a record names as the evaluated agent's: by default that of a pairing's first agent.
        self.subject_of: Callable[[GameRecord], int | None] = lambda record: record.subject
        #: Smaller jobs spread a short match of slow agents over more workers. Another size gives other games.
        self.job_deals = JOB_DEALS
        #: Whether a match that was cut short counts, with the games that it has.
        self.keeps_unfinished = False
        #: Called with every game.
        self.on_game: Callable[[GameRecord], object] | None = None
        #: Returns the result of the games so far, if there is one.
        self.so_far: Callable[[], Result | None] = lambda: None

    def __enter__(self) -> Self:
        self._stack = contextlib.ExitStack()
        self._stack.enter_context(contextlib.chdir(self.folder))
        self._warnings = self._stack.enter_context(collected_warnings())
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self._stack:
            if isinstance(error, KeyboardInterrupt) and self._playing and not hasattr(error, "__notes__"):
                error.add_note(f"{self._playing} was being played.")
            if error is not None:
                vars(error)["partial"] = self.so_far()

    def settle(
        self,
        specs: Sequence[AgentSpec],
        loading: LoadOptions,
        game: Game | str | None,
        options: Mapping[str, Any],
        positions: Positions | None = None,
        column: str | None = None,
    ) -> Game:
        """Settle the game that these agents play, and the positions that it starts from."""
        self.game = checked_briefly(settle_game(specs, game, options))
        self.positions = position_set(positions, self.game, column)
        check_load_options(loading, specs)
        return self.game

    def parse(self, agent: AgentLike, loading: LoadOptions) -> AgentSpec:
        try:
            return parse_agent(agent, loading)
        except FourfoldError as error:
            if not self._forfeits:
                raise
            return _UnreadableSpec(error, name=label(agent), label=label(agent))

    def contestant(self, spec: AgentSpec, may_forfeit: bool = False) -> Any:
        if self.clock is None or spec.is_ours:
            return Contestant(spec, self.game, self.folder, may_forfeit)
        entrant = Entrant(spec, self.game, self.folder, may_forfeit, self.clock)
        self._stack.callback(entrant.close)
        return entrant

    def whole_deals(self, games: object) -> int:
        """Check a number of games, and round it up so that every deal or position is played from every seat alike."""
        unit = self.game.players * (len(self.positions.texts) if self.positions else 1)
        return math.ceil(whole_number("the number of games", games, 1, limits.MAX_GAMES) / unit) * unit

    def with_notes(self, result: Summary) -> Summary:
        notes: dict[str, Any] = {"warnings": tuple(self._warnings)}
        if self.clock and isinstance(result, RefereedResult):
            means = {name: float(seconds / moves) for name, (seconds, moves) in self._times.items() if moves}
            notes |= {"faults": self._faults, "move_seconds": means}
        return replace(result, **notes)

    def run(self, pairings: Sequence[Pairing], games: int, summarise: Callable[[list[Match]], Summary]) -> Summary:
        """Play a match of `games` for each pairing, and make the result from the matches.

        If the record cannot be written, the games go on without it, and its error is raised at the end.
        """
        if self.workers.count > 1 or self.workers.ray:
            pack(play_job, pairings)  # An agent that cannot be sent is refused before any game.
        writer = None if self._record is None else RecordWriter(self.folder / self._record)
        failure, matches, jobs, done = None, list[Match](), list[Played](), 0

        def with_current() -> list[Match]:
            opponent = pairings[len(matches)].opponent.name
            return [*matches, Match(jobs, opponent, deals_repeat=self.positions is not None)]

        def so_far() -> Summary | None:
            counted = with_current() if jobs and self.keeps_unfinished else matches
            return self.with_notes(summarise(counted)) if counted else None

        self.so_far = so_far

        def report() -> None:
            waiting = pairings[len(matches) :]
            self._playing = f"{waiting[0].agent.name} against {waiting[0].opponent.name}" if waiting else ""
            self._progress(done, games * len(pairings))

        report()
        with self.workers:
            for played in self.workers.map(play_job, self.jobs(pairings, games)):
                for record in played.records:
                    if self.on_game:
                        self.on_game(record)
                    try:
                        if writer and not failure:
                            writer.write(replace(record, subject=self.subject_of(record)))
                    except FourfoldError as error:
                        failure = error
                for name in played.given_up:
                    warn(f"{name} failed several games in a row, and so forfeited the rest of a match unplayed.")
                self._faults, pairing = summed([*self._faults, *played.faults]), pairings[len(matches)]
                for side, times in zip((pairing.agent, pairing.opponent), played.times, strict=True):
                    self._times[side.name] = self._times.get(side.name, 0) + times
                jobs.append(played._replace(records=[], faults=[]))
                if (done := done + played.outcomes.size) % games == 0:
                    matches, jobs = with_current(), []
                report()
        if failure:
            raise failure
        return self.with_notes(summarise(matches))

    def jobs(self, pairings: Sequence[Pairing], games: int) -> Iterator[MatchJob]:
        """Cut all matches into one stream of jobs, so that no worker waits for the end of a match."""
        deals, recorded = games // self.game.players, self.on_game is not None or self._record is not None
        # Under a clock a match is one job, since faults in a row decide how it goes on.
        size = deals if self.clock else self.job_deals
        for agent, opponent, seed in pairings:
            starts = itertools.cycle(self.positions.texts if self.positions else ())
            for first in range(0, deals, size):
                count, own_seed = min(size, deals - first), int(streams(seed, 1, first)[0])
                own_starts = list(itertools.islice(starts, count))
                yield MatchJob(self.game, agent, opponent, own_seed, count, own_starts, recorded)
