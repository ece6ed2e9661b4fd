"""Writing and reading the model file: safetensors arrays and one JSON document.

docs/model-file.md describes the format.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy

from rosenblatt.common.arrays import csr
from rosenblatt.common.limits import MAX_COLUMNS
from rosenblatt.common.messages import quoted
from rosenblatt.common.settings import ALGORITHMS, SequenceSettings
from rosenblatt.errors import InputError, ModelFileError
from rosenblatt.io.detect import MODEL_SIGNATURE
from rosenblatt.io.outputs import replacing
from rosenblatt.models.codec import Arrays, NewerPartError, decode, encode, kind_of
from rosenblatt.models.migration import migrated
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.models.training_run import FORMAT_VERSION, require

if TYPE_CHECKING:
    # At run time this would import Arrow, which a tagger does not need.
    from rosenblatt.models.fitted_model import FittedModel

_METADATA_KEY = "rosenblatt"
#: The checksum is that of the whole file with these digits in the checksum's own place.
_BLANK_CHECKSUM = b"0" * 64
#: A safetensors file starts with the length of its JSON header, in this many bytes.
_LENGTH_BYTES = 8


def write_model(model: FittedModel | SequenceModel, path: Path) -> None:
    """Write a model file. If that fails, a file that was already at ``path`` stays as it was."""
    _refuse_callables(model.settings)
    arrays: Arrays = {}
    document = {
        "checksum": _BLANK_CHECKSUM.decode(),
        "format_version": FORMAT_VERSION,
        "model": encode(model, "model", arrays),
    }
    metadata = {_METADATA_KEY: json.dumps(document, separators=(",", ":"))}
    try:
        blank = safetensors.numpy.save(arrays, metadata)
    except safetensors.SafetensorError as error:
        raise InputError(f"This model is too large for a model file: {error}.") from None
    checksum = _checksum(blank)
    start = blank.index(_BLANK_CHECKSUM)
    stop = start + len(checksum)
    with replacing(path) as stream:
        # The view saves a copy of all the weights.
        stream.writelines([blank[:start], checksum, memoryview(blank)[stop:]])


def read_model(path: Path) -> FittedModel:
    """Read a model of a table's rows, and refuse a tagger."""
    return of_rows(read_any_model(path), str(path))


def of_rows(model: FittedModel | SequenceModel, name: str) -> FittedModel:
    """Return ``model`` if it is one of a table's rows. Otherwise the error calls it ``name``."""
    if isinstance(model, SequenceModel):
        raise InputError(
            f"{name} is a model of sentences, not of a table's rows. Apply it with "
            "'rosenblatt tag', or go on from it with 'rosenblatt train-tagger'."
        )
    return model


def read_sequence_model(path: Path) -> SequenceModel:
    """Read a tagger, and refuse a model of a table's rows."""
    model = read_any_model(path)
    if not isinstance(model, SequenceModel):
        raise InputError(
            f"{path} is a model of a table's rows, not of sentences. Apply it with 'rosenblatt "
            "predict', or make a tagger with 'rosenblatt train-tagger'."
        )
    return model


def read_any_model(path: Path) -> FittedModel | SequenceModel:
    """Read and check a model file, and bring it up from an older format."""
    content = _read_content(path)
    document = _read_document(content, path)
    version = document["format_version"]
    _check_version_and_checksum(content, version, document["checksum"], path)
    with assembling(path):
        model = decode(document["model"], safetensors.numpy.load(content))
        if isinstance(model, SequenceModel):
            # Making the settings checks their values.
            SequenceSettings(**model.settings)
            return migrated(model, version)
        if kind_of(model) != "model":
            raise TypeError("it holds no model")
        _check_model(model)
        return replace(migrated(model, version), format_version=version)


@contextmanager
def assembling(path: Path) -> Iterator[None]:
    """Blame the file for any failure in building a model from its parts.

    Its checksum holds by now, so a newer release or another program must have written those parts.
    """
    try:
        yield
    except MemoryError:
        raise
    except NewerPartError as error:
        raise ModelFileError(
            f"{path} was written by a newer rosenblatt: it has {error}. Upgrade it."
        ) from None
    except Exception as error:
        raise _damaged(path, f"its parts make no model: {error}") from None


def _refuse_callables(settings: Mapping[str, object]) -> None:
    for name, value in settings.items():
        if callable(value):
            raise InputError(
                f"A callable {name} ({getattr(value, '__name__', value)}) cannot be saved, because "
                f"a model file holds no code. Use a built-in {name}, or pickle the estimator."
            )


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _read_content(path: Path) -> bytes:
    """The file's bytes. Its start is looked at first, in case it is a large file of data."""
    with path.open("rb") as stream:
        start = stream.read(4096)
        if not start:
            raise ModelFileError(f"{path} is empty, not a model file. Train the model again.")
        if not _resembles_model(start):
            raise ModelFileError(
                f"{path} is not a rosenblatt model file. "
                "Name the model first, as made by -o of 'rosenblatt train' or 'train-tagger'."
            )
        return start + stream.read()


def _resembles_model(start: bytes) -> bool:
    """Whether a file starts as a model does, even one that is cut short or has a changed byte."""
    signature = start[_LENGTH_BYTES : _LENGTH_BYTES + len(MODEL_SIGNATURE)]
    differences = sum(a != b for a, b in zip(signature, MODEL_SIGNATURE, strict=False))
    if differences > 1:
        return False
    # A safetensors header is under 100 MB, so the high bytes of its length are zeros.
    starts_with_length = not any(start[4:_LENGTH_BYTES])
    return starts_with_length or len(signature) == len(MODEL_SIGNATURE)


def _read_document(content: bytes, path: Path) -> dict[str, Any]:
    """The JSON document in the file's header. It is sure to have a checksum and a version."""
    header_length = int.from_bytes(content[:_LENGTH_BYTES], "little")
    try:
        header = json.loads(content[_LENGTH_BYTES : _LENGTH_BYTES + header_length])
        document = json.loads(header["__metadata__"][_METADATA_KEY])
        document["checksum"] = document["checksum"].encode()
        version = document["format_version"]
        if not (isinstance(version, int) and version > 0):
            raise TypeError
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise _damaged(path, "its header is cut short or changed") from None
    return document


def _check_version_and_checksum(content: bytes, version: int, checksum: bytes, path: Path) -> None:
    blank = content.replace(checksum, _BLANK_CHECKSUM, 1)
    is_intact = _checksum(blank) == checksum
    if version > FORMAT_VERSION:
        doubt = "" if is_intact else ", or is damaged"
        raise ModelFileError(
            f"{path} was written by a newer rosenblatt{doubt}: it has format {version}, "
            f"and this version reads up to {FORMAT_VERSION}. Upgrade it."
        )
    if not is_intact:
        raise _damaged(path, "its checksum does not match")


def _check_model(model: FittedModel) -> None:
    """Check what the records cannot check by themselves, and then try the model on one row."""
    from rosenblatt.features.columns import ColumnOptions

    if model.algorithm not in ALGORITHMS:
        raise NewerPartError(f"the algorithm {quoted(model.algorithm)}")
    _check_settings(ALGORITHMS[model.algorithm].settings, model.settings)
    if model.table:
        _check_settings(ColumnOptions, model.table.options)
    require(len(set(model.classes.tolist())) == len(model.classes), "the classes")

    n_features = model.table.encoder.n_features if model.table else model.fit.model.n_features
    shape = (1, n_features)
    # A dense row saves importing SciPy.
    zeros = np.zeros(shape) if n_features < MAX_COLUMNS else csr(shape)
    scores = model.scores(zeros)
    model.predictions(scores)
    if model.quantity and model.quantity.intervals:
        model.quantity.bounds(zeros, scores, level=0.5)


def _check_settings(settings_type: type, given: Mapping[str, object]) -> None:
    unknown = given.keys() - {field.name for field in fields(settings_type)}
    if unknown:
        raise NewerPartError(f"the setting {quoted(unknown.pop())}")
    # Making the settings checks their values.
    settings_type(**given)


def _damaged(path: Path, how: str) -> ModelFileError:
    return ModelFileError(f"{path} is damaged: {how}. Copy it again, or train the model again.")
