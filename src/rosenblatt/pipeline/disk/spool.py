"""Files read once, into packed chunks on disk."""

from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.io.read import read_chunks
from rosenblatt.pipeline.config import TrainConfig
from rosenblatt.pipeline.scan import ScanOptions, ScanStats


class Spool:
    def __init__(self, file: BinaryIO) -> None:
        self.file, self._sizes = file, list[int]()

    def fill(self, config: TrainConfig, reporter: Reporter) -> ScanStats:
        with reporter.stage("Reading") as progress:
            chunks = read_chunks(config.data, config.reading, reporter.note, progress)
            stats = ScanStats(ScanOptions.of(config, first := next(chunks)))
            self._sizes += map(self.file.write, stats.pack(chain([first], chunks)))
        return stats

    def chunks(self, progress: Progress) -> Iterator[bytes]:
        progress.begin(len(self._sizes))
        self.file.seek(0)
        for size in self._sizes:
            yield self.file.read(size)
            progress.advance(1)
