"""Embedding on a Dask cluster. The model travels to the workers, so they need no shared disk."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker

from toolret_beir.core.errors import ToolretError, first_line
from toolret_beir.core.files import digest
from toolret_beir.core.progress import log
from toolret_beir.models.embedding.local import RuntimeRequest, local_runtime
from toolret_beir.models.embedding.vectors import Runtime, Shard, Vectors
from toolret_beir.models.files import ModelFiles, find_model

# The scheduler holds what is shipped in memory. Workers fetch a larger Hub model themselves.
_LARGEST_SHIPMENT = 2**30
_SECONDS_TO_CONNECT = 20
_SECONDS_FOR_A_WORKER = 3600
# A runtime uses all of a worker's cores, so its threads take turns.
_TURN = threading.Lock()


class _ModelOnWorker(WorkerPlugin):  # type: ignore[misc]
    """Dask hands a plugin to every worker, including one that joins later."""

    idempotent = True

    def __init__(self, model: ModelFiles, request: RuntimeRequest) -> None:
        self.name = f"toolret-beir-{digest(model.fingerprint, request, model.trust_remote_code)}"
        self.model, self.request = replace(model), request
        shipped = model.files if model.revision is None or model.size <= _LARGEST_SHIPMENT else []
        self.contents = {path.relative_to(model.folder).as_posix(): path.read_bytes() for path in shipped}
        self._runtime: Runtime | None = None

    def runtime(self) -> Runtime:
        if self._runtime is None:
            if self.contents:
                model = replace(self.model, folder=Path(get_worker().local_directory) / self.name)
                for name, content in self.contents.items():
                    (model.folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (model.folder / name).write_bytes(content)
            else:
                model = find_model(f"{self.model.name}@{self.model.revision}", self.model.trust_remote_code)
            self._runtime = local_runtime(model, self.request)
        return self._runtime


def _worker_precision(plugin: str) -> str:
    with _TURN:
        return str(get_worker().plugins[plugin].runtime().precision)


def _worker_embed(plugin: str, position: int, shard: Shard) -> tuple[int, Vectors]:
    with _TURN:
        return position, next(get_worker().plugins[plugin].runtime().embed([shard]))[1]


class ClusterRuntime(Runtime):
    def __init__(self, address: str, model: ModelFiles, request: RuntimeRequest) -> None:
        self.address = address
        try:
            self.client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ToolretError(f"No Dask scheduler answers at {address} ({first_line(error)}). Check it.") from None
        try:
            if not self.client.nthreads():
                log.info("Waiting for a worker to join %s", address)
                self.client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
            plugin = _ModelOnWorker(model, request)
            self.client.register_plugin(plugin)
            self.plugin = plugin.name
            asked = [
                self.client.submit(_worker_precision, self.plugin, workers=[name], allow_other_workers=True, pure=False)
                for name in self.client.nthreads()
            ]
            self.precision = "+".join(sorted(set(self.client.gather(asked))))
        except Exception as error:
            self.client.close()
            raise self._failure(error) from None

    def embed(self, shards: Sequence[Shard]) -> Iterator[tuple[int, Vectors]]:
        # Only `as_completed` holds the futures, so a worker's memory is freed as each result arrives.
        pending: Any = as_completed(loop=self.client.loop)
        for position, shard in enumerate(shards):
            pending.add(self.client.submit(_worker_embed, self.plugin, position, shard, pure=False))
        try:
            for future in pending:
                yield future.result()
        except (KilledWorker, OSError, RuntimeError) as error:
            raise self._failure(error) from None

    def close(self) -> None:
        self.client.close()

    def _failure(self, error: Exception) -> ToolretError:
        return ToolretError(
            f"Embedding on {self.address} failed ({first_line(error)}). Check that the workers have this version of "
            "toolret-beir and enough memory, then run again: finished work is cached."
        )
