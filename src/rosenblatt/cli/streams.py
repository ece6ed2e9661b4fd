"""Standard streams that may be closed, or whose reader may leave, without the work being lost."""

import errno
import io
import os
import sys
from typing import Any

from rosenblatt.errors import InputError


class ClosedOutputError(InputError):
    """A result that has nowhere to be printed."""


class _Remarks(io.FileIO):
    """Standard error. What cannot be written is dropped, since it is no part of the result."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content) or len(content)
        except OSError:
            return len(content)


class _Results(io.FileIO):
    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno == errno.EINVAL:  # how Windows says that a pipe's reader has left
                raise BrokenPipeError(errno.EPIPE, error.strerror) from None
            if error.errno == errno.EBADF:
                raise ClosedOutputError(
                    "Standard output is closed, so nothing was printed."
                ) from None
            raise


def guard_streams() -> None:
    # A closed stream's number would go to the next file that is opened, and with it stray writes.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.open(os.devnull, os.O_RDONLY)
    for name, number, kind in (("stdout", 1, _Results), ("stderr", 2, _Remarks)):
        stream = getattr(sys, name)
        if stream is None or not stream.isatty():
            raw, encoding = kind(number, "w", closefd=False), stream.encoding if stream else "utf-8"
            stream = io.TextIOWrapper(io.BufferedWriter(raw), encoding, line_buffering=number == 2)
            setattr(sys, name, stream)
        stream.reconfigure(errors="backslashreplace")  # a console that is not UTF-8 gets escapes
