"""The disk cache of compiled code.

numba's own cache misses edits to a callee in another file, never hits for closures, and can mix up entries when
processes fill it together. Here each compiled version has a file of its own, named by a digest of the function's
bytecode and of every function and constant that it reaches, in whatever package.
"""

import contextlib
import functools
import hashlib
import io
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

_FOLDER = Path(__file__).parent


def digest(function: Callable[..., Any]) -> str:
    """Digest all that a function's machine code depends on, apart from its argument types and the processor."""
    parts = (_compiler_digest(), numba.config.BOUNDSCHECK, _content(function, names=(), seen={}))
    return _hash(repr(parts).encode())


@functools.cache
def _compiler_digest() -> str:
    sources = b"".join(file.read_bytes() for file in sorted(_FOLDER.glob("*.py")))
    return _hash(sources + numba.__version__.encode())


def _content(value: Any, names: tuple[str, ...], seen: dict[Any, int]) -> Any:
    """Describe a value that compiled code refers to. Of a module, only the attributes among `names` count."""
    if isinstance(value, np.ndarray):
        return value.dtype.descr, value.shape, _hash(value.tobytes())
    if isinstance(value, tuple | list):
        return [_content(item, names, seen) for item in value]
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _content(value.co_consts, names, seen)
    if isinstance(value, type):  # Enumerations and named tuples.
        return repr(value), repr(getattr(value, "__members__", None) or getattr(value, "_fields", None))
    if isinstance(value, Dispatcher):
        return value.targetoptions.get("boundscheck"), _content(value.py_func, names, seen)
    if isinstance(value, _Intrinsic):
        value = value._defn
    if not isinstance(value, FunctionType | ModuleType):
        return repr(value)
    key = (value, names) if isinstance(value, ModuleType) else value
    if key in seen:
        return seen[key]
    seen[key] = len(seen)
    if isinstance(value, ModuleType):
        is_library = value.__name__.partition(".")[0] in ("numpy", "numba", "math")
        attributes = [] if is_library else [getattr(value, name, None) for name in names]
        return value.__name__, _content(attributes, names, seen)
    names = _names(value.__code__)
    reached = [value.__code__, value.__defaults__, *(cell.cell_contents for cell in value.__closure__ or ())]
    if not value.__module__.startswith(f"{__package__}."):  # This folder's sources are digested whole.
        reached += [value.__globals__.get(name) for name in names]
    return value.__module__, value.__qualname__, _content(reached, names, seen)


def _names(code: CodeType) -> tuple[str, ...]:
    """Return the global names and attributes that some code uses, with those of the functions inside it."""
    names = code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _names(constant)
    return names


def _hash(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()


class _Unpickler(pickle.Unpickler):
    """Keeps numba from importing a function's module, which fails for a script. Machine code reads no globals."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if name == "_rebuild_env":
            return lambda _module, *rest: found(__name__, *rest)
        return found


class DiskCache(FunctionCache):  # type: ignore[misc]
    """One file for each compiled version, written whole or not at all.

    Making one raises RuntimeError or OSError when no folder is writable.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._stem = f"{self._impl.filename_base}.{digest(function)}"

    def _file(self, signature: Any, codegen: Any) -> Path:
        types_and_processor = repr((signature, codegen.magic_tuple()))
        return Path(self._cache_path, f"{self._stem}.{_hash(types_and_processor.encode())}.nbc")

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole compiler, which doubles the start-up time.
        try:
            data = self._file(signature, context.codegen()).read_bytes()
            if b"NRT_" in data:  # Code that counts references needs numba's runtime after all.
                context.refresh()
            stored = _Unpickler(io.BytesIO(data)).load()
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return self._impl.rebuild(context, stored)

    def save_overload(self, signature: Any, result: Any) -> None:
        file = self._file(signature, result.codegen)
        partial = file.with_suffix(f".{os.urandom(6).hex()}.nbc")
        # A full disk costs only the next start's time.
        with contextlib.suppress(OSError), contextlib.ExitStack() as cleanup:
            if self._impl.check_cachable(result):
                self._impl.locator.ensure_cache_path()
                cleanup.callback(partial.unlink, missing_ok=True)
                partial.write_bytes(serialize.dumps(self._impl.reduce(result)))
                partial.replace(file)
