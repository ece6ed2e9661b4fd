"""Each kind of cells in a query: from a raw column to the model's numbers and levels."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from rosenblatt.features.columns.date import SECONDS_AN_HOUR, SECONDS_OF_ROUNDING
from rosenblatt.io.cells import MISSING, SECONDS_A_DAY, folded, number_key
from rosenblatt.tables.export.inputs import (
    Categories,
    Cells,
    InputColumn,
    LevelInput,
    NumberInput,
    Reading,
)
from rosenblatt.tables.export.sql_expressions import (
    MAX_KEYS_LISTED,
    Expression,
    Operand,
    binary,
    case,
    cast,
    floor,
    is_among,
    is_finite,
    is_null,
    literal,
    lookup,
    minus,
    named,
    or_else,
    over,
)
from rosenblatt.tables.export.sql_steps import Steps

#: SQLite's parser holds only so many calls within each other, with room for what is around them.
_REPLACEMENTS_A_STEP = 10
#: What stands for the level 0 of a month, a weekday or an hour.
_NO_LEVEL = -1
#: The pairs of words that a database may have read as a boolean when it loaded a file.
_BOOLEAN_WORDS = (("yes", "no"), ("t", "f"), ("1", "0"))


class SqlNumber(NamedTuple):
    """A number in its own unit, within its range. Only one with a ``gap_place`` can be NULL."""

    name: str
    input: NumberInput


class SqlLevel(NamedTuple):
    """A level, which is never NULL."""

    name: str
    input: LevelInput
    #: What stands for each level in the query, from the level 1 on.
    codes: Sequence[str | int]


class SqlColumn(NamedTuple):
    """What has been read from one of the table's columns."""

    name: str
    values: list[SqlNumber | SqlLevel]
    #: Whether ``predict`` would accept the cell. None if it accepts any.
    is_legal: Expression | None


def read_column(steps: Steps, column: InputColumn, names_levels: bool) -> SqlColumn:
    """Add the steps that read a column. With ``names_levels``, a category's codes are its names."""
    if column.cells is Cells.CATEGORIES:
        return SqlColumn(column.name, _category(steps, column, names_levels), None)

    engine = steps.engine
    templates = {Cells.NUMBERS: engine.number, Cells.DATES: engine.moment, Cells.TIMES: engine.time}
    cell = steps.add(f"{column.name} cell", steps.read(templates[column.cells], column.name))
    readings = _Readings(steps, column, cell)
    values: list[SqlNumber | SqlLevel] = []
    for each in column.inputs:
        if isinstance(each, NumberInput):
            words = f"{column.name} time" if values else column.name
            number = _prepared(steps, readings.number(each.reading), each)
            values.append(SqlNumber(steps.add(words, number), each))
        else:
            level, first = readings.level(each.reading)
            name = steps.add(f"{column.name} {each.reading.value}", or_else(level, _NO_LEVEL))
            values.append(SqlLevel(name, each, range(first, first + len(each.places))))
    can_be_filled = column.numbers[0].fill is not None
    finite = or_else(named(cell), 0) if can_be_filled else named(cell)
    return SqlColumn(column.name, values, is_finite(finite))


# Numbers, dates and times


class _Readings:
    """The readings of a column of numbers, dates or times. ``cell`` names its cell as a double."""

    def __init__(self, steps: Steps, column: InputColumn, cell: str) -> None:
        self._steps = steps
        self._column = column
        self._numbers = {Reading.NUMBER: cell}
        if column.cells is Cells.DATES:
            self._add(Reading.DAYS, _days(cell))
        if column.cells is Cells.TIMES:
            self._add(Reading.SECONDS, _remainder(floor(named(cell)), SECONDS_A_DAY))
        elif any(each.reading is Reading.SECONDS for each in column.inputs):
            self._add(Reading.SECONDS, _time_of_day(self._numbers[Reading.DAYS]))

    def _add(self, reading: Reading, number: Expression) -> None:
        self._numbers[reading] = self._steps.add(f"{self._column.name} {reading.value}", number)

    def number(self, reading: Reading) -> str:
        return self._numbers[reading]

    def level(self, reading: Reading) -> tuple[Expression, int]:
        """The level as people count it, or NULL, and the number that they start from."""
        if reading is Reading.MONTH:
            return self._steps.read(self._steps.engine.month, self._column.name), 1
        if reading is Reading.HOUR:
            return floor(over(named(self._numbers[Reading.SECONDS]), SECONDS_AN_HOUR)), 0
        day = floor(named(self._numbers[Reading.DAYS]))
        since_a_monday = exp.Paren(this=binary(exp.Add, day, 3))  # 1970 began on a Thursday.
        return binary(exp.Add, _remainder(since_a_monday, 7), 1), 1


def _remainder(number: Expression, divisor: int) -> Expression:
    """Unlike SQL's own, it takes a double, and is never negative."""
    return minus(number, binary(exp.Mul, divisor, floor(over(number.copy(), divisor))))


def _days(seconds: str) -> Expression:
    """The whole days and the share of a day, added as ``predict`` adds them, to the bit."""
    whole_days = floor(over(named(seconds), SECONDS_A_DAY))
    share = over(_remainder(named(seconds), SECONDS_A_DAY), SECONDS_A_DAY)
    return binary(exp.Add, whole_days, share)


def _time_of_day(days: str) -> Expression:
    """The whole seconds since midnight, rounded as features/columns/date.py rounds them."""
    exact = binary(exp.Mul, minus(named(days), floor(named(days))), SECONDS_A_DAY)
    seconds = floor(binary(exp.Add, exact, SECONDS_OF_ROUNDING))
    is_next_day = binary(exp.GTE, seconds.copy(), SECONDS_A_DAY)
    return case([(is_next_day, SECONDS_A_DAY - 1)], seconds)


def _prepared(steps: Steps, name: str, number: NumberInput) -> Expression:
    """The number within its range. A gap is filled, unless it has a weight of its own."""
    branches: list[tuple[Expression, Operand]] = []
    gap: Expression = exp.Null()
    if number.gap_place is None and number.fill is not None:
        gap = steps.double(number.fill)
        branches.append((is_null(named(name)), gap))
    if number.sentinels:
        branches.append((is_among(named(name), map(steps.double, number.sentinels)), gap.copy()))
    if number.is_clipped:
        for beyond, limit in [(exp.LT, number.low), (exp.GT, number.high)]:
            branches.append((binary(beyond, named(name), steps.double(limit)), steps.double(limit)))
    return case(branches, named(name))


# Categories


def _category(steps: Steps, column: InputColumn, names_levels: bool) -> list[SqlNumber | SqlLevel]:
    """A category's level, and then its rank if it has an order."""
    categories = column.categories
    assert categories is not None
    (level,) = column.levels
    finder = _LevelFinder(steps, column)
    codes = _codes(categories, len(level.places), names_levels)
    name = steps.add(column.name, finder.find(categories, codes))
    values: list[SqlNumber | SqlLevel] = [SqlLevel(name, level, codes[1:])]
    if column.order:
        (rank,) = column.numbers
        ranks = [rank.center, *range(len(column.order.names))]
        as_double = cast(finder.find(column.order, ranks), "DOUBLE")
        values.append(SqlNumber(steps.add(f"{column.name} rank", as_double), rank))
    return values


class _LevelFinder:
    """Looks a cell up in lower case, unless it is one of the few spellings whose case counts."""

    def __init__(self, steps: Steps, column: InputColumn) -> None:
        lists = [each for each in (column.categories, column.order) if each]
        self._tables = {categories: _spelling_tables(categories) for categories in lists}
        spellings = []
        for categories, (_, in_any_case) in self._tables.items():
            spellings += [*categories.spellings, *in_any_case]
        text = or_else(steps.read(steps.engine.text, column.name), "")
        if any(exact for exact, _ in self._tables.values()):
            text = named(steps.add(f"{column.name} text", text))
        self._text = text
        self._key = _in_lower_case(steps, column.name, text.copy(), spellings)

    def find(self, categories: Categories, results: Sequence[str | float]) -> Expression:
        """The result for the cell's level. The first of the ``results`` is for the level 0."""
        exact, in_any_case = self._tables[categories]
        branches = []
        for spelling, level in exact.items():
            branches.append((is_among(self._text.copy(), [spelling]), results[level]))
        table = {spelling: results[level] for spelling, level in in_any_case.items()}
        return case(branches, lookup(self._key, table, results[categories.unseen]))


def _codes(categories: Categories, n_levels: int, are_names: bool) -> Sequence[str | int]:
    """What stands for each level in the query, from the level 0 on."""
    # Names would be searched in a language's order, and may be compared in any case.
    if not are_names or n_levels > MAX_KEYS_LISTED or categories.exact:
        return range(n_levels + 1)
    none = "(unseen)"
    pool = "(rare)"
    while none in categories.names or pool in categories.names:
        none = f"({none})"
        pool = f"({pool})"
    return [none, *categories.names, pool][: n_levels + 1]


def _spelling_tables(categories: Categories) -> tuple[dict[str, int], dict[str, int]]:
    """The level of each spelling whose case counts, and that of the others in lower case."""
    exact_names = set(categories.exact)
    exact = {}
    in_any_case: dict[str, int] = {}
    for spelling in _spellings(categories):
        level = categories.level(spelling)
        if spelling in exact_names or in_any_case.setdefault(_lowered(spelling), level) != level:
            exact[spelling] = level
    return exact, _booleans(categories) | in_any_case


def _spellings(categories: Categories) -> Iterator[str]:
    """Training's spellings, and the usual others that ``predict`` takes for the same levels."""
    kept = [spelling.strip() for spelling in categories.spellings]
    yield from kept
    others = sorted(MISSING)
    for spelling in kept:
        key = categories.key(spelling).strip()
        # Straße is STRASSE in capitals, and a Mac may write a letter and its accent apart.
        others += [key, folded(spelling), spelling.upper(), spelling.lower()]
        others.append(unicodedata.normalize("NFD", spelling))
        if number_key(key) == key and "." not in key:
            # A database writes a whole number so if its column is of floats.
            others.append(f"{key}.0")
    yield from filter(categories.knows, others)


def _booleans(categories: Categories) -> dict[str, int]:
    """The levels of a database's booleans, where training had two other words for them."""
    pairs = [(("true", "false"), words) for words in _BOOLEAN_WORDS]
    # SQLite stores a boolean as a number.
    pairs.append((("1", "0"), ("true", "false")))
    for as_written, words in pairs:
        if all(map(categories.knows, words)) and not any(map(categories.knows, as_written)):
            return dict(zip(as_written, map(categories.level, words), strict=True))
    return {}


def _lowered(text: str) -> str:
    """Lower case as a database has it, which is a letter for each letter."""
    return "".join(letter.lower()[0] for letter in text)


def _in_lower_case(steps: Steps, column: str, text: Expression, spellings: list[str]) -> str:
    """Where ``LOWER`` knows only A to Z, the other capitals of the ``spellings`` are replaced."""
    words = f"{column} key"
    capitals = [] if steps.engine.lowers_all_letters else _capitals(spellings)
    text = exp.Lower(this=text)
    for number, capital in enumerate(capitals):
        if number and number % _REPLACEMENTS_A_STEP == 0:
            text = named(steps.add(words, text))
        small = literal(_lowered(capital))
        text = exp.Replace(this=text, expression=literal(capital), replacement=small)
    return steps.add(words, text)


def _capitals(spellings: list[str]) -> list[str]:
    """The capitals beyond A to Z of the letters in some spellings."""
    letters = set("".join(spellings))
    letters |= {letter.upper() for letter in letters}
    beyond_z = [each for each in letters if len(each) == 1 and not each.isascii()]
    return sorted(each for each in beyond_z if _lowered(each) != each)
