"""A user's agent in a process of its own, seen from the referee's side. None of the agent's code runs here."""

from __future__ import annotations

import atexit
import functools
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fourfold.agents.players import Place
from fourfold.agents.user_code import added_paths
from fourfold.core import Array
from fourfold.core.errors import AgentError, warn
from fourfold_lab.evaluation.clock import Clock
from fourfold_lab.evaluation.hosting import host_entrant
from fourfold_lab.evaluation.messages import POSITION, Act, Done, Failed, Load, Request, Seed, Tell, WarmUp
from fourfold_lab.parallel.children import Child, ChildEndedError
from fourfold_lab.parallel.jobs import SharedBytes

#: Under a move time, the limit for loading an agent, for making a player, and for compiling.
START_SECONDS = 60.0
#: Each takes 100 MB or more, so those that have been idle longest are ended.
_MOST_PROCESSES = 32
#: How long the processes have to exit by themselves, as they must to close their files.
_EXIT_SECONDS = 1.0


@dataclass(frozen=True, kw_only=True)
class Entrant:
    """Used in place of a `Contestant`. The fields that it shares with `Load` are explained there."""

    name: str
    pickled_spec: SharedBytes
    pickled_game: SharedBytes
    folder: Path
    import_root: Path | None
    #: None if it needs all of `sys.path`, as an object does that a user's factory has made.
    foreign_paths: Sequence[str] | None
    may_forfeit: bool
    move_time: float | None
    faults_forfeit: bool
    processes: EntrantProcesses
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def is_refereed(self) -> bool:
        return self.faults_forfeit or self.move_time is not None

    def seeded(self, seed: int) -> SeatedEntrant:
        return SeatedEntrant(self.processes.of(self), seed)


class EntrantProcesses:
    """Owns the processes of one command's entrants. On a worker, it stands for the worker's own."""

    def __init__(self) -> None:
        #: By the entrant's key, the latest used last.
        self._processes: dict[str, EntrantProcess] = {}

    def __reduce__(self) -> tuple[Callable[[], EntrantProcesses], tuple[()]]:
        return _processes_of_this_worker, ()

    def of(self, entrant: Entrant) -> EntrantProcess:
        """Return an entrant's process, with the agent loaded."""
        process = self._processes.pop(entrant.key, None) or EntrantProcess(entrant)
        self._processes[entrant.key] = process
        if process.child is None:
            running = [each for each in self._processes.values() if each.child is not None]
            if len(running) >= _MOST_PROCESSES:
                _end_gently(running[:1])
            process.start()
        return process

    def close(self) -> None:
        _end_gently(list(self._processes.values()))


@functools.cache
def _processes_of_this_worker() -> EntrantProcesses:
    processes = EntrantProcesses()
    atexit.register(processes.close)
    return processes


def _end_gently(processes: list[EntrantProcess]) -> None:
    deadline = time.monotonic() + _EXIT_SECONDS
    for process in processes:
        if process.child is not None:
            process.child.hang_up()
    for process in processes:
        process.end(seconds=max(deadline - time.monotonic(), 0))


class EntrantProcess:
    """Turns whatever goes wrong in an entrant's process into an `AgentError`. After it has ended, it can start anew."""

    def __init__(self, entrant: Entrant) -> None:
        self.entrant = entrant
        self.child: Child | None = None
        self._has_moved = False
        #: Why it could not begin to play. Each further try might take as long again, so there is none.
        self._lasting_fault: Failed | None = None

    def start(self) -> None:
        if self._lasting_fault is not None:
            raise AgentError(self._lasting_fault.message, self._lasting_fault.kind)
        entrant = self.entrant
        self.child = Child(host_entrant, is_quiet=entrant.is_refereed)
        if entrant.move_time is not None:
            self.load(WarmUp(entrant.pickled_game.data), seconds=None)
        request = Load(
            pickled_spec=entrant.pickled_spec.data,
            pickled_game=entrant.pickled_game.data,
            folder=entrant.folder,
            import_root=entrant.import_root,
            foreign_paths=() if entrant.foreign_paths is None else [*entrant.foreign_paths, *added_paths()],
            may_forfeit=entrant.may_forfeit,
        )
        for text in self.load(request, self.start_seconds).warnings:
            warn(text)

    def end(self, seconds: float = 0) -> None:
        if self.child is not None:
            self.child.end(seconds)
            self.child = None

    @property
    def start_seconds(self) -> float | None:
        return None if self.entrant.move_time is None else START_SECONDS

    def load(self, request: WarmUp | Load | Seed, seconds: float | None) -> Done:
        """Do a step of loading. If that fails, in whatever way, the process is ended."""
        reply = self._exchange(request, seconds, "while it was loading")
        if isinstance(reply, Done):
            return reply
        self.end()
        self._note_failure_to_begin(Failed(kind="load", message=reply.message))
        raise AgentError(reply.message, "load")

    def call(self, request: Tell | Act, where: str, position: Callable[[int], str], is_starting: bool = False) -> Done:
        """Call a method of the agent. `where` names it for a fault's message, and `position` gives a row's text."""
        reply = self._exchange(request, self.start_seconds if is_starting else self.entrant.move_time, where)
        if isinstance(reply, Done):
            self._has_moved |= isinstance(request, Act)
            return reply
        message = reply.message
        if POSITION in message:
            message = message.replace(POSITION, position(reply.row))
        if is_starting and reply.kind == "timeout":
            self._note_failure_to_begin(Failed(kind=reply.kind, message=message))
        raise AgentError(message, reply.kind)

    def _note_failure_to_begin(self, fault: Failed) -> None:
        if not self._has_moved:
            self._lasting_fault = fault

    def _exchange(self, request: Request, seconds: float | None, where: str) -> Done | Failed:
        assert self.child is not None
        name = self.entrant.name
        clock = Clock() if seconds is None else Clock(thinking=seconds, compiling=START_SECONDS)
        try:
            self.child.send(request)
            return clock.wait_for_reply(self.child)
        except TimeoutError:
            limit = f"{START_SECONDS:g} s to compile" if clock.is_compiling else f"{seconds:g} s"
            failure = Failed(kind="timeout", message=f"agent {name} took more than {limit} {where}")
        except ChildEndedError as ending:
            failure = Failed(kind="died", message=f"agent {name} ended its process with {ending} {where}")
        except KeyboardInterrupt as stop:
            stop.add_note(f"{name} was thinking.")
            self.end()
            raise
        self.end()
        return failure


class SeatedEntrant:
    """An entrant from its seeding on, as a `SeatedAgent`."""

    def __init__(self, process: EntrantProcess, seed: int) -> None:
        seeded = process.load(Seed(seed), process.start_seconds)
        self.name = process.entrant.name
        self.is_player = seeded.is_player
        self.masked_choices = seeded.masked_choices
        self._process = process
        self._places_with_a_player: set[Place] = set()

    @property
    def has_ended(self) -> bool:
        return self._process.child is None

    def tell(self, method: str, *arguments: Any, position: Callable[[], str]) -> None:
        place = arguments[0]
        where = f"in its {method} method, in position {POSITION!r}"
        makes_a_player = place not in self._places_with_a_player
        self._process.call(Tell(method, arguments), where, lambda row: position(), is_starting=makes_a_player)
        self._places_with_a_player.add(place)

    def act(
        self, observations: Array, action_masks: Array, position: Callable[[int], str], places: Sequence[Place] | None
    ) -> Array:
        method = "choose" if self.is_player else "act"
        count = len(observations)
        given = f"in position {POSITION!r}" if count == 1 else f"for a batch of {count:,} positions"
        done = self._process.call(Act(observations, action_masks, places), f"in its {method} method, {given}", position)
        self.masked_choices = done.masked_choices
        assert done.actions is not None
        return done.actions
