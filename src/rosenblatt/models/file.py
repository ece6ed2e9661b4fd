"""The model file: safetensors arrays and one JSON document. See docs/model-file.md."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import safetensors.numpy

from rosenblatt.common.settings import SequenceSettings
from rosenblatt.errors import InputError, ModelFileError
from rosenblatt.io.detect import MODEL_SIGNATURE
from rosenblatt.io.outputs import replacing
from rosenblatt.models.base import FORMAT_VERSION
from rosenblatt.models.codec import Arrays, NewerPartError, decode, encode
from rosenblatt.models.sequence_model import SequenceModel

if TYPE_CHECKING:
    from rosenblatt.models.fitted_model import FittedModel

_KEY = "rosenblatt"
_BLANK_CHECKSUM = b"0" * 64


def write_model(model: FittedModel | SequenceModel, path: Path) -> None:
    for name, value in model.settings.items():
        if callable(value):
            raise InputError(
                f"A callable {name} ({getattr(value, '__name__', value)}) cannot be saved, because "
                f"a model file holds no code. Use a built-in {name}, or pickle the estimator."
            )
    arrays: Arrays = {}
    document = {
        "checksum": _BLANK_CHECKSUM.decode(),
        "format_version": FORMAT_VERSION,
        "model": encode(model, "model", arrays),
    }
    try:
        blank = safetensors.numpy.save(arrays, {_KEY: json.dumps(document, separators=(",", ":"))})
    except safetensors.SafetensorError as error:
        raise InputError(f"This model is too large for a model file: {error}.") from None
    at, checksum = blank.index(_BLANK_CHECKSUM), hashlib.sha256(blank).hexdigest().encode()
    with replacing(path) as stream:
        stream.writelines([blank[:at], checksum, memoryview(blank)[at + len(checksum) :]])


def read_model(path: Path) -> FittedModel:
    return of_rows(read_any_model(path), str(path))


def of_rows(model: FittedModel | SequenceModel, name: str) -> FittedModel:
    if isinstance(model, SequenceModel):
        raise InputError(
            f"{name} is a model of sentences, not of a table's rows. Apply it with "
            "'rosenblatt tag', or go on from it with 'rosenblatt train-tagger'."
        )
    return model


def read_sequence_model(path: Path) -> SequenceModel:
    if not isinstance(model := read_any_model(path), SequenceModel):
        raise InputError(
            f"{path} is a model of a table's rows, not of sentences. Apply it with 'rosenblatt "
            "predict', or make a tagger with 'rosenblatt train-tagger'."
        )
    return model


def read_any_model(path: Path) -> FittedModel | SequenceModel:
    with path.open("rb") as stream:
        start = stream.read(4096)
        if not start:
            raise ModelFileError(f"{path} is empty, not a model file. Train the model again.")
        if not _resembles_model(start):
            raise ModelFileError(
                f"{path} is not a rosenblatt model file. "
                "Name the model first, as made by -o of 'rosenblatt train' or 'train-tagger'."
            )
        content = start + stream.read()
    document, is_intact = _document(content, path)
    version = document["format_version"]
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} was written by a newer rosenblatt{'' if is_intact else ', or is damaged'}: it "
            f"has format {version}, and this version reads up to {FORMAT_VERSION}. Upgrade it."
        )
    if not is_intact:
        raise _damaged(path, "its checksum does not match")
    with assembling(path):
        model = decode(document["model"], safetensors.numpy.load(content))
        if isinstance(model, SequenceModel):
            SequenceSettings(**model.settings)
            return model
        from rosenblatt.models.restoring import restored  # which imports Arrow

        return restored(model, version)


@contextmanager
def assembling(path: Path) -> Iterator[None]:
    """Around work on a file whose checksum holds. If it fails, another program wrote the parts."""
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


def _resembles_model(start: bytes) -> bool:
    """True also for a model file that is cut short, or has a changed byte in its signature."""
    differences = sum(a != b for a, b in zip(start[8:], MODEL_SIGNATURE, strict=False))
    is_a_length = not any(start[4:8])  # a safetensors header is under 100 MB
    return differences <= 1 and (is_a_length or len(start) >= 8 + len(MODEL_SIGNATURE))


def _document(content: bytes, path: Path) -> tuple[dict[str, Any], bool]:
    """The JSON document, and whether its checksum is that of the file with the checksum blank."""
    try:
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        document = json.loads(header["__metadata__"][_KEY])
        checksum = document["checksum"].encode()
        if not (isinstance(version := document["format_version"], int) and version > 0):
            raise TypeError
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise _damaged(path, "its header is cut short or changed") from None
    blank = content.replace(checksum, _BLANK_CHECKSUM, 1)
    return document, hashlib.sha256(blank).hexdigest().encode() == checksum


def _damaged(path: Path, how: str) -> ModelFileError:
    return ModelFileError(f"{path} is damaged: {how}. Copy it again, or train the model again.")
