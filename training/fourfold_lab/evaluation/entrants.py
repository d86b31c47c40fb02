"""A user's agent in a process of its own, on a clock, so that its faults can cost only its own games."""

from __future__ import annotations

import ctypes
import os
import pickle
import random
import signal
import sys
import sysconfig
import time
import traceback
import uuid
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, cast

import numpy as np
from numba.core import event

import fourfold
from fourfold.agents.players import Place
from fourfold.agents.specs import AgentSpec
from fourfold.core import Array, Game, child_seed
from fourfold.core.errors import AgentError, error_text
from fourfold_lab.evaluation.contestants import Contestant, sent
from fourfold_lab.evaluation.results import Fault
from fourfold_lab.parallel.processes import Helper

#: With a clock, the limit for loading an agent, for starting a game, and for compiling.
START_SECONDS = 60.0
#: An entrant is given up for a match after this many faults in a row, and one more for every ten sound games. A
#: timeout or a death counts 1.5, since it costs a new process.
_MOST_FAULTS, _RESTART_WEIGHT = 3, 1.5
#: Stands for the position in an entrant's messages, since its process must not learn the hidden tiles.
_POSITION = "<position>"
#: The seconds for a decision, if there is a limit, and whether a fault forfeits the game instead of being raised.
Clock = tuple[float | None, bool]
#: By entrant, the latest used last. The key None has a spare, so that a restart need not wait for Python to start.
_processes: dict[str | None, Helper] = {}
_MOST_PROCESSES = 32
#: The entrants that cannot be loaded, each with its fault.
_hopeless: dict[str, AgentError] = {}


class Entrant:
    """Used in place of a `Contestant`, so that none of the agent's code runs in this process."""

    def __init__(self, spec: AgentSpec, game: Game, folder: Path, may_forfeit: bool, clock: Clock) -> None:
        self.name, self.key, (self.move_time, self.forfeits) = spec.label, uuid.uuid4().hex, clock
        self.arguments = sent(self.name, spec, game, folder, may_forfeit and not self.forfeits)

    def seeded(self, seed: int) -> Refereed:
        return Refereed(self, seed)

    def close(self) -> None:
        _hopeless.pop(self.key, None)
        for key in _processes.keys() & {self.key, None}:
            _processes.pop(key).kill()


def _process_of(key: str) -> Helper:
    if (process := _processes.pop(key, None)) is None:
        process, _processes[None] = _processes.pop(None, None) or Helper(_serve), Helper(_serve)
    _processes[key] = process
    if len(_processes) > _MOST_PROCESSES:
        _processes.pop(next(iter(_processes))).kill()
    return process


class Refereed:
    """An entrant during one match, with a `CheckedAgent`'s methods. After a fault it forfeits at its next turn."""

    def __init__(self, entrant: Entrant, seed: int) -> None:
        self.name, self.is_player, self.faults = entrant.name, False, list[Fault]()
        self._entrant, self._seed, self._is_loaded = entrant, seed, False
        self._fault: AgentError | None = None
        self._in_a_row, self._sound_games, self._has_moved = 0.0, 0, False
        self._position: Callable[[int], str] = str
        #: The places that have an instance.
        self._started = set[Place]()
        self.is_given_up = False

    def begin_game(self) -> None:
        if self._has_moved and not self._fault:  # A game that ended before its turn does not count as sound.
            self._in_a_row, self._sound_games = 0, self._sound_games + 1
        self.is_given_up = self._in_a_row >= _MOST_FAULTS + self._sound_games // 10
        if not self.is_given_up:
            self._fault, self._has_moved = None, False
            if not self._is_loaded:
                seed = child_seed(self._seed, len(self.faults))  # With the same seed, a restart could repeat the fault.
                self.is_player = bool(self.tell("load", self._entrant.arguments.data, self.name, seed))
                self._is_loaded, self._started = self._fault is None, set()

    def act(self, observations: Array, masks: Array, position: Callable[[int], str], places: Any = None) -> Array:
        self._position = position
        actions: Array = self.tell("act", observations, masks, places)
        if self._fault is None:
            self._has_moved = True
            return actions
        self.faults.append(Fault(self.name, self._fault.kind, 1, str(self._fault)))
        return np.array([-1])

    @property
    def masked_choices(self) -> Any:
        return self.tell("count") if self._is_loaded else None

    def tell(self, method: str, *arguments: Any) -> Any:
        if self._fault:
            return None
        try:
            return self._ask(method, arguments)
        except KeyboardInterrupt as stop:
            stop.add_note(f"{self.name} was thinking.")
            raise
        except AgentError as error:
            if not self._entrant.forfeits:
                raise
            self._fault, needs_restart = error, error.kind in ("timeout", "died")
            self._in_a_row += _RESTART_WEIGHT if needs_restart else 1
            self._is_loaded &= not needs_restart
            self.faults.append(Fault(self.name, error.kind, 0, str(error)))
            return None

    def _ask(self, method: str, arguments: tuple[Any, ...]) -> Any:
        key, seconds = self._entrant.key, self._entrant.move_time
        is_starting = method == "load" or (method == "start" and arguments[0] not in self._started)
        self._started.update(arguments if method == "start" else ())
        if key in _hopeless:
            raise _hopeless[key]
        process = _process_of(key)
        seconds = seconds and (START_SECONDS if is_starting else seconds)
        try:
            process.connection.send((method, arguments))
            kind, value = _reply(process.connection, seconds)
        except (EOFError, OSError):
            kind, value = "died", f"agent {self.name} ended its process"
        if kind == "done":
            return value
        if method == "act" and value:
            value = value.replace(_POSITION, self._position(0))
        value = value or f"agent {self.name} took more than {seconds:g} s"
        error = AgentError(value, "load" if method == "load" else kind)
        if kind in ("timeout", "died") or method == "load":
            _processes.pop(key).kill()
        if method == "load" or (is_starting and kind == "timeout"):  # Trying again could take as long each time.
            _hopeless[key] = error
        raise error


def _reply(connection: Connection, seconds: float | None) -> tuple[str, Any]:
    """Wait for an answer. The clock stops while the process says that it is compiling."""
    left, paused = seconds, seconds and START_SECONDS
    while True:
        started = time.monotonic()
        if not connection.poll(left and max(left, 0)):
            return "timeout", None
        if (reply := connection.recv())[0] != "compiling":
            return cast(tuple[str, Any], reply)
        # Compiling has begun or ended, so the other allowance runs from here.
        left, paused = paused, left and left - (time.monotonic() - started)


def _serve(connection: Connection) -> None:
    """Be the entrant's process. What it prints is dropped, since it may print without end."""
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    if sys.platform == "linux":  # PR_SET_PDEATHSIG ends it with its parent, even inside a C loop that holds the GIL.
        ctypes.CDLL(None).prctl(1, signal.SIGKILL)
    event.register("numba:compiler_lock", _CompileReporter(connection))
    contestant = None
    agent: Any = None
    with suppress(EOFError, OSError):
        while True:
            method, arguments = connection.recv()
            try:
                if method == "load":
                    contestant = contestant or Contestant(*pickle.loads(arguments[0]))
                    contestant.name, seed = arguments[1:]
                    random.seed(seed)
                    np.random.seed(seed)
                    answer: Any = (agent := contestant.seeded(seed)).is_player
                elif method == "count":
                    answer = agent.masked_choices
                elif method == "act":
                    answer = agent.act(*arguments[:2], lambda row: _POSITION, arguments[2])
                else:
                    answer = agent.tell(method, *arguments)
                connection.send(("done", answer))
            except Exception as error:
                text = str(error) if isinstance(error, fourfold.FourfoldError) else error_text(error)
                connection.send((getattr(error, "kind", "error"), text + _file_and_line(error.__cause__)))


def _file_and_line(error: BaseException | None) -> str:
    """Name the last line of the user's own code that led to an error."""
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__ if error else None)]
    frames += [(str(error.filename), error.lineno)] if isinstance(error, SyntaxError) else []
    libraries = ("<", sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), *fourfold.__path__)
    return next((f" ({file}, line {line})" for file, line in reversed(frames) if not file.startswith(libraries)), "")


class _CompileReporter(event.Listener):  # type: ignore[misc]
    def __init__(self, connection: Connection) -> None:
        self._connection, self._depth = connection, 0  # The compiler's lock is re-entrant.

    def on_start(self, _: object) -> None:
        self._depth += 1
        if self._depth == 1:
            self._connection.send(("compiling", None))

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._connection.send(("compiling", None))
