"""The one way: read, prepare, split, encode, train, evaluate, refit, save."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain

from rosenblatt.common.messages import Message, Note, no_note
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.errors import needs_extra
from rosenblatt.io.outputs import check_model_output, check_outputs, check_replaces_only
from rosenblatt.io.read import paths_of, read_chunks
from rosenblatt.io.table import Table
from rosenblatt.learning.batches import check_batchable
from rosenblatt.models.file import write_model
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.config import TrainConfig
from rosenblatt.tables.continuing import ContinuingBackend
from rosenblatt.tables.fit import Trained
from rosenblatt.tables.measurement import Measurement
from rosenblatt.tables.predict import measure_chunks, note_ids
from rosenblatt.tables.profile import DataProfile
from rosenblatt.tables.repeats import note_repeats
from rosenblatt.tables.sources.backend import TRAIN, Backend
from rosenblatt.tables.sources.memory import MemoryBackend


@dataclass
class TrainingResult:
    profile: DataProfile
    trained: Trained  # the model that is saved, or else the one that was measured
    model: FittedModel  # fitted on all the rows, if one was to be kept
    test: Measurement | None = None
    test_rows: str = "held-out rows"  # what ``test`` was measured on
    fold_accuracies: list[float] = field(default_factory=list)
    #: For each number of training rows, the accuracy on them and on the test rows.
    curve: dict[int, tuple[float, float]] = field(default_factory=dict)

    @property
    def commonest(self) -> int:
        return int(self.profile.counts.argmax())

    @property
    def baseline_accuracy(self) -> float:
        if self.test:
            return self.test.accuracy_of_guessing(self.commonest)
        return int(self.profile.counts.max()) / int(self.profile.counts.sum())


def train_model(config: TrainConfig, reporter: Reporter) -> TrainingResult:
    inputs = [*config.paths, *paths_of(config.test)]
    check_outputs([config.output, config.plot, config.html], inputs)
    check_outputs([config.plot, config.html], [config.from_])
    check_replaces_only(config.html, "a page")
    check_model_output(config.output, reporter.note)
    backend = _backend(config)(config, reporter)
    with backend.reading():
        config.plan.positive_index(backend.profile.classes)  # a slip shows before the work
        note_ids(backend.profile.types.of_kind("id"), reporter.note)
        if config.refits and backend.profile.has_holdout:
            with backend.refitting() as refit:
                result, final = _fit_and_measure(backend), refit()
            result.model, result.trained = final.model, final if config.output else result.trained
        else:
            result = _fit_and_measure(backend)
        if config.output:  # in here, since a checkpoint goes only once this has worked
            write_model(result.model, config.output)
    return result


def _backend(config: TrainConfig) -> type[Backend]:
    if (way := config.backend_option) is None:
        return ContinuingBackend if config.start else MemoryBackend
    check_batchable(config.settings, Message("with ", way))
    if config.scheduler is None:
        from rosenblatt.tables.sources.disk import DiskBackend

        return DiskBackend
    with needs_extra("dask", Message(way)):
        from rosenblatt.tables.sources.cluster import ClusterBackend
    return ClusterBackend


def _fit_and_measure(backend: Backend) -> TrainingResult:
    config, profile = backend.config, backend.profile
    # The model matches the test rows' columns by itself.
    reading = replace(config.reading, label=None, features=None, drop=None)
    test_chunks = _test_chunks(backend, reading)

    def measure(trained: Trained, note: Note = no_note) -> Measurement:
        if test_chunks is None:
            return backend.measure_on_holdout(trained)
        return measure_chunks(trained.model, trained.hashes, test_chunks, reading, note)

    memory = backend if isinstance(backend, MemoryBackend) else None
    folds = memory.cross_validate(config.cv) if memory and config.cv else []
    trained = backend.fit(TRAIN)
    result = TrainingResult(profile, trained, trained.model)
    result.fold_accuracies = [fold.accuracy for fold in folds]
    if test_chunks is not None or profile.has_holdout:
        result.test = measure(trained, backend.reporter.note)
        result.test_rows = result.test_rows if test_chunks is None else "test rows"
        if memory and config.plot:
            result.curve = memory.learning_curve(measure)
            result.curve[trained.rows] = trained.accuracy, result.test.accuracy
    elif folds:
        result.test, result.test_rows = sum(folds[1:], folds[0]), "rows, each held out once"
    if result.test:
        rows = "held-out rows" if test_chunks is None else "test rows"
        note_repeats(result.test.repeats, rows, backend.reporter.note)
    return result


def _test_chunks(backend: Backend, reading: ReadOptions) -> Iterable[Table] | None:
    """Begun now, so that a fault in them shows before the epochs."""
    schema, note = backend.profile.schema, backend.reporter.note
    if backend.config.test is None:
        return None
    reading = replace(reading, expected=schema, levels=frozenset())
    chunks = read_chunks(backend.config.test, reading, note)
    schema.match(first := next(chunks), note)
    return [first, *chunks] if isinstance(backend, MemoryBackend) else chain([first], chunks)
