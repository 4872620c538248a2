"""Choosing the runtime on this machine."""

from dataclasses import dataclass

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.hardware import cpu_flags, cpu_has_bf16, gpus
from toolret_beir.core.progress import log
from toolret_beir.models.embedding.int8 import prepare_int8
from toolret_beir.models.embedding.openvino_runtime import OpenVinoRuntime
from toolret_beir.models.embedding.preparation import Preparation, is_prepared, prepare, prepared_folder
from toolret_beir.models.embedding.torch_runtime import TorchRuntime
from toolret_beir.models.embedding.vectors import Runtime
from toolret_beir.models.files import ModelFiles


@dataclass(frozen=True)
class RuntimeRequest:
    max_length: int | None = None
    backend: str = "auto"
    precision: str = "auto"
    may_quantise: bool = False
    """Whether `auto` may be int8."""
    is_small: bool = False
    """Whether the job is too small to repay preparing the model."""


def local_runtime(model: ModelFiles, request: RuntimeRequest) -> Runtime:
    precision, devices = request.precision, gpus()
    if request.backend == "torch" or precision == "fp16" or (devices and precision != "int8"):
        usual = "fp16" if devices and request.backend == "auto" else "fp32"
        return TorchRuntime(model, request.max_length, devices or ["cpu"], usual if precision == "auto" else precision)
    return _on_the_cpu(model, request)


def _on_the_cpu(model: ModelFiles, request: RuntimeRequest) -> Runtime:
    # The same precision whether or not the model is prepared, so that a rerun finds its vectors.
    precision = "fp32" if request.is_small and request.precision == "auto" else request.precision
    plain = TorchRuntime(model, request.max_length, ["cpu"], "bf16" if precision == "bf16" else "fp32")
    folder = prepared_folder(model, request.max_length)
    if request.is_small and precision == "fp32" and not (folder and is_prepared(folder)):
        return plain
    floats = prepare(model, request.max_length, folder) if folder else Preparation(obstacle="OpenVINO is not installed")
    if not (folder and floats.precision):
        _refuse_if_int8(model, precision, floats)
        log.warning("%s runs on plain sentence-transformers, which is slower: %s.", model.name, floats.obstacle)
        return plain
    if precision == "int8" or (precision == "auto" and request.may_quantise and "avx2" in cpu_flags()):
        if (int8 := prepare_int8(folder, floats.precision)).precision:
            return OpenVinoRuntime(folder, int8.precision, int8=True)
        _refuse_if_int8(model, precision, int8)
        log.info("%s runs in %s: %s.", model.name, floats.precision, int8.obstacle)
    if precision == "bf16" and floats.precision != "bf16":
        cause = f"{model.name} is not faithful in bf16" if cpu_has_bf16() else "This processor lacks bf16"
        raise ToolretError(f"{cause}. Leave out --precision.")
    return OpenVinoRuntime(folder, floats.precision if precision == "auto" else precision)


def _refuse_if_int8(model: ModelFiles, precision: str, outcome: Preparation) -> None:
    if precision == "int8":
        raise ToolretError(f"{model.name} cannot run in int8: {outcome.obstacle}. Leave out --precision.")
