"""The two sides of a match while they play, and the account that is kept of each."""

import time
from dataclasses import dataclass, field
from typing import Self

from fourfold.agents.checks import SeatedAgent
from fourfold.core import Array
from fourfold.core.errors import AgentError
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.evaluation.contestants import Contestant
from fourfold_lab.evaluation.entrants import Entrant
from fourfold_lab.evaluation.refereed import Refereed
from fourfold_lab.evaluation.results import Fault, MaskedChoices

#: A match is given up once an entrant has had a fault in this many of its games, and has played none without.
HOPELESS_GAMES = 5

#: An agent that can be seeded for a job: in this process, or in one of its own.
Competitor = Contestant | Entrant


@dataclass(kw_only=True)
class Conduct:
    """How an agent has behaved in some games."""

    #: The moves that it made, and the time that they took.
    moves: int = 0
    seconds: float = 0.0
    masked_choices: MaskedChoices | None = None
    #: Of the games that were played one by one, those that it played to their end with no fault, and those with one.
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
        illegal_before, choices_before = self.agent.masked_choices or (0, 0)
        started = time.perf_counter()
        actions = games.ask(self.agent, rows)
        if self.fault is None:
            self._recent.seconds += time.perf_counter() - started
            self._recent.moves += len(rows)
        if self.agent.masked_choices is not None:
            illegal, choices = self.agent.masked_choices
            self._recent.add_masked_choices(MaskedChoices.of(illegal - illegal_before, choices - choices_before))
        return actions

    def end_game(self, fault: Fault | None, was_forfeited: bool) -> None:
        if fault is not None:
            self._recent.faults[fault.kind] = fault
            self._recent.faulty_games += 1
        elif self._recent.moves and not was_forfeited:  # It might have failed too, had the game gone on.
            self._recent.sound_games += 1

    def hand_on(self) -> Conduct:
        recent, self._recent = self._recent, Conduct()
        self.so_far.add(recent)
        return recent
