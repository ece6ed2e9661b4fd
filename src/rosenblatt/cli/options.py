"""The flags that several verbs share. A verb takes a group of them as one dataclass parameter."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from rosenblatt.errors import InputError

Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A file, - for standard input, or a built-in set: iris, iris2d, iris2d-overlap, "
        "textbook, and, or, xor.",
    ),
]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def _reading(help: str, metavar: str | None = None, *names: str, **limits: Any) -> Any:
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel="Reading DATA", **limits
    )


@dataclass(frozen=True)
class Reading:
    """How DATA is read. COL is a name or a number from 1."""

    label: Annotated[
        str | None, _reading("The label column, by name or from 1. Default: the last.", "COL")
    ] = None
    features: Annotated[str | None, _reading("Use only these columns.", "COLS")] = None
    drop: Annotated[str | None, _reading("Leave these columns out.", "COLS")] = None
    classes: Annotated[str | None, _reading("Keep only the rows of these classes.", "A,B")] = None
    sep: Annotated[str | None, _reading("The character between cells, or tab.", "CHAR")] = None
    decimal: Annotated[Literal[".", ","] | None, _reading("The decimal mark.", ".|,")] = None
    day_first: Annotated[
        bool | None, _reading("How 01/02/2024 is read.", None, "--day-first/--month-first")
    ] = None
    skip: Annotated[int | None, _reading("Lines above the table.", "N", min=0)] = None
    header: Annotated[
        bool | None, _reading("Whether the first row holds names.", None, "--header/--no-header")
    ] = None
    sheet: Annotated[str | None, _reading("A workbook's sheet, by name or from 1.", "NAME")] = None
    encoding: Annotated[str | None, _reading("If it is not UTF-8 or UTF-16.", "NAME")] = None
    format: Annotated[
        Literal["csv", "tsv", "xlsx", "parquet", "libsvm", "arff"] | None,
        _reading("Default: told from the content."),
    ] = None

    @property
    def separator(self) -> str | None:
        sep = {"tab": "\t", "\\t": "\t", "space": " "}.get(self.sep or "", self.sep)
        if sep is not None and (len(sep) != 1 or sep in '"\r\n'):
            raise InputError(f"--sep must be one character, or tab or space, not {self.sep!r}.")
        return sep


def with_groups(verb: Callable[..., None]) -> Callable[..., None]:
    """The verb as Typer needs it: each dataclass parameter spread out into one flag a field."""
    parameters = inspect.signature(verb, eval_str=True).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if dataclasses.is_dataclass(p.annotation)
    }
    flags = [p for p in parameters if p.name not in groups]
    for group in groups.values():
        flags += inspect.signature(group).parameters.values()

    @functools.wraps(verb)
    def spread(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{f.name: given.pop(f.name) for f in dataclasses.fields(group)})
        verb(**given)

    flags = [flag.replace(kind=inspect.Parameter.KEYWORD_ONLY) for flag in flags]
    spread.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    spread.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return spread
