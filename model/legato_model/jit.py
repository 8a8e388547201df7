"""Compiles kernels with numba, and caches them by the source of everything that they call.

numba's own cache notices edits only in a kernel's own file, so it would go on running an old callee.
"""

import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

import numba
import platformdirs

F = TypeVar("F", bound=Callable[..., Any])
_digests: dict[str, str] = {}


class Compiler(Protocol):
    def __call__(self, function: F, /) -> F: ...


def compiler(module: str, *uses: str) -> Compiler:
    """The decorator for the kernels of `module`, which take functions or constants from the modules in `uses`."""
    digest = hashlib.sha256()
    for name in (__name__, module, *uses):
        digest.update(Path(sys.modules[name].__file__ or "").read_bytes() + _digests.get(name, "").encode())
    _digests[module] = digest.hexdigest()
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("legato"), _digests[module][:16])

    def compile_kernel(function: F, /) -> F:
        # numba reads the folder as it decorates, so other users of numba in this process keep theirs.
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            return cast(F, numba.njit(cache=True, error_model="numpy")(function))
        finally:
            numba.config.CACHE_DIR = previous

    return compile_kernel
