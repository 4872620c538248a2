"""Convert tool-use data to BEIR, mine hard negatives, and publish the result.

What `__all__` lists is public and stays compatible. Everything else is private.
"""

from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.dataset.views import render
from toolret_beir.retrieval.rerankers import Reranker
from toolret_beir.steps.building import build
from toolret_beir.steps.comparing import compare
from toolret_beir.steps.converting import convert
from toolret_beir.steps.evaluating import evaluate
from toolret_beir.steps.exporting import export
from toolret_beir.steps.inspecting import inspect
from toolret_beir.steps.instructing import instruct
from toolret_beir.steps.loading import load, mteb_task
from toolret_beir.steps.mining import mine_negatives
from toolret_beir.steps.pushing import push
from toolret_beir.steps.training import train
from toolret_beir.support import telemetry

__all__ = [
    "Reranker",
    "ToolretError",
    "UsageError",
    "build",
    "compare",
    "convert",
    "evaluate",
    "export",
    "inspect",
    "instruct",
    "load",
    "mine_negatives",
    "mteb_task",
    "push",
    "render",
    "train",
]

# In time, because the modules above import these libraries only inside functions.
telemetry.silence_hub_telemetry()
telemetry.silence_openvino_telemetry()
