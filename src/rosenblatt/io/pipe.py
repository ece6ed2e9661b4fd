"""A pipe that is read as it comes, for a reader that looks only at its start twice."""

import io
from typing import Any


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
