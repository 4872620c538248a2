"""The command `train`."""

from toolret_beir.commands import Command
from toolret_beir.commands.train.options import TrainOptions

COMMAND = Command(TrainOptions, "Fine-tune an embedder or a reranker.", example="data/mine --out models/mine")
