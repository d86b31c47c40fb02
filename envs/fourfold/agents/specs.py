"""Reads an agent's name, path or object into an `AgentSpec`. No other module knows how a name is spelt."""

import glob
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias, cast

from fourfold.agents.checks import CheckedAgent
from fourfold.agents.factories import Factory, call_factory, is_factory
from fourfold.agents.players import Players, copy_of, is_player
from fourfold.core import Actor, Agent, AnyPath, Game, LoadOptions, checked_seed, child_seed, limits
from fourfold.core.agent import BASELINES, Player
from fourfold.core.errors import FourfoldError, quoted, unknown, whole_number

NAMES = (*BASELINES, "mcts", "perfect", "pretrained")
#: What `pretrained` stands for. Earlier versions keep their weights, since scores against them may be published.
PRETRAINED_VERSION = 1
#: The load options that only some agents use, each with the words for those agents.
_USED_BY = {
    "sample": "a network that plays without search",
    "device": "a checkpoint or an SB3 zip",
    "vecnormalize": "an SB3 model that was trained on normalised observations",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class AgentSpec(ABC):
    """All that is needed to build an agent, here or on a worker. Each kind of agent has a subclass."""

    #: As it was given, without `@N`.
    name: str
    #: What reports call it.
    label: str = ""
    #: The file that plays, if the name alone leaves that open, as a folder of SB3 zips does. It is then the label.
    chosen_file: str | None = None
    #: The N of `NAME@N`: the agent then guides a search of that many simulations.
    simulations: int | None = None
    options: LoadOptions = field(default_factory=LoadOptions)
    #: The load options that have an effect on it.
    heeds: Collection[str] = ()
    #: The game that it was made for, if it says.
    game: Game | None = None
    #: The options that it does not say, for which `game` has only the defaults.
    missing_options: Collection[str] = ()
    #: Whether it comes with fourfold, so that a referee need not watch it.
    is_ours: bool = False
    #: The folder of a factory's file or package.
    code_folder: Path | None = None
    #: Whether that is also the folder that it runs in, as for a factory that a pattern matched.
    runs_in_its_folder: bool = False
    #: The folder from which a factory's module is imported: that of its file, or the one that holds its package.
    import_root: Path | None = None
    #: Whether that module was imported in the caller's process before.
    is_imported: bool = False

    def build(self, game: Game | None, seed: int | None) -> Agent:
        agent = self._make(game, checked_seed(seed))
        if self.simulations is None or self.name == "mcts":
            return agent
        from fourfold.agents.mcts.agent import SearchAgent

        if not hasattr(agent, "evaluate"):
            why = "a player follows one game, and has" if isinstance(agent, Players) else "it has"
            raise FourfoldError(f"{self.name} cannot guide a search: {why} no evaluate(observations, action_masks)")
        return SearchAgent(self._needed(game or getattr(agent, "game", None)), self.simulations, agent, seed)

    def checked(self, game: Game, seed: int | None) -> CheckedAgent:
        """Make the agent, wrapped so that its faults name it and the position."""
        agent: Actor = self.build(game, seed)
        return agent if isinstance(agent, CheckedAgent) else CheckedAgent(agent, self.label, game)

    def uses(self, option: str) -> bool:
        """Tell whether it was given a load option that has an effect on it."""
        if option == "sample" and self.simulations:  # The search chooses the action.
            return False
        return option in self.heeds and getattr(self.options, option) != getattr(LoadOptions, option)

    @abstractmethod
    def _make(self, game: Game | None, seed: int | None) -> Agent: ...

    def _needed(self, game: object) -> Game:
        if not isinstance(game, Game):
            raise FourfoldError(f"agent {self.name} needs a game: give one, as with --game quarto or --game uno-quatro")
        return game


class _Sb3Model(Protocol):
    def get_vec_normalize_env(self) -> Any: ...


#: A name, a path, a Stable-Baselines3 model, or an object or a class with `act` or `choose`.
AgentLike: TypeAlias = AnyPath | Actor | Player | type[Actor | Player] | _Sb3Model | AgentSpec
#: One agent, a list of agents, or names joined by commas.
Agents: TypeAlias = AgentLike | Sequence[AgentLike]


class _BuiltinSpec(AgentSpec):
    def _make(self, game: Game | None, seed: int | None) -> Agent:
        if self.name == "perfect":
            return self._needed(game).perfect_agent(seed)
        if self.name == "mcts":
            from fourfold.agents.mcts.agent import DEFAULT_SIMULATIONS, SearchAgent

            return SearchAgent(self._needed(game), self.simulations or DEFAULT_SIMULATIONS, None, seed)
        from fourfold.agents.scripted import ScriptedAgent

        return ScriptedAgent(self.name, self._needed(game), seed)


@dataclass(frozen=True, eq=False)
class ObjectSpec(AgentSpec):
    agent: Actor

    def _make(self, game: Game | None, seed: int | None) -> Agent:
        # Each match gets its own instances of a player.
        players: Players
        if isinstance(self.agent, Players):
            players = type(self.agent)(self.agent.make, self.name, self._needed(game), seed)
        elif is_player(self.agent):
            players = Players(partial(copy_of, self.agent), self.name, self._needed(game), seed)
        else:
            return cast(Agent, self.agent)
        players.game = self.game or players.game  # `CheckedAgent` refuses one that was made for other rules.
        return cast(Agent, players)


@dataclass(frozen=True, eq=False)
class _FactorySpec(AgentSpec):
    #: Called with the keywords `game` and `seed`.
    factory: Callable[..., Any]

    def _make(self, game: Game | None, seed: int | None) -> Agent:
        game = self._needed(game)
        agent = self.factory(game=game, seed=child_seed(None) if seed is None else seed)
        agent = Players(partial(self.factory, game=game), self.name, game, seed) if is_player(agent) else agent
        return cast(Agent, CheckedAgent(agent, self.name, game).agent)


class _PluginSpec(AgentSpec):
    """Any other name. A loader in the entry point group `fourfold.agents` may know it, or else gives None."""

    def _make(self, game: Game | None, seed: int | None) -> Agent:
        name = self.name
        for loader in entry_points(group="fourfold.agents"):
            if (agent := loader.load()(name, game, seed, self.options)) is not None:
                return cast(Agent, agent)
        if is_url(name) or re.search(r"\\|^.:/|^[^:]*[/.][^:]+$", name):
            raise no_such_model(name)
        raise FourfoldError(
            f"{unknown('agent', name, NAMES)} A model's file, a run folder or module:factory works too."
        )


def parse_agent(agent: AgentLike, options: LoadOptions | None = None) -> AgentSpec:
    """Tell what kind of agent is meant, and read its file if it has one. No code of the user's is run yet."""
    if isinstance(agent, AgentSpec):
        return agent
    if not isinstance(agent, str | os.PathLike):
        if isinstance(agent, type) and (hasattr(agent, "act") or hasattr(agent, "choose")):
            return _FactorySpec(partial(call_factory, agent), name=agent.__name__, label=agent.__name__)
        if not hasattr(agent, "act") and hasattr(agent, "get_vec_normalize_env") and not isinstance(agent, type):
            from fourfold_lab.models.loading import live_spec

            return live_spec(agent, options or LoadOptions())
        if not (callable(getattr(agent, "act", None)) or is_player(agent)):
            raise FourfoldError(
                f"an agent is a name, an SB3 model or an object with act or choose, not {quoted(agent)}"
            )
        game = own if isinstance(own := getattr(agent, "game", None), Game) else None
        name = label(agent)
        return ObjectSpec(cast(Actor, agent), name=name, label=name, game=game)
    name, simulations = split_simulations(os.fspath(agent))
    options = options or LoadOptions()
    spec: AgentSpec
    if name.lower() in NAMES and pretrained_version(name) is None:
        spec = _BuiltinSpec(name=name.lower(), is_ours=True)
    elif is_url(name):
        spec = _plugin_spec(name)
    elif is_factory(name):
        factory = Factory(name, "agent")
        spec = _FactorySpec(
            factory.call,
            name=name,
            code_folder=factory.own_folder,
            import_root=factory.code.folder,
            is_imported=factory.is_imported,
        )
    else:
        from fourfold_lab.models.loading import model_spec

        spec = model_spec(name, options) or _plugin_spec(name)
    own_label = with_simulations(spec.chosen_file, simulations) if spec.chosen_file else label(agent)
    return replace(spec, label=own_label, simulations=simulations, options=options)


def is_url(name: str) -> bool:
    """A `Path` keeps only one of a URL's two slashes. One letter before the colon is a drive."""
    return re.match(r"(?i)[a-z][a-z0-9+.-]+:/", name) is not None and not os.path.exists(name)  # noqa: PTH110


def no_such_model(name: str) -> FourfoldError:
    if is_url(name):
        return FourfoldError(f"{name} is a URL, and fourfold fetches nothing: download it first, and name the file")
    return FourfoldError(f"there is no checkpoint or run folder at {name}")


def _plugin_spec(name: str) -> AgentSpec:
    # A misspelt baseline is the caller's mistake, and must not count as an entrant's fault.
    is_misspelt = bool(get_close_matches(name, NAMES)) and not entry_points(group="fourfold.agents")
    return _PluginSpec(name=name, heeds=tuple(_USED_BY), is_ours=is_misspelt)


def agent_list(agents: Agents | None) -> list[Any]:
    if isinstance(agents, str) and not os.path.exists(agents):  # noqa: PTH110
        return [name.strip() for name in agents.split(",") if name.strip()]
    if agents is None:
        return []
    return list(agents) if isinstance(agents, list | tuple) else [agents]


def refuse_unused(options: LoadOptions, specs: Collection[AgentSpec]) -> None:
    for option, users in _USED_BY.items():
        is_given = getattr(options, option) != getattr(LoadOptions, option)
        if is_given and not any(spec.uses(option) for spec in specs):
            raise FourfoldError(f"--{option} has no effect here: it is for {users}")


def label(agent: AgentLike) -> str:
    """Return what reports call an agent."""
    if isinstance(agent, str | os.PathLike):
        return pinned(os.fspath(agent))
    own_name = agent.label if isinstance(agent, AgentSpec) else getattr(agent, "name", None)
    return own_name if isinstance(own_name, str) else getattr(agent, "__name__", type(agent).__name__)


def pinned(name: str, version: int | None = None) -> str:
    """Give a plain `pretrained` its version, by default the newest."""
    pinned_name = f"pretrained-v{PRETRAINED_VERSION if version is None else version}"
    return re.sub(r"^\s*pretrained(?=\s*$|@[0-9]+\s*$)", pinned_name, name, flags=re.IGNORECASE)


def pretrained_version(name: str) -> int | None:
    match = re.fullmatch(r"pretrained(?:-v([0-9]{1,6}))?(@[0-9]+)?", name.lower())
    return None if match is None else int(match[1] or PRETRAINED_VERSION)


def split_simulations(name: str) -> tuple[str, int | None]:
    """Split `NAME@N` into the name and the number of simulations. A file's own name may hold an `@` too."""
    base, at, number = name.strip().rpartition("@")
    is_file = os.path.exists(name) or (os.path.exists(f"{name}.zip") and not os.path.exists(base))  # noqa: PTH110
    if not at or is_file or re.search(r"[/\\]|\.[a-z]", number):
        return name.strip(), None
    if not re.fullmatch(r"-?[0-9]{1,18}", number):
        if is_url(name):
            return name.strip(), None
        raise FourfoldError(f"in {quoted(name)}, '@' must be followed by a number of simulations, as in mcts@1000")
    return base, whole_number("the number of simulations", int(number), 1, limits.MAX_SIMULATIONS)


def with_simulations(name: str, simulations: int | None) -> str:
    """Join what `split_simulations` splits."""
    return f"{name}@{simulations}" if simulations else name


class Entry(NamedTuple):
    """An agent in a list that may hold patterns."""

    agent: AgentLike
    #: For a factory that a pattern matched, the part of its path that the pattern leaves open.
    label: str
    is_matched: bool = False

    @classmethod
    def of(cls, agent: AgentLike) -> "Entry":
        return cls(agent, label(agent))

    @property
    def is_named(self) -> bool:
        """Whether it is a name or a path, and not an object."""
        return isinstance(self.agent, str | os.PathLike)


class Missing(NamedTuple):
    """A folder that a pattern such as `class/*/agent.py:make` looked into, and found nothing in."""

    folder: str
    #: The rest of the pattern, such as `agent.py`.
    file: str


def matching_agents(agents: Agents | None) -> list[Entry]:
    """Replace each pattern, such as `runs/a-*`, `runs/a-*@100` or `class/*/agent.py:make`, by all that match it."""
    entries = [entry for agent in agent_list(agents) for entry in _entries_of(agent)]
    if len(entries) > limits.MAX_ENTRANTS:
        raise FourfoldError(f"at most {limits.MAX_ENTRANTS} agents can take part, not {len(entries):,}")
    return entries


def _pattern_in(agent: AgentLike) -> str | None:
    """Return the pattern of paths in an agent's name, without any `:factory` or `@N`, if it has one."""
    if not isinstance(agent, str | os.PathLike):
        return None
    name, _ = split_simulations(os.path.expanduser(agent))  # noqa: PTH111
    path = name.rpartition(":")[0] if is_factory(name) else name
    is_pattern = glob.has_magic(path) and not is_url(name) and not os.path.exists(path)  # noqa: PTH110
    return path if is_pattern else None


def _entries_of(agent: Any) -> list[Entry]:
    pattern = _pattern_in(agent)
    if pattern is None:
        return [Entry.of(agent)]
    name, simulations = split_simulations(os.path.expanduser(agent))  # noqa: PTH111
    if not (paths := sorted(glob.glob(pattern))):  # noqa: PTH207
        raise FourfoldError(f"the pattern {quoted(pattern, 200)} matches no run or file")

    factory = name.removeprefix(pattern)
    entries = []
    for path in paths:
        short = _open_parts(path, pattern) if factory else path
        if short in NAMES:  # A folder named `careful` must not look like the baseline.
            short += "/"
        if not factory and (path.lower() in NAMES or pretrained_version(path) is not None):
            path = f"./{path}"  # Nor may it play as the baseline.
        matched = with_simulations(path + factory, simulations)
        entries.append(Entry(matched, with_simulations(short, simulations), is_matched=True))
    return entries


def _open_parts(path: str, pattern: str) -> str:
    pairs = zip(Path(path).parts, Path(pattern).parts, strict=True)
    return "/".join(part for part, asked in pairs if part != asked)


def missing_from(*lists: Agents | None) -> tuple[Missing, ...]:
    """Return the folders that the patterns in some lists of agents looked into, and that none of them matched in."""
    patterns = [Path(text) for agents in lists for agent in agent_list(agents) if (text := _pattern_in(agent))]
    fruitful = {folder for pattern in patterns for match in _matches(pattern) for folder in (match, *match.parents)}
    missing: dict[Path, Missing] = {}
    for pattern in patterns:
        for outer in reversed(pattern.parents):
            for folder in _matches(outer):
                is_new = missing.keys().isdisjoint([folder, *folder.parents])
                if folder.is_dir() and folder not in fruitful and is_new and folder.name != "__pycache__":
                    missing[folder] = Missing(str(folder), str(pattern.relative_to(outer)))
    return tuple(missing.values())


def _matches(pattern: Path) -> list[Path]:
    """Unlike `Path.glob`, this passes over hidden folders, as `_entries_of` does."""
    return [Path(path) for path in sorted(glob.glob(str(pattern)))]  # noqa: PTH207


def distinct_agents(agents: Agents) -> list[Entry]:
    """Return all that the agents match, each once however its path is spelt."""
    found: dict[object, Entry] = {}
    for entry in matching_agents(agents):
        if isinstance(entry.agent, str | os.PathLike):
            name, simulations = split_simulations(os.fspath(entry.agent))
            found[os.path.realpath(name), simulations] = entry
        else:
            found[id(entry.agent)] = entry
    return list(found.values())
