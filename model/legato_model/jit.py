"""Compiles kernels with numba, and caches them by the source of everything that they call.

numba's own cache notices edits only in a kernel's own file, so it would go on running an old callee.
"""

import hashlib
import os
import sys
from collections.abc import Callable
from enum import EnumType
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.typing.templates import infer_global
from numba.extending import typeof_impl

F = TypeVar("F", bound=Callable[..., Any])
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_digests: dict[str, str] = {}
# numba holds them only weakly.
_helpers: list[object] = []
_typeof_other_enum = typeof_impl.dispatch(EnumType)


@typeof_impl.register(EnumType)  # type: ignore[untyped-decorator]
def _typeof_enum(kind: Any, context: Any) -> Any:
    """Kernels see the members of Legato's enums as plain integers: before 0.68, numba cannot index by an IntEnum."""
    ours = kind.__module__.startswith(("legato_model.", "legato_controller."))
    return numba.types.Module(_as_constants(kind)) if ours else _typeof_other_enum(kind, context)


@cache
def _as_constants(kind: Any) -> ModuleType:
    constants = ModuleType(kind.__name__)
    vars(constants).update({member.name: member.value for member in kind})
    return constants


class Compiler:
    """Decorators for kernels. A wrapper for Python is slow to compile, so only those that Python calls get one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __call__(self, function: F) -> F:
        """For a kernel that Python calls."""
        return self._compile(function, _nrt=True)

    def in_place(self, function: F) -> F:
        """The same, for one that neither makes nor returns an array. It is inlined, and counts no references."""
        return self._compile(function, _nrt=False, forceinline=True)

    def helper(self, function: F) -> F:
        """For a function that kernels call. Called from Python, it runs uncompiled."""
        return _for_kernels(function, _nrt=True)

    def inner(self, function: F) -> F:
        """A helper that works in place."""
        return _for_kernels(function, _nrt=False, forceinline=True)

    def _compile(self, function: F, **options: bool) -> F:
        # numba reads the folder as it decorates, so other users of numba in this process keep theirs.
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(self._folder)
        try:
            return cast(F, numba.njit(cache=True, **_OPTIONS, **options)(function))
        finally:
            numba.config.CACHE_DIR = previous


def _for_kernels(function: F, **options: bool) -> F:
    """As numba's `register_jitable`, which would compile the function again for each kind of caller."""
    compiled = numba.njit(no_cpython_wrapper=True, **_OPTIONS, **options)(function)
    infer_global(function, numba.types.Dispatcher(compiled))
    _helpers.append(compiled)
    return function


def compiler(module: str, *uses: str) -> Compiler:
    """For the kernels of `module`, which take functions or constants from the modules in `uses`."""
    digest = hashlib.sha256()
    for name in (__name__, module, *uses):
        digest.update(Path(sys.modules[name].__file__ or "").read_bytes() + _digests.get(name, "").encode())
    _digests[module] = digest.hexdigest()
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("legato")
    return Compiler(Path(root, _digests[module][:16]))


def entry_point(kernel: F) -> F:
    """The kernel, for arguments laid out as in its first call. Checking them would be half of a quick call's time."""
    compiled = None

    def call(*arguments: object) -> Any:
        nonlocal compiled
        compiled = compiled or cast(Any, kernel).compile(tuple(map(numba.typeof, arguments)))
        return compiled(*arguments)

    return cast(F, call)
