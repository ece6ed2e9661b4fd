"""Which format an export has, and the content of a model in that format."""

from typing import TYPE_CHECKING

from rosenblatt.common.messages import Note, Option
from rosenblatt.common.options import ExportOptions, QueryOptions
from rosenblatt.errors import InputError, needs_extra
from rosenblatt.models.fitted_model import FittedModel

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline


def wants_query(options: ExportOptions) -> bool:
    """Whether the output is to be SQL and not ONNX. A name that says neither is refused."""
    path = options.output
    ending = path.suffix.lower()
    of_a_query = list(options.query.given())
    if ending == ".onnx" and of_a_query:
        raise InputError(Option(of_a_query[0]), f" applies only to SQL, and {path} is for ONNX.")
    if ending in (".onnx", ".sql"):
        return ending == ".sql"
    if path.exists() and not path.is_file():
        # The name of a device or a pipe is not the user's to choose.
        return bool(of_a_query)
    raise InputError(
        f"An export's format comes from its name, and {str(path)!r} names none that is supported. "
        "End it in .onnx or .sql."
    )


def query_of(model: FittedModel, options: QueryOptions, note: Note) -> str:
    with needs_extra("sql", "Export to SQL"):
        from rosenblatt.tables.export.sql import exported

    table = "data" if options.table is None else options.table
    return exported(model, note, options.dialect or "duckdb", table)


def graph_of(
    model: FittedModel, transformers: "Pipeline | None", with_probabilities: bool, note: Note
) -> bytes:
    """The content of an ONNX file. Any ``transformers`` come between its input and the model."""
    with needs_extra("onnx", "Export to ONNX"):
        from rosenblatt.tables.export.onnx import exported

        if transformers is not None:
            from rosenblatt.tables.export.onnx_pipeline import transformers_graph

    before = None if transformers is None else transformers_graph(transformers)
    return exported(model, note, with_probabilities, before)


def split_pipeline(model: object) -> "tuple[Pipeline | None, object]":
    """The steps of a pipeline that change its rows, or None, and then its last estimator."""
    steps = _flat_steps(model)
    if len(steps) <= 1:
        return None, steps[0] if steps else model
    from sklearn.pipeline import make_pipeline

    return make_pipeline(*steps[:-1]), steps[-1]


def _flat_steps(model: object) -> list[object]:
    # Asking for the class would import scikit-learn for every export.
    if not hasattr(model, "steps"):
        return [model]
    steps = []
    for _, step in model.steps:
        if step is not None and step != "passthrough":
            steps += _flat_steps(step)
    return steps
