"""Convert tool-use data to BEIR, mine hard negatives, and publish the result.

What `__all__` lists is public and stays compatible. Everything else is private.
"""

from toolret_beir import telemetry
from toolret_beir.building import build
from toolret_beir.conversion.step import convert
from toolret_beir.errors import ToolretError, UsageError
from toolret_beir.evaluation.comparison import compare
from toolret_beir.evaluation.step import evaluate
from toolret_beir.exporting import export
from toolret_beir.hub.step import push
from toolret_beir.inspection.step import inspect
from toolret_beir.instructions.step import instruct
from toolret_beir.loading import load, mteb_task
from toolret_beir.miners.step import mine_negatives
from toolret_beir.rerankers import Reranker
from toolret_beir.training.step import train
from toolret_beir.views import render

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
