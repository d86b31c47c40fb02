"""The one decorator through which all code is compiled, and the disk cache behind it.

numba's own cache misses edits to a callee in another file, never hits for closures, fails where no folder is
writable, and can mix up entries when processes fill it together. Here a function's name carries a digest of all
that it depends on, each compiled version has a file of its own, and a cache that cannot be used is passed over.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import serialize
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from (fourfold\w*)((?:\.\w+)+) import (?:\(([^)]*)\)|(.*))", re.MULTILINE)


def compiled(function: Function) -> Function:
    """Compile a function that allocates no arrays, which spares it all reference counting."""
    return _compile(function, _nrt=False)


def inlined(function: Function) -> Function:
    """Like `compiled`, and always merged into its callers, so that their loops can be vectorised."""
    return _compile(function, _nrt=False, forceinline=True)


def entry_point(function: Callable[..., Any], *example: Any) -> Callable[..., Any]:
    """Compile for arguments like `example` and return a call that skips the type check. Callers own the types."""
    dispatcher = cast(Any, function)
    return cast(Callable[..., Any], dispatcher.compile(tuple(numba.typeof(value) for value in example)))


def _compile(function: Function, **options: bool) -> Function:
    function.__qualname__ = f"{function.__name__}_{_digest(function)}"
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    with contextlib.suppress(RuntimeError, OSError):  # No folder is writable.
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def _digest(function: Callable[..., Any]) -> str:
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    names = [getattr(value, "__qualname__", None) or repr(value) for value in captured]
    sources = _sources_digest(Path(function.__code__.co_filename))
    return _hash(repr((sources, function.__qualname__, names, numba.__version__, numba.config.BOUNDSCHECK)).encode())


@functools.cache
def _sources_digest(path: Path) -> str:
    """Digest a file and every project file that it imports at the top, directly or not."""
    found, waiting = {path}, [path]
    while waiting:
        imported = set(_read(waiting.pop())[1]) - found
        found |= imported
        waiting += imported
    return _hash("".join(sorted(_read(file)[0] for file in found)).encode())


@functools.cache
def _read(path: Path) -> tuple[str, list[Path]]:
    """Return a file's digest and the project files that it imports."""
    if not path.is_file():
        return "", []
    source = path.read_bytes()
    imported = []
    for package, module, wrapped_names, names in _IMPORT.findall(source):
        own_package = [parent for parent in path.parents if parent.name == package.decode()]
        stem = (own_package[0] if own_package else _PACKAGE).joinpath(*module.decode().split("."))
        submodules = [stem / name for name in re.findall(r"\w+", (wrapped_names or names).decode())]
        imported += [file.with_suffix(".py") for file in (submodules if stem.is_dir() else [stem])]
    return _hash(source), imported


def _hash(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CacheFiles(Path(self._cache_path), self._impl.filename_base)

    def _index_key(self, signature: Any, codegen: Any) -> str:
        return _hash(repr((signature, codegen.magic_tuple())).encode())

    def save_overload(self, signature: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # A full disk costs only the next start's time.
            super().save_overload(signature, data)


class _CacheFiles:
    """One file for each compiled version, written whole or not at all."""

    def __init__(self, folder: Path, stem: str) -> None:
        self._folder, self._stem = folder, stem

    def _path(self, key: str) -> Path:
        return self._folder / f"{self._stem}.{key}.nbc"

    def load(self, key: str) -> Any:
        try:
            return pickle.loads(self._path(key).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def save(self, key: str, data: Any) -> None:
        partial = self._path(f"{key}.{os.urandom(6).hex()}")
        try:
            partial.write_bytes(serialize.dumps(data))
            partial.replace(self._path(key))
        finally:
            partial.unlink(missing_ok=True)

    def flush(self) -> None:
        """Nothing is indexed, so there is nothing to forget."""
