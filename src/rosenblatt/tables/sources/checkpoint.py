"""A streamed run's rows and progress, in a folder that outlives a kill."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors.numpy

from rosenblatt import __version__
from rosenblatt.common.messages import Option, hint
from rosenblatt.common.options import OPTION_OF
from rosenblatt.errors import InputError, message_of
from rosenblatt.io.outputs import replacing
from rosenblatt.io.read import is_built_in, is_pipe
from rosenblatt.models.codec import Arrays, decode, encode
from rosenblatt.tables.config import TrainConfig
from rosenblatt.tables.sources.backend import ALL, HELD, TRAIN
from rosenblatt.tables.sources.store import ARRAYS

SETUP, PROGRESS = "setup", {TRAIN: "progress", ALL: "progress.all"}

_DIGEST_BYTES = 32


class Checkpoint:
    """Without a folder it keeps nothing: its files have no name, so no exit leaves them behind."""

    def __init__(self, config: TrainConfig) -> None:
        self.folder = _folder(config)
        self._origin = _origin(config) if self.folder else {}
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
                    f"Cannot keep the rows in {place}: {error.strerror}. ",
                    hint("{stream=True} needs a few times the data's size on disk, "),
                    hint("beside {output} or else in TMPDIR."),
                ) from None

    def scratch(self) -> BinaryIO:
        """Beside the model if there is one, since the system's folder for this may be memory."""
        return self._open.enter_context(
            tempfile.TemporaryFile(dir=self.folder and self.folder.parent)
        )

    def files(self, subset: str, mode: str) -> dict[str, BinaryIO]:
        if not self.folder:
            return {name: self.scratch() for name in ARRAYS}
        self.folder.mkdir(exist_ok=True)
        paths = {name: self.folder / f"{subset}.{name}" for name in ARRAYS}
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

    def write_setup(self, setup: dict[str, Any]) -> None:
        self.write(SETUP, setup | self._origin)

    @contextmanager
    def resuming(self) -> Iterator[dict[str, Any]]:
        """Gives the setup of this same run. A fault within the block is the checkpoint's."""
        try:
            setup = self.read(SETUP)
            if setup["version"] != __version__:
                raise InputError(f"rosenblatt {setup['version']} wrote it")
            for name in self._origin["options"] | setup["options"]:
                if self._origin["options"].get(name) != setup["options"].get(name):
                    raise InputError(Option(name), " is not as it was")
            for old, new in zip_longest(setup["files"], self._origin["files"]):
                if old != new:
                    raise InputError(f"{Path((new or old)[0]).name} has changed, or is other data")
            yield setup
        except (ValueError, LookupError, TypeError, FileNotFoundError) as error:
            why = message_of(error) if isinstance(error, InputError) else f"it is damaged ({error})"
            remedy = hint(". Leave out {resume=True} to start afresh.")
            raise InputError(f"Cannot go on from {self.folder}: ", why, remedy) from None

    def remove(self) -> None:
        """Only what a run writes: any other file in the folder stays, and the folder with it."""
        self._open.close()
        if self.folder and self.folder.is_dir():
            rows = [f"{subset}.{name}" for subset in (TRAIN, HELD, ALL) for name in ARRAYS]
            drafts = [path.name for path in self.folder.glob(".rosenblatt-*.tmp")]
            for name in (*PROGRESS.values(), SETUP, *rows, *drafts):
                (self.folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                self.folder.rmdir()


def _folder(config: TrainConfig) -> Path | None:
    output = config.output
    if not output or is_pipe(str(output)):
        lack: str = hint("the {output} of the broken run, beside which its checkpoint lies")
    elif any(is_pipe(path) or is_built_in(path) for path in config.paths):
        lack = "the data in files, which it can tell to be unchanged"
    else:
        return output.with_name(f"{output.name}.checkpoint")
    if config.resume:
        raise InputError(hint("{resume=True} needs "), lack, ".")
    return None


def _origin(config: TrainConfig) -> dict[str, Any]:
    """All that the model depends on."""
    values = {"algorithm": config.settings.algorithm, "holdout": config.holdout}
    values |= (
        vars(config.plan) | vars(config.settings) | vars(config.reading) | vars(config.columns)
    )
    tuned = values.pop("tuned")
    values |= dict.fromkeys(tuned, "tuned")
    del values["settings"]
    values.pop("n_jobs", None)
    found = ((Path(path).resolve(), Path(path).stat()) for path in config.paths)
    return {
        "version": __version__,
        "options": {OPTION_OF.get(name, name): repr(value) for name, value in values.items()},
        "files": [[os.fsdecode(path), stat.st_size, stat.st_mtime_ns] for path, stat in found],
    }
