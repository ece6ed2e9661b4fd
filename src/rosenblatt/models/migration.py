"""What a model of an earlier format lacks, worked out from what it stored."""

from dataclasses import replace

from rosenblatt.features.columns.number import NumberFeature
from rosenblatt.features.encoder import Encoder


def with_decimal_marks(encoder: Encoder) -> Encoder:
    """Format 1 stored a mark only for the columns that showed one. The others share it."""
    marks = {part.decimal for part in encoder.narrow if type(part) is NumberFeature} - {None}
    if len(marks) != 1:
        return encoder
    (mark,) = marks
    parts = [replace(p, decimal=mark) if type(p) is NumberFeature else p for p in encoder.narrow]
    return replace(encoder, narrow=parts)
