"""A streamed run's rows and progress, in a folder that outlives a kill."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors.numpy

from rosenblatt.errors import InputError
from rosenblatt.io.atomic import replacing
from rosenblatt.models.codec import Arrays, decode, encode
from rosenblatt.pipeline.disk.store import ARRAYS
from rosenblatt.pipeline.profile import ALL, HELD, LEARNING

SETUP, PROGRESS = "setup", "progress"

_DIGEST_BYTES = 32


class Checkpoint:
    """Without a folder it keeps nothing: its files have no name, so no exit leaves them behind."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._open = ExitStack()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Files stay open within this."""
        with self._open:
            try:
                yield
            except OSError as error:
                if error.filename or not error.errno:
                    raise
                place = self.folder.parent if self.folder else tempfile.gettempdir()
                raise InputError(
                    f"Cannot keep the rows in {place}: {error.strerror}. --stream needs a few "
                    "times the data's size on disk, beside -o or else in TMPDIR."
                ) from None

    def scratch(self) -> BinaryIO:
        """Beside the model if there is one, since the system's folder for this may be memory."""
        return self._open.enter_context(
            tempfile.TemporaryFile(dir=self.folder and self.folder.parent)
        )

    def files(self, role: str, mode: str) -> dict[str, BinaryIO]:
        if not self.folder:
            return {name: self.scratch() for name in ARRAYS}
        self.folder.mkdir(exist_ok=True)
        paths = {name: self.folder / f"{role}.{name}" for name in ARRAYS}
        return {name: self._open.enter_context(path.open(mode)) for name, path in paths.items()}  # type: ignore[misc]

    def has(self, name: str) -> bool:
        return bool(self.folder and (self.folder / name).exists())

    def write(self, name: str, value: Any) -> None:
        """As a model file does, this holds arrays and JSON under a checksum, and no pickle."""
        if self.folder:
            arrays: Arrays = {}
            document = json.dumps(encode(value, name, arrays))
            arrays["json"] = np.frombuffer(document.encode(), np.uint8)
            content = safetensors.numpy.save(arrays)
            with replacing(self.folder / name) as stream:
                stream.write(hashlib.sha256(content).digest())
                stream.write(content)

    def read(self, name: str) -> Any:
        assert self.folder
        with (self.folder / name).open("rb") as stream:
            digest, content = stream.read(_DIGEST_BYTES), stream.read()
        if hashlib.sha256(content).digest() != digest:
            raise InputError(f"the checksum of its {name} does not match")
        arrays = safetensors.numpy.load(content)
        return decode(json.loads(arrays["json"].tobytes()), arrays)

    def remove(self) -> None:
        """Only what a run writes: any other file in the folder stays, and the folder with it."""
        self._open.close()
        if self.folder and self.folder.is_dir():
            rows = [f"{role}.{name}" for role in (LEARNING, HELD, ALL) for name in ARRAYS]
            drafts = [path.name for path in self.folder.glob(".rosenblatt-*.tmp")]
            for name in (PROGRESS, SETUP, *rows, *drafts):
                (self.folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                self.folder.rmdir()


def signature_of(paths: list[str]) -> list[list[Any]]:
    """What shows that the files are still those of an earlier run."""
    found = ((Path(path).resolve(), Path(path).stat()) for path in paths)
    return [[os.fsdecode(path), status.st_size, status.st_mtime_ns] for path, status in found]
