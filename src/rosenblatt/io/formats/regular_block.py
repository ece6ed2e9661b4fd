"""A block of delimited lines split by Arrow, where that is sure to give the csv module's cells."""

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from rosenblatt.common.limits import MAX_CELL_CHARACTERS
from rosenblatt.io.arrow import TEXT, text_array
from rosenblatt.io.column import Column

_MIN_LINES = 50  # below this, the calls for each column cost more than they save


def regular_columns(
    block: str, shape: tuple[int, int], sep: str, quote: str
) -> list[Column] | None:
    """The columns as text, if each line is one whole row and any quotes enclose a whole cell."""
    if shape[0] < _MIN_LINES or sep in " \0" or not sep.isascii() or block[0] == "\ufeff":
        return None
    whole, ends = text_array([block]), rf"\x{ord(sep):02x}\r\n"
    cell = rf"(?:{quote}(?:[^{quote}\r\n]|{quote}{quote})*{quote}|[^{quote}{ends}]*)"
    if (
        quote in block
        and not pc.match_substring_regex(whole, f"^{cell}(?:[{ends}]{cell})*$")[0].as_py()
    ):
        return None
    content, names = whole.buffers()[2], list(map(str, range(shape[1])))
    try:
        table = csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(column_names=names, block_size=content.size + 1, use_threads=False),
            csv.ParseOptions(delimiter=sep, quote_char=quote),
            csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
        )
    except pa.ArrowInvalid:  # a row of another width
        return None
    if len(table.column(0).chunk(0)) != shape[0]:  # blank lines, which Arrow passes over
        return None
    cells = [column.chunk(0) for column in table.columns]
    if max(pc.max(pc.binary_length(each)).as_py() for each in cells) > MAX_CELL_CHARACTERS:
        return None
    return list(map(Column.of, cells))
