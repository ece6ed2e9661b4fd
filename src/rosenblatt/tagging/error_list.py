"""The file of ``evaluate --errors``, which has a row for each wrong token."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from rosenblatt.io.column import Column
from rosenblatt.io.outputs import Kind
from rosenblatt.io.table_files import CellGuard, Chunk, table_file, written_names
from rosenblatt.tagging.chunks import CorpusChunk
from rosenblatt.tagging.evaluation import SeeAnswers
from rosenblatt.tagging.scores import true_answers

_NAMES = ["file", "line", "word", "true", "predicted", "sentence"]
_SHEET = "errors"
# Of a very long sentence, so many tokens are shown on each side of the error.
_TOKENS_SHOWN = 60

ERROR_LIST = Kind("a list of a tagger's errors", lambda path: written_names(path, _SHEET) == _NAMES)


@contextmanager
def error_list(path: Path) -> Iterator[SeeAnswers]:
    """Open a table in the format that its name says, and give the function that adds errors."""
    with table_file(path, CellGuard(formulas=True, controls=True), _SHEET) as write:
        yield lambda chunk, answers: write(_errors_of(chunk, answers))


def _errors_of(chunk: CorpusChunk, answers: list[str]) -> Chunk:
    corpus = chunk.corpus
    true = true_answers(corpus)
    wrong = [token for token, answer in enumerate(answers) if answer != true[token]]
    sentences = []
    for token, number in zip(wrong, corpus.starts.searchsorted(wrong, "right"), strict=True):
        first = max(corpus.starts[number - 1], token - _TOKENS_SHOWN)
        stop = min(corpus.starts[number], token + 1 + _TOKENS_SHOWN)
        words = corpus.words[first:stop]
        words[token - first] = f"[[{corpus.words[token]}]]"
        sentences.append(" ".join(words))

    columns = [
        Column.of_text([chunk.start.source] * len(wrong)),
        Column.of_numbers(np.array([chunk.place(token).line for token in wrong], np.int64)),
        Column.of_text([corpus.words[token] for token in wrong]),
        Column.of_text([true[token] for token in wrong]),
        Column.of_text([answers[token] for token in wrong]),
        Column.of_text(sentences),
    ]
    return dict(zip(_NAMES, columns, strict=True))
