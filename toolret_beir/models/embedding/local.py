"""Choosing the fastest faithful runtime on this machine."""

from toolret_beir.models.embedding.preparation import tuned_runtime
from toolret_beir.models.embedding.torch_runtime import TorchRuntime
from toolret_beir.models.embedding.vectors import Runtime
from toolret_beir.models.files import ModelFiles
from toolret_beir.support.hardware import gpus


def local_runtime(model: ModelFiles, max_length: int | None, backend: str) -> Runtime:
    if devices := gpus():
        return TorchRuntime(model, max_length, devices, "fp16" if backend == "auto" else "fp32")
    tuned = tuned_runtime(model, max_length) if backend == "auto" else None
    return tuned or TorchRuntime(model, max_length, ["cpu"], "fp32")
