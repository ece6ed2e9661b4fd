"""The errors and the warning that a user can cause. Each error is a ``ValueError``."""

from collections.abc import Iterator
from contextlib import contextmanager

from rosenblatt.common.messages import Location, Message, Option, tr


class InputError(ValueError):
    """Input that cannot be used. The message names the cause, the place and a remedy.

    Attributes
    ----------
    source, line, column
        Where the fault lies. Each is None if the message does not say.
    options : list of str
        The options that the message names.
    """

    def __init__(self, *parts: str | Option | Location) -> None:
        self._message = Message(*parts)
        super().__init__(self._message)
        places = [part for part in self._message.parts if isinstance(part, Location)]
        self.source = places[0].source if places else None
        self.line = places[0].line if places else None
        self.column = places[0].column if places else None
        self.options = [part.name for part in self._message.parts if isinstance(part, Option)]

    def __str__(self) -> str:
        return str.__str__(self._message)  # This gives a plain string, without the parts.


def message_of(error: InputError) -> Message:
    """The error's text with its parts, for another message to build on."""
    return error._message


class SettingError(InputError, TypeError):
    """An argument of the wrong type or outside its range."""

    def __init__(self, setting: str, complaint: str) -> None:
        super().__init__(Option(setting), " ", complaint)
        self.args = (setting, complaint)  # Unpickling calls the class with these.
        self.setting = setting
        self.complaint = complaint

    def __str__(self) -> str:
        return f"{self.setting} {self.complaint}"


class NoRowsError(InputError):
    """A file with nothing in it, or only a header."""


class ModelFileError(InputError):
    """A model file that is damaged, foreign or too new."""


class ScoreOverflowError(InputError):
    """A score or a weight that left the range of floating point."""

    def __init__(self, place: str, row: int | None = None) -> None:
        fault = tr(
            "Floating-point overflow {place}: a score or weight is too large to represent. ",
            place=place,
        )
        super().__init__(fault, tr("Try scaling the features."))
        self.args = (place, row)  # Unpickling calls the class with these.
        self.row = row


class MissingExtraError(InputError, ImportError):
    """A job that needs an optional dependency."""


class DataWarning(UserWarning):
    """Something in the data that may spoil the model or its predictions."""


@contextmanager
def needs_extra(extra: str, job: str) -> Iterator[None]:
    """Turn a failed import within the block into advice on installing the ``extra``."""
    try:
        yield
    except ImportError as error:
        package = error.name or "an optional package"
        fault = f" needs {package}, which is not installed. "
        command = f"pip install 'rosenblatt[{extra}]' (in a checkout, '.[{extra}]')"
        raise MissingExtraError(job, fault, f"Install it with: {command}.") from None
