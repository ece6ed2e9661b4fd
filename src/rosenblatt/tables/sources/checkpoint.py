"""A streamed run's rows and progress, in a folder that outlives a kill."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedRandom, BufferedReader
from itertools import zip_longest
from pathlib import Path
from typing import Any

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
from rosenblatt.tables.sources.scan import ALL, HELD, TRAIN
from rosenblatt.tables.sources.store import ARRAYS

#: The file that is written once the rows are encoded.
SETUP = "setup"
#: For each subset that is trained on, the file that is written after every epoch.
PROGRESS = {TRAIN: "progress", ALL: "progress.all"}
_DIGEST_BYTES = 32

#: What one of those files holds.
Content = dict[str, Any]


class Checkpoint:
    """The files of a streamed run, in a folder beside the model.

    A run that cannot be resumed has no folder. Its files have no names, so no exit leaves them.
    """

    def __init__(self, config: TrainConfig) -> None:
        self.folder = _folder(config)
        self._origin = _origin(config) if self.folder else {}
        self._open_files = ExitStack()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep the files open within the block, and explain a full disk."""
        with self._open_files:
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

    def scratch(self) -> BufferedRandom:
        """A temporary file. It lies beside the model, as the system's folder may be in memory."""
        folder = self.folder.parent if self.folder else None
        return self._open_files.enter_context(tempfile.TemporaryFile(dir=folder))

    def new_files(self, subset: str) -> dict[str, BufferedRandom]:
        """Make the files for a subset's rows."""
        if not self.folder:
            return {name: self.scratch() for name in ARRAYS}
        self.folder.mkdir(exist_ok=True)
        keep_open = self._open_files.enter_context
        return {name: keep_open(self._path(f"{subset}.{name}").open("x+b")) for name in ARRAYS}

    def open_files(self, subset: str) -> dict[str, BufferedReader]:
        """Open the files that an earlier run made for a subset's rows."""
        keep_open = self._open_files.enter_context
        return {name: keep_open(self._path(f"{subset}.{name}").open("rb")) for name in ARRAYS}

    def has(self, name: str) -> bool:
        return self.folder is not None and self._path(name).exists()

    def write(self, name: str, content: Content) -> None:
        """Write arrays and JSON under a checksum. Like a model file, this holds no pickle."""
        if not self.folder:
            return
        arrays: Arrays = {}
        document = json.dumps(encode(content, name, arrays))
        arrays["json"] = np.frombuffer(document.encode(), np.uint8)
        packed = safetensors.numpy.save(arrays)
        with replacing(self._path(name)) as stream:
            stream.write(hashlib.sha256(packed).digest())
            stream.write(packed)

    def read(self, name: str) -> Content:
        with self._path(name).open("rb") as stream:
            digest = stream.read(_DIGEST_BYTES)
            packed = stream.read()
        if hashlib.sha256(packed).digest() != digest:
            raise InputError(f"the checksum of its {name} does not match")
        arrays = safetensors.numpy.load(packed)
        return decode(json.loads(arrays["json"].tobytes()), arrays)

    def write_setup(self, setup: Content) -> None:
        """Write ``setup``, with all that tells this run from another."""
        self.write(SETUP, setup | self._origin)

    @contextmanager
    def resuming(self) -> Iterator[Content]:
        """Give the setup, if it is this run's. A fault in the block counts as the checkpoint's."""
        try:
            setup = self.read(SETUP)
            self._check_origin(setup)
            yield setup
        except (ValueError, LookupError, TypeError, FileNotFoundError) as error:
            why = message_of(error) if isinstance(error, InputError) else f"it is damaged ({error})"
            remedy = hint(". Leave out {resume=True} to start afresh.")
            raise InputError(f"Cannot go on from {self.folder}: ", why, remedy) from None

    def _check_origin(self, setup: Content) -> None:
        if setup["version"] != __version__:
            raise InputError(f"rosenblatt {setup['version']} wrote it")
        options = self._origin["options"]
        for name in options | setup["options"]:
            if options.get(name) != setup["options"].get(name):
                raise InputError(Option(name), " is not as it was")
        for old, new in zip_longest(setup["files"], self._origin["files"]):
            if old != new:
                path = Path((new or old)[0])
                raise InputError(f"{path.name} has changed, or is other data")

    def remove(self) -> None:
        """Remove what a run writes. Any other file in the folder stays, and the folder with it."""
        self._open_files.close()
        if not (self.folder and self.folder.is_dir()):
            return
        names = [*PROGRESS.values(), SETUP]
        for subset in (TRAIN, HELD, ALL):
            names += [f"{subset}.{name}" for name in ARRAYS]
        names += [draft.name for draft in self.folder.glob(".rosenblatt-*.tmp")]
        for name in names:
            self._path(name).unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()

    def _path(self, name: str) -> Path:
        assert self.folder
        return self.folder / name


def _folder(config: TrainConfig) -> Path | None:
    """The checkpoint's folder, or None for a run that could not be resumed."""
    lack: str
    if not config.outputs.output or is_pipe(str(config.outputs.output)):
        lack = hint("the {output} of the broken run, beside which its checkpoint lies")
    elif any(is_pipe(path) or is_built_in(path) for path in config.paths):
        lack = "the data in files, which it can tell to be unchanged"
    else:
        return config.outputs.output.with_name(f"{config.outputs.output.name}.checkpoint")
    if config.large_data.resume:
        raise InputError(hint("{resume=True} needs "), lack, ".")
    return None


def _origin(config: TrainConfig) -> Content:
    """All that the model depends on: the version, the options and the files."""
    model = config.model
    values = {
        "algorithm": config.settings.algorithm,
        "holdout": config.holdout,
        "split_copies": config.outputs.split_copies,
        "task": config.task,
        "units": model.units,
        "max_rules": model.max_rules,
        **{option.name: columns for option, columns, _ in model.directions},
        "positive": model.positive,
        "threshold": model.threshold,
        **vars(config.settings),
        **vars(config.reading),
        **vars(config.columns),
        **dict.fromkeys(model.tuned, "tuned"),
    }
    values.pop("n_jobs", None)
    options = {OPTION_OF.get(name, name): repr(value) for name, value in values.items()}
    files = []
    for path in map(Path, config.paths):
        status = path.stat()
        files.append([os.fsdecode(path.resolve()), status.st_size, status.st_mtime_ns])
    return {"version": __version__, "options": options, "files": files}
