"""The scikit-learn classes, and the one way in which they are all pickled."""

from typing import Any

from rosenblatt.errors import ModelFileError
from rosenblatt.models.codec import NewerPartError, from_plain, kind_of, to_plain
from rosenblatt.models.migration import migrated
from rosenblatt.models.training_run import FORMAT_VERSION

# The two entries that a pickle has beside the estimator's attributes.
_VERSION_KEY = "_pickle_format"
_RECORDS_KEY = "_pickle_records"


class PickledAsRecords:
    """Makes an estimator's pickle name no private class, so that those are free to move.

    An attribute that holds a part of a model is pickled as the model file's record of that part.
    Any other attribute is pickled as it is. List this class before ``BaseEstimator``.
    """

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self).copy()
        if type(self).__setstate__ is not PickledAsRecords.__setstate__:
            # A subclass that restores its state by itself might never turn the records back.
            return state
        if "notes_" in state:
            state["notes_"] = to_plain(state["notes_"])
        records = {}
        for name, value in vars(self).items():
            if kind_of(value):
                records[name] = state.pop(name)
        state[_RECORDS_KEY] = to_plain(records)
        state[_VERSION_KEY] = FORMAT_VERSION
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes = dict(state)
        # A pickle of release 0.1 or 0.2 has no version. Its parts were migrated as they were read.
        if _VERSION_KEY in attributes:
            version = attributes.pop(_VERSION_KEY)
            records = attributes.pop(_RECORDS_KEY, None)
            attributes.update(_restored_records(records, version))
        vars(self).update(attributes)


def _restored_records(records: object, version: int) -> dict[str, object]:
    """The attributes that were pickled as records, brought up to the current format."""
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"This pickle was written by a newer rosenblatt: it has format {version}, "
            f"and this version reads up to {FORMAT_VERSION}. Upgrade it."
        )
    try:
        parts = from_plain(records)
    except NewerPartError as error:
        raise ModelFileError(
            f"This pickle was written by a newer rosenblatt: it has {error}. Upgrade it."
        ) from None
    return {name: migrated(part, version) for name, part in parts.items()}
