"""What a pickle names, and how an unpickled model is compared with its pinned answers."""

import json
import pickletools

import numpy as np

import rosenblatt


def plain(value):
    value = value.toarray() if hasattr(value, "toarray") else value
    return json.loads(json.dumps(np.asarray(value).tolist(), default=str))


def holder_of(name, model):
    """A table's model once showed its estimator's weights. They are pinned all the same."""
    return getattr(model, "estimator_", model) if name in ("coef_", "intercept_") else model


def private_names(content):
    """The classes and functions of ours in a pickle that ``rosenblatt`` does not export.

    The pickle must be of protocol 2, where one GLOBAL holds both the module and the name.
    """
    public = {f"{getattr(rosenblatt, name).__module__} {name}" for name in rosenblatt.__all__}
    names = {name for code, name, _ in pickletools.genops(content) if code.name == "GLOBAL"}
    assert names & public
    return sorted(name for name in names - public if name.startswith("rosenblatt"))
