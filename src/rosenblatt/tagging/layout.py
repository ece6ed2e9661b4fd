"""Which form a corpus file has, and which of its columns are the words and the tags."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from rosenblatt.common.messages import Location, Message, Option, counted, hint, quoted
from rosenblatt.common.options import items
from rosenblatt.errors import InputError, SettingError
from rosenblatt.models.sequence_model import CorpusColumns, SequenceModel

CONLLU_NAMES = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
FORMS = {"conllu": "CoNLL-U", "conll": "CoNLL columns", "jsonl": "JSON Lines", "text": "plain text"}
DOCUMENT_START = "-DOCSTART-"

_UPOS = CONLLU_NAMES.index("upos")
TOKEN_ID = re.compile(r"\d+(?:[-.]\d+)?")
_METADATA = re.compile(r"# ?(?:[\w.]+(?: id)? = |newdoc\b|newpar\b)")
_COMMENT = re.compile(r"#(?:[ #]|begin |end )")
_PLACE_IN_A_WORD = re.compile(r"[BIMES](?:[-_].+)?")
_MOST = 0.9


@dataclass(frozen=True)
class CorpusOptions:
    """What the user has said. A column is a number from 1 or a name, as text; or an int from 0."""

    word: Any = None
    label: Any = None
    features: Any = None
    format: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMS):
            raise SettingError("format", f"must be one of {', '.join(FORMS)}, not {self.format!r}.")


@dataclass(frozen=True)
class Layout:
    """How the lines of a file are cut."""

    format: str
    width: int = 0
    has_tabs: bool = True
    is_numbered: bool = False
    marks_words: bool = False  # whether a line has a character, and a tag for its place in a word

    def cells(self, line: str) -> list[str]:
        line = line.strip(" \r\n")
        return line.split("\t") if self.has_tabs else re.split("[ \t]+", line.strip("\t"))

    def rows(self, lines: list[str]) -> list[list[str]]:
        """The cells of the lines that are whole tokens."""
        pairs = ((line, self.cells(line)) for line in lines if self.width and line.strip())
        return [
            own for line, own in pairs if len(own) == self.width and not self.is_remark(line, own)
        ]

    def is_remark(self, line: str, cells: list[str]) -> bool:
        """A line that starts with # is a token where it looks like one."""
        if line[0] != "#":
            return cells[0] == DOCUMENT_START or line.startswith(f"{DOCUMENT_START} ")
        is_odd = len(cells) != self.width and bool(_COMMENT.match(line))
        return self.is_numbered or is_odd or bool(_METADATA.match(line))


def find_layout(
    lines: list[str], told: str | None, task: str, model: SequenceModel | None
) -> Layout:
    """From a file's first lines. Only a tagger's training takes no plain text."""
    filled = [line for line in lines if line.strip(" \t\r\n")]
    if told == "jsonl" or (
        not told
        and filled
        and re.match(r'\s*\{\s*"', filled[0])
        and filled[0].rstrip().endswith("}")
    ):
        return Layout("jsonl")
    tokens = [line for line in filled if not line.startswith(("#", DOCUMENT_START))] or filled
    has_tabs = 2 * sum("\t" in line.strip() for line in tokens) > len(tokens)
    rows = [Layout("", 0, has_tabs).cells(line) for line in tokens]
    widths = Counter(map(len, rows))
    width, count = widths.most_common(1)[0] if rows else (0, 0)
    rows = [row for row in rows if len(row) == width]
    is_numbered = width > 1 and _are_running([row[0] for row in rows])
    n_breaks, is_even = count_breaks(lines), count >= _MOST * len(tokens)
    if 2 * count <= len(tokens):
        is_table = False
    elif task == "tagger":
        is_ended = n_breaks > 0 or (len(rows) > 1 and not lines[-1].strip())
        is_table = has_tabs or bool(model and _suit(model, rows, is_even and is_ended))
    elif model:  # text loses no character, so only numbered words are taken for columns
        is_table = is_numbered and has_tabs and width > 2
    else:  # sentences would be of many lengths, and have a line each
        is_table = (has_tabs and is_even) or (is_even and 0 < 2 * n_breaks < len(tokens))
    if told == "text" or not (told or is_table or (task == "tagger" and not model)):
        return Layout("text")
    is_conllu = has_tabs and is_numbered and width == len(CONLLU_NAMES) and told != "conll"
    if told == "conllu" or is_conllu:
        return Layout("conllu", len(CONLLU_NAMES), True, True)
    return Layout("conll", width or 1, has_tabs, is_numbered)


def _are_running(cells: list[str]) -> bool:
    if sum(map(bool, map(TOKEN_ID.fullmatch, cells))) < _MOST * len(cells):
        return False
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    steps = sum(b in (a + 1, numbers[0]) for a, b in pairwise(numbers))
    return bool(numbers) and numbers[0] <= 1 and steps >= _MOST * (len(numbers) - 1)


def count_breaks(lines: list[str]) -> int:
    """The runs of blank lines between others."""
    return len(re.findall(r"\n[ \t\r]*\n\s*", "".join(lines).strip()))


def _suit(model: SequenceModel, rows: list[list[str]], has_breaks: bool) -> bool:
    """Whether lines with spaces are a tagger's columns, and not sentences of one length."""
    columns = list(zip(*rows, strict=True))
    has_tags = any(sum(map(model.scheme.knows, own)) > _MOST * len(rows) for own in columns[1:])
    if has_tags or model.n_columns == 1:
        return has_tags or (len(columns) == 1 and has_breaks)
    width = model.columns.width if model.columns else model.n_columns
    return len(columns) in (model.n_columns, width - 1, width)


def marks_words(rows: list[list[str]], columns: CorpusColumns) -> bool:
    """Whether the rows are characters with tags such as B, M, E and S."""
    label = columns.label or 0
    if label == columns.word or label >= columns.width:
        return False
    tags = {row[label] for row in rows}
    is_single = sum(len(row[columns.word]) == 1 for row in rows) > _MOST * len(rows)
    return is_single and len(tags) > 1 and all(map(_PLACE_IN_A_WORD.fullmatch, tags))


def _is_as_in_training(
    model: SequenceModel, layout: Layout, rows: list[list[str]], needs_tags: bool
) -> bool:
    """It may lack the tags, or have columns added, as what ``tag`` writes has."""
    if not (earlier := model.columns) or earlier.format != layout.format:
        return False
    if layout.width > earlier.width:
        tags = {row[earlier.label or 0] for row in rows}
        return model.task == "tagger" and 2 * sum(map(model.scheme.knows, tags)) > len(tags)
    lacks_tags = earlier.label == layout.width == earlier.width - 1 and not needs_tags
    return layout.width == earlier.width or lacks_tags


def find_columns(
    layout: Layout,
    rows: list[list[str]],
    options: CorpusOptions,
    source: str,
    model: SequenceModel | None,
    needs_tags: bool,
) -> CorpusColumns:
    """As told; else as in a model's training file, if this is like it; else by the usual rule."""
    n_features = model.n_columns - 1 if model else 0
    if layout.format in ("jsonl", "text"):
        for name in [
            name for name in ("word", "label", "features") if getattr(options, name) is not None
        ]:
            raise InputError(
                Option(name), f" names a column, and {source} is {FORMS[layout.format]}."
            )
        if layout.format == "text" and n_features:
            raise InputError(
                f"The model needs {counted(n_features, 'more column')} beside each word, "
                f"and {source} is plain text."
            )
        return CorpusColumns(layout.format)
    word = int(layout.is_numbered)
    label = _UPOS if layout.format == "conllu" else 2 if layout.is_numbered else layout.width - 1
    usual = CorpusColumns(
        layout.format, layout.width, word, label, list(range(word + 1, word + 1 + n_features))
    )
    if model and model.columns and _is_as_in_training(model, layout, rows, needs_tags):
        usual = replace(model.columns, width=layout.width)

    def place(name: str, given: Any) -> int:
        text = str(given + 1 if isinstance(given, int) else given).strip().lower()
        if layout.format == "conllu" and text in CONLLU_NAMES:
            return CONLLU_NAMES.index(text)
        if not (text.isdecimal() and len(text) < 6 and 1 <= int(text) <= layout.width):
            names = f", or {', '.join(CONLLU_NAMES)}" * (layout.format == "conllu")
            raise InputError(
                Option(name),
                f" names {quoted(text)}, and {source} has the columns 1 to {layout.width}{names}.",
            )
        return int(text) - 1

    told: dict[str, Any] = {
        k: place(k, v) for k in ("word", "label") if (v := getattr(options, k)) is not None
    }
    if options.features is not None:
        told["features"] = list(
            dict.fromkeys(place("features", each) for each in items(options.features))
        )
    columns = replace(usual, **told)
    inputs = [columns.word, *(columns.features or [])]
    if max(inputs) >= layout.width or (model and len(inputs) != model.n_columns):
        raise InputError(
            f"The model needs {counted(n_features, 'more column')} beside each word, "
            f"and {source} has {layout.width} in all. ",
            hint("Name them with {features}."),
        )
    if "label" in told and not needs_tags and columns.label in inputs:
        raise InputError(Option("label"), " names a column that the model reads, not one for tags.")
    if needs_tags and (columns.label in inputs or (columns.label or 0) >= layout.width):
        lack = f"{source} has no column of tags beside its words and features. "
        raise InputError(
            lack,
            hint(
                "It should have a word and its tag on each line; "
                "{word} and {label} choose the columns."
            ),
        )
    return columns


def described(columns: CorpusColumns, source: str, with_tags: bool) -> Message:
    def name(place: int) -> str:
        return f"column {place + 1}" + f", {CONLLU_NAMES[place % 10].upper()}" * (
            columns.format == "conllu"
        )

    form = Message(Location(source), f" is read as {FORMS[columns.format]} ", hint("({format})"))
    if not columns.width:
        return form + "."
    tags = f" and its tags in {name(columns.label or 0)} " + hint("({label})") if with_tags else ""
    words = f", with its words in {name(columns.word)} " + hint("({word})")
    if columns.features:
        words += f", features in {' and '.join(map(name, columns.features))} " + hint(
            "({features})"
        )
    return form + words + tags + "."
