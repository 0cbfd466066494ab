"""Compiles kernels with Numba, and caches them where they cannot go stale."""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import caching, event

F = TypeVar("F", bound=Callable[..., Any])

_ROOT = Path(__file__).resolve().parents[2]
_KERNEL_IMPORT = re.compile(rb"^from (pod_logic[\w.]*\.(?:kernels\.\w+|\w*kernels|jit)) import", re.MULTILINE)
_log = logging.getLogger("pod_logic")
_ours: set[object] = set()


@cache
def _fingerprint(module: str) -> str:
    """Covers the kernel modules that this one imports, whose changes Numba's own cache would miss."""
    source = (_ROOT / f"{module.replace('.', '/')}.py").read_bytes()
    imported = sorted({name.decode() for name in _KERNEL_IMPORT.findall(source)} - {module})
    return hashlib.sha256(source + "".join(map(_fingerprint, imported)).encode()).hexdigest()[:16]


class _Announcer(event.Listener):
    """Explains the wait of a first run."""

    announced = False

    def on_start(self, started: Any) -> None:
        if not self.announced and started.data["dispatcher"] in _ours:
            self.announced = True
            _log.warning("Compiling kernels. This takes some seconds, and each is compiled only once.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())

# Kernels never allocate: callers pass in every array. Without Numba's runtime there is no reference counting in the
# inner loops, and compiling is faster.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _Cache(caching.FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Skips Numba's import of its whole library, which only compiling needs and which doubles the start-up."""
        with suppress(OSError, EOFError, UnpicklingError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A full disk costs the next run its compile time, and nothing more.
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(signature, compiled)


def kernel(function: F) -> F:
    """A function that Python calls. Give it one signature, so that simultaneous first runs write the same cache."""
    configured = numba.config.CACHE_DIR
    root = Path(configured) if configured else platformdirs.user_cache_path("pod-logic")
    numba.config.CACHE_DIR = str(root / _fingerprint(function.__module__))
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable.
        compiled._cache = _Cache(function)
    numba.config.CACHE_DIR = configured
    _ours.add(compiled)
    return cast(F, compiled)


def helper(function: F) -> F:
    """A function that only kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: F) -> F:
    """A small helper in an inner loop, where passing its tuples of arrays would cost more than its work."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))
