"""Working out a corpus file's format, and which of its columns have the words and the tags."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

from rosenblatt.common.messages import (
    Caution,
    Location,
    Message,
    Note,
    Option,
    counted,
    hint,
    quoted,
)
from rosenblatt.common.options import CorpusOptions, items
from rosenblatt.errors import InputError
from rosenblatt.models.sequence_model import CorpusColumns, SequenceModel

CONLLU_NAMES = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
# A word's number. CoNLL-U also has ranges such as 1-2, and empty nodes such as 9.1.
TOKEN_ID = re.compile(r"\d+(?:[-.]\d+)?")

_FORMAT_NAMES = {
    "conllu": "CoNLL-U",
    "conll": "CoNLL columns",
    "jsonl": "JSON Lines",
    "text": "plain text",
}
_DOCUMENT_START = "-DOCSTART-"
_METADATA = re.compile(r"# ?(?:[\w.]+(?: id)? = |newdoc\b|newpar\b)")
_COMMENT = re.compile(r"#(?:[ #]|begin |end )")
_RECORD_START = re.compile(r'\s*\{\s*"')
# A tag that gives a character's role in its word, such as B or E-noun.
_ROLE_IN_A_WORD = re.compile(r"[BIMES](?:[-_].+)?")
# A word with a tag after a slash, such as flies/VERB. A fraction such as 1/2 is not one.
_WORD_WITH_TAG = re.compile(r".+/(?!\d+$)[^/]+")

# The shares of lines or words on which a guess must hold.
_MOST = 0.8
_NEARLY_ALL = 0.9
# A sentence seldom has more tokens than this.
_LONG_SENTENCE = 100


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
            return cells[0] == _DOCUMENT_START or line.startswith(f"{_DOCUMENT_START} ")
        # A word may start with # too, as a hashtag does, unless the lines start with numbers.
        if self.is_numbered or _METADATA.match(line):
            return True
        return len(cells) != self.width and bool(_COMMENT.match(line))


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
    if not given_format and filled and _looks_like_record(filled[0]):
        return CorpusLayout("jsonl")

    token_lines = [line for line in filled if not line.startswith(("#", _DOCUMENT_START))] or filled
    layout, rows = _read_as_columns(token_lines)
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


def _looks_like_record(line: str) -> bool:
    return bool(_RECORD_START.match(line)) and line.rstrip().endswith("}")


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
    ends_a_sentence = n_breaks > 0 or (len(rows) > 1 and not lines[-1].strip())
    return layout.has_tabs or _suit_tagger(rows, model, is_even and ends_a_sentence)


def _suit_tagger(rows: list[list[str]], model: SequenceModel, has_breaks: bool) -> bool:
    """Whether lines with spaces are a tagger's columns, and not sentences of one length."""
    columns = list(zip(*rows, strict=True))
    for column in columns[1:]:
        if sum(map(model.scheme.knows, column)) > _NEARLY_ALL * len(rows):
            return True
    if model.n_columns == 1:
        return len(columns) == 1 and has_breaks
    # They may be just the model's inputs, or its training file's columns with or without the tags.
    width = model.columns.width if model.columns else model.n_columns
    return len(columns) in (model.n_columns, width - 1, width)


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


# The columns


def find_columns(
    layout: CorpusLayout,
    rows: list[list[str]],
    options: CorpusOptions,
    source: str,
    model: SequenceModel | None,
    needs_tags: bool,
) -> CorpusColumns:
    """Choose the columns of the words, the features and the tags.

    The user's options come first. The other columns are as in the model's training file, if this
    file is like that one, and else the usual ones.
    """
    n_features = model.n_columns - 1 if model else 0
    if layout.format in ("jsonl", "text"):
        _check_needs_no_columns(layout, options, source, n_features)
        return CorpusColumns(layout.format)

    if model and model.columns and _is_like_training_file(layout, rows, model, needs_tags):
        columns = replace(model.columns, width=layout.width)
    else:
        columns = _usual_columns(layout, n_features)
    columns = _with_options(columns, options, source)

    inputs = [columns.word, *(columns.features or [])]
    if max(inputs) >= layout.width or (model and len(inputs) != model.n_columns):
        raise InputError(
            f"The model needs {counted(n_features, 'more column')} beside each word, "
            f"and {source} has {layout.width} in all. ",
            hint("Name them with {features}."),
        )
    if options.label is not None and not needs_tags and columns.label in inputs:
        raise InputError(Option("label"), " names a column that the model reads, not one for tags.")
    if needs_tags and (columns.label in inputs or (columns.label or 0) >= layout.width):
        remedy = hint(
            "It should have a word and its tag on each line; {word} and {label} choose the columns."
        )
        raise InputError(f"{source} has no column of tags beside its words and features. ", remedy)
    return columns


def describe_columns(columns: CorpusColumns, source: str, with_tags: bool) -> Message:
    """Say how a file is read, with the option that changes each choice."""

    def name(place: int) -> str:
        if columns.format == "conllu":
            return f"column {place + 1}, {CONLLU_NAMES[place].upper()}"
        return f"column {place + 1}"

    form = _FORMAT_NAMES[columns.format]
    message = Message(Location(source), f" is read as {form} ", hint("({format})"))
    message += f", with its words in {name(columns.word)} " + hint("({word})")
    if columns.features:
        places = " and ".join(map(name, columns.features))
        message += f", features in {places} " + hint("({features})")
    if with_tags:
        message += f" and its tags in {name(columns.label or 0)} " + hint("({label})")
    return message + "."


def marks_missing_tags(columns: CorpusColumns) -> bool:
    """Whether "_" stands for a missing tag. In some columns of CoNLL-U it is a usual value."""
    if columns.format != "conllu":
        return False
    return CONLLU_NAMES[columns.label or 0] not in ("feats", "deps", "misc")


def column_options(options: CorpusOptions) -> list[str]:
    """The names of the options that the user gave to choose columns."""
    values = {"word": options.word, "label": options.label, "features": options.features}
    return [name for name, value in values.items() if value is not None]


def _check_needs_no_columns(
    layout: CorpusLayout, options: CorpusOptions, source: str, n_features: int
) -> None:
    named = column_options(options)
    if named:
        fault = f" names a column, and {source} is {_FORMAT_NAMES[layout.format]}."
        raise InputError(Option(named[0]), fault)
    if layout.format == "text" and n_features:
        raise InputError(
            f"The model needs {counted(n_features, 'more column')} beside each word, "
            f"and {source} is plain text."
        )


def _is_like_training_file(
    layout: CorpusLayout, rows: list[list[str]], model: SequenceModel, needs_tags: bool
) -> bool:
    """Such a file may lack the last column of tags, or have more columns, as ``tag`` adds them."""
    trained = model.columns
    if not trained or trained.format != layout.format:
        return False
    if layout.width > trained.width:
        tags = {row[trained.label or 0] for row in rows}
        n_known = sum(map(model.scheme.knows, tags))
        return model.task == "tagger" and 2 * n_known > len(tags)
    lacks_only_tags = trained.label == layout.width == trained.width - 1
    return layout.width == trained.width or (lacks_only_tags and not needs_tags)


def _usual_columns(layout: CorpusLayout, n_features: int) -> CorpusColumns:
    word = 1 if layout.is_numbered else 0
    features = list(range(word + 1, word + 1 + n_features))
    if layout.format == "conllu":
        label = CONLLU_NAMES.index("upos")
    elif layout.is_numbered:
        label = word + 1
    else:
        label = layout.width - 1
    return CorpusColumns(layout.format, layout.width, word, label, features)


def _with_options(columns: CorpusColumns, options: CorpusOptions, source: str) -> CorpusColumns:
    """Put in the columns that the user has named."""
    if options.word is not None:
        columns = replace(columns, word=_column_index("word", options.word, columns, source))
    if options.label is not None:
        columns = replace(columns, label=_column_index("label", options.label, columns, source))
    if options.features is not None:
        named = items(options.features)
        places = [_column_index("features", given, columns, source) for given in named]
        columns = replace(columns, features=list(dict.fromkeys(places)))
    return columns


def _column_index(option: str, given: object, columns: CorpusColumns, source: str) -> int:
    """The index from 0 of the column that an option names."""
    if isinstance(given, int):
        given += 1
    text = str(given).strip().lower()
    if columns.format == "conllu" and text in CONLLU_NAMES:
        return CONLLU_NAMES.index(text)
    if text.isdecimal() and len(text) < 6 and 1 <= int(text) <= columns.width:
        return int(text) - 1
    choices = f"1 to {columns.width}"
    if columns.format == "conllu":
        choices += f", or {', '.join(CONLLU_NAMES)}"
    fault = f" names {quoted(text)}, and {source} has the columns {choices}."
    raise InputError(Option(option), fault)


# Files that only look like a corpus


def check_has_no_slashes(lines: list[str], source: str, task: str) -> None:
    """Refuse text of the form word/TAG, which would be misread in silence."""
    words = " ".join(lines).split()
    tagged = list(filter(_WORD_WITH_TAG.fullmatch, words))
    if len(tagged) <= _MOST * len(words):
        return
    remedy = "Put a word and its tag on each line, and a blank line after each sentence."
    if task == "segmenter":
        remedy = hint("Remove the tags, or pass {format='text'} if these are the words.")
    raise InputError(f"{source} has its tags after slashes, as in {quoted(tagged[0])}. ", remedy)


def check_holds_words(rows: list[list[str]], word: int | None, source: str) -> None:
    """Refuse a table that has whole sentences in the column ``word``.

    If that is None, every column is checked, since the sentences may stand beside an id.
    """
    for place, cells in enumerate(zip(*rows, strict=True)):
        n_sentences = sum(cell.count(" ") > 1 for cell in cells)
        if 2 * n_sentences > len(cells) and word in (place, None):
            raise InputError(
                f"Column {place + 1} of {source} holds sentences, not words. To tag them, "
                "give that column alone. To sort texts into classes, use 'rosenblatt train'."
            )


def note_if_a_table(lines: list[str], source: str, note: Note) -> None:
    if len(lines) > _LONG_SENTENCE and not count_breaks(lines):
        doubt = f"No blank line ends a sentence in the first {len(lines):,} lines of {source}. "
        note(Caution(doubt, "If it is a table, use 'rosenblatt train'."))
