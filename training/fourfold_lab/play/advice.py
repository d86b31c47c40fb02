"""The agent's instances, and hints and analysis that use only the person's own view, so they reveal no hidden tile."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from fourfold.agents.checks import CheckedAgent, StateReader
from fourfold.agents.specs import AgentSpec, parse_agent
from fourfold.core import Array, Game, State
from fourfold.core.errors import AgentError, failing_as
from fourfold.core.status import legal_actions
from fourfold_lab.kits import kit_for
from fourfold_lab.printing import short_labels


class AgentPool:
    """Adds an instance only when all are busy, so that open games do not each hold a search tree or network."""

    def __init__(self, spec: AgentSpec, game: Game) -> None:
        self.name, self._spec, self._game = spec.label, spec, game
        (self.label,) = short_labels([self.name])
        self._idle: list[CheckedAgent] = []

    @contextmanager
    def lend(self, seed: int) -> Iterator[CheckedAgent]:
        try:
            agent = self._idle.pop()
        except IndexError:
            agent = self._spec.checked(self._game, seed)
        agent.seed(seed)
        try:
            yield agent
        finally:
            self._idle.append(agent)


#: An agent that has no `evaluate` is sampled up to this many times, for about this long.
_TRIES, _TRY_SECONDS = 256, 0.4
_HINT_SECONDS = 2.0
#: The acting player's observation and mask, as a batch of one.
PlayerView = tuple[Array, Array]


class Choice(NamedTuple):
    action: int
    words: str
    probability: float


class Opinion(NamedTuple):
    #: Every legal action, likeliest first.
    choices: list[Choice]
    #: From -1 to 1 for the person, if the agent has one.
    value: float | None
    #: Where the probabilities come from.
    note: str


class Hint(NamedTuple):
    action: int
    words: str


class Adviser:
    """Uses instances of the agent that never play, and so never see another hand."""

    def __init__(self, game: Game, spec: AgentSpec) -> None:
        self._game, self._agents, self._oracle = game, AgentPool(spec, game), kit_for(game).oracle()

    def opinion(self, view: PlayerView) -> Opinion:
        """Say what the agent would do in the person's place."""
        name = self._agents.label
        with self._agents.lend(0) as agent:
            if hasattr(agent.agent, "evaluate"):
                (weights, value), note = self._priors_and_value(agent, *view), f"What {name} makes of your position"
            else:
                weights, value = self._sampled_counts(agent, *view), None
                note = f"What {name} chose in your place, in {weights.sum():.0f} tries"
        state, shares = self._state(view), weights / (weights.sum() or 1)
        choices = [Choice(each, self._game.describe(state, each), float(shares[each])) for each in legal_actions(state)]
        return Opinion(sorted(choices, key=lambda choice: -choice.probability), value, note)

    def verdicts(self, view: PlayerView, seconds: float) -> dict[int, int | None]:
        """Return each action's exact value, or None where `seconds` were too few. Empty in a game with no solver."""
        if self._oracle is None:
            return {}
        state, deadline = self._state(view), time.monotonic() + seconds
        return {action: self._oracle.action_value(state, action, deadline) for action in legal_actions(state)}

    def hint(self, view: PlayerView) -> Hint:
        """Suggest what the strongest baseline would do, unless the solver soon finds a better action."""
        action = int(parse_agent(self._game.baselines[-1]).checked(self._game, 0).act(*view)[0])
        # The baseline's action is judged first, so that a win at once never gives way to a slower one.
        state, deadline = self._state(view), time.monotonic() + _HINT_SECONDS
        wins = self._oracle is not None and self._oracle.action_value(state, action, deadline) == 1
        verdicts = {action: 1} if wins else self.verdicts(view, deadline - time.monotonic())
        known = {choice: value for choice, value in verdicts.items() if value is not None}
        best, reason = max(known.values(), default=-1), ""
        if best == 1 or (known and len(known) == len(verdicts)):
            action = action if known.get(action) == best else max(known, key=known.__getitem__)
            outlook = {1: "it forces a win", 0: "it holds the draw", -1: "though best play beats every move"}
            reason = f"; {outlook[best]}"
        return Hint(action, f"Try this: {self._game.describe(state, action)}{reason}.")

    def _state(self, view: PlayerView) -> State:
        return StateReader(self._game).read(*view)[0]

    def _priors_and_value(self, agent: CheckedAgent, observations: Array, masks: Array) -> tuple[Array, float]:
        with failing_as(f"agent {agent.name} gave no priors and values:", AgentError):
            priors, values = agent.agent.evaluate(observations.copy(), masks.copy())
            weights = np.where(masks[0], np.asarray(priors, float).reshape(self._game.action_count), 0.0)
            value = float(np.asarray(values, float).flat[0])
        if not np.isfinite([*weights, value]).all() or weights.min() < 0:
            raise AgentError(f"agent {agent.name} must evaluate to finite values and priors that are not negative")
        return weights, value

    def _sampled_counts(self, agent: CheckedAgent, observations: Array, masks: Array) -> Array:
        counts = np.bincount(agent.act(observations, masks), minlength=self._game.action_count)
        deadline = time.monotonic() + _TRY_SECONDS  # The first call may have waited for the compiler.
        while (tries := int(counts.sum())) < _TRIES and time.monotonic() < deadline:
            actions = agent.act(observations.repeat(tries, axis=0), masks.repeat(tries, axis=0))
            counts += np.bincount(actions, minlength=len(counts))
        return counts
