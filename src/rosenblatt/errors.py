"""The errors that a user can cause. Each is a ``ValueError``, as in scikit-learn."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that cannot be used. The message names the cause, the place and a remedy."""


class SettingError(InputError, TypeError):
    """An argument of the wrong type or outside its range."""

    def __init__(self, setting: str, complaint: str) -> None:
        super().__init__(setting, complaint)
        # Kept apart so that the command line can name the flag instead.
        self.setting = setting
        self.complaint = complaint

    def __str__(self) -> str:
        return f"{self.setting} {self.complaint}"


class ModelFileError(InputError):
    """A model file that is damaged, foreign or too new."""


class ScoreOverflowError(InputError):
    """A score or a weight that left the range of floating point."""

    def __init__(self, place: str, row: int | None = None) -> None:
        super().__init__(place, row)
        self.row = row

    def __str__(self) -> str:
        return (
            f"Floating-point overflow {self.args[0]}: a score or weight is too large to represent. "
            "Try scaling the features, for example with StandardScaler."
        )


class MissingExtraError(InputError, ImportError):
    """A job that needs an optional dependency."""


@contextmanager
def needs_extra(extra: str, job: str) -> Iterator[None]:
    """Around the imports of an optional dependency."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f"{job} needs {error.name or 'an optional package'}, which is not installed. "
            f"Install it with: pip install 'rosenblatt[{extra}]' (in a checkout, '.[{extra}]')."
        ) from None
