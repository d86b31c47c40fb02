"""Finds where the code of two users' folders cannot share a process, since Python has one module for each name."""

import ast
import functools
import importlib.machinery
import pkgutil
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fourfold.core.errors import AgentError


class ClashError(AgentError):
    """A user's code would get something of another's in this process."""


@dataclass(frozen=True)
class UserCode:
    #: What errors call it.
    name: str = field(compare=False)
    #: Where its helpers lie.
    folder: Path
    #: The top-level modules that it asks for by name.
    imports: frozenset[str] = frozenset()
    #: The name of its own file, which is no helper.
    stem: str = ""
    #: The entries that it has added to Python's path.
    paths: tuple[str, ...] = field(default=(), compare=False)


def refuse_clashes(codes: Sequence[UserCode]) -> None:
    """Raise unless a plain `import` gives each of these its own helpers, now and in the middle of a game."""
    for code in codes:
        for helper in sorted(helpers_of(code)):
            own = location(helper, _own_path(code))
            given = imported_location(helper)
            if given is None or given == own:
                continue
            if own is not None:
                raise ClashError(
                    f"{code.name} has its own {own}, but this process takes {helper} from {given}. Rename one of them"
                )
            if any(_holds(other, given) and not _holds(other, code.folder) for other in codes):
                raise ClashError(f"{code.name} has no module {helper} beside it, and would get another's, {given}")


def helpers_of(code: UserCode) -> set[str]:
    """Return the modules that some code may import, itself or through its helpers. Libraries are left out."""
    # A pickle names its modules where no reading can find them, so any that are loaded count too.
    loaded = {module.name for module in pkgutil.iter_modules([str(code.folder)]) if module.name in sys.modules}
    waiting = set(code.imports) | {name for name in loaded - {code.stem} if not is_library(name)}
    found: set[str] = set()
    while waiting:
        name = waiting.pop()
        if name in found or (is_library(name) and not _hides_library(code, name)):
            continue
        found.add(name)
        for file in _files_at(location(name, _own_path(code))):
            waiting |= imports_in(file.read_bytes())
    return found


def _hides_library(code: UserCode, name: str) -> bool:
    """Tell whether the code, run as a script, would get a module of its own for this name."""
    own = location(name, [str(code.folder)])
    if own is None or name == code.stem or name in sys.builtin_module_names or is_installed(own):
        return False
    return own.is_file() or (own / "__init__.py").is_file()


@functools.cache
def imports_in(source: bytes) -> frozenset[str]:
    """Return the top-level modules that a file names, inside its functions too."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # Python says so when the file is run.
        return frozenset()
    return frozenset(name.partition(".")[0] for node in ast.walk(tree) for name in _imported_by(node)) - {""}


def _imported_by(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Import(names=aliases):
            yield from (alias.name for alias in aliases)
        case ast.ImportFrom(module=str(name), level=0):
            yield name
        case ast.Call(func=function, args=[ast.Constant(value=str(name)), *_]):
            if ast.unparse(function).endswith(("import_module", "__import__")):
                yield name


def is_library(name: str) -> bool:
    if name in (*sys.stdlib_module_names, "__main__", "fourfold", "fourfold_lab"):
        return True
    given = imported_location(name)
    return given is not None and is_installed(given)


def is_installed(file: Path) -> bool:
    is_in_packages = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return is_in_packages or file.is_relative_to(Path(sysconfig.get_path("stdlib")).resolve())


def imported_location(name: str) -> Path | None:
    """Return the file, or a package's folder, that `import name` gives in this process."""
    if name not in sys.modules:
        return location(name, sys.path)
    module = sys.modules[name]
    places = [*getattr(module, "__path__", ()), getattr(module, "__file__", None)]
    return Path(places[0]).resolve() if places[0] else None


def location(name: str, search_path: Sequence[str]) -> Path | None:
    """Return the file, or a package's folder, of a top-level module in some folders."""
    spec = importlib.machinery.PathFinder.find_spec(name, search_path)
    if spec is None:
        return None
    # A package without __init__.py would look its folders up on `sys.path` again.
    if spec.origin is None:
        return next(Path(entry, name).resolve() for entry in search_path if Path(entry, name).is_dir())
    file = Path(spec.origin).resolve()
    return file.parent if spec.submodule_search_locations else file


def _own_path(code: UserCode) -> list[str]:
    """Return the code's folder, those that it has put on Python's path, and others on that path that lie inside it."""
    inside = [entry for entry in sys.path if _holds(code, Path(entry).resolve())]
    return [str(code.folder), *code.paths, *inside]


def _holds(code: UserCode, path: Path) -> bool:
    return path.is_relative_to(code.folder)


def _files_at(place: Path | None) -> list[Path]:
    if place is None:
        return []
    return sorted(place.rglob("*.py")) if place.is_dir() else [place]
