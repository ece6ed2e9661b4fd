"""Files read once, into packed chunks on disk."""

from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from rosenblatt.io.parts import no_rows_in, notes_of_parts, read_part
from rosenblatt.pipeline.config import TrainConfig
from rosenblatt.pipeline.scan import ScanOptions, ScanStats
from rosenblatt.progress import Progress, Reporter


class Spool:
    def __init__(self, file: BinaryIO) -> None:
        self.file, self._sizes = file, list[int]()

    def fill(self, config: TrainConfig, reporter: Reporter) -> ScanStats:
        stats, note, paths = None, notes_of_parts(reporter.note), config.paths
        with reporter.stage("Reading") as progress:
            progress.begin(len(paths))
            for path in paths:
                reading = stats.options.reading if stats else config.reading
                chunks = read_part(path, len(paths) == 1, reading, note, progress)
                if stats is None and (first := next(chunks, None)) is not None:
                    stats, chunks = ScanStats(ScanOptions.of(config, first)), chain([first], chunks)
                self._sizes += map(self.file.write, stats.pack(chunks, note) if stats else ())
        if stats is None:
            raise no_rows_in(config.data)
        return stats

    def chunks(self, progress: Progress) -> Iterator[bytes]:
        progress.begin(len(self._sizes))
        self.file.seek(0)
        for size in self._sizes:
            yield self.file.read(size)
            progress.advance(1)
