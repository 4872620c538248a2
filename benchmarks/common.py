"""What the benchmark scripts share."""

import argparse
import os
import platform
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MIX = ("toolace", "apigen", "toolbench")
OURS = [sys.executable, "-m", "toolret_beir"]
HERE = Path(__file__).parent


def parser(description, *, needs_data=True):
    arguments = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if needs_data:
        arguments.add_argument("data", type=Path, help="the folder with toolace/, apigen/, toolbench/ and toolret/")
    arguments.add_argument("--work", type=Path, default=Path("results"), help="where files are kept between runs")
    return arguments


@dataclass
class Measured:
    seconds: float
    megabytes: float


def measure(*command):
    """The wall time and peak memory of a whole process."""
    started = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return Measured(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6)


def processor():
    lines = Path("/proc/cpuinfo").read_text().splitlines() if sys.platform == "linux" else []
    name = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
    bf16 = any("avx512_bf16" in line or "amx_bf16" in line for line in lines)
    return f"{name}, {os.cpu_count()} cores, {'with' if bf16 else 'without'} bf16"
