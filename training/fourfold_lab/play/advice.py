"""The agent's instances, and hints and analysis that use only the person's own view, so they reveal no hidden tile."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from fourfold.agents.checks import CheckedAgent, StateReader
from fourfold.agents.specs import AgentSpec, parse_agent
from fourfold.core import Array, Game, State
from fourfold.core.errors import AgentError, failing_as
from fourfold.core.status import legal_actions
from fourfold_lab.kits import kit_for
from fourfold_lab.printing import short_labels

#: An agent that has no `evaluate` is sampled up to `_TRIES` times, for about `_TRY_SECONDS`.
_TRIES = 256
_TRY_SECONDS = 0.4
_HINT_SECONDS = 2.0
#: Why a hint is the best action, by its exact value.
_OUTLOOKS = {1: "it forces a win", 0: "it holds the draw", -1: "though best play beats every move"}


class AgentPool:
    """Adds an instance only when all are busy, so that open games do not each hold a search tree or network."""

    def __init__(self, spec: AgentSpec, game: Game) -> None:
        self.name = spec.label
        (self.label,) = short_labels([self.name])
        self._spec = spec
        self._game = game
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


@dataclass(frozen=True)
class PlayerView:
    """What the acting player sees, as a batch of one."""

    observations: Array
    masks: Array


@dataclass(frozen=True)
class Choice:
    action: int
    words: str
    probability: float


@dataclass(frozen=True)
class Opinion:
    #: Every legal action, likeliest first.
    choices: list[Choice]
    #: From -1 to 1 for the person, if the agent has one.
    value: float | None
    #: Where the probabilities come from.
    note: str


@dataclass(frozen=True)
class Hint:
    action: int
    words: str


class Adviser:
    """Uses instances of the agent that never play, and so never see another hand."""

    def __init__(self, game: Game, spec: AgentSpec) -> None:
        self._game = game
        self._agents = AgentPool(spec, game)
        self._oracle = kit_for(game).oracle()

    def opinion(self, view: PlayerView) -> Opinion:
        """Say what the agent would do in the person's place."""
        name = self._agents.label
        value: float | None = None
        with self._agents.lend(seed=0) as agent:
            if hasattr(agent.agent, "evaluate"):
                weights, value = self._priors_and_value(agent, view)
                note = f"What {name} makes of your position"
            else:
                weights = self._sampled_counts(agent, view)
                note = f"What {name} chose in your place, in {weights.sum():.0f} tries"
        state = self._state(view)
        shares = weights / (weights.sum() or 1)
        choices = [
            Choice(action=action, words=self._game.describe(state, action), probability=float(shares[action]))
            for action in legal_actions(state)
        ]
        choices.sort(key=lambda choice: -choice.probability)
        return Opinion(choices=choices, value=value, note=note)

    def verdicts(self, view: PlayerView, seconds: float) -> dict[int, int | None]:
        """Return each action's exact value, or None where `seconds` were too few. Empty in a game with no solver."""
        if self._oracle is None:
            return {}
        state = self._state(view)
        deadline = time.monotonic() + seconds
        return {action: self._oracle.action_value(state, action, deadline) for action in legal_actions(state)}

    def hint(self, view: PlayerView) -> Hint:
        """Suggest what the strongest baseline would do, unless the solver soon finds a better action."""
        baseline = parse_agent(self._game.baselines[-1]).checked(self._game, 0)
        action = int(baseline.act(view.observations, view.masks)[0])
        state = self._state(view)
        proven = self._proven_best(view, favourite=action)
        if not proven:
            return Hint(action=action, words=f"Try this: {self._game.describe(state, action)}.")
        if action not in proven:
            action = min(proven)
        outlook = _OUTLOOKS[proven[action]]
        return Hint(action=action, words=f"Try this: {self._game.describe(state, action)}; {outlook}.")

    def _proven_best(self, view: PlayerView, favourite: int) -> dict[int, int]:
        """Return actions that the solver soon shows to be best, with their value. There may be none."""
        if self._oracle is None:
            return {}
        deadline = time.monotonic() + _HINT_SECONDS
        # The favourite is judged first, so that a win at once never gives way to a slower one.
        if self._oracle.action_value(self._state(view), favourite, deadline) == 1:
            return {favourite: 1}
        verdicts = self.verdicts(view, seconds=deadline - time.monotonic())
        known = {action: value for action, value in verdicts.items() if value is not None}
        best = max(known.values(), default=-1)
        if best < 1 and len(known) < len(verdicts):  # An action that is not solved yet may be better.
            return {}
        return {action: value for action, value in known.items() if value == best}

    def _state(self, view: PlayerView) -> State:
        return StateReader(self._game).read(view.observations, view.masks)[0]

    def _priors_and_value(self, agent: CheckedAgent, view: PlayerView) -> tuple[Array, float]:
        with failing_as(f"agent {agent.name} gave no priors and values:", AgentError):
            priors, values = agent.agent.evaluate(view.observations.copy(), view.masks.copy())
            priors = np.asarray(priors, float).reshape(self._game.action_count)
            weights = np.where(view.masks[0], priors, 0.0)
            value = float(np.asarray(values, float).flat[0])
        if not np.isfinite([*weights, value]).all() or weights.min() < 0:
            raise AgentError(f"agent {agent.name} must evaluate to finite values and priors that are not negative")
        return weights, value

    def _sampled_counts(self, agent: CheckedAgent, view: PlayerView) -> Array:
        """Count the agent's actions, in batches that double the number of tries."""
        counts = np.bincount(agent.act(view.observations, view.masks), minlength=self._game.action_count)
        deadline = time.monotonic() + _TRY_SECONDS  # The first call may have waited for the compiler.
        while (tries := int(counts.sum())) < _TRIES and time.monotonic() < deadline:
            actions = agent.act(view.observations.repeat(tries, axis=0), view.masks.repeat(tries, axis=0))
            counts += np.bincount(actions, minlength=len(counts))
        return counts
