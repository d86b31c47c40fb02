"""How an agent gets to a worker that may share no disk with the caller."""

from __future__ import annotations

import contextlib
import os
import pickle
import sys
import tempfile
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from fourfold.agents.names import is_builtin, label, make_agent, split_budget
from fourfold.core.agent import LoadOptions
from fourfold.core.errors import AgentError, FourfoldError, error_text
from fourfold.core.game import Game
from fourfold.core.limits import MAX_CHECKPOINT_BYTES
from fourfold_lab.files import read_bytes
from fourfold_lab.models.loading import model_path
from fourfold_lab.parallel.jobs import SharedBytes


class SentFile(NamedTuple):
    path: Path
    contents: SharedBytes

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> SentFile:
        return cls(Path(path).absolute(), SharedBytes(read_bytes(Path(path), "file", MAX_CHECKPOINT_BYTES)))

    def on_disk(self, spare_folder: str) -> Path:
        """Return the file itself if this machine has it unchanged, so that its neighbours are found, or else a copy."""
        with contextlib.suppress(OSError):
            if self.path.read_bytes() == self.contents.data:
                return self.path
        (copy := Path(spare_folder, self.path.name)).write_bytes(self.contents.data)
        return copy


@dataclass(frozen=True)
class Recipe:
    """Recipes with one `key` stand for one and the same agent."""

    #: The agent's name. With a `file`, only what follows that, such as `@100` or `:factory`.
    name: str
    #: A model's file, or a user's module.
    file: SentFile | None = None
    vecnormalize: SentFile | None = None
    #: An agent that was given as an object.
    pickled: SharedBytes | None = None
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    def build(self, game: Game, seed: int, options: LoadOptions) -> Any:
        if self.pickled:
            try:
                return pickle.loads(self.pickled.data)
            except Exception as error:
                raise AgentError(f"a worker could not load agent {self.name}: {error_text(error)}") from error
        with tempfile.TemporaryDirectory(prefix="fourfold-") as folder:
            if self.vecnormalize:
                options = replace(options, vecnormalize=self.vecnormalize.on_disk(folder))
            sys.path.insert(0, folder)  # A module's copy comes before any other of that name.
            try:
                return make_agent(f"{self.file.on_disk(folder) if self.file else ''}{self.name}", game, seed, options)
            finally:
                sys.path.remove(folder)


def recipe_for(agent: Any, options: LoadOptions) -> Recipe:
    """Describe an agent that has already been made here."""
    if not isinstance(agent, str | os.PathLike):
        try:
            pickled = SharedBytes(cloudpickle.dumps(agent))
        except Exception as error:
            problem = f"agent {label(agent)} cannot be sent to workers ({error_text(error)})"
            raise AgentError(f"{problem}; name it as module:factory instead") from error
        return Recipe(label(agent), pickled=pickled, key=f"{pickled.digest}-{id(agent)}")
    name = os.fspath(agent).strip()
    base = split_budget(name)[0]
    with contextlib.suppress(FourfoldError):  # Another package's loader knows the name.
        if not is_builtin(base) and (path := model_path(base, None)):
            statistics = options.vecnormalize if path.suffix.lower() == ".zip" else None
            return Recipe(
                name.removeprefix(base), SentFile.read(path), SentFile.read(statistics) if statistics else None
            )
    module = base.rpartition(":")[0]
    stem = Path(module).stem if module.endswith(".py") else module
    file = getattr(sys.modules.get(stem), "__file__", None)
    if file and Path(file).name == f"{stem}.py":  # A module inside a package cannot go alone.
        return Recipe(name.removeprefix(module), SentFile.read(file))
    return Recipe(name)
