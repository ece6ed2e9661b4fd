"""From files to encoded rows on disk: read once into a spool, survey the spool, and encode it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from rosenblatt.io.parts import is_pipe
from rosenblatt.io.read import read_chunks
from rosenblatt.messages import Note
from rosenblatt.pipeline.disk.checkpoint import Checkpoint
from rosenblatt.pipeline.disk.store import Index, Store, Writer
from rosenblatt.pipeline.profile import HELD, LEARNING, Design, Job, Show, once_for_all_parts
from rosenblatt.pipeline.scan import ScanStats, chunks_of_part
from rosenblatt.preprocessing.column_types import ColumnOptions, ColumnTypes
from rosenblatt.preprocessing.encoder import Encoder
from rosenblatt.progress import Progress
from rosenblatt.training.batches import shuffles


@dataclass(frozen=True)
class Prepared:
    design: Design
    encoders: dict[str, Encoder]
    stores: dict[str, Store]

    def plain(self) -> dict[str, Any]:
        """All but the rows, in the types that a checkpoint holds."""
        design = self.design
        plan = vars(design.plan) | {"scaled": sorted(design.plan.scaled)}
        return {
            "design": vars(design) | {"plan": plan, "column_options": vars(design.column_options)},
            "encoders": self.encoders,
            "indexes": {role: vars(store.index) for role, store in self.stores.items()},
        }

    @classmethod
    def restore(cls, plain: dict[str, Any], checkpoint: Checkpoint) -> "Prepared":
        design = plain["design"]
        plan = ColumnTypes(**design["plan"] | {"scaled": frozenset(design["plan"]["scaled"])})
        stores = {
            role: Store(checkpoint.files(role, "rb"), Index(**index))
            for role, index in plain["indexes"].items()
        }
        for store in stores.values():
            store.check()
        parts = {"plan": plan, "column_options": ColumnOptions(**design["column_options"])}
        return cls(Design(**design | parts), plain["encoders"], stores)


def prepare(job: Job, checkpoint: Checkpoint, note: Note, show: Show) -> Prepared:
    with checkpoint.scratch() as file:
        spool = _Spool(file)
        design = _read(job, spool, note, show)
        with show("Surveying the columns") as progress:
            encoders = design.encoders(design.survey(spool.chunks(progress), 0, job.refits))

        roles = encoders | ({HELD: encoders[LEARNING]} if design.quotas.any() else {})
        files = {role: checkpoint.files(role, "x+b") for role in roles}
        indexes = {
            role: Index(np.zeros_like(design.counts), roles[role].n_features) for role in roles
        }
        seed = design.seed if shuffles(job.settings) else None
        writers = {role: Writer(files[role], indexes[role], seed) for role in roles}
        with show("Encoding") as progress:
            for role, piece in design.encode(spool.chunks(progress), 0, encoders):
                writers[role].add(piece)
            for writer in writers.values():
                writer.flush()
    return Prepared(design, encoders, {role: Store(files[role], indexes[role]) for role in roles})


class _Spool:
    """Packed chunks, in a file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._sizes = file, list[int]()

    def add(self, chunk: bytes) -> None:
        self._sizes.append(self._file.write(chunk))

    def clear(self) -> None:
        self._sizes.clear()
        self._file.seek(0)

    def chunks(self, progress: Progress) -> Iterator[bytes]:
        progress.begin(len(self._sizes))
        self._file.seek(0)
        for size in self._sizes:
            yield self._file.read(size)
            progress.advance(1)


def _read(job: Job, spool: _Spool, note: Note, show: Show) -> Design:
    with show("Reading") as progress:
        intake = _fill(job, spool, frozenset(), note, progress)
    design = Design.of(job, intake, note)
    job.check_schema(design.schema)
    if misread := intake.misread(design.plan):  # rare: numbers for a long stretch, and then not
        spool.clear()
        with show("Reading again") as progress:
            _fill(job, spool, misread, lambda text: None, progress)
    return design


def _fill(
    job: Job, spool: _Spool, as_text: frozenset[str], note: Note, progress: Progress
) -> ScanStats:
    sizes = [Path(path).stat().st_size if Path(path).is_file() else 1 for path in job.paths]
    progress.begin(sum(sizes))

    def on_progress(part: int, share: float) -> None:
        progress.done = sum(sizes[:part]) + int(share * sizes[part])

    intake, note_for = None, once_for_all_parts(note)
    read = read_chunks if len(job.paths) == 1 else chunks_of_part
    for part, path in enumerate(job.paths):
        options = intake.recipe.options_for_parts() if intake else job.options
        chunks = read(path, options, note_for(path), partial(on_progress, part))
        if intake is None and (first := next(chunks, None)) is not None:
            recipe, chunks = job.recipe(first), chain([first], chunks)
            as_text |= frozenset(first.names if is_pipe(path) else ())  # there is no reading again
            intake = ScanStats(replace(recipe, as_text=recipe.as_text | as_text))
        for chunk in intake.pack(chunks, note_for(path)) if intake else ():
            spool.add(chunk)
    if intake is None:
        raise job.no_rows()
    return intake
