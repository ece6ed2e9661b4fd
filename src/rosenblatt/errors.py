"""The errors that a user can cause, each a ``ValueError`` as in scikit-learn; and our warning."""

from collections.abc import Iterator
from contextlib import contextmanager

from rosenblatt.common.messages import Location, Message, Option, tr


class InputError(ValueError):
    """Input that cannot be used. The message names the cause, the place and a remedy.

    Attributes
    ----------
    source, line, column
        Where the fault lies, as far as the message says; else None.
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
        return str.__str__(self._message)


def message_of(error: InputError) -> Message:
    """The error's text with its parts, for another message to build on."""
    return error._message


class SettingError(InputError, TypeError):
    """An argument of the wrong type or outside its range."""

    def __init__(self, setting: str, complaint: str) -> None:
        super().__init__(Option(setting), " ", complaint)
        self.args, self.setting, self.complaint = (setting, complaint), setting, complaint

    def __str__(self) -> str:
        return f"{self.setting} {self.complaint}"


class NoRowsError(InputError):
    """A file with nothing in it, or only a header."""


class ModelFileError(InputError):
    """A model file that is damaged, foreign or too new."""


class ScoreOverflowError(InputError):
    """A score or a weight that left the range of floating point."""

    def __init__(self, place: str, row: int | None = None) -> None:
        super().__init__(
            tr(
                "Floating-point overflow {place}: a score or weight is too large to represent. ",
                place=place,
            ),
            tr("Try scaling the features."),
        )
        self.args, self.row = (place, row), row


class MissingExtraError(InputError, ImportError):
    """A job that needs an optional dependency."""


class DataWarning(UserWarning):
    """Something in the data that may spoil the model or its predictions."""


@contextmanager
def needs_extra(extra: str, job: str) -> Iterator[None]:
    """Around the imports of an optional dependency."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            job + f" needs {error.name or 'an optional package'}, which is not installed. "
            f"Install it with: pip install 'rosenblatt[{extra}]' (in a checkout, '.[{extra}]')."
        ) from None
