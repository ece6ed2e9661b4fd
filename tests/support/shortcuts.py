"""Seeing which shortcuts a fit takes, and fitting without any."""

from collections import Counter
from contextlib import contextmanager

import pytest

from rosenblatt.core.fast import all_classes, margin_cache, quantized, selector
from rosenblatt.core.fast.delayed_updates import DelayedUpdates
from rosenblatt.core.jit import call_shortcut
from rosenblatt.learning import epochs
from rosenblatt.learning.solvers import sklearn


def count_calls(monkeypatch):
    """How often each shortcut's loop has run from now on, by its name; and what it achieved."""
    counts, delay = Counter(), DelayedUpdates.__call__

    def call(loop, *arguments):
        result = call_shortcut(loop, *arguments)
        counts[loop.__name__] += 1
        if loop is quantized.quantized_pass:
            (visited, *_), doubts = result
            counts["rows judged from the copy"] += visited - doubts
            counts["calls with a scout"] += arguments[1].scouts
        if loop is margin_cache.cached_margin_epochs:
            counts["calls with margins"] += bool(arguments[0].margins.any())
        return result

    def delayed(*arguments):
        counts["DelayedUpdates"] += 1
        return delay(*arguments)

    for module in (selector, all_classes, quantized, margin_cache):
        monkeypatch.setattr(module, "call_shortcut", call)
    monkeypatch.setattr(DelayedUpdates, "__call__", delayed)
    return counts


@contextmanager
def no_shortcuts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(epochs, "select_loops", lambda learner, _: (learner.visit, None))
        patch.setattr(sklearn, "select_all_classes", lambda *_: None)
        yield
