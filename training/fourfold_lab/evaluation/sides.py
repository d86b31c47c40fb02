"""The two sides of a match while they play, and the account that is kept of each."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from fourfold.agents.checks import SeatedAgent
from fourfold.agents.players import Place
from fourfold.core import Array, child_seed
from fourfold.core.errors import AgentError
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.evaluation.contestants import Contestant
from fourfold_lab.evaluation.entrants import Entrant, SeatedEntrant
from fourfold_lab.evaluation.results import Fault, MaskedChoices

#: A match is given up once an entrant has had a fault in this many of its games, and has played none without.
HOPELESS_GAMES = 5
#: What a side plays after a fault. It is legal in no game, so it forfeits.
NO_ACTION = -1

#: An agent that can be seeded for a job: in this process, or in one of its own.
Competitor = Contestant | Entrant


@dataclass(kw_only=True)
class Conduct:
    """How an agent has behaved in some games."""

    #: The moves that it made, and the time that they took.
    moves: int = 0
    seconds: float = 0.0
    masked_choices: MaskedChoices | None = None
    #: Under a referee, the games in which it moved and had no fault, and those in which it had one.
    sound_games: int = 0
    faulty_games: int = 0
    #: By their kind.
    faults: dict[str, Fault] = field(default_factory=dict)

    def add(self, other: Self) -> None:
        self.moves += other.moves
        self.seconds += other.seconds
        self.sound_games += other.sound_games
        self.faulty_games += other.faulty_games
        if other.masked_choices is not None:
            self.add_masked_choices(other.masked_choices)
        for kind, fault in other.faults.items():
            first = self.faults.get(kind, fault._replace(games=0))
            self.faults[kind] = first._replace(games=first.games + fault.games)

    def add_masked_choices(self, more: MaskedChoices) -> None:
        self.masked_choices = more if self.masked_choices is None else self.masked_choices + more

    @property
    def has_failed(self) -> bool:
        return self.faulty_games > 0 and self.sound_games == 0

    @property
    def is_hopeless(self) -> bool:
        return self.has_failed and self.faulty_games >= HOPELESS_GAMES


class Refereed:
    """An entrant that plays one game at a time, as a `SeatedAgent`.

    If faults forfeit, it keeps the game's fault instead of raising it, and plays `NO_ACTION` at its next turn.
    """

    def __init__(self, entrant: Entrant, seed: int) -> None:
        self.name = entrant.name
        self.fault: AgentError | None = None
        self._entrant = entrant
        self._seed = seed
        self._seatings = 0
        self._seated: SeatedEntrant | None = None

    def begin_game(self) -> None:
        self.fault = None
        if self._seated is None or self._seated.has_ended:
            # With the same seed again, a new process could repeat the fault that ended the last.
            seed = child_seed(self._seed, self._seatings)
            self._seatings += 1
            self._seated = None
            with self._keeping_faults():
                self._seated = self._entrant.seeded(seed)

    @property
    def is_player(self) -> bool:
        return self._seated is not None and self._seated.is_player

    @property
    def masked_choices(self) -> tuple[int, int] | None:
        return None if self._seated is None else self._seated.masked_choices

    def tell(self, method: str, *arguments: Any, position: Callable[[], str]) -> None:
        if self._seated is not None and self.fault is None:
            with self._keeping_faults():
                self._seated.tell(method, *arguments, position=position)

    def act(
        self, observations: Array, action_masks: Array, position: Callable[[int], str], places: Sequence[Place] | None
    ) -> Array:
        if self._seated is not None and self.fault is None:
            with self._keeping_faults():
                return self._seated.act(observations, action_masks, position, places)
        return np.array([NO_ACTION])

    @contextmanager
    def _keeping_faults(self) -> Iterator[None]:
        try:
            yield
        except AgentError as error:
            if not self._entrant.faults_forfeit:
                raise
            self.fault = error


class Side:
    """An agent during one job, with its conduct in the games that have not been handed on yet."""

    def __init__(self, competitor: Competitor, seed: int) -> None:
        self._refereed: Refereed | None = None
        if isinstance(competitor, Entrant) and competitor.is_refereed:
            self._refereed = Refereed(competitor, seed)
        self.agent: SeatedAgent = self._refereed or competitor.seeded(seed)
        self._recent = Conduct()
        self.so_far = Conduct()

    @property
    def needs_single_games(self) -> bool:
        """A player has one instance for each seat, and a refereed entrant's fault must belong to one game."""
        return self._refereed is not None or self.agent.is_player

    @property
    def fault(self) -> AgentError | None:
        return None if self._refereed is None else self._refereed.fault

    def begin_game(self) -> None:
        if self._refereed is not None:
            self._refereed.begin_game()

    def choose(self, games: GameArray, rows: Array) -> Array:
        """Return its actions in some games."""
        masked_before = self.agent.masked_choices or (0, 0)
        started = time.perf_counter()
        actions = games.ask(self.agent, rows)
        if self.fault is None:
            self._recent.seconds += time.perf_counter() - started
            self._recent.moves += len(rows)
        if (masked_now := self.agent.masked_choices) is not None:
            illegal, choices = np.subtract(masked_now, masked_before)
            self._recent.add_masked_choices(MaskedChoices.of(illegal, choices))
        return actions

    def end_game(self, fault: Fault | None) -> None:
        if fault is not None:
            self._recent.faults[fault.kind] = fault
            self._recent.faulty_games += 1
        elif self._recent.moves:
            self._recent.sound_games += 1

    def hand_on(self) -> Conduct:
        recent, self._recent = self._recent, Conduct()
        self.so_far.add(recent)
        return recent
