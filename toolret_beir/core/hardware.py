"""What this machine can compute with. Asking is cheap, so that a run served from the cache never imports torch."""

import ctypes
import gc
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


@cache
def gpus() -> list[str]:
    apple = platform.system() == "Darwin" and platform.machine() == "arm64"
    if not (apple or shutil.which("nvidia-smi") or any(map(Path.exists, (Path("/dev/nvidiactl"), Path("/dev/kfd"))))):
        return []
    import torch

    if torch.cuda.is_available():
        return [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    return ["mps"] if torch.backends.mps.is_available() else []


@cache
def cpu_flags() -> frozenset[str]:
    """Empty where the system does not say."""
    try:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
    except OSError:
        return frozenset()
    return frozenset(next((line for line in lines if line.startswith("flags")), "").split())


def cpu_has_bf16() -> bool:
    return bool(cpu_flags() & {"avx512_bf16", "amx_bf16"})


def cpu_has_vnni() -> bool:
    return bool(cpu_flags() & {"avx512_vnni", "avx_vnni", "amx_int8"})


def release_freed_memory() -> None:
    """glibc keeps what was freed, and after blocks of many sizes that can be more than what is in use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """For work that allocates millions of objects and frees few cycles, which the collector would only rescan."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
