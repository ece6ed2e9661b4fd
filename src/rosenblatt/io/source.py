"""A file, a compressed file or a pipe, read as bytes and as blocks of lines."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, BinaryIO

from rosenblatt.common import limits
from rosenblatt.common.messages import Location, hint, listed, quoted, tr
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError, NoRowsError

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


class Pipe(io.BufferedIOBase):
    """``head`` has been taken from ``rest``. It can seek within that, until it has read beyond."""

    def __init__(self, head: bytes, rest: Any) -> None:
        self._head, self._rest, self._place = head, rest, 0

    def readable(self) -> bool:
        return True

    def read(self, size: Any = -1) -> bytes:
        content = self._head[self._place :][: size if size >= 0 else None] or self._rest.read1(size)
        self._place += len(content)
        return content

    read1 = read

    def tell(self) -> int:
        return self._place

    def seek(self, place: int, whence: int = io.SEEK_SET) -> int:
        if whence != io.SEEK_SET or max(place, self._place) > len(self._head):
            raise io.UnsupportedOperation("a pipe cannot be read again")
        self._place = place
        return place


_HEAD_BYTES = 16_384
_BLOCK_CHARACTERS = 2_000_000
_PACKED_BYTES_TRIED = 1_000_000


@dataclass(frozen=True)
class Source:
    name: str
    inner_name: str  # without a compression's ending, or within an archive
    stream: Any  # of bytes, unpacked; it can seek, unless it was opened for one pass
    stored: Any  # the same, before unpacking
    size: int  # as stored; 0 for a pipe
    takes_encoding: bool = True  # whether the user has a way to name it

    def head(self) -> bytes:
        start = self.stream.read(_HEAD_BYTES)
        self.stream.seek(0)
        return start

    def share_read(self) -> float:
        return self.stored.tell() / self.size if self.size else 0.0

    def check_expansion(self, unpacked: int, packed: int) -> None:
        if unpacked > max(limits.FREE_BYTES, limits.MAX_EXPANSION * packed):
            raise InputError(
                f"{self.name} expands to more than {limits.MAX_EXPANSION} times its size, which "
                "is the limit for a compressed file. If it is real data, unpack it first."
            )

    def try_unpacking(self) -> None:
        """Check the start before parsing it, which takes far longer than unpacking."""
        while self.stored.tell() < _PACKED_BYTES_TRIED and self.stream.read(_BLOCK_CHARACTERS):
            self.check_expansion(self.stream.tell(), self.stored.tell())
        self.stream.seek(0)

    def blocks(
        self, encoding: str | None, limits_lines: bool = True, size: int = 0
    ) -> Iterator[str]:
        """Whole lines, ``size`` characters or a few megabytes at a time. The first are few."""
        self.stream.seek(0)
        encoding = encoding or self._unicode_encoding()
        try:
            text = io.TextIOWrapper(self.stream, encoding, "surrogateescape", newline="")
        except LookupError:
            unknown = hint("{encoding} is not known. Try cp1252 or gbk.", encoding=encoding)
            raise InputError(unknown) from None
        try:
            yield from self._blocks(text, encoding, limits_lines, size or _BLOCK_CHARACTERS)
        finally:
            if not self.stream.closed:  # or the wrapper would close it
                text.detach()

    def filled_lines(self, options: ReadOptions) -> Iterator[list[tuple[int, str]]]:
        """Blocks of the lines that are neither blank nor skipped, each with its number."""
        first, skip = 1, options.skip or 0
        for lines in map(split_lines, self.blocks(options.encoding)):
            numbered, first = enumerate(lines, first), first + len(lines)
            if block := [(at, line) for at, line in numbered if at > skip and not line.isspace()]:
                yield block

    def check_whole(self) -> None:
        """For a reader that jumps about, and so would unpack any amount unchecked."""
        while self.stream is not self.stored and self.stream.read(_BLOCK_CHARACTERS):
            self.check_expansion(self.stream.tell(), self.stored.tell())
        self.stream.seek(0)

    def _blocks(
        self, text: io.TextIOWrapper, encoding: str, limits_lines: bool, later_size: int
    ) -> Iterator[str]:
        line, size, most = 1, 4 * _HEAD_BYTES, limits.MAX_LINE_CHARACTERS
        while True:
            try:
                block = text.read(size) + text.readline(most + 1)
            except UnicodeError:
                raise self._not_text(encoding, line, "other bytes here or further on") from None
            if not block:
                return
            self.check_expansion(self.stream.tell(), self.stored.tell())
            block = block.removeprefix("\ufeff") if line == 1 else block
            if limits_lines and len(block) > most and len(split_lines(block)[-1]) > most:
                raise InputError(
                    Location(self.name, line + count_lines(block) - 1),
                    f": the line is longer than the limit of {most:,} characters.",
                )
            if not _is_text(block):
                at, bad = next(p for p in enumerate(split_lines(block), line) if not _is_text(p[1]))
                fault = "a NUL character" if "\0" in bad else "other bytes"
                raise self._not_text(encoding, at, fault)
            yield block
            line, size = line + count_lines(block), later_size

    def _unicode_encoding(self) -> str:
        import charset_normalizer

        head = self.head()
        while len(head) > _HEAD_BYTES // 2 and head[-1] >= 0x80:  # not inside a character
            head = head[:-2]
        found = charset_normalizer.from_bytes(head, cp_isolation=["utf_8", "utf_16"], threshold=9)
        best = found.best()
        return best.encoding if best else "utf_8"

    def _not_text(self, encoding: str, line: int, fault: str) -> InputError:
        remedy = hint("If it is a table, name its encoding, as in {encoding='cp1252'}, ")
        remedy += hint("{encoding='gbk'} or {encoding='utf-16-le'}.")
        return InputError(
            Location(self.name, line),
            tr(
                ": the file is not {name} text, as it has {fault}. ",
                name=encoding.upper().replace("_", "-"),
                fault=tr(fault),
            ),
            remedy if self.takes_encoding else "Save it as UTF-8.",
        )


def split_lines(block: str) -> list[str]:
    """With their ends. Unlike ``str.splitlines``, only CR and LF end a line."""
    return io.StringIO(block, newline="").readlines()


def count_lines(block: str) -> int:
    lone_returns = block.count("\r") - block.count("\r\n") if "\r" in block else 0
    return block.count("\n") + lone_returns + (not block.endswith(("\n", "\r")))


def _is_text(block: str) -> bool:
    """Bytes that did not decode have become surrogates, which do not encode."""
    try:
        block.isascii() or block.encode()
    except UnicodeEncodeError:
        return False
    return "\0" not in block


@contextmanager
def opened(path: str, name: str, one_pass: bool = False) -> Iterator[Source]:
    """Readers look ahead, so a pipe is copied to disk, unless it is plain and for ``one_pass``."""
    if path == "-" and sys.stdin is None:
        raise InputError("Standard input is closed. Name a file, or pipe the data in.")
    with ExitStack() as stack:
        stored: Any = (
            sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        )
        if path == "-" or not stored.seekable():
            pipe = Pipe(head := stored.read(_HEAD_BYTES), stored)
            if one_pass and head and not may_be_packed(head):
                yield Source(name, name, pipe, pipe, 0)
                return
            shutil.copyfileobj(pipe, stored := stack.enter_context(tempfile.TemporaryFile()))
        size = stored.seek(0, io.SEEK_END)
        stored.seek(0)
        stream, inner_name = stack.enter_context(unpacked(stored, name))
        source = Source(name, inner_name, stream, stored, size)
        if stream is not stored:
            source.try_unpacking()
        if not source.head():
            raise NoRowsError(f"{name} is empty.")
        yield source
