"""Runs users' code in this process, where it shares the modules, the search path and the current folder."""

import hashlib
import importlib
import importlib.util
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType

import cloudpickle

from fourfold.agents.clashes import ClashError, UserCode, helpers_of, imported_location, is_library, refuse_clashes


@dataclass
class _Loaded:
    """What users' code has done to this process."""

    #: Each code that has run, and the same with the paths that it has added since.
    codes: dict[UserCode, UserCode] = field(default_factory=dict)
    #: The folder that a code has made the current one: at any time, and while it was imported.
    moved_to: dict[UserCode, Path] = field(default_factory=dict)
    imported_in: dict[UserCode, Path] = field(default_factory=dict)
    #: Each file's module, by the file and its text.
    modules: dict[tuple[Path, bytes], ModuleType] = field(default_factory=dict)


_loaded = _Loaded()
_lock = threading.RLock()


def added_paths() -> list[str]:
    """Return the entries of `sys.path` that are there for users' code alone."""
    return [entry for code in list(_loaded.codes.values()) for entry in code.paths]


@contextmanager
def importing(code: UserCode) -> Iterator[None]:
    """As `running`. Code that changed the current folder on its first import is taken there again."""
    with running(code):
        if code in _loaded.imported_in:
            os.chdir(_loaded.imported_in[code])
        before = Path.cwd()
        yield
        if Path.cwd() != before:
            _loaded.imported_in[code] = Path.cwd()


@contextmanager
def running(code: UserCode) -> Iterator[None]:
    """Let a block run some code, which may import its helpers. If that clashes with other code, it is undone."""
    with _lock:
        search_path = sys.path.copy()
        modules = set(sys.modules)
        folder = Path.cwd()
        is_new = code not in _loaded.codes
        code = _loaded.codes.get(code, code)
        others = [other for other in _loaded.codes.values() if other != code]
        if str(code.folder) not in sys.path:
            sys.path.append(str(code.folder))  # Last, so that no file of a user's takes the place of a library.
        try:
            if is_new:
                importlib.invalidate_caches()
                refuse_clashes([code, *others])
            try:
                yield
            finally:  # It may have added to the path, and have failed only for a helper that is not its own.
                added = [entry for entry in sys.path if entry not in search_path]
                code = replace(code, paths=(*code.paths, *added))
                if is_new or added:
                    refuse_clashes([code, *others])
            if Path.cwd() != folder:
                _claim_current_folder(code)
        except BaseException:
            _forget(code, sys.modules.keys() - modules)
            sys.path[:] = search_path
            os.chdir(folder)
            raise
        _loaded.codes[code] = code


def _forget(code: UserCode, new_modules: set[str]) -> None:
    """Drop the code's own module and its helpers, which may hold what they took from another's."""
    helpers = helpers_of(code)
    for name in new_modules:
        if name.partition(".")[0] in helpers or sys.modules[name] in _loaded.modules.values():
            del sys.modules[name]


def _claim_current_folder(code: UserCode) -> None:
    for other, theirs in _loaded.moved_to.items():
        if other != code and theirs != Path.cwd():
            raise ClashError(
                f"{code.name} and {other.name} each change the current folder, and a process has only one. "
                "Open files relative to __file__"
            )
    _loaded.moved_to[code] = Path.cwd()


def module_of(file: Path, source: bytes) -> ModuleType:
    """Run a file, once for each text that it has had. Its name is its stem, unless that means another module."""
    earlier = _loaded.modules.get((file, source))
    if earlier is not None and sys.modules.get(earlier.__name__) is earlier:
        return earlier
    has_own_name = not is_library(file.stem) and imported_location(file.stem) in (None, file)
    name = file.stem if has_own_name else f"{file.stem}_{hashlib.sha256(bytes(file)).hexdigest()[:8]}"
    if name in sys.modules and sys.modules[name] not in _loaded.modules.values():
        return sys.modules[name]  # The caller has imported it.

    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        with known_by_its_stem(module):
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    if not has_own_name:  # No worker could import it by that name.
        cloudpickle.register_pickle_by_value(module)
    _loaded.modules = {key: other for key, other in _loaded.modules.items() if key[0] != file}
    _loaded.modules[file, source] = module
    return module


@contextmanager
def known_by_its_stem(module: ModuleType) -> Iterator[None]:
    """Weights that were pickled with a class of `agent.py` name the module `agent`, whatever it is called here."""
    stem = Path(module.__file__ or "").stem
    if stem == module.__name__ or is_library(stem):
        yield
        return
    with _lock:
        other = sys.modules.get(stem)
        sys.modules[stem] = module
        try:
            yield
        finally:
            del sys.modules[stem]
            if other is not None:
                sys.modules[stem] = other
