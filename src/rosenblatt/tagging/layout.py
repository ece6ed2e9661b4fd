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
from rosenblatt.models.tag_scheme import OUTSIDE
from rosenblatt.tagging.attributes import EMPTY, are_span_tags, attribute_with_tags, values_by_name
from rosenblatt.tagging.boundaries import is_unspaced

CONLLU_NAMES = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
UPOS = CONLLU_NAMES.index("upos")
XPOS = CONLLU_NAMES.index("xpos")
FEATS = CONLLU_NAMES.index("feats")
MISC = CONLLU_NAMES.index("misc")
# The attribute of MISC for spans, where neither the user nor the training file has named one.
SPAN_ATTRIBUTE = "NER"
# A word's number. CoNLL-U also has ranges such as 1-2, and empty nodes such as 9.1.
TOKEN_ID = re.compile(r"\d+(?:[-.]\d+)?")

_UNIVERSAL_TAGS = frozenset(
    "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split()
)
_FORMAT_NAMES = {
    "conllu": "CoNLL-U",
    "conll": "CoNLL columns",
    "jsonl": "JSON Lines",
    "tagged": "words with their tags",
    "text": "plain text",
}
DOCUMENT_START = "-DOCSTART-"
_METADATA = re.compile(r"# ?(?:[\w.]+(?: id)? = |newdoc\b|newpar\b)|# (?:\w+_)?id[ :=]")
_COMMENT = re.compile(r"#(?:[ #]|begin |end )")
# JSON starts with a record's first key, or with a list of records, of lists or of texts.
_TEXT_IN_JSON = r'"(?:[^"\\\n]|\\.)*+"'
_JSON_START = re.compile(
    rf"\s*(?:(?:\[\s*)?\{{\s*{_TEXT_IN_JSON}\s*:"
    rf"|(?:\[\s*){{1,3}}{_TEXT_IN_JSON}\s*(?:,\s*[\"{{]|\]\s*(?:[,\[\]]|\Z))"
    r"|\[\s*\]\s*\Z)"
)
# A tag that gives a character's role in its word, such as B or E-noun.
_ROLE_IN_A_WORD = re.compile(r"[BIMES](?:[-_].+)?")
# What may stand between a word and its tag, as in flies/VERB.
_TAG_MARKS = "/_|"
_WORD_AND_STOP = re.compile(r"\w\w[.!?。！？]$")
_CONFIDENCE = re.compile(r"0\.\d{1,4}|1\.0")

_TOKENS_SAMPLED = 500
# The shares of lines or words on which a guess must hold.
_MOST = 0.8
_NEARLY_ALL = 0.9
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
        has_confidence = all(_CONFIDENCE.fullmatch(token.rpartition(mark)[2]) for token in tokens)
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
    ends_a_sentence = n_breaks > 0 or (len(rows) > 1 and not lines[-1].strip())
    return layout.has_tabs or _suit_tagger(rows, model, is_even and ends_a_sentence)


def _suit_tagger(rows: list[list[str]], model: SequenceModel, has_breaks: bool) -> bool:
    """Whether lines with spaces are a tagger's columns, and not sentences of one length."""
    columns = list(zip(*rows, strict=True))
    for column in columns[1:]:
        if sum(map(model.scheme.knows, column)) > _NEARLY_ALL * len(rows):
            return True
    if model.n_columns == 1:
        return len(columns) == 1 and has_breaks and not _are_texts(list(columns[0]))
    # They may be just the model's inputs, or its training file's columns with or without the tags.
    width = model.columns.width if model.columns else model.n_columns
    return len(columns) in (model.n_columns, width - 1, width)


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
    if not layout.width:
        _check_needs_no_columns(layout, options, source, n_features)
        return CorpusColumns(layout.format)

    if model and model.columns and _is_like_training_file(layout, rows, model, needs_tags):
        columns = replace(model.columns, width=layout.width)
        if _has_confidence_before_tags(rows, columns):
            columns = replace(columns, label=(columns.label or 0) + 1)
    else:
        columns = _usual_columns(layout, n_features)
        if layout.format == "conllu" and model and model.task == "tagger" and options.label is None:
            columns = _with_column_for(model, columns, rows, needs_tags)
    columns = _with_options(columns, options, source)
    if needs_tags and columns.format == "conllu" and columns.label == MISC:
        columns = _with_attribute(columns, rows, options.label, source)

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


def with_blank_tag(
    layout: CorpusLayout, rows: list[list[str]], columns: CorpusColumns, model: SequenceModel | None
) -> CorpusLayout:
    """Where an attribute holds span tags, a token without it is outside all spans."""
    if columns.label_key is None:
        return layout
    values = values_by_name(row[columns.label or 0] for row in rows).get(columns.label_key, set())
    # An attribute that is too rare for the first lines to show it is one of spans.
    marks_spans = model.scheme.marks_spans if model else not values or are_span_tags(values)
    return replace(layout, blank_tag=OUTSIDE) if marks_spans else layout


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
        attribute = f", under {quoted(columns.label_key)}" if columns.label_key else ""
        message += f" and its tags in {name(columns.label or 0)}{attribute} " + hint("({label})")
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
    if layout.format == "jsonl":
        named = [name for name in named if name == "features"]  # The others name keys.
    if named:
        fault = f" names a column, and {source} is {_FORMAT_NAMES[layout.format]}."
        raise InputError(Option(named[0]), fault)
    if n_features:
        raise InputError(
            f"The model needs {counted(n_features, 'more column')} beside each word, "
            f"and {source} is {_FORMAT_NAMES[layout.format]}."
        )


def _is_like_training_file(
    layout: CorpusLayout, rows: list[list[str]], model: SequenceModel, needs_tags: bool
) -> bool:
    """Such a file may lack the last column of tags, or have more columns, as ``tag`` adds them."""
    trained = model.columns
    if not trained or trained.format != layout.format:
        return False
    if layout.width > trained.width:
        label = (trained.label or 0) + _has_confidence_before_tags(rows, trained)
        tags = {row[label] for row in rows}
        n_known = sum(map(model.scheme.knows, tags))
        return model.task == "tagger" and 2 * n_known > len(tags)
    lacks_only_tags = trained.label == layout.width == trained.width - 1
    return layout.width == trained.width or (lacks_only_tags and not needs_tags)


def _has_confidence_before_tags(rows: list[list[str]], columns: CorpusColumns) -> bool:
    """Whether ``tag`` has put its confidence where the training file had the tags."""
    label = columns.label or 0
    return bool(rows) and all(
        row[label + 2 :] and _CONFIDENCE.fullmatch(row[label]) for row in rows
    )


def _with_column_for(
    model: SequenceModel, columns: CorpusColumns, rows: list[list[str]], needs_tags: bool
) -> CorpusColumns:
    """Choose the column of CoNLL-U for a model that was trained on another format."""
    if not needs_tags:
        is_of_spans = model.scheme.marks_spans
        return replace(columns, label=MISC, label_key=SPAN_ATTRIBUTE) if is_of_spans else columns

    def n_known(column: int) -> int:
        return sum(model.scheme.knows(row[column]) for row in rows)

    label = max(UPOS, XPOS, key=n_known)
    if model.scheme.marks_spans and not n_known(label):
        return replace(columns, label=MISC, label_key=SPAN_ATTRIBUTE)
    return replace(columns, label=label)


def conllu_column_of(model: SequenceModel) -> tuple[int, str | None]:
    """The column of CoNLL-U that suits a model's tags, and any attribute within it."""
    if model.columns and model.columns.format == "conllu":
        return model.columns.label or 0, model.columns.label_key
    if model.scheme.marks_spans:
        return MISC, SPAN_ATTRIBUTE
    is_universal = _UNIVERSAL_TAGS.issuperset(model.scheme.labels)
    return UPOS if is_universal else XPOS, None


def _with_attribute(
    columns: CorpusColumns, rows: list[list[str]], given: str | int | None, source: str
) -> CorpusColumns:
    """Find the attribute of MISC that has the tags, unless the user or the model names it."""
    is_whole_cell = given is None and columns.label_key is None  # An older model learnt that.
    if ":" in str(given) or is_whole_cell:
        return columns
    values = values_by_name(row[MISC] for row in rows)
    has_spans = any(map(are_span_tags, values.values()))
    if columns.label_key in values or (columns.label_key is not None and not has_spans):
        return columns
    return replace(columns, label_key=attribute_with_tags(values, source))


def _usual_columns(layout: CorpusLayout, n_features: int) -> CorpusColumns:
    word = 1 if layout.is_numbered else 0
    features = list(range(word + 1, word + 1 + n_features))
    if layout.format == "conllu":
        label = UPOS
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
        columns = _with_label(columns, options.label, source)
    if options.features is not None:
        named = items(options.features)
        places = [_column_index("features", given, columns, source) for given in named]
        columns = replace(columns, features=list(dict.fromkeys(places)))
    return columns


def _with_label(columns: CorpusColumns, given: str | int, source: str) -> CorpusColumns:
    """Put in the column of the tags, and any attribute after a colon, as in "misc:name"."""
    key = None
    if isinstance(given, str) and ":" in given:
        given, _, key = given.partition(":")
    label = _column_index("label", given, columns, source)
    if key is None and label == columns.label:
        key = columns.label_key  # This is the attribute of the training file.
    return replace(columns, label=label, label_key=key)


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


def check_has_one_tag_a_word(lines: list[str], layout: CorpusLayout, source: str) -> None:
    """Refuse tokens such as flies/fly/VERB, where it is not clear which part is the word."""
    tokens = "".join(lines).split()[:_TOKENS_SAMPLED]
    doubtful = [token for token in tokens if layout.tag_mark in layout.word_and_tag(token)[0]]
    if 2 * len(doubtful) > len(tokens):
        raise InputError(
            f"{source} has several {quoted(layout.tag_mark)} in most of its tokens, as in "
            f"{quoted(doubtful[0], 30)}. Put spaces between the words, and give each at most one tag."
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
