"""Convert tool-use data to BEIR, mine hard negatives, and publish the result.

What `__all__` lists is public and stays compatible. Everything else is private.
"""

import importlib
import typing

from toolret_beir.support import telemetry

telemetry.silence_hub_telemetry()

if typing.TYPE_CHECKING:
    from toolret_beir.core.errors import ToolretError as ToolretError
    from toolret_beir.core.errors import UsageError as UsageError
    from toolret_beir.dataset.views import render as render
    from toolret_beir.retrieval.rerankers import Reranker as Reranker
    from toolret_beir.steps.building import build as build
    from toolret_beir.steps.caching import cache as cache
    from toolret_beir.steps.comparing import compare as compare
    from toolret_beir.steps.converting import convert as convert
    from toolret_beir.steps.evaluating import evaluate as evaluate
    from toolret_beir.steps.exporting import export as export
    from toolret_beir.steps.inspecting import inspect as inspect
    from toolret_beir.steps.instructing import instruct as instruct
    from toolret_beir.steps.loading import load as load
    from toolret_beir.steps.loading import mteb_task as mteb_task
    from toolret_beir.steps.mining import mine_negatives as mine_negatives
    from toolret_beir.steps.pushing import push as push
    from toolret_beir.steps.searching import Retriever as Retriever
    from toolret_beir.steps.searching import search as search
    from toolret_beir.steps.training import train as train

# Each name is imported on first use, which keeps `--help` quick.
_MODULES = {
    "convert": "steps.converting",
    "mine_negatives": "steps.mining",
    "push": "steps.pushing",
    "build": "steps.building",
    "inspect": "steps.inspecting",
    "export": "steps.exporting",
    "evaluate": "steps.evaluating",
    "compare": "steps.comparing",
    "instruct": "steps.instructing",
    "train": "steps.training",
    "search": "steps.searching",
    "cache": "steps.caching",
    "load": "steps.loading",
    "mteb_task": "steps.loading",
    "render": "dataset.views",
    "Retriever": "steps.searching",
    "Reranker": "retrieval.rerankers",
    "ToolretError": "core.errors",
    "UsageError": "core.errors",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
