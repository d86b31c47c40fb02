"""What an environment does about actions that the mask forbids."""

from dataclasses import dataclass, replace
from typing import ClassVar

from fourfold.core import Game, State
from fourfold.core.errors import FourfoldError, one_of, warn

#: Few enough that an evaluation over 50 games is stopped, and far more than the libraries' checkers play.
JUDGED_GAMES = 48
_CURES = (
    'Choose among the actions that the mask allows: see info["action_mask"], action_masks(), or the action_mask that '
    "comes with the observation. In Stable-Baselines3, train with sb3-contrib's MaskablePPO, give predict() the "
    "action_masks, and use evaluate_policy and MaskableEvalCallback from sb3_contrib.common.maskable, since SB3's own "
    'ignore masks. For an algorithm without masks, make a single-seat environment with action="scores", as for PPO, '
    'or with on_illegal="replace", as for DQN. If the forfeits are meant, pass on_illegal="forfeit".'
)


@dataclass
class _Tally:
    games: int = 0
    forfeits: int = 0


class IllegalActions:
    """Raises, or lets an action forfeit. With `on_illegal=None` it forfeits, until most of many games end so.

    Games are counted in rounds, and only a forfeit starts the count. So a learner that heeds the
    masks pays nothing for it, and one that stops heeding them late is not excused by its earlier games.

    A round also takes in what the process's other environments of the game count while it lasts, since a learner may
    spread its games over many. What they counted before it does not matter, so one checker can follow another.
    """

    _has_warned: ClassVar[bool] = False
    _tallies: ClassVar[dict[Game, _Tally]] = {}

    def __init__(self, game: Game, on_illegal: str | None, rows: int) -> None:
        self._game = game
        # Forfeits end before other games can, so a round must outlast the games that began together.
        self._round = max(JUDGED_GAMES, rows)
        self.mode = None if on_illegal is None else one_of("on_illegal value", on_illegal, ("forfeit", "raise"))
        #: Whether steps must look for illegal actions, and pass the first to `admit`.
        self.is_watching = self.mode != "forfeit"
        #: Whether steps must pass the games that end to `count`.
        self.is_counting = False
        self._shared = self._tallies.setdefault(game, _Tally())
        #: The shared tally as it was when this round began, or None between rounds.
        self._start: _Tally | None = None
        #: Says how many games were forfeits, if most were in the last round.
        self._verdict: str | None = None

    def admit(self, state: State, action: int, row: int | None = None) -> None:
        """Raise, unless this illegal action may forfeit."""
        if self.mode == "forfeit":
            return
        if self.mode == "raise":
            problem = f"{self._describe(state, action, row)} of {self._game.position(state)!r}"
            raise FourfoldError(f"{problem}; the action mask shows the legal ones")
        if self._verdict is not None:
            problem = f"{self._describe(state, action, row)}, after {self._verdict}"
            raise FourfoldError(f"{self._game.id}: {problem}. The action masks are not being used. {_CURES}")
        self.is_counting = True
        if not IllegalActions._has_warned:
            IllegalActions._has_warned = True
            problem = f"{self._describe(state, action, row)} forfeits the game"
            warn(f"{self._game.id}: {problem}. Most likely the action masks are not being used. {_CURES}")

    def count(self, games: int, forfeits: int) -> None:
        """Count some `games` that have just ended, and the `forfeits` among them."""
        shared = self._shared
        if self._start is None:
            # The forfeit that starts a count is no fair sample of all games, so no other environment hears of it.
            self._start = _Tally(games=shared.games - games, forfeits=shared.forfeits - forfeits)
        else:
            shared.games += games
            shared.forfeits += forfeits
        round_games = shared.games - self._start.games
        round_forfeits = shared.forfeits - self._start.forfeits
        if round_games < self._round:
            return
        if 2 * round_forfeits > round_games:
            self._verdict = f"{round_forfeits:,} of {round_games:,} games ended in a forfeit"
            self._start = replace(shared)
        else:
            self._verdict = None
            self._start = None
            self.is_counting = False

    def _describe(self, state: State, action: int, row: int | None) -> str:
        game = self._game
        place = "" if row is None else f" in row {row}"
        return f"illegal action {action} ({game.describe(state, action)}) in phase {game.phase(state)}{place}"
