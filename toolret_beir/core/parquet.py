"""Writing rows to Parquet in bounded memory."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

_ROWS_PER_GROUP = 1000


def row_groups(rows: Iterable[dict[str, Any]], schema: Any = None) -> Iterator[Any]:
    """Arrow tables of the rows, all with the schema given or, failing that, the first table's."""
    import pyarrow as pa

    stream = iter(rows)
    while batch := list(islice(stream, _ROWS_PER_GROUP)):
        table = pa.Table.from_pylist(batch, schema=schema)
        schema = table.schema
        yield table


def write_groups(path: Path, first: Any, rest: Iterator[Any], size_limit: float = float("inf")) -> int:
    """Write tables until they run out or hold `size_limit` bytes. Returns the number of rows."""
    import pyarrow.parquet as pq

    table, rows, size = first, 0, 0
    with pq.ParquetWriter(path, first.schema, compression="zstd") as writer:
        while table is not None:
            writer.write_table(table)
            rows, size = rows + table.num_rows, size + table.nbytes
            table = next(rest, None) if size < size_limit else None
    return rows


def write_parquet(path: Path, rows: Iterable[dict[str, Any]]) -> int:
    groups = row_groups(rows)
    first = next(groups, None)
    return 0 if first is None else write_groups(path, first, groups)
