"""The commands. Each calls the public function of its name, and takes its flags from that function's options."""

from dataclasses import dataclass
from typing import Annotated

from toolret_beir.core.options import Flag, Option, Options
from toolret_beir.options.building import BuildOptions
from toolret_beir.options.caching import CacheOptions
from toolret_beir.options.converting import ConvertOptions
from toolret_beir.options.evaluating import CompareOptions, EvaluateOptions
from toolret_beir.options.exporting import ExportOptions
from toolret_beir.options.inspecting import InspectOptions
from toolret_beir.options.instructing import InstructOptions
from toolret_beir.options.mining import MineOptions
from toolret_beir.options.pushing import PushOptions
from toolret_beir.options.searching import SearchOptions
from toolret_beir.options.training import TrainOptions


@dataclass(frozen=True, kw_only=True)
class Output(Options):
    """The flags that only the terminal has."""

    json: Annotated[bool, Flag("Print the result as JSON.")] = False


@dataclass(frozen=True, kw_only=True)
class TableOutput(Output):
    format: Annotated[str, Flag("How the table is printed.", choices=("table", "markdown", "csv"))] = "table"


@dataclass(frozen=True)
class Command:
    name: str
    options: type[Options]
    summary: str
    example: str
    output: type[Output] = Output

    @property
    def declared(self) -> dict[str, Option]:
        return self.options.declared() | self.output.declared()


COMMANDS = [
    Command(
        "convert",
        ConvertOptions,
        "Convert tool-use data to a BEIR dataset folder.",
        example="toolace my_logs.jsonl --out data/mine --exclude toolret",
    ),
    Command("mine-negatives", MineOptions, "Find hard negatives for each query.", example="data/mine --split train"),
    Command(
        "push",
        PushOptions,
        "Publish a dataset on the Hugging Face Hub, in one commit.",
        example="data/mine YOUR-NAME/tools --private",
    ),
    Command("build", BuildOptions, "Run the steps of a recipe.", example="demo --out data/demo"),
    Command(
        "inspect",
        InspectOptions,
        "Check a dataset and show what it holds. Exits with 1 if it is broken.",
        example="data/mine --html report.html",
    ),
    Command(
        "export",
        ExportOptions,
        "Write training rows in a trainer's format.",
        example="data/mine --format n-tuple --out train.parquet",
    ),
    Command(
        "evaluate",
        EvaluateOptions,
        "Score a retriever, with or without a reranker.",
        example="data/mine --retriever all-MiniLM-L6-v2 --view compact --out before.json",
    ),
    Command(
        "compare",
        CompareOptions,
        "Rank saved results, with a paired significance test.",
        example="before.json after.json --format markdown",
        output=TableOutput,
    ),
    Command(
        "instruct",
        InstructOptions,
        "Have a language model write instructions or queries.",
        example="data/mine --for-tools 5 --model MODEL --endpoint http://localhost:8000/v1",
    ),
    Command("train", TrainOptions, "Fine-tune an embedder or a reranker.", example="data/mine --out models/mine"),
    Command(
        "search",
        SearchOptions,
        "Find the best tools for a request, as evaluate ranks them.",
        example='data/mine "Will it rain tomorrow?" --retriever models/mine --hybrid',
    ),
    Command("cache", CacheOptions, "Show the cache's size by model, or prune it.", example="--prune --older-than 30"),
]
