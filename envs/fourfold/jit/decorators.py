"""The decorators through which all code is compiled.

numba optimises every function and turns it into machine code, then does both again inside each caller. Here a
function that compiled code calls stays a fragment of LLVM IR, and only the one that Python calls is optimised,
once, with all its fragments. That halves the time to compile.
"""

import contextlib
import functools
import gc
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import Linkage
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.typing import make_concrete_template

from fourfold.jit.cache import DiskCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


@functools.cache
def _announce() -> None:
    """Cached, so that it prints only once."""
    print("fourfold: compiling the game's code. This happens once.", file=sys.stderr)


def _compile(function: Function, **options: bool) -> Function:
    return cast(Function, Dispatcher(function, {}, {**_OPTIONS, "forceinline": False, **options}))


def unchecked(function: Function) -> Function:
    """Compile a function without checks on its indices. It may not allocate arrays, so it counts no references.

    From compiled code, signed integer arguments arrive as int64.
    """
    return _compile(function)


def inlined(function: Function) -> Function:
    """Like `unchecked`, and always merged into its callers, so that their loops can be vectorised."""
    return _compile(function, forceinline=True)


def atomic(function: Function) -> Function:
    """Like `unchecked`, but it keeps the GIL, so that no other Python thread sees a state half changed."""
    return _compile(function, nogil=False)


def compiled(function: Function) -> Function:
    """Compile a helper of your own game's rules, with its indices checked.

    Args:
        function: The helper. It may use numbers and arrays, but allocate none.
    """
    return _compile(getattr(function, "py_func", function), boundscheck=True)


def direct_call(function: Callable[..., Any], *example: Any) -> Callable[..., Any]:
    """Compile for arguments like `example`, and return a faster call that must be given exactly those types."""
    assert isinstance(function, Dispatcher)
    call: Callable[..., Any] = function.compile(tuple(map(numba.typeof, example)))
    return call


class Dispatcher(CPUDispatcher):  # type: ignore[misc]
    """What the decorators here return."""

    def __init__(self, function: Callable[..., Any], local_types: dict[str, Any], options: dict[str, Any]) -> None:
        super().__init__(function, local_types, options, pipeline_class=_Pipeline)
        self._fragments: dict[tuple[Any, ...], Any] = {}

    def compile(self, signature: Any) -> Any:
        """Compile for a call from Python, or load that from the disk."""
        if not self.overloads:
            with contextlib.suppress(RuntimeError, OSError):  # No folder is writable.
                self._cache = DiskCache(self.py_func)
        # NUMBA_DISABLE_JIT is meant for the user's own code. Intrinsics cannot run as Python, and need numba's helpers.
        with global_compiler_lock, contextlib.ExitStack() as restore:
            restore.callback(setattr, numba.config, "DISABLE_JIT", numba.config.DISABLE_JIT)
            numba.config.DISABLE_JIT = 0
            if gc.isenabled():  # numba makes millions of objects, and searching them for garbage only slows it.
                restore.callback(gc.enable)
                gc.disable()
            notice = threading.Timer(1, _announce)
            restore.callback(notice.cancel)
            with contextlib.suppress(AttributeError, ValueError, RuntimeError):  # No stderr, or no more threads.
                if sys.stderr.isatty():
                    notice.start()
            return super().compile(signature)

    def __reduce__(self) -> Any:
        """Pickle by name where another process can import it, as a plain function does."""
        found = getattr(sys.modules.get(self.__module__), self.__name__, None)
        return self.__name__ if found is self and self.__module__ != "__main__" else super().__reduce__()

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Compile for a call from compiled code: one version for all literals and widths of signed integers."""
        parameters, arguments = self._compiler.fold_argument_types(arguments, keywords)
        widened = tuple(map(_widened, arguments))
        if widened not in self._fragments:
            self._fragments[widened] = self._compile_fragment(widened)
        name = self.py_func.__name__
        signature = self._fragments[widened].signature
        return make_concrete_template(name, key=name, signatures=[signature]), parameters, arguments, {}

    def get_overload(self, arguments: Any) -> Any:
        return self._fragments[tuple(arguments)].fndesc

    def _compile_fragment(self, arguments: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        self.targetdescr.options.parse_as_flags(flags, self.targetoptions)
        flags.no_compile = flags.no_cpython_wrapper = True
        with self._compiling_counter:  # This lets numba recognise recursion.
            fragment = compiler.compile_extra(
                self.typingctx, self.targetctx, self.py_func, arguments, None, flags, {}, pipeline_class=_Pipeline
            )
        self.targetctx.insert_user_function(fragment.fndesc, fragment.fndesc, [fragment.library])
        return fragment


def _widened(argument: Any) -> Any:
    plain = types.unliteral(argument)
    return types.int64 if isinstance(plain, types.Integer) and plain.signed else plain


class _Pipeline(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        state = self.state
        # numba numbers functions and record types as it meets them, so that code cached by two processes for two
        # games could bear one symbol, and a third process would run one game's code on the other's records.
        state.func_id.unique_id = int.from_bytes(os.urandom(7))
        kind = _Fragment if state.flags.no_compile else _Program
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()


class _Fragment(JITCodeLibrary):  # type: ignore[misc]
    """LLVM IR that is only ever linked into its callers."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Program(JITCodeLibrary):  # type: ignore[misc]
    """Machine code whose fragments are private, so that LLVM may rewrite them and drop those that are not called."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        super()._optimize_final_module()
