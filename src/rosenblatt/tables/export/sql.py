"""A model as one SELECT, which returns a table's rows with their predictions."""

import csv
from collections.abc import Iterable, Sequence

from sqlglot import exp

from rosenblatt.common.messages import Caution, Note, listed, quoted
from rosenblatt.errors import InputError, SettingError
from rosenblatt.io.outputs import QUERY_START
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.export.description import PREDICTION, Decision, ModelDescription, describe
from rosenblatt.tables.export.sql_columns import read_column
from rosenblatt.tables.export.sql_dialects import ENGINES, Engine
from rosenblatt.tables.export.sql_expressions import (
    Expression,
    binary,
    case,
    chain,
    greatest,
    is_finite,
    is_null,
    literal,
    named,
    over,
)
from rosenblatt.tables.export.sql_scores import add_scores, lists_rules
from rosenblatt.tables.export.sql_steps import Steps

#: A table's name has at most a catalog, a schema and its own name.
_MAX_NAME_PARTS = 3
#: PostgreSQL takes an underflow for an error, so the power of a lower number counts as 0.
_LEAST_EXPONENT = -700


def exported(fitted: FittedModel, note: Note, dialect: str, table: str) -> str:
    """The text of the query. It has no final semicolon, so that it can stand in another."""
    engine = ENGINES[dialect]
    model = describe(fitted, "SQL")
    if model.block:
        raise InputError(
            "This model cannot be exported as SQL: it reads sparse rows, and no named columns. "
            "ONNX takes such rows as a matrix."
        )
    _check_distinct([column.name for column in model.columns], engine)

    steps = Steps(engine, _name_parts(table), model.header)
    steps.check_width(max(model.n_scores, len(model.columns)))
    columns = [read_column(steps, column, lists_rules(model)) for column in model.columns]
    checks = [column.is_legal for column in columns if column.is_legal]
    if checks:
        checks = [named(steps.add("is legal", chain(exp.And, checks)))]
    scores = add_scores(steps, model, columns)
    checks += [is_finite(named(score)) for score in scores]
    results = _results(steps, model, scores, chain(exp.And, checks))
    _check_distinct(results, engine, may_differ_in_case=True)
    text = steps.query(results).sql(engine.dialect, copy=False, pretty=True)

    _tell(note, model, engine, list(results))
    return f"{QUERY_START}for {engine.title}. */\n{text}\n"


def _name_parts(table: str) -> list[str]:
    """A name such as ``shop.orders``, in its parts. Within double quotes a dot parts nothing."""
    try:
        parts = next(csv.reader([table], delimiter=".", strict=True), [])
    except csv.Error:
        parts = []
    if not 0 < len(parts) <= _MAX_NAME_PARTS or not all(parts):
        wanted = 'must be a name such as orders, shop.orders or "a.b"'
        raise SettingError("table", f"{wanted}, not {quoted(table)}.")
    return parts


def _check_distinct(names: Iterable[str], engine: Engine, may_differ_in_case: bool = False) -> None:
    """Refuse two names that the engine takes for one."""
    first_with_key: dict[bytes, str] = {}
    for name in names:
        key = name.encode(errors="replace")[: engine.max_name_bytes]
        if engine.names_ignore_case and not may_differ_in_case:
            key = key.lower()
        first = first_with_key.setdefault(key, name)
        if first != name:
            raise InputError(
                f"This model cannot be exported: {engine.title} cannot tell the columns "
                f"{listed([first, name])} apart. Rename one, and train again."
            )


# From the scores to the results


def _results(
    steps: Steps, model: ModelDescription, scores: Sequence[str], is_legal: Expression
) -> dict[str, Expression]:
    """The columns to return. They all follow from the best score, which is NULL in a bad row."""
    best_score = greatest([named(score) for score in scores])
    best = steps.add("best score" if scores[1:] else "legal score", case([(is_legal, best_score)]))
    decision = model.decision
    if decision is None:
        is_negative = binary(exp.LT, named(best), 0)
        branches = [(is_negative, steps.double(0))] if model.stops_at_zero else []
        return {PREDICTION: case(branches, named(best))}
    if len(scores) == 1:
        return _results_of_two(steps, decision, best)

    labels = []
    for score, label in zip(scores, decision.labels, strict=True):
        labels.append((binary(exp.EQ, named(score), named(best)), label))
    results = {PREDICTION: case(labels)}
    if decision.probability_columns:
        powers = [_power(binary(exp.Sub, named(score), named(best))) for score in scores]
        total = steps.add("total", steps.sum(powers))
        for name, index in decision.probability_columns.items():
            results[name] = over(powers[index].copy(), named(total))
    return results


def _results_of_two(steps: Steps, decision: Decision, score: str) -> dict[str, Expression]:
    results = {}
    for name in decision.probability_columns:
        # The later class has the probability 1 / (1 + exp(-score)).
        against = named(score) if decision.positive == 0 else exp.Neg(this=named(score))
        total = exp.Paren(this=binary(exp.Add, 1, _power(against)))
        is_negligible = binary(exp.GT, against.copy(), -_LEAST_EXPONENT)
        results[name] = named(steps.add(name, case([(is_negligible, 0)], over(1, total))))

    if decision.threshold is None:
        holds = binary(exp.GTE if decision.zero_is_later else exp.GT, named(score), 0)
        chosen = 1
    else:
        (probability,) = results.values()
        holds = binary(exp.GTE, probability.copy(), steps.double(decision.threshold))
        chosen = decision.positive
    # With an ELSE, a row without a score would get a label too.
    has_score = exp.Not(this=is_null(named(score)))
    label = case([(holds, decision.labels[chosen]), (has_score, decision.labels[1 - chosen])])
    return {PREDICTION: label} | results


def _power(exponent: Expression) -> Expression:
    is_negligible = binary(exp.LT, exponent.copy(), literal(_LEAST_EXPONENT))
    return case([(is_negligible, 0)], exp.Exp(this=exponent))


# What the user is told


def _tell(note: Note, model: ModelDescription, engine: Engine, results: list[str]) -> None:
    names = [column.name for column in model.columns]
    note(f"The query is for {engine.title}. It reads {listed(names)}, and adds {listed(results)}.")
    for text in model.notes:
        note(text)
    if not engine.is_tested:
        note(f"Queries for {engine.title} are only parsed in our tests, and never run.")
    known = {name.lower() for name in model.header}
    repeated = [name for name in results if name.lower() in known]
    if repeated:
        twice = f"The training table has {listed(repeated)} too. If the query's table does, "
        note(Caution(twice + "the result has that name twice, and the later is the model's."))
