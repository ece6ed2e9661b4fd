"""The disk cache of compiled loops, which keeps each in one file with a checksum.

It replaces Numba's own cache, which has four faults. That one misses an edit to a called function
in another file. It raises where no folder is writable. It runs damaged machine code. And two first
runs at the same time can leave its index wrong.
"""

import functools
import hashlib
import inspect
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import llvmlite
import numba
from numba.core import caching, serialize
from numba.core.base import BaseContext
from numba.core.codegen import Codegen
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.misc.appdirs import AppDirs

from rosenblatt.common.progress import compile_listeners
from rosenblatt.io.outputs import check_writable, replacing

_PACKAGE = Path(__file__).parents[2]
_CHECKSUM_BYTES = 32

# Finding imports with a real parser would add tens of milliseconds to every start.
_IMPORT = re.compile(
    r"\n[ \t]*"
    r"(?:from (\.*)(\S*) )?"  # any leading dots, and the module after them
    r"import (\((?:#.*|[^)#])*\)|.*)"  # the names, in brackets or up to the end of the line
)


class DiskCache(caching.NullCache):
    """One loop's cache. If it cannot be read or written, for any cause, that costs only time."""

    def __init__(self, loop: Callable) -> None:
        self._source = Path(inspect.getfile(loop))
        self._name = f"{loop.__name__}.{self._source.stem}"
        # The sources are read now, since they may be edited before the loop is first called.
        digests = sorted(_scan(path)[0] for path in sources_of(loop))
        self._sources_key = _digest(b"".join(digests)).hex()[:12]

    def load_overload(self, signature: tuple, context: BaseContext) -> CompileResult | None:
        """Return the stored code for these argument types, or None to make Numba compile it."""
        with suppress(Exception):
            _prepare_to_run(context)
            path = self._path(signature, context.codegen())
            stored = path.read_bytes()
            code = stored[_CHECKSUM_BYTES:]
            if stored[:_CHECKSUM_BYTES] == _checksum(path, code):
                return caching.CompileResultCacheImpl.rebuild(None, context, pickle.loads(code))
        for listener in compile_listeners:
            listener()
        return None

    def save_overload(self, signature: tuple, result: CompileResult) -> None:
        """Store newly compiled code, and delete what was compiled from older sources."""
        with suppress(Exception):
            path = self._path(signature, result.codegen)
            code = serialize.dumps(caching.CompileResultCacheImpl.reduce(None, result))
            with replacing(path) as file:
                file.write(_checksum(path, code) + code)
            for other in path.parent.glob(f"{self._name}.*.loop"):
                if self._sources_key not in other.name:
                    other.unlink()

    def _path(self, signature: tuple, codegen: Codegen) -> Path:
        """Name the file after the loop, its sources, its argument types and the compiler."""
        argument_types = [str(each) for each in signature]
        compiler = (numba.__version__, llvmlite.__version__, sys.version, codegen.magic_tuple())
        variant = _digest(repr((argument_types, compiler)).encode()).hex()[:24]
        folder = cache_folder(self._source.parent)
        return folder / f"{self._name}.{self._sources_key}.{variant}.loop"


@functools.cache
def cache_folder(source_folder: Path) -> Path:
    """Find the first writable folder for the loops whose sources are in ``source_folder``.

    Numba's own search uses ``tempfile``, which hangs in a folder that Windows denies.
    """
    path_key = _digest(os.fsencode(source_folder)).hex()[:16]
    name = f"{source_folder.name}_{path_key}"
    candidates = []
    if os.environ.get("NUMBA_CACHE_DIR"):
        candidates.append(Path(os.environ["NUMBA_CACHE_DIR"], name))
    candidates.append(source_folder / "__pycache__")
    candidates.append(Path(AppDirs("numba", False).user_cache_dir, name))

    for folder in candidates:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            check_writable(folder)
            return folder
    raise PermissionError("No folder can hold the compiled loops.")


def sources_of(loop: Callable) -> list[Path]:
    """List the loop's file, those of the functions in its closure, and all that these import."""
    # Both lists grow while they are walked, until nothing new turns up.
    functions = [loop]
    for function in functions:
        for cell in function.__closure__ or ():
            value = inspect.unwrap(cell.cell_contents)
            if inspect.isfunction(value) and value not in functions:
                functions.append(value)

    paths = [Path(inspect.getfile(function)) for function in functions]
    for path in paths:
        _, imported = _scan(path)
        paths += imported.difference(paths)
    return paths


@functools.cache
def _scan(path: Path) -> tuple[bytes, set[Path]]:
    """Return a file's digest, and the files that it imports from this package or its own folder."""
    source = path.read_bytes()
    candidates = set()
    for dots, origin, listed in _IMPORT.findall("\n" + source.decode()):
        modules = re.findall(r"[\w.]+", listed)
        if dots or origin:
            # In ``from a import b``, both ``a`` and ``a.b`` may be modules.
            modules = [origin] + [f"{origin}.{name}" for name in modules]
        for module in modules:
            stem = f"{_import_root(path, dots, module)}/{module.replace('.', '/')}"
            candidates.add(f"{stem}.py")
            candidates.add(f"{stem}/__init__.py")
    imported = {Path(name) for name in filter(os.path.isfile, candidates)}
    return _digest(source), imported


def _import_root(importer: Path, dots: str, module: str) -> Path:
    """Return the folder from which the dotted name of an imported module counts."""
    if dots:
        return importer.parents[len(dots) - 1]
    if module.partition(".")[0] == _PACKAGE.name:
        return _PACKAGE.parent
    return importer.parent


def _prepare_to_run(context: BaseContext) -> None:
    """Set Numba up far enough to run stored code.

    A full refresh also loads all that compiling needs, which takes a fifth of a short run. Stored
    loops are known to run without it only in Numba 0.68.
    """
    if numba.version_info.short == (0, 68):
        rtsys.initialize(context)
    else:
        context.refresh()


def _checksum(path: Path, code: bytes) -> bytes:
    """The name is included, so that code under another file's name is refused."""
    return _digest(path.name.encode() + code)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
