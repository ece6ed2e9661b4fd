"""Writing tagged or segmented sentences as the lines of a file."""

import json
import re
from itertools import pairwise

import numpy as np

from rosenblatt.common.messages import Caution, Note, Option, hint, quoted
from rosenblatt.common.options import TagOptions
from rosenblatt.errors import InputError
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.models.tag_scheme import OUTSIDE
from rosenblatt.tagging.annotations import (
    CONFIDENCE_DIGITS,
    Annotation,
    TaggedTexts,
    annotations_of,
)
from rosenblatt.tagging.chunks import CorpusChunk, Record
from rosenblatt.tagging.conllu_output import ConlluWriter, with_tags_replaced
from rosenblatt.tagging.corpus import Corpus
from rosenblatt.tagging.decoding import Tagged
from rosenblatt.tagging.layout import DOCUMENT_START
from rosenblatt.tagging.reasons import Explanation
from rosenblatt.tagging.spacing import PlacedTokens

# A token that is empty, or has a tab or a line break, would break the columns or the lines.
_UNWRITABLE = re.compile(r"^\Z|[\t\r\n]")
# The keys of a record whose lists are about its tokens, and go stale when it is tagged again.
_KEYS_OF_EXTRAS = ("confidence", "explanations")
_KEYS_OF_OFFSETS = ("text", "offsets", "sentences", "spans")


def asked_form(options: TagOptions) -> str | None:
    """The form of the answer that the options name, by ``to`` or by the output's ending."""
    form: str | None = options.to
    endings = [ending.lower() for ending in options.output.suffixes] if options.output else []
    for named in ("jsonl", "conllu"):
        if not form and f".{named}" in endings:
            form = named
    if options.explain and form in ("conll", "conllu"):
        raise InputError(hint("Columns have no room for {explain=True}. Pass {to='jsonl'}."))
    return form


class AnswerWriter:
    """Writes each chunk's answer in the form that was asked for, or else in the chunk's own."""

    def __init__(self, model: SequenceModel, options: TagOptions, note: Note) -> None:
        self._model = model
        self._form = asked_form(options)
        self._tags_key = str(options.reading.label or "tags")
        if self._tags_key in ("tokens", *_KEYS_OF_OFFSETS, *_KEYS_OF_EXTRAS):
            fault = f" names {quoted(self._tags_key)}, which is for another part of the answer."
            raise InputError(Option("label"), fault)
        self._note = note
        self._conllu = ConlluWriter(model)

    def text(self, chunk: CorpusChunk, tagged: Tagged, placed: PlacedTokens | None) -> str:
        """``placed`` has the tokens if they were cut from the chunk's text, and not read."""
        form = self._form or chunk.layout.format
        if form == "jsonl":
            return self._json_lines(chunk, self._records(chunk, tagged, placed))
        corpus = tagged.corpus
        if chunk.records and not placed:
            _check_writable(corpus.words)
        answers = _answers_as_text(tagged)
        if tagged.explanations is not None:
            return _explained_lines(corpus, answers, tagged.explanations)

        # A tagger keeps the lines of a file of columns, and only puts in its answers.
        if not placed and chunk.layout.format == "conllu" and form in ("conll", "conllu"):
            return with_tags_replaced(chunk, answers)
        if not placed and chunk.layout.format == form == "conll":
            return _with_columns_added(chunk, answers, self._has_true_tags(chunk))
        if form in ("text", "tagged"):
            firsts = placed.firsts if placed else chunk.passage_firsts()
            return _passage_lines(corpus.words, answers, firsts, self._model.task != "tagger")
        if form == "conllu" and (self._form or not placed):
            records = self._records(chunk, tagged, placed)
            return "".join(self._conllu.text(record, chunk.is_running) for record in records)
        return _token_lines(corpus, answers)

    def _records(
        self, chunk: CorpusChunk, tagged: Tagged, placed: PlacedTokens | None
    ) -> list[Annotation]:
        return annotations_of(self._model, TaggedTexts(placed or chunk.placed(), tagged))

    def _json_lines(self, chunk: CorpusChunk, annotations: list[Annotation]) -> str:
        """Write a record for each passage, which keeps the other fields of any that was read."""
        lines = []
        for number, annotation in enumerate(annotations):
            answer: Record = dict(annotation)
            record = chunk.records[number] if chunk.records else {}
            if chunk.records and "tags" in answer:
                answer = {self._tags_key if key == "tags" else key: answer[key] for key in answer}
            own_text = chunk.texts[number] if chunk.records else None
            if own_text not in (None, annotation["text"]):
                self._note(Caution('A record whose tokens are not in its "text" gets no offsets.'))
                answer = {key: answer[key] for key in answer if key not in _KEYS_OF_OFFSETS}
            elif isinstance(record.get("text"), str):
                del answer["text"]  # The user may have named another key for the text to tag.
            updated = _updated(record, answer, self._tags_key)
            lines.append(json.dumps(updated, ensure_ascii=False) + "\n")
        return "".join(lines)

    def _has_true_tags(self, chunk: CorpusChunk) -> bool:
        """Whether the last column of the lines has tags such as the model gives."""
        columns = chunk.columns
        if columns.width - 1 in (columns.word, *(columns.features or [])):
            return False
        if columns.label == columns.width - 1 and self._model.columns == columns:
            return True
        cells = {chunk.layout.cells(chunk.lines[at])[-1] for at in chunk.token_lines}
        return any(map(self._model.scheme.knows, cells))


def _answers_as_text(tagged: Tagged) -> list[list[str]]:
    """The columns to write beside the words: any tags, and any confidence."""
    answers = []
    if tagged.corpus.tags is not None:
        answers.append(tagged.corpus.tags)
    if tagged.confidence is not None:
        answers.append(list(map(str, tagged.confidence.round(CONFIDENCE_DIGITS).tolist())))
    return answers


def _updated(record: Record, answer: Record, tags_key: str) -> Record:
    """Put an answer into a record, and take out what is left of an older one."""
    updated = record | answer
    tokens = record.get("tokens")
    for key in {tags_key, *_KEYS_OF_EXTRAS} - answer.keys():
        old = record.get(key)
        # Only a list with an entry for each token is an old answer.
        if isinstance(old, list) and isinstance(tokens, list) and len(old) == len(tokens):
            del updated[key]
    return updated


def _check_writable(words: list[str]) -> None:
    word = next(filter(_UNWRITABLE.search, words), None)
    if word is not None:
        fault = f"The token {quoted(word)} is empty or has a tab or a line break. "
        raise InputError(fault, hint("Only {to='jsonl'} can hold it."))


def _with_answers(words: list[str], answers: list[list[str]], separator: str) -> list[str]:
    """Join each word with its answers, as in flies/VERB/0.93."""
    if not answers:
        return words
    return list(map(separator.join, zip(words, *answers, strict=True)))


def _token_lines(corpus: Corpus, answers: list[list[str]]) -> str:
    """Write a line for each word that is not a space, and a blank line after each sentence."""
    cells = _with_answers(corpus.words, answers, "\t")
    pairs = zip(corpus.words, cells, strict=True)
    lines = ["" if word.isspace() else f"{cell}\n" for word, cell in pairs]
    return "".join("".join(sentence) + "\n" for sentence in corpus.split(lines))


def _passage_lines(
    words: list[str], answers: list[list[str]], firsts: np.ndarray, keeps_spaces: bool
) -> str:
    """Write a line for each passage, with spaces between its words."""
    cells = _with_answers(words, answers, "/")
    lines = []
    for start, stop in pairwise(firsts.tolist()):
        if keeps_spaces:
            line = _join_keeping_spaces(words[start:stop], cells[start:stop])
        else:
            line = " ".join(cells[start:stop])
        lines.append(line + "\n")
    return "".join(lines)


def _join_keeping_spaces(words: list[str], cells: list[str]) -> str:
    """Put a space between two words only where the text had none of its own."""
    if not any(map(str.isspace, words)):
        return " ".join(cells)
    pieces = []
    needs_space = False
    for word, cell in zip(words, cells, strict=True):
        if word.isspace():
            pieces.append(word)
            needs_space = False
        else:
            pieces.append(" " + cell if needs_space else cell)
            needs_space = True
    return "".join(pieces)


def _explained_lines(
    corpus: Corpus, answers: list[list[str]], explanations: list[Explanation]
) -> str:
    """Write each token with the reasons for its tag below it, and a blank line after a sentence."""
    blocks = []
    cells = _with_answers(corpus.words, answers, "/")
    for word, cell, explanation in zip(corpus.words, cells, explanations, strict=True):
        if word.isspace():
            blocks.append("")
        elif explanation["rival"] is None:
            blocks.append(f"{cell}  has no rival\n")
        else:
            lines = [f"{cell}  leads {explanation['rival']} by {explanation['lead']:.1f}\n"]
            for reason in explanation["reasons"]:
                lines.append(f"  {reason['weight']:+7.1f}  {reason['feature']}\n")
            blocks.append("".join(lines))
    return "".join("".join(sentence) + "\n" for sentence in corpus.split(blocks))


def _with_columns_added(chunk: CorpusChunk, answers: list[list[str]], has_true_tags: bool) -> str:
    """Add the answers as conlleval wants them.

    It takes the last two columns for the true tag and the answer, so a confidence goes before any
    true tag. It also wants as many columns on the line that starts a document as on the others.
    """
    lines = chunk.lines.copy()
    separator = "\t" if chunk.layout.has_tabs else " "
    for at, tag, *confidence in zip(chunk.token_lines, *answers, strict=True):
        body = lines[at].rstrip(" \t\r\n")
        cells = [body, tag, *confidence]
        if confidence and has_true_tags:
            true_tag = chunk.layout.cells(body)[-1]
            cells = [body.removesuffix(true_tag).rstrip(" \t"), *confidence, true_tag, tag]
        lines[at] = separator.join(cells) + _ending_of(lines[at])

    for at, line in enumerate(chunk.lines):
        if line.startswith(DOCUMENT_START) and line.split()[0] == DOCUMENT_START:
            cells = line.split()
            cells += [OUTSIDE] * (chunk.layout.width + len(answers) - len(cells))
            lines[at] = separator.join(cells) + _ending_of(line)
    return "".join(lines)


def _ending_of(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]
