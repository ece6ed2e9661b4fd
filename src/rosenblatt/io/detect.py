"""Which format a file has: by its content, since names such as ``a9a.t`` say nothing."""

import json
import re
from pathlib import PurePath

from rosenblatt.common.messages import hint
from rosenblatt.errors import InputError

MODEL_SIGNATURE = b'{"__metadata__":{"rosenblatt":'  # what follows the length of its header
_LIBSVM_LINE = re.compile(r"(?:[^\s:]+[ \t]+)?(?:qid:\S+[ \t]+)?\d+:[^\s:,;|]+(?:[ \t]|$)")
#: Formats that are not read, by how they start.
_BINARY = {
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
_TEXT = {
    r"(?i:<\?xml|<!doctype|<!--|<(?:html|table)[\s>])|<\w+[^>\n,]*>\s*<\w": "HTML or XML",
    r"\{\\rtf": "an RTF document",
    r"%%MatrixMarket": "a Matrix Market file",
    r"version https://git-lfs\S+\noid ": "a Git LFS pointer, not the data",
    r"(?:#.*\n\s*)*\|.*\n *\| *:?-{3}": "a Markdown table",
    r"(?:(?:--|/\*).*\n\s*)*(?:CREATE TABLE|INSERT INTO|DROP TABLE|BEGIN TRANSACTION)": "SQL",
    r"(?:---\n)?- [\w ]+: .*\n +[\w ]+: |\[\[[\w.]+\]\]\n": "YAML or TOML",
    r"(?:[-+]?\d[\d.]* (?:[\d.]+ )?(?:'\S+ ?)?\|(?:\w+ | \S+:).*\n){2}": "for Vowpal Wabbit",
}
_CORPUS_START = (
    r"(?:#.*\n)*1(?:-\d+)?\t(?:[^\t\n]*\t){8}[^\t\n]*(?:(?<=_)|(?<==No))\n"
    r'|-DOCSTART-|# (?:sent_id =|text =|newdoc\b)|\{(?=.*"tokens" ?: ?\[).*"tags" ?: ?\['
)
_TAG = re.compile(r"O|[BIES]-\S+|[A-Z$]{2,6}|[^\w\s]{1,2}")
_ENDINGS = {".yaml": "YAML", ".yml": "YAML", ".toml": "TOML", ".xml": "XML", ".ipynb": "a notebook"}


def detect_format(head: bytes, name: str, inner_name: str) -> str:
    """``head`` is the file's start. A format that is known but not read is an error."""
    ending = PurePath(inner_name).suffix.lower()
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "xlsx"
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    # The formats below start in ASCII, which is what is left of UTF-16 without its zeros.
    text = head.replace(b"\0", b"").decode("ascii", "ignore").replace("\r\n", "\n").lstrip()
    check_not_binary(head, name)
    if _is_corpus(text, ending):
        raise InputError(
            f"{name} is a corpus of sentences, not a table. Use 'rosenblatt train-tagger' and "
            "'rosenblatt tag'. ",
            hint("To read it as a table, name its {format}."),
        )
    if others := [kind for start, kind in _TEXT.items() if re.match(start, text)]:
        raise _not_read(name, others[0])
    if ending in _ENDINGS:
        raise _not_read(name, _ENDINGS[ending])
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] not in "%#"]
    first = lines[0] if lines else ""
    if ending == ".arff" or first.lower().startswith(("@relation", "@attribute")):
        return "arff"
    if ending in (".json", ".jsonl", ".ndjson") or _is_json(text):
        return "json"
    if re.match(r"__label__[^\s,;]+(?:\s|$)", first) or re.search(r" __label__[^\s,;]+$", first):
        return "fasttext"
    with_pairs = [line for line in lines if ":" in line or len(line.split()) > 1]
    sparse_rows = sum(bool(_LIBSVM_LINE.match(line)) for line in with_pairs)
    is_libsvm = 2 * sparse_rows >= len(with_pairs) > 0 and _LIBSVM_LINE.match(with_pairs[0])
    return "libsvm" if is_libsvm and not re.search("[,;]", first) else "csv"


def check_not_binary(head: bytes, name: str) -> None:
    for kind in [kind for start, kind in _BINARY.items() if re.match(start, head, re.DOTALL)]:
        raise _not_read(name, kind)


def _is_corpus(text: str, ending: str) -> bool:
    """CoNLL-U; records of tokens; or uneven blocks of short lines that end in tags."""
    if ending in (".conllu", ".conll", ".iob", ".iob2", ".bio") or re.match(_CORPUS_START, text):
        return True
    blocks = [block.split("\n") for block in re.split(r"\n[ \t]*\n", text)]
    lasts = [
        line.split()[-1] for block in blocks for line in block if len(line.split()) in (2, 3, 4)
    ]
    is_in_blocks = len(blocks) > 2 and len(lasts) > max(
        2 * len(blocks), 0.9 * sum(map(len, blocks))
    )
    return (
        is_in_blocks
        and len({len(block) for block in blocks[:-1]}) > 1
        and all(map(_TAG.fullmatch, lasts[:-1]))
    )


def _is_json(text: str) -> bool:
    """A header such as ``[id],[name]`` is none."""
    if re.match(r'\{\s*["}]|\[\s*(?:\{\s*["}]|\[|\n)', text):
        return True
    try:
        return text.startswith("[") and isinstance(json.loads(text.partition("\n")[0]), list)
    except (ValueError, RecursionError):
        return False


def _not_read(name: str, kind: str) -> InputError:
    remedy = hint("Save its table as CSV, Parquet or xlsx. If it is CSV, pass {format='csv'}.")
    return InputError(f"{name} is {kind}, which is not read as data. ", remedy)
