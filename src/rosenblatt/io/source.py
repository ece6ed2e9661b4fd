"""A file, a gzip file or standard input, as bytes and as blocks of lines."""

import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rosenblatt import limits
from rosenblatt.errors import InputError

_HEAD_BYTES = 16_384
_BLOCK_CHARACTERS = 2_000_000
_PACKED_BYTES_TRIED = 1_000_000


@dataclass(frozen=True)
class Source:
    name: str
    stream: Any  # of bytes, unpacked; it can seek
    stored: Any  # the same, before unpacking
    size: int  # as stored

    def head(self) -> bytes:
        start = self.stream.read(_HEAD_BYTES)
        self.stream.seek(0)
        return start

    def share_read(self) -> float:
        return self.stored.tell() / self.size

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

    def blocks(self, encoding: str | None) -> Iterator[list[str]]:
        """The lines with their ends, a few megabytes at a time. The first block is small."""
        encoding = encoding or self._unicode_encoding()
        try:
            text = io.TextIOWrapper(self.stream, encoding, "surrogateescape", newline="")
        except LookupError:
            raise InputError(f"--encoding {encoding!r} is not known. Try cp1252 or gbk.") from None
        try:
            yield from self._blocks(text, encoding)
        finally:
            if not self.stream.closed:  # or the wrapper would close it
                text.detach()

    def _blocks(self, text: io.TextIOWrapper, encoding: str) -> Iterator[list[str]]:
        line, size, most = 1, 4 * _HEAD_BYTES, limits.MAX_LINE_CHARACTERS
        while True:
            try:
                block = text.read(size) + text.readline(most + 1)
            except UnicodeError:
                raise self._not_text(encoding, f" after line {line}") from None
            if not block:
                return
            self.check_expansion(self.stream.tell(), self.stored.tell())
            block = block.removeprefix("\ufeff") if line == 1 else block
            lines = io.StringIO(block, newline="").readlines() or [""]
            if len(lines[-1]) > most:
                raise InputError(
                    f"{self.name}, line {line + len(lines) - 1}: the line is longer than the "
                    f"limit of {most:,} characters."
                )
            if not _is_text(block):
                bad = next(place for place, each in enumerate(lines) if not _is_text(each))
                fault = "a NUL character" if "\0" in lines[bad] else "other bytes"
                raise self._not_text(encoding, f": line {line + bad} has {fault}")
            yield lines
            line, size = line + len(lines), _BLOCK_CHARACTERS

    def _unicode_encoding(self) -> str:
        import charset_normalizer

        head = self.head()
        while len(head) > _HEAD_BYTES // 2 and head[-1] >= 0x80:  # not inside a character
            head = head[:-2]
        found = charset_normalizer.from_bytes(head, cp_isolation=["utf_8", "utf_16"], threshold=9)
        best = found.best()
        return best.encoding if best else "utf_8"

    def _not_text(self, encoding: str, place: str) -> InputError:
        return InputError(
            f"{self.name} is not {encoding.upper().replace('_', '-')} text{place}. If it is a "
            "table, name its encoding, as in --encoding cp1252, --encoding gbk or "
            "--encoding utf-16-le."
        )


def _is_text(block: str) -> bool:
    """Bytes that did not decode have become surrogates, which do not encode."""
    try:
        block.encode()
    except UnicodeEncodeError:
        return False
    return "\0" not in block


@contextmanager
def opened(path: str) -> Iterator[Source]:
    name = "standard input" if path == "-" else path
    with ExitStack() as stack:
        stored: Any = (
            sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        )
        if path == "-" or not stored.seekable():  # readers look ahead, which a pipe cannot
            pipe, stored = stored, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, stored)
        size = stored.seek(0, io.SEEK_END)
        stored.seek(0)
        is_packed = stored.read(2) == b"\x1f\x8b"
        stored.seek(0)
        stream = (
            stack.enter_context(gzip.GzipFile(fileobj=stored, mode="rb")) if is_packed else stored
        )
        try:
            source = Source(name, stream, stored, size)
            if is_packed:
                source.try_unpacking()
            if not source.head():
                raise InputError(f"{name} is empty.")
            yield source
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{name} is a damaged gzip file: {error}.") from None
