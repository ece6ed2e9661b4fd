"""A query that works out named values in steps, and returns a table with some results added."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import Dialect, exp

from rosenblatt.errors import InputError
from rosenblatt.tables.export.sql_dialects import Carrying, Engine
from rosenblatt.tables.export.sql_expressions import (
    MAX_OPERANDS,
    Expression,
    commented,
    double,
    from_template,
    identifier,
    named,
)

#: A longer name that the query makes up loses its middle. PostgreSQL keeps 63 bytes of a name.
_MAX_STEM = 50
#: Divided by this, the cost of the largest model is less than that of reading a row.
_REPEATS = 1_000_000


@dataclass
class _Value:
    expression: Expression
    #: The step that works it out, and the last step that reads it.
    step: int
    last_use: int


class Steps:
    """Named values. Each is worked out in the first step that has all the values that it reads."""

    def __init__(self, engine: Engine, table: Sequence[str], header: Iterable[str]) -> None:
        """``table`` has the parts of the table's name, and ``header`` its known columns."""
        self.engine = engine
        self._generator = Dialect.get_or_raise(engine.dialect).generator()
        self._table = table
        self._values: dict[str, _Value] = {}
        # The query's own names start with what none of the user's does.
        self._prefix = "rb_"
        users_names = [name.lower() for name in [*table, *header]]
        while any(name.startswith(self._prefix) for name in users_names):
            self._prefix = "r" + self._prefix

    def read(self, template: str, column: str) -> Expression:
        """A column of the table, read by one of the engine's templates."""
        cell = exp.Column(this=identifier(column))
        if self.engine.carrying is not Carrying.EXCLUDE:
            # Without its table, SQLite would take a name that it does not find for a text.
            cell.set("table", identifier(self._table[-1]))
        return from_template(template, self.engine.dialect, cell)

    def double(self, value: float) -> Expression:
        return double(value, self.engine.needs_exponents)

    def add(self, words: str, expression: Expression) -> str:
        """Add a value, and give its name, which is made of the plain letters of the ``words``."""
        name = self._new_name(words)
        uses = self._uses(expression)
        step = 1 + max((value.step for value in uses), default=0)
        for value in uses:
            value.last_use = max(value.last_use, step)
        self._values[name] = _Value(self.by_branch(expression), step, last_use=step)
        return name

    def on_one_line(self, expression: Expression) -> Expression:
        """An expression that SQLGlot will not spread over many lines."""
        return self._printed(self._sql(expression), [expression])

    def by_branch(self, expression: Expression) -> Expression:
        """An expression on one line, or with a line for each branch of a CASE or of an AND."""
        if any("\n" in each.name for each in expression.find_all(exp.Identifier)):
            # Printed text is indented later, which would change such a name.
            return expression
        if isinstance(expression, exp.And):
            parts = [self._sql(part) for part in expression.flatten(unnest=False)]
            return self._printed("\nAND ".join(parts), [expression])
        if not isinstance(expression, exp.Case):
            return self.on_one_line(expression)
        lines = ["CASE"]
        for branch in expression.args["ifs"]:
            lines.append(f"  WHEN {self._sql(branch.this)} THEN {self._sql(branch.args['true'])}")
        if expression.args.get("default"):
            lines.append(f"  ELSE {self._sql(expression.args['default'])}")
        return self._printed("\n".join([*lines, "END"]), [expression])

    def sum(self, terms: Sequence[Expression]) -> Expression:
        """The sum from left to right. Each term starts a line, after its comment."""
        texts = []
        for term in terms:
            comments = "".join(f"/* {comment} */\n" for comment in term.pop_comments())
            texts.append((comments, self._sql(term)))
        while len(texts) > 2 * MAX_OPERANDS:
            starts = range(0, len(texts), MAX_OPERANDS)
            texts = [("", _sum_of(texts[start : start + MAX_OPERANDS])) for start in starts]
        return self._printed(_sum_of(texts), terms)

    def _sql(self, expression: Expression) -> str:
        return self._generator.generate(expression, copy=False)

    def _printed(self, text: str, sources: Iterable[Expression]) -> Expression:
        """Text that SQLGlot has printed. It remembers the values that its ``sources`` read."""
        printed = exp.Var(this=text)
        printed.meta["reads"] = set().union(*map(_names_read, sources))
        return printed

    def _uses(self, expression: Expression) -> list[_Value]:
        return [self._values[name] for name in _names_read(expression) if name in self._values]

    def _new_name(self, words: str) -> str:
        stem = self._prefix + ("_".join(re.findall("[a-z0-9]+", words.lower())) or "x")
        # The end of the words tells a column's values apart.
        if len(stem) > _MAX_STEM:
            stem = f"{stem[: _MAX_STEM // 2]}__{stem[-_MAX_STEM // 2 :]}"
        name = stem
        number = 1
        while name in self._values:
            number += 1
            name = f"{stem}_{number}"
        return name

    # The whole query

    def query(self, results: Mapping[str, Expression]) -> exp.Select:
        """The table's columns, followed by the ``results`` under their names."""
        n_steps = max(value.step for value in self._values.values())
        for result in results.values():
            for value in self._uses(result):
                value.last_use = n_steps + 1
        self.check_width(len(results))
        results = {name: self.by_branch(result) for name, result in results.items()}

        if self.engine.carrying is Carrying.EXCLUDE:
            others = exp.Star(except_=[named(name) for name in self._values])
            return self._after_steps(n_steps, [others, *_aliased(results)])
        joined = self._prefix + "results"
        source: Expression
        if self.engine.carrying is Carrying.LATERAL:
            inner = self._after_steps(n_steps, _aliased(results))
            source = exp.Lateral(this=exp.Subquery(this=inner), alias=_table_alias(joined))
            outputs: list[Expression] = [_all_of(exp.to_identifier(joined))]
        else:
            packed, unpacked = _through_json(results, joined)
            inner = self._after_steps(n_steps, [packed])
            rows = exp.Anonymous(this="JSON_EACH", expressions=[exp.Subquery(this=inner)])
            source = exp.Table(this=rows, alias=_table_alias(joined))
            outputs = _aliased(unpacked)
        return exp.Select(
            expressions=[_all_of(identifier(self._table[-1])), *outputs],
            from_=exp.From(this=self._users_table()),
            joins=[exp.Join(this=source, kind="CROSS")],
        )

    def _after_steps(self, n_steps: int, outputs: list[Expression]) -> exp.Select:
        steps = []
        for step in range(1, n_steps + 1):
            steps.append(exp.CTE(this=self._step(step), alias=_table_alias(self._step_name(step))))
        last = exp.table_(self._step_name(n_steps))
        select = exp.Select(expressions=outputs, from_=exp.From(this=last))
        select.set("with_", exp.With(expressions=steps))
        if self.engine.compiles_queries:
            select.set("from_", exp.From(this=self._repeated(last)))
            select.set("limit", _first_row())
        return select

    def _repeated(self, step: exp.Table) -> Expression:
        """A step's row many times over, for a query that reads only the first of them.

        The planner divides the step's cost among those rows, and so sees no reason to compile it.
        """
        ends = [exp.Literal.number(1), exp.Literal.number(_REPEATS)]
        series = exp.Anonymous(this="GENERATE_SERIES", expressions=ends)
        select = exp.Select(expressions=[exp.Star(), series], from_=exp.From(this=step))
        rows = exp.Subquery(this=select, alias=_table_alias(self._prefix + "repeated"))
        reason = "only the first is read, and the others keep the JIT compiler from starting"
        return commented(self.on_one_line(rows), reason)

    def _step(self, step: int) -> exp.Select:
        own: list[Expression] = []
        for name, value in self._values.items():
            if value.step == step:
                own.append(exp.Alias(this=value.expression, alias=exp.to_identifier(name)))
        select = exp.Select(expressions=[*self._carried(step), *own])
        self.check_width(len(select.expressions))
        if step > 1:
            select.set("from_", exp.From(this=exp.table_(self._step_name(step - 1))))
        elif self.engine.carrying is Carrying.EXCLUDE:
            select.set("from_", exp.From(this=self._users_table()))
        if self.engine.inlines_steps:
            select.set("limit", _first_row())
            select.set("offset", exp.Offset(expression=exp.Literal.number(0)))
        return select

    def _carried(self, step: int) -> list[Expression]:
        """What a step takes over: all that is there, or in a wide query only what is needed."""
        if self.engine.carrying is Carrying.EXCLUDE:
            return [exp.Star()]
        if step > 1 and len(self._values) < self.engine.max_columns:
            return [exp.Star()]
        values = self._values.items()
        return [named(name) for name, value in values if value.step < step < value.last_use]

    def check_width(self, n_columns: int) -> None:
        if n_columns > self.engine.max_columns:
            raise InputError(
                f"This model cannot be exported: its query needs {n_columns:,} columns or more, "
                f"and {self.engine.title} allows {self.engine.max_columns:,}."
            )

    def _step_name(self, step: int) -> str:
        return f"{self._prefix}step_{step}"

    def _users_table(self) -> exp.Table:
        parts = zip(("this", "db", "catalog"), reversed(self._table), strict=False)
        return exp.Table(**{key: identifier(part) for key, part in parts})


def _names_read(expression: Expression) -> set[str]:
    names: set[str] = set()
    for node in expression.find_all(exp.Column, exp.Var):
        names |= {node.name} if isinstance(node, exp.Column) else node.meta.get("reads", set())
    return names


def _sum_of(terms: Sequence[tuple[str, str]]) -> str:
    """Printed terms, each with its comment, as a sum in brackets."""
    lines: list[str] = []
    for comment, term in terms:
        lines.append(f"{comment}+ {term}" if lines else f"{comment}{term}")
    body = "\n".join(lines).replace("\n", "\n  ")
    return f"(\n  {body}\n)"


def _aliased(results: Mapping[str, Expression]) -> list[Expression]:
    return [exp.Alias(this=result, alias=identifier(name)) for name, result in results.items()]


def _first_row() -> exp.Limit:
    return exp.Limit(expression=exp.Literal.number(1))


def _table_alias(name: str) -> exp.TableAlias:
    return exp.TableAlias(this=exp.to_identifier(name))


def _all_of(table: exp.Identifier) -> Expression:
    return exp.Column(this=exp.Star(), table=table)


def _through_json(
    results: Mapping[str, Expression], joined: str
) -> tuple[Expression, dict[str, Expression]]:
    """An array with one entry that holds the results, and what takes each out of that entry."""

    def array(entries: list[Expression]) -> Expression:
        return exp.Anonymous(this="JSON_ARRAY", expressions=entries)

    values = list(results.values())
    starts = range(0, len(values), MAX_OPERANDS)
    entry = array([array(values[start : start + MAX_OPERANDS]) for start in starts])
    unpacked: dict[str, Expression] = {}
    for index, name in enumerate(results):
        group, place = divmod(index, MAX_OPERANDS)
        arguments = [exp.column("value", joined), exp.Literal.string(f"$[{group}][{place}]")]
        unpacked[name] = exp.Anonymous(this="JSON_EXTRACT", expressions=arguments)
    return array([entry]), unpacked
