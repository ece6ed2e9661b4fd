"""The readers of files, one for each format.

A reader is a module here with a function ``read(source, options, note)``, which yields the file as
chunks of a table. It leaves text as text: ``features`` decides later what a column is.

A new reader needs its line in ``READERS``, and its name in the choices of the option ``format``.
To be used without that option, it also needs a test in ``detect.detect_format``.
"""

from typing import NamedTuple


class FormatReader(NamedTuple):
    """Where a format's reader is. It is imported only when a file has that format."""

    module: str
    #: Which of encoding, sep, skip, header and sheet it takes. The others are refused.
    options: set[str]


READERS = {
    "csv": FormatReader("delimited", {"encoding", "sep", "skip", "header"}),
    "xlsx": FormatReader("sheets", {"sheet", "skip", "header"}),
    "parquet": FormatReader("parquet", set()),
    "json": FormatReader("json_records", {"encoding", "skip"}),
    "jsonl": FormatReader("json_records", {"encoding", "skip"}),
    "libsvm": FormatReader("libsvm", {"encoding", "skip"}),
    "arff": FormatReader("arff", {"encoding", "skip"}),
    "fasttext": FormatReader("fasttext", {"encoding", "skip"}),
}
