"""Plays the matches of one command, and owns the processes that they need."""

import math
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Self

from fourfold.agents.clashes import ClashError
from fourfold.agents.specs import AgentSpec, ObjectSpec
from fourfold.agents.user_code import added_paths
from fourfold.core import limits
from fourfold.core.errors import AgentError, FourfoldError, whole_number
from fourfold_lab.evaluation.contestants import Contestant, sent
from fourfold_lab.evaluation.entrants import Entrant, EntrantProcesses
from fourfold_lab.evaluation.head_start import head_start
from fourfold_lab.evaluation.lineup import game_of
from fourfold_lab.evaluation.match_jobs import JOB_ROUNDS, Finished, Pairing, match_jobs
from fourfold_lab.evaluation.matches import play_job
from fourfold_lab.evaluation.plan import MatchPlan
from fourfold_lab.evaluation.position_files import position_set
from fourfold_lab.evaluation.records import RecordWriter
from fourfold_lab.evaluation.sides import Competitor
from fourfold_lab.parallel.jobs import pack
from fourfold_lab.parallel.workers import Workers


class Referee:
    """A context manager. `specs` are all the agents that the user has named, from which it settles the game."""

    def __init__(self, plan: MatchPlan, specs: Sequence[AgentSpec]) -> None:
        self.plan = plan
        self.seed = int(plan.seed)
        #: Where relative paths start, even if an agent changes the current folder.
        self.folder = Path.cwd()
        self._workers = Workers(plan.workers, plan.ray)
        self._processes = EntrantProcesses()
        self.game = game_of(specs, plan.game, plan.options, plan.loading)
        self.positions = position_set(plan.positions, self.game, plan.column)
        self._code_folders = {spec.code_folder for spec in specs if spec.code_folder is not None}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._processes.close()

    def rounds_for(self, games: object) -> int:
        """Check a number of games, and round it up so that every deal or position is played from every seat alike."""
        count = whole_number("the number of games", games, 1, limits.MAX_GAMES)
        positions = len(self.positions.texts) if self.positions else 1
        return math.ceil(count / (self.game.players * positions)) * positions

    def admit(self, spec: AgentSpec, may_forfeit: bool = False) -> Competitor:
        """Load an agent, here if it may be. With `may_forfeit`, an illegal action costs it only the game."""
        if not self._needs_a_process(spec):
            try:
                return Contestant(spec, self.game, self.folder, may_forfeit)
            except ClashError:
                pass  # It clashes with code that is loaded here, and so gets a process after all.
        entrant = self._entrant(spec, may_forfeit)
        try:
            self._processes.of(entrant)
        except AgentError:
            if not self.plan.faults_forfeit:
                raise
        return entrant

    def _needs_a_process(self, spec: AgentSpec) -> bool:
        if self.plan.is_refereed:
            return not spec.is_ours
        if spec.runs_in_its_folder:
            return True
        if spec.is_imported:  # A new process would lack whatever the caller has set in its module.
            return False
        return spec.code_folder is not None and len(self._code_folders) > 1

    def _entrant(self, spec: AgentSpec, may_forfeit: bool) -> Entrant:
        return Entrant(
            name=spec.label,
            pickled_spec=sent(spec.label, spec),
            pickled_game=sent(spec.label, self.game),
            folder=spec.code_folder if spec.runs_in_its_folder and spec.code_folder else self.folder,
            import_root=spec.import_root,
            foreign_paths=None if isinstance(spec, ObjectSpec) else added_paths(),
            # Where faults forfeit, an illegal action is reported as one of them.
            may_forfeit=may_forfeit and not self.plan.faults_forfeit,
            move_time=self.plan.move_time,
            faults_forfeit=self.plan.faults_forfeit,
            processes=self._processes,
        )

    def play(
        self, pairings: Sequence[Pairing], job_rounds: int = JOB_ROUNDS, with_records: bool = False
    ) -> Generator[Finished, None, None]:
        """Yield the games as they end, once they are in the plan's record. Other `job_rounds` give other games."""
        record = self.plan.record
        jobs = match_jobs(pairings, self.game, self.positions, job_rounds, with_records or record is not None)
        if self._workers.are_elsewhere:
            pack(play_job, pairings)  # An agent that cannot be sent is refused before any game.
            self._processes.close()  # Each worker starts its own.
        writer = None if record is None else RecordWriter(self.folder / record)
        with self._workers, self._head_start(pairings):
            # A refereed match is one long job, so later ones must not wait for it.
            games = self._workers.stream(play_job, jobs, in_order=not self.plan.is_refereed)
            yield from games if writer is None else _recorded(games, writer)

    def _head_start(self, pairings: Sequence[Pairing]) -> AbstractContextManager[None]:
        if self.plan.move_time is not None:  # It would take a core from agents whose clocks are running.
            return nullcontext()
        competitors = [side for pairing in pairings for side in (pairing.agent, pairing.opponent)]
        return head_start(self.game, [side.instance for side in competitors if isinstance(side, Contestant)])


def _recorded(games: Iterator[Finished], writer: RecordWriter) -> Iterator[Finished]:
    """If the record cannot be written, the games go on without it, and its error is raised at the end."""
    for finished in games:
        try:
            for record in finished.records:
                writer.write(record)
        except FourfoldError:
            yield finished
            yield from games
            raise
        yield finished
