"""Convert tool-use data to BEIR, mine hard negatives, and publish the result.

What `__all__` lists is public and stays compatible. Everything else is private.
"""

from toolret_beir import telemetry

telemetry.silence_hub_telemetry()
telemetry.silence_openvino_telemetry()

from toolret_beir.conversion.step import convert  # noqa: E402
from toolret_beir.errors import ToolretError, UsageError  # noqa: E402
from toolret_beir.evaluation.comparison import compare  # noqa: E402
from toolret_beir.evaluation.step import evaluate  # noqa: E402
from toolret_beir.exporting import export  # noqa: E402
from toolret_beir.hub.step import push  # noqa: E402
from toolret_beir.miners.step import mine_negatives  # noqa: E402
from toolret_beir.rerankers import Reranker  # noqa: E402
from toolret_beir.training.step import train  # noqa: E402
from toolret_beir.views import render  # noqa: E402
