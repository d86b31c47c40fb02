"""Checks on what goes into an agent and what comes out of it."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from fourfold.agents.players import NoActionError, Place, Players
from fourfold.core import Array, Game, streams
from fourfold.core.checked_arrays import OwnsArrays, small_integers
from fourfold.core.errors import AgentError, FaultKind, FourfoldError, error_text, quoted


def checked_inputs(game: Game, observations: Any, action_masks: Any) -> tuple[Array, Array]:
    """Return contiguous int8 observations `[n, D]` and bool masks `[n, A]`, none of them empty."""
    observations = small_integers("observations", observations, game.observation_size)
    masks = small_integers("action masks", action_masks, game.action_count) != 0
    if len(masks) != len(observations):
        raise FourfoldError(f"got {len(observations)} observations but {len(masks)} action masks")
    if not (has_action := masks.any(axis=1)).all():
        raise FourfoldError(f"the action mask in row {has_action.argmin()} is empty: that player is not to act")
    return observations, masks


class SeatedAgent(Protocol):
    """What a game needs of an agent: a `CheckedAgent`, or one that stands for an agent in another process."""

    @property
    def name(self) -> str: ...

    @property
    def is_player(self) -> bool: ...

    @property
    def masked_choices(self) -> tuple[int, int] | None:
        """If it was trained without masks: how many of its own choices so far were illegal, and how many it made."""

    def tell(self, method: str, *arguments: Any, position: Callable[[], str]) -> None: ...

    def act(
        self, observations: Array, action_masks: Array, position: Callable[[int], str], places: Sequence[Place] | None
    ) -> Array: ...


class CheckedAgent:
    """Wraps any agent, so that a fault of its own is an `AgentError` that names it and the position.

    With `may_forfeit`, any integer passes, so that the game can count an illegal one as a forfeit.
    """

    def __init__(self, agent: Any, name: str, game: Game, may_forfeit: bool = False) -> None:
        if not callable(getattr(agent, "act", None)) or isinstance(agent, type):
            raise AgentError(
                f"agent {name} must have act(observations, action_masks), or choose(observation, action_mask)"
            )
        if isinstance(own := getattr(agent, "game", None), Game) and own is not game:
            rules = game.options.keys() - {*game.limit_options, *game.observed_options}
            if own.id != game.id or any(own.options[option] != game.options[option] for option in rules):
                raise AgentError(f"agent {name} was made for {own}, and would play {game} by the wrong rules")
        self.agent = agent
        self.name = name
        self.game = game
        self._may_forfeit = may_forfeit

    @property
    def is_player(self) -> bool:
        return isinstance(self.agent, Players)

    @property
    def is_deterministic(self) -> bool:
        """Whether the agent says that it answers a position the same way each time, so that its games would repeat."""
        return bool(getattr(self.agent, "is_deterministic", False))

    @property
    def masked_choices(self) -> tuple[int, int] | None:
        return getattr(self.agent, "masked_choices", None)

    def seed(self, seed: int | None) -> None:
        if callable(getattr(self.agent, "seed", None)):
            try:
                self.agent.seed(seed)
            except (Exception, SystemExit) as error:
                raise AgentError(f"agent {self.name} raised {error_text(error)} when seeded") from error

    def tell(self, method: str, *arguments: Any, position: Callable[[], str]) -> None:
        """Call a player's `start` or `watch`. `position` gives the text for an error."""
        try:
            getattr(self.agent, method)(*arguments)
        except (Exception, SystemExit) as error:
            where = f"in its {method} method, in position {position()!r}"
            raise AgentError(f"agent {self.name} raised {error_text(error)} {where}") from error

    def act(
        self,
        observations: Array,
        action_masks: Array,
        position: Callable[[int], str] | None = None,
        places: Sequence[Place] | None = None,
    ) -> Array:
        """Return int64 actions. `position` gives a row's text; without it, the observation is read back.

        `places` tells a player's instances apart.
        """

        def fault(what: str, row: int | None = None, kind: FaultKind = "illegal") -> AgentError:
            # Only the agent knows which row of a batch made it fail, and asking it again could be costly.
            if row is None and count > 1:
                return AgentError(f"agent {self.name} {what} for a batch of {count:,} positions", kind)
            row = row or 0
            seen = observations[row : row + 1], action_masks[row : row + 1]
            text = position(row) if position else self.game.position(StateReader(self.game).read(*seen)[0])
            return AgentError(f"agent {self.name} {what} in position {text!r}", kind)

        count = len(observations)
        try:
            copies = observations.copy(), action_masks.copy()
            returned = self.agent.act(*copies, places) if places else self.agent.act(*copies)
            actions = np.asarray(returned)
        except AgentError:  # It asked another agent, whose fault this already names.
            raise
        except NoActionError as error:
            if self._may_forfeit and count == 1:
                return np.array([-1])
            raise fault(str(error)) from None
        except KeyboardInterrupt as stop:
            stop.add_note(f"{self.name} was thinking.")
            raise
        except (Exception, SystemExit) as error:
            raise fault(f"raised {error_text(error)}", kind="error") from error
        if actions.shape != (count,) or actions.dtype.kind not in "iu":
            got = f"{actions.dtype} of shape {list(actions.shape)}" if actions.ndim else quoted(returned)
            raise fault(f"must return {count} integer actions, one a row, but returned {got}")
        actions = actions.astype(np.int64)
        if not self._may_forfeit:
            in_range = (actions >= 0) & (actions < self.game.action_count)
            allowed = in_range & (action_masks[np.arange(count), np.where(in_range, actions, 0)] != 0)
            if not allowed.all():
                row = int(allowed.argmin())
                raise fault(f"returned the illegal action {actions[row]}", row)
        return actions


class StateReader(OwnsArrays):
    """In the states that it gives, seat 0 is to act, and what is hidden is sampled from the reader's own stream."""

    def __init__(self, game: Game, seed: int | None = 0) -> None:
        self.game = game
        self.blank = game.without_limits().new_states(1)
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        self.blank["rng"] = streams(seed, 1)

    def read(self, observations: Any, action_masks: Any) -> Array:
        return self.game.restored_states(self.blank, *checked_inputs(self.game, observations, action_masks))
