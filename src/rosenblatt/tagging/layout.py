"""Working out a corpus file's format, and how its lines are cut into cells."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

from rosenblatt.common.messages import (
    Caution,
    Note,
    hint,
    quoted,
)
from rosenblatt.errors import InputError
from rosenblatt.models.sequence_model import CorpusColumns, SequenceModel
from rosenblatt.models.tag_scheme import is_span_tag
from rosenblatt.tagging.attributes import EMPTY
from rosenblatt.tagging.boundaries import is_unspaced

CONLLU_NAMES = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
# A word's number. CoNLL-U also has ranges such as 1-2, and empty nodes such as 9.1.
TOKEN_ID = re.compile(r"\d+(?:[-.]\d+)?")

DOCUMENT_START = "-DOCSTART-"
_METADATA = re.compile(r"# ?(?:[\w.]+(?: id)? = |newdoc\b|newpar\b)|# (?:\w+_)?id[ :=]")
_COMMENT = re.compile(r"#(?:[ #]|begin |end )")
# JSON starts with a record's first key, or with a list of records, of lists or of texts.
_TEXT_IN_JSON = r'"(?:[^"\\\n]|\\.)*+"'
# A frame's gaps and numbers may stand among its texts.
_OTHER_CELL = r"(?:null|NaN|-?[\d.]+)\s*"
_JSON_START = re.compile(
    rf"\s*(?:(?:\[\s*)?\{{\s*{_TEXT_IN_JSON}\s*:"
    rf"|(?:\[\s*){{1,3}}(?:{_OTHER_CELL},\s*)*+{_TEXT_IN_JSON}\s*"
    rf"(?:,\s*(?:[\"{{]|{_OTHER_CELL}[,\]])|\]\s*(?:[,\[\]]|\Z))"
    r"|\[\s*\]\s*\Z)"
)
# A tag that gives a character's role in its word, such as B or E-noun.
_ROLE_IN_A_WORD = re.compile(r"[BIMES](?:[-_].+)?")
# What may stand between a word and its tag, as in flies/VERB.
_TAG_MARKS = "/_|"
_WORD_AND_STOP = re.compile(r"\w\w[.!?。！？]$")
CONFIDENCE = re.compile(r"0\.\d{1,4}|1\.0")

_TOKENS_SAMPLED = 500
# The shares of lines or words on which a guess must hold.
_MOST = 0.8
_NEARLY_ALL = 0.9
# So few lines may have one length and one ending by chance.
_FEW_ROWS = 10
# A sentence seldom has more tokens than this.
_LONG_SENTENCE = 100
# In a script without spaces, words have fewer characters than this on average.
_LONG_WORD = 6


@dataclass(frozen=True)
class CorpusLayout:
    """How the lines of a file are cut into cells."""

    format: str
    # The number of columns, which is 0 for plain text and JSON Lines.
    width: int = 0
    has_tabs: bool = True
    # Whether the first column numbers the words of each sentence.
    is_numbered: bool = False
    # Whether each line has a character, with a tag for its role in its word.
    marks_words: bool = False
    # Where most sentences have a comment above them, the last cells of the other lines.
    last_cells: frozenset[str] | None = None
    # The tag of a token that lacks the attribute which holds the tags.
    blank_tag: str = EMPTY
    # For words with their tags: what stands between the two, whether a confidence follows, and
    # whether a sentence is a block of lines.
    tag_mark: str = "/"
    has_confidence: bool = False
    has_a_token_a_line: bool = False

    def word_and_tag(self, token: str) -> tuple[str, str]:
        """Take apart a token such as flies/VERB. One of the two is empty if it has no tag."""
        if self.has_confidence:
            token = token.rpartition(self.tag_mark)[0]
        # The search leaves out the last character, since the tag may be the mark itself.
        at = token.rfind(self.tag_mark, 0, -1)
        return token[: max(at, 0)], token[at + 1 :]

    def cells(self, line: str) -> list[str]:
        line = line.strip(" \r\n")
        if self.has_tabs:
            return line.split("\t")
        return re.split("[ \t]+", line.strip("\t"))

    def rows(self, lines: list[str]) -> list[list[str]]:
        """The cells of those lines that are tokens with all their columns."""
        if not self.width:
            return []
        rows = []
        for line in filter(str.strip, lines):
            cells = self.cells(line)
            if len(cells) == self.width and not self.is_remark(line, cells):
                rows.append(cells)
        return rows

    def is_remark(self, line: str, cells: list[str]) -> bool:
        """Whether a line is a comment or the start of a document, and not a token."""
        if line[0] != "#":
            return cells[0] == DOCUMENT_START or line.startswith(f"{DOCUMENT_START} ")
        # A word may start with # too, as a hashtag does, unless the lines start with numbers.
        if self.is_numbered or _METADATA.match(line):
            return True
        if not _COMMENT.match(line):
            return False
        # A comment may have as many cells as a token by chance, but it is not laid out like one.
        has_other_separator = "\t" in line.strip() and not self.has_tabs
        has_no_tag = self.last_cells is not None and cells[-1] not in self.last_cells
        return len(cells) != self.width or has_other_separator or has_no_tag


# The format


def find_layout(
    lines: list[str], given_format: str | None, task: str, model: SequenceModel | None
) -> CorpusLayout:
    """Work out the layout from a file's first lines. ``model`` is given if it is to tag them."""
    filled = [line for line in lines if line.strip(" \t\r\n")]
    if given_format in ("jsonl", "text"):
        return CorpusLayout(given_format)
    if given_format == "conllu":
        return CorpusLayout("conllu", len(CONLLU_NAMES), has_tabs=True, is_numbered=True)
    if not given_format and _JSON_START.match("".join(filled)):
        return CorpusLayout("jsonl")
    if given_format in (None, "tagged"):
        tagged = _read_as_tagged_words(lines, model)
        if tagged or given_format:
            return tagged or CorpusLayout("tagged")

    token_lines = [line for line in filled if not line.startswith(("#", DOCUMENT_START))] or filled
    layout, rows = _read_as_columns(token_lines)
    if _has_headings(lines):
        layout = replace(layout, last_cells=frozenset(["#", *(row[-1] for row in rows)]))
    if given_format == "conll":
        return layout
    # To train or to measure a tagger, a file needs tags, which plain text cannot have.
    may_be_text = task != "tagger" or model is not None
    if may_be_text and not _looks_like_columns(layout, lines, rows, len(token_lines), model):
        return CorpusLayout("text")
    if layout.has_tabs and layout.is_numbered and layout.width == len(CONLLU_NAMES):
        return replace(layout, format="conllu")
    return layout


def count_breaks(lines: list[str]) -> int:
    """Count the runs of blank lines between other lines."""
    return len(re.findall(r"\n[ \t\r]*\n\s*", "".join(lines).strip()))


def _has_headings(lines: list[str]) -> bool:
    """Whether most sentences start with a line that looks like a comment."""
    openings = [
        line for before, line in pairwise(["", *lines]) if line.strip() and not before.strip()
    ]
    n_comments = sum(1 for line in openings if _COMMENT.match(line))
    return 2 * n_comments > len(openings) > 1


def _read_as_tagged_words(lines: list[str], model: SequenceModel | None) -> CorpusLayout | None:
    """The layout of text such as flies/VERB, if that is what the lines are.

    A ``model`` that is to tag them must know their tags, or they may as well be paths or names.
    """
    tokens = "".join(lines).split()
    n_filled = sum(1 for line in lines if line.strip())
    has_a_token_a_line = len(tokens) == n_filled and (count_breaks(lines) > 0 or n_filled > 1)
    # A few hundred tokens tell as much as all.
    tokens = tokens[:_TOKENS_SAMPLED]
    for mark in _TAG_MARKS:
        layout = CorpusLayout("tagged", tag_mark=mark, has_a_token_a_line=has_a_token_a_line)
        has_confidence = all(CONFIDENCE.fullmatch(token.rpartition(mark)[2]) for token in tokens)
        layout = replace(layout, has_confidence=has_confidence)
        tags = [tag for word, tag in map(layout.word_and_tag, tokens) if word and tag]
        if model:
            tags = list(filter(model.scheme.knows, tags)) if model.task == "tagger" else []
        if len(tags) > _MOST * len(tokens):
            return layout
    return None


def _read_as_columns(token_lines: list[str]) -> tuple[CorpusLayout, list[list[str]]]:
    """Suppose that the lines are columns. Return their layout, and the rows of the usual width."""
    n_with_tabs = sum("\t" in line.strip() for line in token_lines)
    layout = CorpusLayout("conll", width=1, has_tabs=2 * n_with_tabs > len(token_lines))
    rows = [layout.cells(line) for line in token_lines]
    if not rows:
        return layout, rows
    width, _ = Counter(map(len, rows)).most_common(1)[0]
    rows = [row for row in rows if len(row) == width]
    is_numbered = width > 1 and _are_word_numbers([row[0] for row in rows])
    return replace(layout, width=width, is_numbered=is_numbered), rows


def _are_word_numbers(cells: list[str]) -> bool:
    """Whether the cells count up from 0 or 1, starting again with each sentence."""
    n_ids = sum(1 for cell in cells if TOKEN_ID.fullmatch(cell))
    if n_ids < _NEARLY_ALL * len(cells):
        return False
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    if not numbers or numbers[0] > 1:
        return False
    n_in_order = sum(after in (before + 1, numbers[0]) for before, after in pairwise(numbers))
    return n_in_order >= _NEARLY_ALL * (len(numbers) - 1)


def _looks_like_columns(
    layout: CorpusLayout,
    lines: list[str],
    rows: list[list[str]],
    n_token_lines: int,
    model: SequenceModel | None,
) -> bool:
    """Tell columns from plain text. With no ``model``, the file has a segmenter's true words."""
    if 2 * len(rows) <= n_token_lines:
        return False
    is_even = len(rows) >= _NEARLY_ALL * n_token_lines
    n_breaks = count_breaks(lines)
    if model is None:
        # Sentences would be of many lengths, and would need no blank lines between them.
        return is_even and (layout.has_tabs or 0 < 2 * n_breaks < n_token_lines)
    if model.task == "segmenter":
        # Reading text as columns would drop some of it, so only numbered words count as columns.
        return layout.is_numbered and layout.has_tabs and layout.width > 2
    ends_a_sentence = n_breaks > 0 or not lines[-1].strip()
    # Where a blank line follows every line, those are paragraphs.
    has_sentences = ends_a_sentence and len(rows) > n_breaks + 1
    return layout.has_tabs or _suit_tagger(rows, model, is_even and has_sentences)


def _suit_tagger(rows: list[list[str]], model: SequenceModel, has_breaks: bool) -> bool:
    """Whether lines with spaces are a tagger's columns, and not sentences of one length."""
    columns = list(zip(*rows, strict=True))
    for column in columns[1:]:
        if sum(map(model.scheme.knows, column)) > _NEARLY_ALL * len(rows):
            return True
    if model.n_columns == 1 and len(columns) == 1:
        return has_breaks and not _are_texts(list(columns[0]))
    if model.n_columns == 1:
        return has_breaks and _are_tags(columns[-1])
    # They may be just the model's inputs, or its training file's columns with or without the tags.
    width = model.columns.width if model.columns else model.n_columns
    return len(columns) in (model.n_columns, width - 1, width)


def _are_tags(cells: tuple[str, ...]) -> bool:
    """Whether cells are tags, though not the model's: a few codes that come again and again."""
    n_codes = sum(1 for cell in cells if cell.isupper() or is_span_tag(cell))
    return len(cells) > _FEW_ROWS and 2 * n_codes > len(cells) >= 2 * len(set(cells))


def _are_texts(cells: list[str]) -> bool:
    """Whether cells with no space are sentences, such as "Thanks!" or Chinese ones, not words."""
    n_with_stops = sum(1 for cell in cells if _WORD_AND_STOP.search(cell))
    if 2 * n_with_stops > len(cells):
        return True
    return sum(map(len, cells)) > _LONG_WORD * len(cells) and is_unspaced(cells)


def marks_words(rows: list[list[str]], columns: CorpusColumns) -> bool:
    """Whether the rows are characters with tags such as B, M, E and S."""
    label = columns.label or 0
    if label == columns.word or label >= columns.width:
        return False
    n_characters = sum(len(row[columns.word]) == 1 for row in rows)
    if n_characters <= _NEARLY_ALL * len(rows):
        return False
    tags = {row[label] for row in rows}
    return len(tags) > 1 and all(map(_ROLE_IN_A_WORD.fullmatch, tags))


# Files that only look like a corpus


def check_has_one_tag_a_word(lines: list[str], layout: CorpusLayout, source: str) -> None:
    """Refuse tokens such as flies/fly/VERB, where it is not clear which part is the word."""
    tokens = "".join(lines).split()[:_TOKENS_SAMPLED]
    doubtful = [token for token in tokens if layout.tag_mark in layout.word_and_tag(token)[0]]
    if 2 * len(doubtful) > len(tokens):
        raise InputError(
            f"{source} has several {quoted(layout.tag_mark)} in most of its tokens, as in "
            f"{quoted(doubtful[0], 30)}. "
            "Put spaces between the words, and give each at most one tag."
        )


def check_holds_words(rows: list[list[str]], word: int | None, source: str) -> None:
    """Refuse a table that has whole sentences in the column ``word``.

    If that is None, every column is checked, since the sentences may stand beside an id.
    """
    for place, cells in enumerate(zip(*rows, strict=True)):
        n_sentences = sum(cell.count(" ") > 1 for cell in cells)
        if 2 * n_sentences > len(cells) and word in (place, None):
            raise InputError(
                f"Column {place + 1} of {source} holds sentences, not words. To tag them, "
                "give that column alone. To sort texts into classes, use 'rosenblatt train'. ",
                hint("If the tabs are part of the text, pass {format='text'}."),
            )


def note_if_a_table(lines: list[str], source: str, note: Note) -> None:
    if len(lines) > _LONG_SENTENCE and not count_breaks(lines):
        doubt = f"No blank line ends a sentence in the first {len(lines):,} lines of {source}. "
        note(Caution(doubt, "If it is a table, use 'rosenblatt train'."))
