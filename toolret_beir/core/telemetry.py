"""Keeping dependencies from calling out unasked. Each switch must be set before its library is first imported."""

import os
import sys
from typing import Any


def silence_hub_telemetry() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # `load_dataset` counts downloads with a request to a host other than the Hub.
    os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")


def refuse_hub_kernels() -> None:
    # On CUDA, transformers would fetch code from the Hub and run it, even for a model that has none of its own.
    os.environ.setdefault("USE_HUB_KERNELS", "0")


def silence_openvino_telemetry() -> None:
    # OpenVINO has no switch but a file in the user's home. Where this import fails, it uses a stub that sends nothing.
    modules: dict[str, Any] = sys.modules
    modules.setdefault("openvino_telemetry", None)
