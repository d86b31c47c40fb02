"""An entrant whose faults may cost it only the game in which they happen."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from fourfold.agents.players import Place
from fourfold.core import Array, child_seed
from fourfold.core.errors import AgentError
from fourfold_lab.evaluation.entrants import Entrant, SeatedEntrant

#: What it plays after a fault. It is legal in no game, so it forfeits.
NO_ACTION = -1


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
