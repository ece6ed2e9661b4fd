"""Working out which keys of a file's records have the words, or the text, and the tags."""

from dataclasses import dataclass, replace
from itertools import chain

from rosenblatt.common.messages import Location, Message, Note, Option, hint, listed, quoted
from rosenblatt.common.options import CorpusOptions
from rosenblatt.errors import InputError
from rosenblatt.models.sequence_model import CorpusColumns
from rosenblatt.tagging.annotation_tools import SPAN_KEYS, holds_spans
from rosenblatt.tagging.chunks import Record

# Of several lists with an entry for each token, the first of these has the tags.
_TAG_KEYS = ("tags", "ner_tags")
# These may look like tags or spans, but are a model's answers or its inputs.
_NO_TAG_KEYS = ("confidence", "offsets", "sentences", "predictions", "input_ids", "attention_mask")


@dataclass(frozen=True)
class RecordKeys:
    """Where the records of one file have their parts."""

    # The key of the tokens, or of a text that is not under "text".
    word: str = "tokens"
    label: str = "tags"
    # Whether the label's key has spans by their offsets, and not a tag for each token.
    has_spans: bool = False

    @property
    def columns(self) -> CorpusColumns:
        return CorpusColumns("jsonl", word_key=self.word, label_key=self.label)

    def tokens_of(self, record: Record) -> list[str] | None:
        """A record's tokens, which in Prodigy's files are records with a text."""
        tokens = record.get(self.word)
        if not isinstance(tokens, list):
            return None
        if is_list_of(tokens, {dict}):
            tokens = [token.get("text") for token in tokens]
        return tokens if is_list_of(tokens, {str}) else None

    def text_of(self, record: Record) -> str | None:
        """A record's text. Label Studio has it within "data", and an older doccano as "data"."""
        fields = _with_data(record)
        for key in (self.word, "text", "data"):
            text = fields.get(key)
            if isinstance(text, str) and key != "tokens":
                return text
        data = record.get("data")
        if not isinstance(data, dict):
            return None
        texts = [value for value in data.values() if isinstance(value, str)]
        return texts[0] if len(texts) == 1 else None


def find_keys(
    sample: list[Record],
    options: CorpusOptions,
    trained: CorpusColumns | None,
    needs_tags: bool,
    name: str,
    note: Note,
) -> RecordKeys:
    """Choose the keys: as the user names them, as in the training file, or else the usual ones."""
    present = list(dict.fromkeys(chain.from_iterable(map(_with_data, sample))))

    def first_present(option: str, *usual: str | None) -> str | None:
        given = getattr(options, option)
        if given is not None and given not in present:
            fault = f" names {quoted(str(given))}, and {name} has the keys {listed(present)}."
            raise InputError(Option(option), fault)
        return next((key for key in (given, *usual) if key in present), None)

    word = first_present("word", trained.word_key if trained else None, "tokens")
    has_words_and_more = len(present) > 1 and is_list_of(sample[0].get("words"), {str})
    keys = RecordKeys(word or ("words" if has_words_and_more else "tokens"))
    if not needs_tags:
        return keys

    label = first_present("label", trained.label_key if trained else None)
    label = label or _guess_label(sample, present, keys, name, note)
    values = [record.get(label) for record in sample]
    may_be_spans = label in SPAN_KEYS and not any(values)
    return replace(keys, label=label, has_spans=may_be_spans or any(map(holds_spans, values)))


def _guess_label(
    sample: list[Record], present: list[str], keys: RecordKeys, name: str, note: Note
) -> str:
    possible = [key for key in present if key != keys.word and key not in _NO_TAG_KEYS]
    candidates = [key for key in possible if _may_have_tags(sample, keys, key)]
    if not candidates:
        # The first texts may have no spans. Prodigy, which gives an answer, then has no such key.
        candidates = [key for key in SPAN_KEYS if any(each.get(key) == [] for each in sample)]
        candidates += ["spans"] if "answer" in present else []
    if set(candidates) - {"spans"} == {"tags"} or not candidates:
        return "tags"  # If that is wrong, the first record is refused with its line.

    usual = [key for key in (*_TAG_KEYS, *SPAN_KEYS) if key in candidates]
    if not usual and len(candidates) > 1:
        fault = f"{name} has several keys that may hold the tags: {listed(candidates)}. "
        raise InputError(fault, hint("Name one with {label}."))
    label = (usual or candidates)[0]
    guess = f" is read as JSON, with its tags under {quoted(label)} "
    note(Message(Location(name), guess, hint("({label}).")))
    return label


def _may_have_tags(sample: list[Record], keys: RecordKeys, key: str) -> bool:
    """Whether a key has spans in some record, or a tag for each token in most."""
    n_fitting = 0
    for record in sample:
        tokens = keys.tokens_of(record)
        value = record.get(key)
        if holds_spans(value):
            return True
        if tokens is not None and isinstance(value, list) and is_list_of(value, {str, int}):
            n_fitting += len(value) == len(tokens)
    return 2 * n_fitting >= len(sample)


def _with_data(record: Record) -> Record:
    """A record's fields, with those that Label Studio keeps under "data"."""
    data = record.get("data")
    return data | record if isinstance(data, dict) else record


def is_list_of(value: object, types: set[type]) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= types
