"""The command `evaluate`."""

from toolret_beir.commands import Command
from toolret_beir.commands.evaluate.options import EvaluateOptions

COMMAND = Command(
    EvaluateOptions,
    "Score a retriever, with or without a reranker.",
    example="data/mine --retriever all-MiniLM-L6-v2 --view compact --out before.json",
)
