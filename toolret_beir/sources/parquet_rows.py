"""The rows of a Parquet file, each measured before it is expanded."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from toolret_beir.core.errors import ToolretError, first_line
from toolret_beir.core.literals import MAX_RECORD_CHARS, TOO_LARGE
from toolret_beir.sources.json_stream import Numbered, Unreadable

_BYTES_A_VALUE = 8
# Arrow unpacks a page whole, and does not tell its size. So a row group may be large or densely packed, but not both.
_LARGE_GROUP, _DENSEST = 256 * 2**20, 200


def read_parquet(stream: IO[bytes], path: Path) -> Iterator[Numbered]:
    import pyarrow as pa

    try:
        yield from enumerate((row for batch in _batches(stream, path) for row in _rows(batch)), 1)
    except MemoryError:
        raise ToolretError(f"{path} does not fit in memory once unpacked. Save it with smaller row groups.") from None
    except (pa.ArrowException, OSError) as error:
        raise ToolretError(f"{path} is cut short or damaged ({first_line(error)}). Fetch or save it again.") from None


def _batches(stream: IO[bytes], path: Path) -> Iterator[Any]:
    import pyarrow.parquet as pq

    metadata = pq.read_metadata(stream)
    for number in range(metadata.num_row_groups):
        group = metadata.row_group(number)
        columns = list(map(group.column, range(group.num_columns)))
        packed = sum(column.total_compressed_size for column in columns)
        unpacked = sum(max(column.total_uncompressed_size, _BYTES_A_VALUE * column.num_values) for column in columns)
        if unpacked > max(_LARGE_GROUP, _DENSEST * packed):
            raise ToolretError(
                f"{path} has a row group that unpacks to {unpacked // 2**20:,} MiB, and a record may be "
                f"{MAX_RECORD_CHARS // 2**20} MiB. Remove the large rows, or save it with smaller row groups."
            )
        # Read as a dictionary, a text that repeats is held once.
        repeating = [at for at, column in enumerate(columns) if _may_repeat(column)]
        file = pq.ParquetFile(stream, metadata=metadata, read_dictionary=repeating)
        yield from file.iter_batches(batch_size=256, row_groups=[number], use_threads=False)


def _may_repeat(column: Any) -> bool:
    """A long column that has outgrown its dictionary is left out, since Arrow would gather all of it into one."""
    if column.physical_type != "BYTE_ARRAY" or not column.has_dictionary_page or "DELTA" in str(column.encodings):
        return False
    dictionary = column.data_page_offset - column.dictionary_page_offset
    return bool(column.total_uncompressed_size < MAX_RECORD_CHARS or 2 * dictionary > column.total_compressed_size)


def _rows(batch: Any) -> Iterator[dict[str, Any] | Unreadable]:
    sizes = _sizes(batch.to_struct_array())
    step = max(1, MAX_RECORD_CHARS // max(1, int(sizes.max(initial=0))))
    for start in range(0, len(sizes), step):
        if sizes[start] > MAX_RECORD_CHARS:
            yield Unreadable(TOO_LARGE)
            continue
        for row in batch.slice(start, step).to_pylist(maps_as_pydicts="lossy"):
            yield {column: _as_json(value) for column, value in row.items()}


def _sizes(array: Any) -> Any:
    """About how many bytes each value of an Arrow array takes once it is written out."""
    import pyarrow as pa
    import pyarrow.compute as pc

    own = np.full(len(array), _BYTES_A_VALUE)
    if isinstance(array, pa.ExtensionArray):
        return _sizes(array.storage)
    if isinstance(array, pa.StructArray):
        return sum(map(_sizes, array.flatten()), own)
    if isinstance(array, pa.DictionaryArray):
        # A null takes the place after the last.
        return np.append(_sizes(array.dictionary), 0)[array.indices.cast("int64").fill_null(-1).to_numpy()]
    if isinstance(array, pa.ListArray | pa.LargeListArray):
        return own + np.diff(np.r_[0, np.cumsum(_sizes(array.values))][array.offsets.to_numpy()])
    if isinstance(array, pa.FixedSizeListArray):
        return _sizes(array.cast(pa.large_list(array.type.value_field)))
    if isinstance(array, pa.StringArray | pa.LargeStringArray | pa.BinaryArray | pa.LargeBinaryArray):
        return own + pc.binary_length(array).fill_null(0).to_numpy()
    return own


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        # Parquet fills a struct's absent fields with nulls, which would change a tool's text and id.
        return {str(key): _as_json(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if isinstance(value, bytes):
        return value.decode("utf-8")
    return value if value is None or isinstance(value, str | int | float) else str(value)
