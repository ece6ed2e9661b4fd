"""Choosing which columns of a corpus file have the words, the other features and the tags."""

from dataclasses import replace

from rosenblatt.common.messages import (
    Location,
    Message,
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
from rosenblatt.tagging.layout import CONFIDENCE, CONLLU_NAMES, CorpusLayout

UPOS = CONLLU_NAMES.index("upos")
XPOS = CONLLU_NAMES.index("xpos")
FEATS = CONLLU_NAMES.index("feats")
MISC = CONLLU_NAMES.index("misc")
# The attribute of MISC for spans, where neither the user nor the training file has named one.
SPAN_ATTRIBUTE = "NER"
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
        elif layout.format == "conllu" and needs_tags and options.label is None:
            columns = _with_filled_column(columns, rows)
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
    return bool(rows) and all(row[label + 2 :] and CONFIDENCE.fullmatch(row[label]) for row in rows)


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


def _with_filled_column(columns: CorpusColumns, rows: list[list[str]]) -> CorpusColumns:
    """Where UPOS is empty, look for the tags where ``tag`` would have written them."""
    for column in (UPOS, XPOS):
        if any(row[column] != EMPTY for row in rows):
            return replace(columns, label=column)
    values = values_by_name(row[MISC] for row in rows)
    names = [name for name in values if are_span_tags(values[name])]
    return replace(columns, label=MISC, label_key=names[0]) if len(names) == 1 else columns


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
