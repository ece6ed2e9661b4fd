"""What a reader is told."""

from dataclasses import dataclass

from rosenblatt.io.schema import Schema


@dataclass(frozen=True)
class ReadOptions:
    """None stands for "tell from the file"."""

    format: str | None = None
    encoding: str | None = None
    sep: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    skip: int | None = None
    header: bool | None = None
    sheet: str | None = None
    label: str | None = None
    #: A model's columns, which settle what a short file alone cannot.
    expected: Schema | None = None
