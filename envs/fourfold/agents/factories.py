"""Finds and calls a user's `module:factory`."""

import importlib
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from fourfold.agents.clashes import UserCode, imported_location, imports_in, is_library, location
from fourfold.agents.user_code import added_paths, importing, known_by_its_stem, module_of, running
from fourfold.core.errors import AgentError, failing_as, unknown

_FACTORY = re.compile(r"([^\W\d][\w.]*|.+\.py):[^\W\d][\w.]*")


def is_factory(name: str) -> bool:
    """Tell whether a name is `module:factory` or `path/file.py:factory`, and no file's."""
    return _FACTORY.fullmatch(name) is not None and not any(map(os.path.exists, (name, f"{name}.zip")))


class Factory:
    """A user's function or class. It holds the text of a module that is one file, for a worker that lacks the file."""

    def __init__(self, name: str, kind: str) -> None:
        self._subject = f"{kind} {name}"
        self._module, _, self._attributes = name.rpartition(":")
        with self._import_errors():
            self._file = _file_of(self._module)
            self._source = self._file.read_bytes() if self._file else b""
        if self._file:
            self.code = UserCode(self._module, self._file.parent, imports_in(self._source), self._file.stem)
        else:
            package = self._module.partition(".")[0]
            self.code = UserCode(self._module, Path.cwd().resolve(), frozenset([package]))

    @property
    def own_folder(self) -> Path | None:
        """The folder of its file or package, or None if it is installed."""
        if self._file:
            return self._file.parent
        module = self.code.folder.joinpath(*self._module.split("."))
        if module.is_dir():
            return module
        return module.parent if module.with_suffix(".py").is_file() else None

    @property
    def is_imported(self) -> bool:
        """Whether this process has its module, which the caller may then have changed."""
        if self._file is None:
            return self._module in sys.modules
        return self._file.stem in sys.modules and imported_location(self._file.stem) == self._file

    def call(self, **arguments: object) -> Any:
        """Call it with the arguments in order. Their names are for errors."""
        with importing(self.code), self._import_errors():
            module = module_of(self._file, self._source) if self._file else importlib.import_module(self._module)
        factory = self._found_in(module)
        problem = f"{self._subject} was called with ({', '.join(arguments)}), and raised"
        with running(self.code), failing_as(problem, AgentError):
            if self._file is None:
                return call_factory(factory, **arguments)
            with known_by_its_stem(module):
                return call_factory(factory, **arguments)

    def _import_errors(self) -> Any:
        return failing_as(f"{self._subject} could not be imported:", AgentError)

    def _found_in(self, module: ModuleType) -> Any:
        found: Any = module
        for attribute in self._attributes.split("."):
            if not hasattr(found, attribute):
                known = [key for key in dir(found) if not key.startswith("_") and callable(getattr(found, key))]
                raise unknown(f"factory in {self._module}:", attribute, known[:30])
            found = getattr(found, attribute)
        return found


def call_factory(factory: Any, **arguments: object) -> Any:
    """A class without an `__init__` of its own takes no arguments."""
    return factory() if factory.__init__ is object.__init__ else factory(*arguments.values())


def _file_of(module: str) -> Path | None:
    """Find a user's module that is one file: by its path, on Python's path, or in the current folder."""
    if module.endswith(".py"):
        return Path(module).expanduser().resolve()
    if "." in module or is_library(module):
        return None
    search_path = [entry for entry in sys.path if entry not in added_paths()]
    importlib.invalidate_caches()
    file = location(module, [*search_path, str(Path.cwd())])
    return file if file and file.suffix == ".py" else None
