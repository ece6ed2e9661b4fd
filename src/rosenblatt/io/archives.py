"""Compressed files, unpacked as they are read and never to disk."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath, PurePosixPath
from typing import Any, BinaryIO

from rosenblatt.common.messages import listed, quoted
from rosenblatt.errors import InputError

#: For each kind: how it starts, its name's ending, and what opens it.
COMPRESSIONS: dict[str, tuple[bytes, str, Any]] = {
    "gzip": (rb"\x1f\x8b", ".gz", gzip.open),
    "bzip2": (rb"BZh[1-9](?:1AY&SY|\x17rE8P)", ".bz2", bz2.open),
    "xz": (rb"\xfd7zXZ\0", ".xz", lzma.open),
}
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
_DOCUMENT_PARTS = {"[Content_Types].xml", "mimetype"}  # of a workbook, which is a zip file too
_NO_TABLE = re.compile(
    r"(?i)(?:readme|licen[cs]e|copying|changelog)[^/]*|index|thumbs\.db"
    r"|.*\.(?:names|md|pdf|html?|docx?|png|jpe?g|py|r|ipynb)"
)


def may_be_packed(head: bytes) -> bool:
    starts = (start for start, _, _ in COMPRESSIONS.values())
    return head.startswith(_ZIP_STARTS) or any(re.match(start, head) for start in starts)


@contextmanager
def unpacked(stored: BinaryIO, name: str) -> Iterator[tuple[BinaryIO, str]]:
    """The content of a file that may be compressed, and the name that it has inside."""
    head, kind = stored.read(10), "zip"
    stored.seek(0)
    try:
        for kind, (start, ending, opener) in COMPRESSIONS.items():  # noqa: B007
            if re.match(start, head):
                with opener(stored) as stream:
                    yield stream, name.removesuffix(ending)
                return
        kind = "zip"
        if head.startswith(_ZIP_STARTS) and zipfile.is_zipfile(stored):
            with zipfile.ZipFile(stored) as archive:
                if not _DOCUMENT_PARTS.intersection(archive.namelist()):
                    with _only_table(archive, name) as stream:
                        yield stream, stream.name
                    return
        stored.seek(0)
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if getattr(error, "errno", None):  # the system's fault, not the content's
            raise
        raise InputError(f"{name} is a damaged {kind} file: {error}.") from None
    yield stored, name


def _only_table(archive: zipfile.ZipFile, name: str) -> Any:
    paths = [(each, PurePosixPath(each)) for each in archive.namelist() if not each.endswith("/")]
    files = [each for each, p in paths if not any(n.startswith((".", "__MACOSX")) for n in p.parts)]
    tables = [each for each in files if not _NO_TABLE.fullmatch(PurePosixPath(each).name)] or files
    if len(tables) != 1:
        found = f"several files: {listed(tables)}. Unpack the one to read" if tables else "no file"
        raise InputError(f"{name} is a zip archive of {found}.")
    try:
        return archive.open(tables[0])
    except (RuntimeError, ValueError) as error:  # a password, or a method that Python lacks
        why = "it is encrypted" if archive.getinfo(tables[0]).flag_bits & 1 else error
        raise InputError(
            f"{name}: cannot read {quoted(tables[0])}: {why}. Unpack it first."
        ) from None


def compressor_for(path: PurePath) -> Any:
    """What opens a stream in the compression that the name says; or None."""
    name = path.name.lower()
    return next(
        (opener for _, ending, opener in COMPRESSIONS.values() if name.endswith(ending)), None
    )
