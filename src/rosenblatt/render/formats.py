"""The formats of pictures and handouts, apart from Matplotlib so that a name is checked at once."""

from pathlib import Path
from typing import Any

from rosenblatt.common.messages import tr
from rosenblatt.errors import InputError

#: Each format, with the metadata to leave out so that the same picture is the same file.
FORMATS: dict[str, Any] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
QUALITY_PANELS = ("confusion", "roc", "pr", "lift", "calibration")


def check_picture(path: Path | None, may_move: bool = False) -> None:
    if path and path.suffix.lower() not in [*FORMATS, *[".gif"] * may_move]:
        fault = "A picture's format comes from its name, and {name} names none that is supported. "
        endings = ".png, .svg" + ", .gif" * may_move
        remedy = tr("End it in {endings} or .pdf.", endings=endings)
        raise InputError(tr(fault, name=repr(str(path))), remedy)


def check_handout(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".md", ".tex", ".csv", ".tsv", ".xlsx"):
        fault = "A table's format comes from its name, and {name} names none that is supported. "
        raise InputError(tr(fault, name=repr(str(path))), tr("End it in .md, .tex, .csv or .xlsx."))
