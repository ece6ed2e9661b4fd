"""Seeing which shortcuts a fit takes, and fitting without any."""

import functools
from collections import Counter
from contextlib import contextmanager

import pytest

from rosenblatt.core.fast import many_epochs, margin_cache, quantized, selector
from rosenblatt.core.fast.delayed_updates import DelayedUpdates
from rosenblatt.core.fast.selector import with_lookahead
from rosenblatt.learning import epochs
from rosenblatt.learning.solvers import sklearn


def count_calls(monkeypatch):
    """Return a counter of the calls from now on of each shortcut's loop, by its name.

    It also counts what some of them achieve, such as "rows judged from the copy".
    """
    counts = Counter()

    def counted(loop, name=None, note=None):
        @functools.wraps(loop, updated=())
        def call(*arguments):
            result = loop(*arguments)
            counts[name or loop.__name__] += 1
            if note:
                note(arguments, result)
            return result

        call.uncounted = loop
        return call

    def note_quantized(arguments, result):
        (visited, *_), doubts = result
        counts["rows judged from the copy"] += visited - doubts
        counts["calls with a scout"] += arguments[1].scouts

    def note_margins(arguments, result):
        counts["calls with margins"] += bool(arguments[0].margins.any())

    def counted_lookahead(plain, look):
        return counted(with_lookahead(plain, look))

    def counted_repeated(plain, one_pass):
        # Compiled code cannot call the counting wrapper.
        one_pass = getattr(one_pass, "uncounted", one_pass)
        return counted(many_epochs.repeated(plain, one_pass))

    def watch(owner, attribute, **options):
        monkeypatch.setattr(owner, attribute, counted(getattr(owner, attribute), **options))

    monkeypatch.setattr(selector, "with_lookahead", counted_lookahead)
    monkeypatch.setattr(selector, "repeated", counted_repeated)
    watch(many_epochs, "all_classes_pass")
    watch(quantized, "quantized_pass", note=note_quantized)
    watch(margin_cache, "cached_margin_epochs", note=note_margins)
    watch(DelayedUpdates, "__call__", name="DelayedUpdates")
    return counts


@contextmanager
def no_shortcuts():
    """Make every fit use its plain loop."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(epochs, "select_loops", lambda learner, _: (learner.visit, None))
        patch.setattr(sklearn, "select_all_classes", lambda *_: None)
        yield
