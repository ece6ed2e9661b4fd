"""What differs between databases, beyond the quoting and the names that SQLGlot translates."""

from dataclasses import dataclass
from enum import Enum, auto


class Carrying(Enum):
    """How a query returns all of a table's columns, and none of those that it works out itself."""

    #: Each step carries the table's columns along, and the last one drops its own by name.
    EXCLUDE = auto()
    #: The steps stand in a subquery that is joined to each row.
    LATERAL = auto()
    #: As ``LATERAL``, where only a function may be joined so. It hands over its results as JSON.
    JSON = auto()


@dataclass(frozen=True)
class Engine:
    """One database. Each template is written in its own dialect, and reads the column ``cell``."""

    #: SQLGlot's name for the dialect, which is ours too.
    dialect: str
    title: str
    carrying: Carrying
    #: A cell as a double. It is NULL for a gap, and an error or infinite if it cannot be read.
    number: str
    #: As ``number``, for a date's seconds since 1970 and for a time's seconds since midnight.
    moment: str
    time: str
    #: A cell as text without outer spaces, which compares by its bytes.
    text: str
    month: str = "EXTRACT(MONTH FROM CAST(cell AS DATE))"
    #: The most columns that a step may have.
    max_columns: int = 10_000
    #: The bytes of a name that count, if longer names are cut short.
    max_name_bytes: int | None = None
    names_ignore_case: bool = True
    #: Whether 0.1 is an exact decimal, and only 0.1e0 a double.
    needs_exponents: bool = True
    #: Whether a number such as 40.712776 is now and then read as the double next to its own.
    misreads_decimals: bool = False
    #: Whether ``LOWER`` knows more letters than A to Z.
    lowers_all_letters: bool = True
    #: Whether a step needs an OFFSET, without which its expressions are copied to each use.
    inlines_steps: bool = False
    #: Whether a query that seems costly is first compiled, which for a large one takes minutes.
    compiles_queries: bool = False
    #: Whether a leaf's weights are an array, written {1,2}, since cutting up text is slow.
    prefers_arrays: bool = False
    #: Whether the tests run its queries. Those of the others are only parsed.
    is_tested: bool = False


_DUCKDB = Engine(
    dialect="duckdb",
    title="DuckDB",
    carrying=Carrying.EXCLUDE,
    number="NULLIF(CAST(cell AS DOUBLE), CAST('NaN' AS DOUBLE))",
    moment="EPOCH(CAST(cell AS TIMESTAMP))",
    time="EPOCH(CAST(cell AS TIME))",
    text=r"REGEXP_REPLACE(CAST(cell AS TEXT), '^[\s\pZ]+|[\s\pZ]+$', '', 'g')",
    is_tested=True,
)

_POSTGRES_SPACES = r"[\s\u00a0\u2000-\u200a\u202f\u3000]+"
_POSTGRES = Engine(
    dialect="postgres",
    title="PostgreSQL",
    carrying=Carrying.LATERAL,
    number="NULLIF(CAST(cell AS DOUBLE PRECISION), 'NaN')",
    moment="CAST(EXTRACT(EPOCH FROM CAST(cell AS TIMESTAMP)) AS DOUBLE PRECISION)",
    time="CAST(EXTRACT(EPOCH FROM CAST(cell AS TIME)) AS DOUBLE PRECISION)",
    text=(
        'REGEXP_REPLACE(CAST(cell AS TEXT) COLLATE "C", '
        f"'^{_POSTGRES_SPACES}|{_POSTGRES_SPACES}$', '', 'g')"
    ),
    month="CAST(EXTRACT(MONTH FROM CAST(cell AS DATE)) AS INT)",
    max_columns=1_664,
    max_name_bytes=63,
    names_ignore_case=False,
    needs_exponents=False,
    lowers_all_letters=False,
    inlines_steps=True,
    compiles_queries=True,
    prefers_arrays=True,
    is_tested=True,
)


def _sqlite_value(is_legal: str, value: str) -> str:
    """Any cell may hold anything in SQLite, and a cast would make 0 of a word without an error."""
    is_gap = "LOWER(TRIM(COALESCE(cell, ''))) IN ('', '?', 'na', 'n/a', 'nan', 'null', 'none')"
    return f"CASE WHEN {is_legal} THEN {value} WHEN {is_gap} THEN NULL ELSE 9e999 END"


def _sqlite_seconds(start: int) -> str:
    """The time that stands at a place in the text. SQLite's own functions would apply its zone."""
    hours = f"CAST(SUBSTR(cell, {start}, 2) AS REAL)"
    minutes = f"CAST(SUBSTR(cell, {start + 3}, 2) AS REAL)"
    seconds = f"CAST(SUBSTR(cell, {start + 6}) AS REAL)"
    has_seconds = f"(SUBSTR(cell, {start + 5}, 1) = ':')"
    return f"({hours} * 3600 + {minutes} * 60 + {has_seconds} * {seconds})"


_SQLITE_DAY = "SUBSTR(cell, 1, 10)"
_SQLITE = Engine(
    dialect="sqlite",
    title="SQLite",
    carrying=Carrying.JSON,
    # The comparison turns text into a number only if all of it is one.
    number=_sqlite_value("CAST(cell AS REAL) = cell OR cell + 0 = cell", "CAST(cell AS REAL)"),
    moment=_sqlite_value(
        f"JULIANDAY(cell) IS NOT NULL AND DATE(JULIANDAY({_SQLITE_DAY})) = {_SQLITE_DAY}",
        f"(JULIANDAY({_SQLITE_DAY}) - 2440587.5) * 86400 + {_sqlite_seconds(12)}",
    ),
    time=_sqlite_value(
        "JULIANDAY(cell) IS NOT NULL AND SUBSTR(cell, 3, 1) = ':'", _sqlite_seconds(1)
    ),
    text="TRIM(cell, CHAR(9, 10, 12, 13, 32, 160, 8194, 8195, 8199, 8201, 8202, 8239, 12288))",
    month="NULLIF(CAST(SUBSTR(cell, 6, 2) AS REAL), 0)",
    max_columns=2_000,
    misreads_decimals=True,
    needs_exponents=False,
    lowers_all_letters=False,
    inlines_steps=True,
    is_tested=True,
)

_BIGQUERY = Engine(
    dialect="bigquery",
    title="BigQuery",
    carrying=Carrying.EXCLUDE,
    number="IF(IS_NAN(CAST(cell AS FLOAT64)), NULL, CAST(cell AS FLOAT64))",
    moment="UNIX_MICROS(CAST(cell AS TIMESTAMP)) / 1e6",
    time="TIME_DIFF(CAST(cell AS TIME), TIME(0, 0, 0), SECOND)",
    text="TRIM(CAST(cell AS STRING))",
    needs_exponents=False,
)

_SNOWFLAKE = Engine(
    dialect="snowflake",
    title="Snowflake",
    carrying=Carrying.EXCLUDE,
    number="NULLIF(CAST(cell AS DOUBLE), CAST('NaN' AS DOUBLE))",
    moment="CAST(DATE_PART(EPOCH_MICROSECOND, CAST(cell AS TIMESTAMP_NTZ)) AS DOUBLE) / 1000000",
    time="DATEDIFF(SECOND, CAST('00:00:00' AS TIME), CAST(cell AS TIME))",
    text=r"TRIM(CAST(cell AS VARCHAR), ' \t\r\n' || CHR(160) || CHR(12288))",
    names_ignore_case=False,
)

_SPARK_TIME = "HOUR(cell) * 3600 + MINUTE(cell) * 60"
_SPARK = Engine(
    dialect="spark",
    title="Spark",
    carrying=Carrying.EXCLUDE,
    number="NULLIF(CAST(cell AS DOUBLE), CAST('NaN' AS DOUBLE))",
    moment=(
        f"CAST(UNIX_DATE(CAST(cell AS DATE)) AS DOUBLE) * 86400 + {_SPARK_TIME} "
        "+ EXTRACT(SECOND FROM CAST(cell AS TIMESTAMP))"
    ),
    time=f"{_SPARK_TIME} + SECOND(cell)",
    text=r"REGEXP_REPLACE(CAST(cell AS STRING), '^[\\s\\p{Z}]+|[\\s\\p{Z}]+$', '')",
)

_MYSQL = Engine(
    dialect="mysql",
    title="MySQL",
    carrying=Carrying.LATERAL,
    number="CAST(cell AS DOUBLE)",
    moment="CAST(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', cell) AS DOUBLE) / 1000000",
    time="TIME_TO_SEC(cell)",
    text=(
        "REGEXP_REPLACE(CONVERT(cell USING utf8mb4), '^[[:space:]]+|[[:space:]]+$', '') "
        "COLLATE utf8mb4_0900_bin"
    ),
    max_columns=4_096,
    inlines_steps=True,
)

ENGINES = {
    engine.dialect: engine
    for engine in (_DUCKDB, _SQLITE, _POSTGRES, _BIGQUERY, _SNOWFLAKE, _SPARK, _MYSQL)
}
ENGINES["postgresql"] = _POSTGRES
