"""The disk cache of compiled code.

numba's own cache misses edits to a callee in another file, never hits for closures, and can mix up entries when
processes fill it together. Here a function's name carries a digest of all that it depends on, and each compiled
version has a file of its own.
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
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from (fourfold\w*)((?:\.\w+)+) import (?:\(([^)]*)\)|(.*))", re.MULTILINE)


def digest(function: Callable[..., Any]) -> str:
    """Digest all that a function's machine code depends on, apart from its argument types and the processor."""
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


class DiskCache(FunctionCache):  # type: ignore[misc]
    """Raises RuntimeError or OSError when no folder is writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CacheFiles(Path(self._cache_path), self._impl.filename_base)

    def _index_key(self, signature: Any, codegen: Any) -> str:
        return _hash(repr((signature, codegen.magic_tuple())).encode())

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole compiler, which doubles the start-up time.
        return self._load_overload(signature, context)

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
            data = self._path(key).read_bytes()
            if b"NRT_" in data:  # Code that counts references needs numba's runtime after all.
                cpu_target.target_context.refresh()
            return pickle.loads(data)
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
