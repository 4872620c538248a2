"""The command `mine-negatives`."""

from toolret_beir.commands import Command
from toolret_beir.commands.mine_negatives.options import MineOptions

COMMAND = Command(MineOptions, "Find hard negatives for each query.", example="data/mine --split train")
