"""The formats of pictures, apart from Matplotlib so that a name is checked at once."""

from pathlib import Path
from typing import Any

from rosenblatt.errors import InputError

#: Each format, with the metadata to leave out so that the same picture is the same file.
FORMATS: dict[str, Any] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
QUALITY_PANELS = ("confusion", "roc", "pr", "lift", "calibration")


def check_picture(path: Path | None) -> None:
    if path and path.suffix.lower() not in FORMATS:
        raise InputError(
            f"A picture's format comes from its name, and {str(path)!r} names none that is "
            "supported. End it in .png, .svg or .pdf."
        )
