"""Tell a file's format from its content, since a name such as ``a9a.t`` says nothing."""

import json
import re
from pathlib import PurePath

from rosenblatt.common.messages import hint
from rosenblatt.errors import InputError

#: What a model file holds after its first eight bytes, which are the length of its header.
MODEL_SIGNATURE = b'{"__metadata__":{"rosenblatt":'

#: Binary formats that are not read, by how they start.
_OTHER_BINARY = {
    rb".{8}" + re.escape(MODEL_SIGNATURE): "a rosenblatt model",
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
    rb"SQLite format 3\0": "an SQLite database",
    rb".{8}DUCK": "a DuckDB database",
    rb"\x89HDF|MATLAB \d\.\d MAT": "an HDF5 or MATLAB file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"ARROW1\0|FEA1\0|\xff\xff\xff\xff": "an Arrow or Feather file",
    rb"ORC[\0-\x08\x0e-\x1f]|ORC\n[\0-\x08]|Obj\x01": "an ORC or Avro file",
    rb"\$FL[23]@|\0{12}\xc2\xea": "an SPSS or SAS file",
    rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\0": "a Stata file",
    rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]": "an R data file",
    rb"\x28\xb5\x2f\xfd|\x04\x22\x4d\x18": "compressed with zstd or LZ4",
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar": "a 7z, RAR or tar archive",
    rb"\x1f\x8b|BZh[1-9]1AY&SY|\xfd7zXZ\0": "compressed twice",
}
#: Text formats that are not read, by how they start.
_OTHER_TEXT = {
    r"(?i:<\?xml|<!doctype|<!--|<(?:html|table)[\s>])|<\w+[^>\n,]*>\s*<\w": "HTML or XML",
    r"\{\\rtf": "an RTF document",
    r"%%MatrixMarket": "a Matrix Market file",
    r"version https://git-lfs\S+\noid ": "a Git LFS pointer, not the data",
    r"(?:#.*\n\s*)*\|.*\n *\| *:?-{3}": "a Markdown table",
    r"(?:(?:--|/\*).*\n\s*)*(?:CREATE TABLE|INSERT INTO|DROP TABLE|BEGIN TRANSACTION)": "SQL",
    r"(?:---\n)?- [\w ]+: .*\n +[\w ]+: |\[\[[\w.]+\]\]\n": "YAML or TOML",
    r"(?:[-+]?\d[\d.]* (?:[\d.]+ )?(?:'\S+ ?)?\|(?:\w+ | \S+:).*\n){2}": "for Vowpal Wabbit",
}
#: Formats that are not read, by the ending of their name.
_OTHER_ENDINGS = {
    ".yaml": "YAML",
    ".yml": "YAML",
    ".toml": "TOML",
    ".xml": "XML",
    ".ipynb": "a notebook",
}

#: An xlsx or ods file is a zip archive, and an xls file has the second start.
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
#: An optional label, an optional query id, and a first ``index:value``.
_LIBSVM_LINE = re.compile(r"(?:[^\s:]+[ \t]+)?(?:qid:\S+[ \t]+)?\d+:[^\s:,;|]+(?:[ \t]|$)")
_CORPUS_ENDINGS = (".conllu", ".conll", ".iob", ".iob2", ".bio")
#: A first token of CoNLL-U, a usual first line of CoNLL, or a JSON record of tokens and tags.
_CORPUS_START = (
    r"(?:#.*\n)*1(?:-\d+)?\t(?:[^\t\n]*\t){8}[^\t\n]*(?:(?<=_)|(?<==No))\n"
    r'|-DOCSTART-|# (?:sent_id =|text =|newdoc\b)|\{(?=.*"tokens" ?: ?\[).*"tags" ?: ?\['
)
#: The tag of a span, a part of speech or a punctuation mark.
_TAG = re.compile(r"O|[BIES]-\S+|[A-Z$]{2,6}|[^\w\s]{1,2}")


def detect_format(head: bytes, name: str, inner_name: str) -> str:
    """The format of the file that starts with ``head``. One that is known but not read is an error.

    Messages call the file ``name``. ``inner_name`` is its name once it is unpacked.
    """
    if head.startswith(_WORKBOOK_STARTS):
        return "xlsx"
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    check_not_binary(head, name)

    # The formats below start in ASCII, which is also what is left of UTF-16 without its zeros.
    text = head.replace(b"\0", b"").decode("ascii", "ignore")
    text = text.replace("\r\n", "\n").lstrip()
    ending = PurePath(inner_name).suffix.lower()
    _check_may_be_table(text, ending, name)

    stripped = [line.strip() for line in text.splitlines()]
    lines = [line for line in stripped if line and not line.startswith(("%", "#"))]
    first_line = lines[0] if lines else ""
    if ending == ".arff" or first_line.lower().startswith(("@relation", "@attribute")):
        return "arff"
    if ending in (".json", ".jsonl", ".ndjson") or _is_json(text):
        return "json"
    if _is_fasttext(first_line):
        return "fasttext"
    if _is_libsvm(lines):
        return "libsvm"
    return "csv"


def check_not_binary(head: bytes, name: str) -> None:
    """Refuse a binary format that is known but not read, and say which it is."""
    for start, kind in _OTHER_BINARY.items():
        if re.match(start, head, re.DOTALL):
            raise _not_read(name, kind)


def _check_may_be_table(text: str, ending: str, name: str) -> None:
    """Refuse a text format that is known but not read as a table, and say which it is."""
    if _is_corpus(text, ending):
        raise InputError(
            f"{name} is a corpus of sentences, not a table. Use 'rosenblatt train-tagger' and "
            "'rosenblatt tag'. ",
            hint("To read it as a table, name its {format}."),
        )
    for start, kind in _OTHER_TEXT.items():
        if re.match(start, text):
            raise _not_read(name, kind)
    if ending in _OTHER_ENDINGS:
        raise _not_read(name, _OTHER_ENDINGS[ending])


def _not_read(name: str, kind: str) -> InputError:
    remedy = hint("Save its table as CSV, Parquet or xlsx. If it is CSV, pass {format='csv'}.")
    return InputError(f"{name} is {kind}, which is not read as data. ", remedy)


def _is_corpus(text: str, ending: str) -> bool:
    """Whether the file holds sentences for a tagger."""
    if ending in _CORPUS_ENDINGS or re.match(_CORPUS_START, text):
        return True

    # Otherwise a corpus has blocks of uneven length, whose short lines end in tags.
    blocks = [block.split("\n") for block in re.split(r"\n[ \t]*\n", text)]
    last_words = []
    for block in blocks:
        for line in block:
            words = line.split()
            if 2 <= len(words) <= 4:
                last_words.append(words[-1])
    n_lines = sum(map(len, blocks))
    if len(blocks) <= 2 or len(last_words) <= max(2 * len(blocks), 0.9 * n_lines):
        return False
    # The last block and the last word may be cut short, so they are not judged.
    is_uneven = len({len(block) for block in blocks[:-1]}) > 1
    return is_uneven and all(map(_TAG.fullmatch, last_words[:-1]))


def _is_json(text: str) -> bool:
    """Whether the text starts with a JSON record or list. A header ``[id],[name]`` is neither."""
    if re.match(r'\{\s*["}]|\[\s*(?:\{\s*["}]|\[|\n)', text):
        return True
    if not text.startswith("["):
        return False
    first_line = text.partition("\n")[0]
    try:
        return isinstance(json.loads(first_line), list)
    except (ValueError, RecursionError):
        return False


def _is_fasttext(line: str) -> bool:
    """Whether a line starts or ends with one of fastText's labels."""
    at_start = re.match(r"__label__[^\s,;]+(?:\s|$)", line)
    at_end = re.search(r" __label__[^\s,;]+$", line)
    return bool(at_start or at_end)


def _is_libsvm(lines: list[str]) -> bool:
    """Whether the first and at least half of the lines are LIBSVM's. A lone label says nothing."""
    lines = [line.partition("#")[0] for line in lines]
    judged = [line for line in lines if ":" in line or len(line.split()) > 1]
    if not judged or not _LIBSVM_LINE.match(judged[0]) or re.search("[,;]", lines[0]):
        return False
    sparse_rows = [line for line in judged if _LIBSVM_LINE.match(line)]
    return 2 * len(sparse_rows) >= len(judged)
