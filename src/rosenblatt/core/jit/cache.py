"""Compiled loops on disk, one checksummed file each.

Numba's own cache misses edits to a callee in another file, raises where no folder is writable,
runs damaged machine code, and has an index that two first runs at once can leave wrong.
"""

import functools
import hashlib
import pickle
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, serialize

from rosenblatt.io.atomic import replacing


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


@functools.cache
def _edition() -> str:
    """Changes with any source that a loop could have inlined."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return _digest(b"".join(path.read_bytes() for path in sources)).hex()[:12]


class DiskCache(caching.NullCache):
    """A cache that cannot be read or written costs only time."""

    def __init__(self, loop: Any, listeners: Sequence[Callable[[], None]]) -> None:
        self._loop, self._listeners = loop, listeners

    @functools.cached_property
    def _numbas(self) -> Any:
        """Picks the folder: ``NUMBA_CACHE_DIR``, the package's, then the user's. Else it raises."""
        return caching.CompileResultCacheImpl(self._loop)

    def _path(self, signature: Any, codegen: Any) -> Path:
        compiler = (numba.__version__, llvmlite.__version__, sys.version, codegen.magic_tuple())
        variant = _digest(repr((list(map(str, signature)), compiler)).encode()).hex()[:24]
        name = f"{self._loop.__name__}.{_edition()}.{variant}.loop"
        return Path(self._numbas.locator.get_cache_path(), name)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(OSError, RuntimeError):
            path = self._path(signature, context.codegen())
            stored = path.read_bytes()
            checksum, code = stored[:32], stored[32:]
            if checksum == _digest(path.name.encode() + code):
                return self._numbas.rebuild(context, pickle.loads(code))
        for listener in self._listeners:
            listener()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError, RuntimeError):
            path = self._path(signature, result.codegen)
            code = serialize.dumps(self._numbas.reduce(result))
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(_digest(path.name.encode() + code) + code)
            for other in path.parent.glob(f"{self._loop.__name__}.*.loop"):
                if _edition() not in other.name:
                    other.unlink()
