"""Open a file, a compressed file or a pipe, and read it as bytes or as blocks of lines."""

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
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Any, NamedTuple

from rosenblatt.common import limits
from rosenblatt.common.messages import Location, hint, listed, quoted, tr
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError, NoRowsError

#: A function such as ``gzip.open``.
Opener = Callable[..., Any]


class Compression(NamedTuple):
    """A way in which a single file may be compressed."""

    name: str
    #: A pattern for the first bytes of such a file.
    start: bytes
    ending: str
    open: Opener


_COMPRESSIONS = (
    Compression("gzip", rb"\x1f\x8b", ".gz", gzip.open),
    Compression("bzip2", rb"BZh[1-9](?:1AY&SY|\x17rE8P)", ".bz2", bz2.open),
    Compression("xz", rb"\xfd7zXZ\0", ".xz", lzma.open),
)
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
#: A zip file with one of these members is a document, such as a workbook, and is not unpacked.
_DOCUMENT_PARTS = {"[Content_Types].xml", "mimetype"}
#: The names of files that often lie beside the table in an archive.
_NO_TABLE = re.compile(
    r"(?i)(?:readme|licen[cs]e|copying|changelog)[^/]*|index|thumbs\.db"
    r"|.*\.(?:names|md|pdf|html?|docx?|png|jpe?g|py|r|ipynb)"
)

#: How much of a file's start shows its format and its encoding.
_HEAD_BYTES = 16_384
#: The usual size of a block of lines.
_BLOCK_CHARACTERS = 2_000_000
#: How much of a compressed file is unpacked as a trial, before any of it is parsed.
_PACKED_BYTES_TRIED = 1_000_000


@dataclass(frozen=True)
class Source:
    """An open input. ``opened`` makes one."""

    #: What messages call it.
    name: str
    #: Its name without a compression's ending, or the name of the table within an archive.
    inner_name: str
    #: The unpacked bytes. This can seek, unless the source was opened for one pass.
    stream: IO[bytes]
    #: The bytes before unpacking. For a plain file, this is ``stream`` itself.
    stored: IO[bytes]
    #: The size of ``stored``, or 0 for a pipe.
    size: int
    #: Whether the user has an option with which to name the encoding.
    takes_encoding: bool = True

    def head(self) -> bytes:
        """The first bytes. The stream must be at its start, and is left there."""
        start = self.stream.read(_HEAD_BYTES)
        self.stream.seek(0)
        return start

    def share_read(self) -> float:
        """How far the reading has come, from 0 to 1. For a pipe it stays 0."""
        return self.stored.tell() / self.size if self.size else 0.0

    def check_expansion(self, unpacked: int, packed: int) -> None:
        """Refuse a file of which ``packed`` bytes unpack to suspiciously many."""
        if unpacked > max(limits.FREE_BYTES, limits.MAX_EXPANSION * packed):
            raise InputError(
                f"{self.name} expands to more than {limits.MAX_EXPANSION} times its size, which "
                "is the limit for a compressed file. If it is real data, unpack it first."
            )

    def check_start(self) -> None:
        """Check the expansion of the start in advance, since parsing is slower than unpacking."""
        while self.stored.tell() < _PACKED_BYTES_TRIED and self.stream.read(_BLOCK_CHARACTERS):
            self.check_expansion(self.stream.tell(), self.stored.tell())
        self.stream.seek(0)

    def check_whole(self) -> None:
        """Check the expansion of the whole file, for a reader that seeks and cannot be watched."""
        if self.stream is not self.stored:
            while self.stream.read(_BLOCK_CHARACTERS):
                self.check_expansion(self.stream.tell(), self.stored.tell())
        self.stream.seek(0)

    def blocks(
        self, encoding: str | None, limits_lines: bool = True, size: int = 0
    ) -> Iterator[str]:
        """The text in blocks of whole lines.

        The first block is short. The others have about ``size`` characters, or a few million.
        With ``limits_lines``, a line past the limit of length is an error.
        """
        self.stream.seek(0)
        encoding = encoding or self._guess_encoding()
        try:
            text = io.TextIOWrapper(self.stream, encoding, "surrogateescape", newline="")
        except LookupError:
            unknown = hint("{encoding} is not known. Try cp1252 or gbk.", encoding=encoding)
            raise InputError(unknown) from None
        try:
            yield from self._checked_blocks(text, encoding, limits_lines, size or _BLOCK_CHARACTERS)
        finally:
            # A wrapper that is still attached would close the stream when it is collected.
            if not self.stream.closed:
                text.detach()

    def filled_lines(self, options: ReadOptions) -> Iterator[list[tuple[int, str]]]:
        """Blocks of the lines that are neither blank nor skipped, each with its number."""
        first_line = 1
        for lines in map(split_lines, self.blocks(options.encoding)):
            filled = numbered_lines(lines, first_line, options.skip or 0)
            first_line += len(lines)
            if filled:
                yield filled

    def _checked_blocks(
        self, text: io.TextIOWrapper, encoding: str, limits_lines: bool, later_size: int
    ) -> Iterator[str]:
        first_line = 1
        size = 4 * _HEAD_BYTES
        while True:
            try:
                block = text.read(size) + text.readline(limits.MAX_LINE_CHARACTERS + 1)
            except UnicodeError:
                fault = "other bytes here or further on"
                raise self._not_text_error(encoding, first_line, fault) from None
            if not block:
                return
            self.check_expansion(self.stream.tell(), self.stored.tell())
            if first_line == 1:
                block = block.removeprefix("\ufeff")  # a byte order mark
            if limits_lines:
                self._check_line_length(block, first_line)
            self._check_is_text(block, first_line, encoding)
            yield block
            first_line += count_lines(block)
            size = later_size

    def _check_line_length(self, block: str, first_line: int) -> None:
        """Only the last line can be too long, since a block is far shorter than the limit."""
        limit = limits.MAX_LINE_CHARACTERS
        if len(block) > limit and len(split_lines(block)[-1]) > limit:
            last_line = first_line + count_lines(block) - 1
            raise InputError(
                Location(self.name, last_line),
                f": the line is longer than the limit of {limit:,} characters.",
            )

    def _check_is_text(self, block: str, first_line: int, encoding: str) -> None:
        if _is_text(block):
            return
        for number, line in enumerate(split_lines(block), first_line):
            if not _is_text(line):
                fault = "a NUL character" if "\0" in line else "other bytes"
                raise self._not_text_error(encoding, number, fault)

    def _guess_encoding(self) -> str:
        """UTF-8 or UTF-16. Any other encoding must be named by the user."""
        import charset_normalizer

        head = self.head()
        # The sample must not end inside a character. Steps of two keep UTF-16 aligned.
        while len(head) > _HEAD_BYTES // 2 and head[-1] >= 0x80:
            head = head[:-2]
        found = charset_normalizer.from_bytes(head, cp_isolation=["utf_8", "utf_16"], threshold=9)
        best = found.best()
        return best.encoding if best else "utf_8"

    def _not_text_error(self, encoding: str, line: int, fault: str) -> InputError:
        name = encoding.upper().replace("_", "-")
        cause = tr(": the file is not {name} text, as it has {fault}. ", name=name, fault=tr(fault))
        remedy = "Save it as UTF-8."
        if self.takes_encoding:
            remedy = hint("If it is a table, name its encoding, as in {encoding='cp1252'}, ")
            remedy += hint("{encoding='gbk'} or {encoding='utf-16-le'}.")
        return InputError(Location(self.name, line), cause, remedy)


@contextmanager
def opened(path: str, name: str, one_pass: bool = False) -> Iterator[Source]:
    """Open a path, or standard input for ``-``, as a source that messages call ``name``.

    Readers look ahead and go back, so a pipe is first copied to disk. Only a pipe that is not
    compressed, for a reader that makes ``one_pass``, is read directly.
    """
    if path == "-" and sys.stdin is None:
        raise InputError("Standard input is closed. Name a file, or pipe the data in.")
    with ExitStack() as stack:
        stored: Any
        if path == "-":
            stored = sys.stdin.buffer
            is_pipe = True
        else:
            stored = stack.enter_context(Path(path).open("rb"))
            is_pipe = not stored.seekable()

        if is_pipe:
            head = stored.read(_HEAD_BYTES)
            stored = Pipe(head, stored)
            if one_pass and head and not _may_be_packed(head):
                yield Source(name, name, stored, stored, 0)
                return
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stored, copy)
            stored = copy

        size = stored.seek(0, io.SEEK_END)
        stored.seek(0)
        stream, inner_name = stack.enter_context(_unpacked(stored, name))
        source = Source(name, inner_name, stream, stored, size)
        if stream is not stored:
            source.check_start()
        if not source.head():
            raise NoRowsError(f"{name} is empty.")
        yield source


class Pipe(io.BufferedIOBase):
    """A pipe whose first bytes were read already. It can seek in those until it reads past them."""

    def __init__(self, head: bytes, rest: io.BufferedIOBase) -> None:
        self._head = head
        self._rest = rest
        self._place = 0

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        """Give the bytes that are ready, without waiting until there are ``size`` of them."""
        if size is None:
            size = -1
        content = self._head[self._place :]
        if size >= 0:
            content = content[:size]
        if not content:
            content = self._rest.read1(size)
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


# Compression


def compressor_for(path: PurePath) -> Opener | None:
    """The function that opens the compression that a file's name says, if it says one."""
    for compression in _COMPRESSIONS:
        if path.name.lower().endswith(compression.ending):
            return compression.open
    return None


def _compression_of(head: bytes) -> Compression | None:
    for compression in _COMPRESSIONS:
        if re.match(compression.start, head):
            return compression
    return None


def _may_be_packed(head: bytes) -> bool:
    return head.startswith(_ZIP_STARTS) or _compression_of(head) is not None


@contextmanager
def _unpacked(stored: IO[bytes], name: str) -> Iterator[tuple[IO[bytes], str]]:
    """The content of a file that may be compressed, and the name that it has inside."""
    head = stored.read(10)
    stored.seek(0)
    compression = _compression_of(head)
    # Damage may show only while the caller reads, so the yields are inside the try.
    try:
        if compression:
            with compression.open(stored) as stream:
                yield stream, name.removesuffix(compression.ending)
            return
        if head.startswith(_ZIP_STARTS) and zipfile.is_zipfile(stored):
            with zipfile.ZipFile(stored) as archive:
                if _DOCUMENT_PARTS.isdisjoint(archive.namelist()):
                    with _open_only_table(archive, name) as stream:
                        yield stream, stream.name
                    return
        stored.seek(0)
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        # An error with a number comes from the system, not from the content.
        if isinstance(error, OSError) and error.errno:
            raise
        kind = compression.name if compression else "zip"
        raise InputError(f"{name} is a damaged {kind} file: {error}.") from None
    yield stored, name


def _open_only_table(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """Open the one member of an archive that may be a table."""
    files = [member for member in archive.namelist() if _is_visible_file(member)]
    tables = [file for file in files if not _NO_TABLE.fullmatch(PurePosixPath(file).name)]
    if not tables:
        tables = files
    if len(tables) != 1:
        found = f"several files: {listed(tables)}. Unpack the one to read" if tables else "no file"
        raise InputError(f"{name} is a zip archive of {found}.")
    table = tables[0]
    try:
        return archive.open(table)
    except (RuntimeError, ValueError) as error:
        # It has a password, or a method of compression that Python lacks.
        is_encrypted = archive.getinfo(table).flag_bits & 1
        why = "it is encrypted" if is_encrypted else error
        raise InputError(f"{name}: cannot read {quoted(table)}: {why}. Unpack it first.") from None


def _is_visible_file(member: str) -> bool:
    """Whether a member of an archive is neither a folder, nor hidden, nor added by macOS."""
    is_hidden = any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(member).parts)
    return not member.endswith("/") and not is_hidden


# Lines


def split_lines(block: str) -> list[str]:
    """The lines with their ends. Unlike in ``str.splitlines``, only CR and LF end a line."""
    return io.StringIO(block, newline="").readlines()


def count_lines(block: str) -> int:
    """How many lines ``split_lines`` would give for a block that is not empty."""
    count = block.count("\n")
    if "\r" in block:
        count += block.count("\r") - block.count("\r\n")
    if not block.endswith(("\n", "\r")):
        count += 1
    return count


def numbered_lines(lines: list[str], first_line: int, skip: int) -> list[tuple[int, str]]:
    """Each line with its number, except blank lines and the file's first ``skip`` lines."""
    numbered = enumerate(lines, first_line)
    return [(number, line) for number, line in numbered if number > skip and not line.isspace()]


def _is_text(block: str) -> bool:
    """Whether a block has no NUL, and all of its bytes were decoded."""
    if not block.isascii():
        # Bytes that did not decode have become surrogates, which do not encode.
        try:
            block.encode()
        except UnicodeEncodeError:
            return False
    return "\0" not in block
