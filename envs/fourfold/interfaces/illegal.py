"""What happens when a masked action is played."""

import logging

from fourfold.arrays import State
from fourfold.core.errors import FourfoldError, one_of
from fourfold.core.game import Game

logger = logging.getLogger("fourfold")


class IllegalActions:
    """One environment's policy: raise, or let the action forfeit and warn the first time."""

    def __init__(self, game: Game, on_illegal: str) -> None:
        self._game = game
        self._raises = one_of("on_illegal value", on_illegal, ("forfeit", "raise")) == "raise"
        #: False once there is nothing more to do about an illegal action than to forfeit.
        self.watching = True

    def meet(self, state: State, action: int, row: int | None = None) -> None:
        game, place = self._game, "" if row is None else f" in row {row}"
        problem = f"illegal action {action} ({game.describe(state, action)}) in phase {game.phase(state)}{place}"
        if self._raises:
            raise FourfoldError(f"{problem} of {game.position(state)!r}; the action mask shows the legal ones")
        if self.watching:
            self.watching = False
            logger.warning(
                "%s: %s forfeits the game. Most likely the action masks are not being used. This is logged once.",
                game.id,
                problem,
            )
