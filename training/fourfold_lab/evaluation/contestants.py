"""The agents in a match, here and on workers that may share no disk with the caller."""

import copy
import pickle
from collections.abc import Callable
from contextlib import chdir, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import cloudpickle

from fourfold.agents.checks import CheckedAgent
from fourfold.agents.specs import AgentSpec, ObjectSpec, parse_agent
from fourfold.core import Array, Game
from fourfold.core.errors import AgentError, FourfoldError, failing_as
from fourfold.core.seeding import OwnGenerators
from fourfold_lab.parallel.jobs import SharedBytes

#: The agents that this process has built as a worker, the latest used last.
_built: dict[tuple[str, str, int], CheckedAgent] = {}
_MOST_BUILT = 16


def sent(name: str, value: object) -> SharedBytes:
    """Pickle something that the agent of this name needs in another process."""
    with failing_as(f"agent {name} cannot be sent to workers or a referee:", AgentError, "name it as module:factory"):
        return SharedBytes(cloudpickle.dumps(value))


class Contestant:
    """An agent that plays each job of a match from that job's seed.

    Each worker builds its own from the spec, once, and needs no disk in common with the caller.
    `folder` is where relative paths start, even if another agent has changed directory since.
    """

    is_refereed = False

    def __init__(self, spec: AgentSpec, game: Game, folder: Path, may_forfeit: bool = False) -> None:
        self.name = spec.label
        self.game = game
        self.folder = folder
        self._may_forfeit = may_forfeit
        self.spec: AgentSpec | None = spec
        self._sent: SharedBytes | None = None
        self._agent: CheckedAgent | None = self._build(0)
        # Two objects with the same pickle stay two on a worker, and one object in both seats stays one.
        self._identity = id(self._agent.agent)
        # An agent without a `seed` method can take a seed only through its factory, which is called for each job.
        self._is_rebuilt = not isinstance(spec, ObjectSpec) and not hasattr(self._agent.agent, "seed")

    def __getstate__(self) -> dict[str, Any]:
        self._sent = self._sent or sent(self.name, self.spec)
        return {**vars(self), "spec": None, "_agent": None}

    @property
    def instance(self) -> object:
        """The agent that was built when it was admitted. A worker has none."""
        return None if self._agent is None else self._agent.agent

    def seeded(self, seed: int) -> CheckedAgent:
        if self._is_rebuilt:
            built = self._build(seed)
        elif self._agent is not None:
            built = self._agent
        else:
            built = self._built_on_this_worker()
        agent = CheckedAgent(built.agent, self.name, self.game, self._may_forfeit)
        agent.seed(seed)
        return agent

    def _build(self, seed: int) -> CheckedAgent:
        has_left = Path.cwd() != self.folder and self.folder.is_dir()
        with chdir(self.folder) if has_left else nullcontext():
            return (self.spec or self._received()).checked(self.game, seed)

    def _received(self) -> AgentSpec:
        assert self._sent
        with failing_as(f"a worker could not load agent {self.name}:", AgentError):
            return cast(AgentSpec, pickle.loads(self._sent.data))

    def _built_on_this_worker(self) -> CheckedAgent:
        assert self._sent
        key = self._sent.digest, str(self.game), self._identity
        _built[key] = _built.pop(key) if key in _built else self._build(0)
        if len(_built) > _MOST_BUILT:
            del _built[next(iter(_built))]
        return _built[key]


class AgentCopy:
    """Can be asked about positions with no effect on the agent that plays, even through the global generators."""

    def __init__(self, contestant: Contestant, seed: int) -> None:
        self.name = contestant.name
        self._generators = OwnGenerators(seed)
        with self._generators:
            self._agent = contestant.seeded(seed)

    def act(self, observations: Array, action_masks: Array) -> Array:
        with self._generators:
            return self._agent.act(observations, action_masks)


def copies_of(playing: Contestant) -> Callable[[int], AgentCopy]:
    """Make a second instance of a contestant, and return a function that gives it with a seed."""
    assert playing.spec
    if playing.seeded(0).is_player:
        raise FourfoldError(f"{playing.name} is a player, which follows one game; an adversary asks about many")
    second = Contestant(playing.spec, playing.game, playing.folder)
    # An object comes back as it is, and so does the agent of a factory that has only one.
    if (instance := second.seeded(0).agent) is playing.seeded(0).agent:
        advice = "name a module:factory that makes a new one"
        with failing_as(f"agent {playing.name} cannot be copied:", AgentError, advice):
            twin = copy.deepcopy(instance)
        second = Contestant(replace(parse_agent(twin), label=playing.name), playing.game, playing.folder)
    return lambda seed: AgentCopy(second, seed)
