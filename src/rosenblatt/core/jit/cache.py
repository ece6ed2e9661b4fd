"""Compiled loops on disk, one checksummed file each.

Numba's own cache misses edits to a callee in another file, raises where no folder is writable,
runs damaged machine code, and has an index that two first runs at once can leave wrong.
"""

import functools
import hashlib
import inspect
import os
import pickle
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys
from numba.misc.appdirs import AppDirs

from rosenblatt.common.progress import compile_listeners
from rosenblatt.io.outputs import check_writable, replacing

_PACKAGE = Path(__file__).parents[2]
# Parsing the sources in earnest would add tens of milliseconds to every start.
_IMPORT = re.compile(r"\n[ \t]*(?:from (\.*)(\S*) )?import (\((?:#.*|[^)#])*\)|.*)")


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


@functools.cache
def _scan(path: Path) -> tuple[bytes, set[Path]]:
    """A source's digest, and the files that it imports from this package or from beside itself."""
    source, files = path.read_bytes(), set[str]()
    for dots, origin, rest in _IMPORT.findall("\n" + source.decode()):
        names = re.findall(r"[\w.]+", rest)
        for module in [origin, *(f"{origin}.{n}" for n in names)] if dots or origin else names:
            is_ours = not dots and module.partition(".")[0] == _PACKAGE.name
            folder = _PACKAGE.parent if is_ours else path.parents[max(len(dots) - 1, 0)]
            stem = f"{folder}/{module.replace('.', '/')}"
            files |= {f"{stem}.py", f"{stem}/__init__.py"}
    return _digest(source), set(map(Path, filter(os.path.isfile, files)))


def sources_of(loop: Any) -> list[Path]:
    """The loop's file, those of the functions that it closes over, and all that these import."""
    functions = [loop]
    for function in functions:
        values = (inspect.unwrap(cell.cell_contents) for cell in function.__closure__ or ())
        functions += set(filter(inspect.isfunction, values)).difference(functions)
    paths = [Path(inspect.getfile(function)) for function in functions]
    for path in paths:
        paths += _scan(path)[1].difference(paths)
    return paths


@functools.cache
def cache_folder(sources: Path) -> Path:
    """The first that is writable. Numba's own search uses ``tempfile``, and so hangs on Windows."""
    own = f"{sources.name}_{_digest(os.fsencode(sources)).hex()[:16]}"
    told, users = os.environ.get("NUMBA_CACHE_DIR"), AppDirs("numba", False).user_cache_dir
    for folder in [*([Path(told, own)] if told else []), sources / "__pycache__", Path(users, own)]:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            check_writable(folder)
            return folder
    raise PermissionError("No folder can hold the compiled loops.")


def _prepare_to_run(context: Any) -> None:
    """A refresh also loads all that compiling needs, which takes a fifth of a short run."""
    if numba.version_info.short == (0, 68):  # whose stored loops are known to need no more
        rtsys.initialize(context)
    else:
        context.refresh()


class DiskCache(caching.NullCache):
    """A cache that cannot be read or written costs only time, whatever the cause."""

    def __init__(self, loop: Any) -> None:
        self._loop, self._name = loop, f"{loop.__name__}.{Path(inspect.getfile(loop)).stem}"
        # Read now, since the files may change before the loop is first called.
        self._key = _digest(b"".join(sorted(_scan(p)[0] for p in sources_of(loop)))).hex()[:12]

    def _path(self, signature: Any, codegen: Any) -> Path:
        compiler = (numba.__version__, llvmlite.__version__, sys.version, codegen.magic_tuple())
        variant = _digest(repr((list(map(str, signature)), compiler)).encode()).hex()[:24]
        folder = cache_folder(Path(inspect.getfile(self._loop)).parent)
        return Path(folder, f"{self._name}.{self._key}.{variant}.loop")

    def load_overload(self, *arguments: Any, **_: Any) -> Any:
        with suppress(Exception):
            signature, context = arguments
            _prepare_to_run(context)
            path = self._path(signature, context.codegen())
            stored = path.read_bytes()
            checksum, code = stored[:32], stored[32:]
            if checksum == _digest(path.name.encode() + code):
                return caching.CompileResultCacheImpl.rebuild(None, context, pickle.loads(code))
        for listener in compile_listeners:
            listener()
        return None

    def save_overload(self, *arguments: Any, **_: Any) -> None:
        with suppress(Exception):
            signature, result = arguments
            path = self._path(signature, result.codegen)
            code = serialize.dumps(caching.CompileResultCacheImpl.reduce(None, result))
            with replacing(path) as file:
                file.write(_digest(path.name.encode() + code) + code)
            for other in path.parent.glob(f"{self._name}.*.loop"):
                if self._key not in other.name:
                    other.unlink()
