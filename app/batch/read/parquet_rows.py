"""Rows of a Parquet file, read as a stream."""

from collections.abc import Iterator
from pathlib import Path

from app.batch.read.items import BadRow

MAX_ROW_BYTES = 32 << 20
_ROWS_AT_ONCE = 8
_BUFFER_BYTES = 1 << 20


def parquet_rows(path: Path) -> Iterator[tuple[str, object]]:
    """A row's place is its number, counted from 1."""
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError as error:
        raise BadRow(f"Parquet needs an extra: pip install 'kerneljudge[parquet]' ({error})") from None
    if not path.stat().st_size:
        return
    try:
        with (
            path.open("rb") as stream,
            ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file,
        ):
            first = 1
            for index in range(file.num_row_groups):
                group = file.metadata.row_group(index)
                last = first + group.num_rows - 1
                if group.total_byte_size > max(group.num_rows, 1) * MAX_ROW_BYTES:
                    limit = f"the limit of {MAX_ROW_BYTES >> 20} MiB"
                    yield str(first), BadRow(f"rows {first} to {last} are over {limit} on average")
                else:
                    batches = file.iter_batches(_ROWS_AT_ONCE, row_groups=[index], use_threads=False)
                    rows = (row for batch in batches for row in batch.to_pylist())
                    yield from ((str(number), row) for number, row in enumerate(rows, first))
                first = last + 1
    except (pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise BadRow(f"it cannot be read as Parquet: {str(error).rstrip('.')}") from None
