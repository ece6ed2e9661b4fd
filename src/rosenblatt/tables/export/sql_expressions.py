"""SQLGlot's expressions, made so that a user's text stays data and no engine's limit is passed.

SQLGlot's own operators copy their operands, which would take minutes for a large model.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, reduce
from typing import TypeVar

import sqlglot
from sqlglot import exp

from rosenblatt.common.messages import quoted
from rosenblatt.errors import InputError

Expression = exp.Expr
#: An expression, or a value that is to be a literal.
Operand = Expression | str | float
Branches = Sequence[tuple[Expression, Operand]]

#: SQLite allows a function 127 arguments, and it and DuckDB allow an expression 1,000 levels.
MAX_OPERANDS = 100
#: A lookup chooses among so many branches at a time.
_BRANCHES_A_SEARCH = 16
#: Up to so many keys are simply tried in turn.
MAX_KEYS_LISTED = 64
#: PostgreSQL would hash a longer list, and count that as a cost of every row.
_MAX_KEYS_A_BRANCH = 8
#: Whether these stand for themselves in a literal depends on a server's or a client's settings.
_UNSAFE_IN_TEXT = re.compile(r"([\\\x01-\x1f\x7f])")
#: These would end a comment, or mislead a program that cuts a script into statements.
_SAFE_IN_A_COMMENT = str.maketrans("*'\"`;$\\", "∗’”‘；＄＼")
_LARGEST_DOUBLE = 1.7976931348623157e308

Key = TypeVar("Key", bound=str | float)


def literal(value: Operand) -> Expression:
    if isinstance(value, Expression):
        return value
    if isinstance(value, str):
        return _text(value)
    return exp.Literal(this=repr(float(value)).removesuffix(".0"), is_string=False)


def double(value: float, needs_exponent: bool) -> Expression:
    """A number that the engine takes as a double, and not as an exact decimal."""
    digits = repr(float(value))
    # A whole number is the same either way.
    if needs_exponent and "e" not in digits and not digits.endswith(".0"):
        digits += "e0"
    return exp.Literal(this=digits, is_string=False)


def _text(text: str) -> Expression:
    check_text(text)
    pieces: list[Expression] = []
    for piece in _UNSAFE_IN_TEXT.split(text):
        if _UNSAFE_IN_TEXT.fullmatch(piece):
            pieces.append(exp.Chr(expressions=[literal(ord(piece))]))
        elif piece:
            pieces.append(exp.Literal.string(piece))
    if len(pieces) > 1:
        return exp.Paren(this=chain(exp.DPipe, pieces))
    return pieces[0] if pieces else exp.Literal.string("")


def check_text(text: str) -> None:
    if re.search("[\0\ud800-\udfff]", text):
        raise InputError(
            f"This model cannot be exported: {quoted(text)} has a character that SQL cannot hold."
        )


def commented(expression: Expression, words: str) -> Expression:
    """The expression with a comment, which has look-alikes for the signs that mean something."""
    printable = "".join(each if each.isprintable() else " " for each in words)
    expression.comments = [printable.translate(_SAFE_IN_A_COMMENT)]
    return expression


def named(name: str) -> Expression:
    """One of the query's own columns, whose name needs no quotes."""
    return exp.Column(this=exp.Identifier(this=name, quoted=False))


def identifier(name: str) -> exp.Identifier:
    """A user's name for a column or a table."""
    check_text(name)
    return exp.Identifier(this=name, quoted=True)


def from_template(template: str, dialect: str, cell: Expression) -> Expression:
    """One of an engine's templates, with ``cell`` in the place of the column of that name."""

    def filled(node: Expression) -> Expression:
        return cell.copy() if isinstance(node, exp.Column) and node.name == "cell" else node

    return _parsed(template, dialect).transform(filled)


@cache
def _parsed(template: str, dialect: str) -> Expression:
    return sqlglot.parse_one(template, read=dialect)


# Operators


def binary(kind: type[exp.Binary], left: Operand, right: Operand) -> Expression:
    return kind(this=literal(left), expression=literal(right))


def minus(left: Operand, right: Operand) -> Expression:
    """The difference, in brackets."""
    return exp.Paren(this=binary(exp.Sub, left, right))


def over(left: Operand, right: Operand) -> Expression:
    """The quotient of a double. With ``typed``, SQLGlot adds no cast."""
    return exp.Div(this=literal(left), expression=literal(right), typed=True)


def floor(number: Expression) -> Expression:
    return exp.Floor(this=number)


def is_null(value: Expression) -> Expression:
    return binary(exp.Is, value, exp.Null())


def is_finite(number: Expression) -> Expression:
    return binary(exp.LTE, exp.Abs(this=number), _LARGEST_DOUBLE)


def is_among(value: Expression, choices: Iterable[Operand]) -> Expression:
    literals = [literal(choice) for choice in choices]
    if len(literals) == 1:
        return binary(exp.EQ, value, literals[0])
    return exp.In(this=value, expressions=literals)


def or_else(value: Expression, if_null: Operand) -> Expression:
    return exp.Coalesce(this=value, expressions=[literal(if_null)])


def case(branches: Branches, otherwise: Operand | None = None) -> Expression:
    """The result of the first branch whose condition holds. ``otherwise`` is NULL unless given."""
    default = None if otherwise is None else literal(otherwise)
    if not branches:
        return default or exp.Null()
    choices = [exp.If(this=condition, true=literal(result)) for condition, result in branches]
    return exp.Case(ifs=choices, default=default)


def cast(value: Expression, kind: str) -> Expression:
    return exp.Cast(this=value, to=exp.DataType.build(kind))


# Many operands


def chain(kind: type[exp.Binary], operands: Sequence[Expression]) -> Expression:
    """The operands from left to right, with one operator between them."""

    def in_brackets(group: Sequence[Expression]) -> Expression:
        return exp.Paren(this=chain(kind, group))

    operands = _few(operands, in_brackets)
    return reduce(lambda left, right: binary(kind, left, right), operands)


def greatest(numbers: Sequence[Expression]) -> Expression:
    first, *others = _few(numbers, greatest)
    return exp.Greatest(this=first, expressions=others, ignore_nulls=False) if others else first


def _few(
    operands: Sequence[Expression], join: Callable[[Sequence[Expression]], Expression]
) -> Sequence[Expression]:
    """At most ``MAX_OPERANDS``. If there are more, groups of them are joined first."""
    while len(operands) > MAX_OPERANDS:
        starts = range(0, len(operands), MAX_OPERANDS)
        operands = [join(operands[start : start + MAX_OPERANDS]) for start in starts]
    return operands


def lookup(
    name: str,
    table: Mapping[Key, str | float],
    default: str | float,
    write: Callable[..., Expression] = literal,
    write_key: Callable[..., Expression] = literal,
) -> Expression:
    """What a table has for the column ``name``. ``write`` makes the expression of a result."""

    def listing(keys: list[Key]) -> Expression:
        keys_of_result: dict[str | float, list[Key]] = {}
        for key in keys:
            keys_of_result.setdefault(table[key], []).append(key)
        branches = []
        for result, own_keys in keys_of_result.items():
            for start in range(0, len(own_keys), _MAX_KEYS_A_BRANCH):
                some_keys = map(write_key, own_keys[start : start + _MAX_KEYS_A_BRANCH])
                branches.append((is_among(named(name), some_keys), write(result)))
        return case(branches, write(default))

    return search(name, [key for key in table if table[key] != default], listing, write_key)


def search(
    name: str,
    keys: list[Key],
    of_few: Callable[[list[Key]], Expression],
    write_key: Callable[..., Expression] = literal,
) -> Expression:
    """``of_few`` of those few keys among which the column ``name`` would lie.

    An engine tries the branches of a CASE in turn, so many keys are narrowed down by ranges.
    If they are text, the column must compare by its bytes.
    """
    if len(keys) <= MAX_KEYS_LISTED:
        return of_few(keys)
    keys = sorted(keys)
    size = max(MAX_KEYS_LISTED // 2, math.ceil(len(keys) / _BRANCHES_A_SEARCH))
    starts = range(0, len(keys), size)
    parts = [search(name, keys[start : start + size], of_few, write_key) for start in starts]
    branches = []
    for part, next_start in zip(parts, starts[1:], strict=False):
        branches.append((binary(exp.LT, named(name), write_key(keys[next_start])), part))
    return case(branches, parts[-1])
