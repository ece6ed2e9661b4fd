"""A file, which may be compressed, or standard input, as bytes and as blocks of lines."""

import io
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rosenblatt.common import limits
from rosenblatt.common.messages import Location, hint, tr
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.io.archives import may_be_packed, unpacked
from rosenblatt.io.pipe import Pipe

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
