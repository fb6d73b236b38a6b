"""Rows that wait on disk between two databases, so that memory stays flat and a failure changes nothing."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from threading import Lock

import pyarrow as pa

from sqlclust.runtime.errors import SqlclustError

_PART_ROWS = 16_000
_PART_BYTES = 8 * 2**20


class Spool:
    """The file has no name, so it is private, and goes even when the process is killed."""

    def __init__(self) -> None:
        self.rows = 0
        self._file = TemporaryFile(buffering=0)  # noqa: SIM115
        self._writer: pa.RecordBatchStreamWriter | None = None
        self._lock = Lock()

    def write(self, columns: list[pa.Array]) -> None:
        """They are named c0, c1, ..."""
        batch = pa.RecordBatch.from_arrays(columns, [f"c{index}" for index in range(len(columns))])
        try:
            with self._lock:
                self._writer = self._writer or pa.ipc.new_stream(self._file, batch.schema)
                self._writer.write_batch(batch)
                self.rows += batch.num_rows
        except OSError as fault:
            raise SqlclustError(
                f"could not keep the rows in a temporary file ({fault}). Set TMPDIR."
            ) from None

    def row_bytes(self) -> float:
        with self._lock:
            return self._file.tell() / self.rows if self.rows else 0

    def reader(self) -> pa.RecordBatchReader:
        self._file.seek(0)
        return pa.ipc.open_stream(self._file)

    def parts(self) -> Iterator[pa.Table]:
        batches, rows, size = [], 0, 0
        for batch in self.reader() if self.rows else ():
            batches.append(batch)
            rows, size = rows + batch.num_rows, size + batch.nbytes
            if rows >= _PART_ROWS or size >= _PART_BYTES:
                yield pa.Table.from_batches(batches)
                batches, rows, size = [], 0, 0
        if batches:
            yield pa.Table.from_batches(batches)

    def close(self) -> None:
        self._file.close()
