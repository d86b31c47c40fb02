"""Runs a user's `module:factory`. Each folder has its own modules, even where two folders use the same names."""

import builtins
import functools
import importlib.util
import os
import pkgutil
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from fourfold.core.errors import AgentError, failing_as, unknown

#: A folder, and the package in it that was named, if one was.
_Key = tuple[Path, str]
_FACTORY = re.compile(r"([^\W\d][\w.]*|.+\.py):[^\W\d][\w.]*")


def is_factory(name: str) -> bool:
    """Tell whether a name is `module:factory` or `path/file.py:factory`, and no file's."""
    return _FACTORY.fullmatch(name) is not None and not any(map(os.path.exists, (name, f"{name}.zip")))


class Factory:
    """A user's function or class. It holds the text of a module that is one file, for a worker that lacks the file."""

    def __init__(self, name: str, kind: str) -> None:
        self._subject = f"{kind} {name}"
        self._module, _, self._attributes = name.rpartition(":")
        with failing_as(f"{self._subject} could not be imported:", AgentError):
            self._file = Path(self._module).expanduser().resolve() if name.count(".py:") else _file_of(self._module)
            self._source = self._file.read_bytes() if self._file else b""
        # Two packages in the current folder may be two users', so each has its modules apart.
        self._folder = (
            (self._file.parent, "") if self._file else (Path.cwd(), self._module.rpartition(".")[0] or self._module)
        )

    def call(self, **arguments: object) -> Any:
        """Call it with the arguments in order. Their names are for errors."""
        with (folder := user_folder(*self._folder)).entered():
            with failing_as(f"{self._subject} could not be imported:", AgentError):
                found: Any = (
                    folder.run(self._file, self._source) if self._file else importlib.import_module(self._module)
                )
            for attribute in self._attributes.split("."):
                if not hasattr(found, attribute):
                    known = [key for key in dir(found) if not key.startswith("_") and callable(getattr(found, key))]
                    raise unknown(f"factory in {self._module}:", attribute, known[:30])
                found = getattr(found, attribute)
            with failing_as(f"{self._subject} was called with ({', '.join(arguments)}), and raised", AgentError):
                return call_factory(found, **arguments)


def call_factory(factory: Any, **arguments: object) -> Any:
    """A class without an `__init__` of its own takes no arguments."""
    return factory() if factory.__init__ is object.__init__ else factory(*arguments.values())


def _file_of(module: str) -> Path | None:
    """Find a user's module that is one file, on Python's path or else in the current folder."""
    added = {entry for folder in _FOLDERS.values() for entry in folder.entries}
    search_path = [*(entry for entry in sys.path if entry not in added), str(Path.cwd())]
    importlib.invalidate_caches()
    file = None if _is_library(module) or "." in module else _origin(module, search_path)
    return file if file and file.name == f"{module}.py" else None


def _origin(name: str, search_path: list[str]) -> Path | None:
    spec = PathFinder.find_spec(name, search_path)
    return Path(spec.origin).resolve() if spec and spec.origin else None


@functools.cache
def _is_library(name: str) -> bool:
    """No file of a user's takes the place of a library, since fourfold and the other agents use those too."""
    installed = [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    return name in (*sys.stdlib_module_names, "__main__", "fourfold", "fourfold_lab") or bool(_origin(name, installed))


class UserFolder:
    """The modules of one folder. While it is entered, no other such folder's can be imported.

    At other times its modules are in `sys.modules` as usual, unless one of their names is used elsewhere too.
    """

    def __init__(self, path: Path, package: str) -> None:
        self.key = path, package
        #: What it has on `sys.path`: itself, and whatever its code has put there.
        self.path, self.entries = path, [] if str(path) in sys.path else [str(path)]
        self.names: set[str] = set()
        self.clashes = False
        self._modules: dict[str, ModuleType] = {}
        self._hidden: dict[str, ModuleType] = {}
        self._sources: dict[Path, bytes] = {}
        #: `sys.path` and the names in `sys.modules` as they were before `show`; None after `withdraw`.
        self._before: tuple[list[str], set[str]] | None = None
        for module in pkgutil.iter_modules([str(path)]):
            if not _is_library(module.name):
                self._claim(module.name)

    @contextmanager
    def entered(self) -> Iterator[None]:
        if _ENTERED[-1:] == [self]:
            yield
            return
        with _LOCK:
            _arrange([*_ENTERED, self])
            try:
                yield
            finally:
                _arrange(_ENTERED[:-1])

    def run(self, file: Path, source: bytes) -> ModuleType:
        """Return a file's module. If its text has changed, all of the folder's modules are run again."""
        name = f"{file.stem}_" if _is_library(file.stem) else file.stem
        self._claim(name)
        if self._sources.setdefault(file, source) != source:
            self.withdraw()
            self._modules, self._sources[file] = {}, source
            self.show()
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, file)
            assert spec is not None
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            try:
                exec(compile(source, file, "exec", dont_inherit=True), _with_own_imports(module, self.key))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        """Answer Python's imports while entered, ahead of `sys.path`."""
        top = name.partition(".")[0]
        if self._before is None or _is_library(top) or (path is not None and top not in self.names):
            return None
        added = [entry for entry in sys.path if entry not in self._before[0]]
        if (spec := PathFinder.find_spec(name, path or [*added, str(self.path)])) is None:
            return None
        self._claim(top)
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, self.key)
        return spec if spec.origin else None  # A folder without __init__.py yields to any module of its name.

    def show(self) -> None:
        shadowed = {name for name in self.names & sys.modules.keys() if self._is_shadowed(name)}
        self._hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] in shadowed}
        self._before = sys.path.copy(), set(sys.modules)
        sys.modules.update(self._modules)
        sys.path += self.entries

    def withdraw(self) -> None:
        if self._before is None:
            return
        (search_path, loaded), self._before = self._before, None
        own = [name for name in sys.modules.keys() - loaded if name.split(".")[0] in self.names]
        self._modules = {name: sys.modules.pop(name) for name in own}
        sys.modules.update(self._hidden)
        if _ENTERED:
            self.entries = [entry for entry in sys.path if entry not in search_path]
        sys.path[:] = [entry for entry in sys.path if entry not in self.entries]

    def _claim(self, name: str) -> None:
        if name not in self.names:
            others = [folder for folder in _FOLDERS.values() if name in folder.names]
            for folder in [self, *others] if others or self._is_shadowed(name) else ():
                folder.clashes = True
            self.names.add(name)

    def _is_shadowed(self, name: str) -> bool:
        """Tell whether a plain import of this name would give another module than this folder's."""
        file = getattr(sys.modules[name], "__file__", None) if name in sys.modules else _origin(name, sys.path)
        own = _origin(name, [str(self.path), *self.entries])
        return file is not None and own is not None and Path(file).resolve() != own


_FOLDERS: dict[_Key, UserFolder] = {}
#: The folders that are entered, the innermost last.
_ENTERED: list[UserFolder] = []
_LOCK = threading.RLock()


def user_folder(path: Path, package: str = "") -> UserFolder:
    if (path, package) not in _FOLDERS:
        _FOLDERS[path, package] = UserFolder(path, package)
    return _FOLDERS[path, package]


def own_modules(method: object) -> AbstractContextManager[None]:
    """Enter the folder of a user's method if it clashes, so that `pickle` and `importlib` find its modules too."""
    folder = _FOLDERS.get(getattr(method, "__builtins__", {}).get("__user_folder__", ()))
    return folder.entered() if folder and folder.clashes else nullcontext()


def _arrange(entered: list[UserFolder]) -> None:
    """Show just the innermost of the entered folders, or with none entered, all that do not clash."""
    for folder in _FOLDERS.values():
        folder.withdraw()
    sys.meta_path[:] = [*entered[-1:], *(finder for finder in sys.meta_path if not isinstance(finder, UserFolder))]
    _ENTERED[:] = entered
    for folder in entered[-1:] or [folder for folder in _FOLDERS.values() if not folder.clashes]:
        folder.show()


class _Loader(SourceFileLoader):
    def __init__(self, name: str, file: str, folder: _Key) -> None:
        super().__init__(name, file)
        self._folder = folder

    def exec_module(self, module: ModuleType) -> None:
        _with_own_imports(module, self._folder)
        super().exec_module(module)


def _with_own_imports(module: ModuleType, folder: _Key) -> dict[str, Any]:
    """Make a module's `import` statements enter its folder, even those that run in the middle of a game."""

    def own_import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if not level and _is_library(name.partition(".")[0]):
            return __import__(name, globals, locals, fromlist)
        with user_folder(*folder).entered():
            return __import__(name, globals, locals, fromlist, level)

    vars(module)["__builtins__"] = {**vars(builtins), "__import__": own_import, "__user_folder__": folder}
    return vars(module)
