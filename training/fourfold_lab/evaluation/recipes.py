"""How an agent gets to a worker that may share no disk with the caller."""

from __future__ import annotations

import contextlib
import os
import pickle
import sys
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from fourfold.agents.checks import error_text
from fourfold.agents.names import NAMES, label, make_agent, split_budget
from fourfold.core.agent import LoadOptions
from fourfold.core.errors import AgentError, FourfoldError
from fourfold.core.game import Game
from fourfold.core.limits import MAX_CHECKPOINT_BYTES
from fourfold_lab.files import read_bytes
from fourfold_lab.models.loading import pretrained_path, stored_path
from fourfold_lab.parallel.jobs import SharedBytes


@dataclass(frozen=True)
class Named:
    """An agent that a worker makes from its name, in the caller's folder if the worker has that too."""

    key: str
    name: str
    folder: str

    def build(self, game: Game, seed: int, options: LoadOptions) -> Any:
        with contextlib.chdir(self.folder if Path(self.folder).is_dir() else os.curdir):
            return make_agent(self.name, game, seed, options)


@dataclass(frozen=True)
class FromModule(Named):
    """A user's factory in a single file, whose source goes along for workers that lack it."""

    path: str
    source: SharedBytes
    #: The factory, and any number of simulations.
    after_colon: str

    def build(self, game: Game, seed: int, options: LoadOptions) -> Any:
        path = Path(self.path)
        if path.is_file() and path.read_bytes() == self.source.data:
            if str(path.parent) not in sys.path:
                sys.path.append(str(path.parent))
            return super().build(game, seed, options)
        return _from_copy(self.source, path.name, f":{self.after_colon}", game, seed, options)


@dataclass(frozen=True)
class Stored:
    """A checkpoint or an SB3 zip, which goes along whole."""

    key: str
    file_name: str
    contents: SharedBytes
    simulations: int | None

    def build(self, game: Game, seed: int, options: LoadOptions) -> Any:
        budget = f"@{self.simulations}" if self.simulations else ""
        return _from_copy(self.contents, self.file_name, budget, game, seed, options)


@dataclass(frozen=True)
class Pickled:
    """An agent that was given as an object."""

    key: str
    name: str
    contents: SharedBytes

    def build(self, game: Game, seed: int, options: LoadOptions) -> Any:
        try:
            return pickle.loads(self.contents.data)
        except Exception as error:
            raise AgentError(f"a worker could not load agent {self.name}: {error_text(error)}") from error


Recipe = Named | Stored | Pickled


def recipe_for(agent: Any, game: Game) -> Recipe:
    """Describe an agent that has already been made here. Recipes with one `key` stand for one and the same agent."""
    if not isinstance(agent, str | os.PathLike):
        return _pickled(agent)
    key, name = uuid.uuid4().hex, os.fspath(agent)
    base, simulations = split_budget(name)
    if path := _stored_file(base, game):
        contents = SharedBytes(read_bytes(path, "checkpoint", MAX_CHECKPOINT_BYTES))
        return Stored(key, f"agent{path.suffix}", contents, simulations)
    module, _, after_colon = name.strip().rpartition(":")
    if path := _module_file(module):
        return FromModule(key, name, str(Path.cwd()), str(path), SharedBytes(path.read_bytes()), after_colon)
    return Named(key, name, str(Path.cwd()))


def _pickled(agent: Any) -> Pickled:
    try:
        contents = SharedBytes(cloudpickle.dumps(agent))
    except Exception as error:
        raise AgentError(
            f"agent {label(agent)} cannot be sent to workers ({error_text(error)}); name it as module:factory instead"
        ) from error
    return Pickled(f"{contents.digest}-{id(agent)}", label(agent), contents)


def _stored_file(name: str, game: Game) -> Path | None:
    if name.lower() in NAMES:
        return pretrained_path(game) if name.lower() == "pretrained" else None
    try:
        return stored_path(name)
    except FourfoldError:  # Another package's loader knows the name.
        return None


def _module_file(module: str) -> Path | None:
    """Return the file of an imported module, unless it belongs to a package."""
    name = Path(module).stem if module.endswith(".py") else module
    file = None if "." in name else getattr(sys.modules.get(name), "__file__", None)
    return Path(file).absolute() if file and Path(file).name == f"{name}.py" else None


def _from_copy(contents: SharedBytes, file_name: str, ending: str, game: Game, seed: int, options: LoadOptions) -> Any:
    with tempfile.TemporaryDirectory(prefix="fourfold-") as folder:
        path = Path(folder, file_name)
        path.write_bytes(contents.data)
        sys.path.insert(0, place := str(path.resolve().parent))  # Before any other module of that name.
        try:
            return make_agent(f"{path}{ending}", game, seed, options)
        finally:
            sys.path.remove(place)
