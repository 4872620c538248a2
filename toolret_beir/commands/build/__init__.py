"""The command `build`."""

from toolret_beir.commands import Command
from toolret_beir.commands.build.options import BuildOptions

COMMAND = Command(BuildOptions, "Run the steps of a recipe.", example="demo --out data/demo")
